// Decodes the stored tensors that shapes depend on, and samples the others.

#include "graph_ir/DType.h"
#include "lint/support/Text.h"
#include "onnx_import/Payloads.h"
#include "onnx_import/WeightFiles.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

#include <bit>

namespace tidy {
namespace {

/// Each element's bits, from whichever field holds them.
std::vector<uint64_t> bitPatterns(const onnx::TensorProto &proto, size_t width) {
  std::vector<uint64_t> bits;
  llvm::StringRef raw = proto.raw_data();
  for (size_t offset = 0; offset + width <= raw.size(); offset += width) {
    uint64_t &element = bits.emplace_back(0);
    for (size_t byte = 0; byte < width; ++byte)
      element |= uint64_t{raw.bytes_begin()[offset + byte]} << 8 * byte;
  }
  if (proto.has_raw_data())
    return bits;
  llvm::append_range(bits, proto.int32_data());
  llvm::append_range(bits, proto.int64_data());
  llvm::append_range(bits, proto.uint64_data());
  for (float value : proto.float_data())
    bits.push_back(std::bit_cast<uint32_t>(value));
  for (double value : proto.double_data())
    bits.push_back(std::bit_cast<uint64_t>(value));
  return bits;
}

/// The sign of a float is in its last byte, and -0 is 0 too.
size_t zerosIn(llvm::StringRef data, size_t width, bool hasSignBit) {
  size_t zeros = 0;
  for (; data.size() >= width; data = data.drop_front(width))
    zeros += data.take_front(width - 1).ltrim('\0').empty() &&
             (data[width - 1] & (hasSignBit ? 0x7F : 0xFF)) == 0;
  return zeros;
}

/// A fault in a mapping would bring in up to megabytes around each run.
llvm::Expected<size_t> zerosAt(const FilePlace &place, DType dtype,
                               llvm::ArrayRef<std::pair<size_t, size_t>> runs) {
  namespace fs = llvm::sys::fs;
  llvm::Expected<fs::file_t> file = fs::openNativeFileForRead(place.path);
  if (!file)
    return file.takeError();
  const auto closer = llvm::make_scope_exit([&] { std::ignore = fs::closeFile(*file); });
  const size_t width = bytesPerElement(dtype);
  size_t zeros = 0;
  for (auto [start, length] : runs) {
    std::vector<char> run(length * width);
    llvm::Expected<size_t> size = fs::readNativeFileSlice(*file, run, place.offset + start * width);
    if (!size)
      return size.takeError();
    zeros += zerosIn({run.data(), *size}, width, isReal(dtype));
  }
  return zeros;
}

} // namespace

llvm::Expected<TensorValues> ModelFile::read(ir::TensorAttr tensor) const {
  DType dtype = dtypeFromCode(tensor.getElementCode());
  if (tensor.getSparse() || !(isIntegral(dtype) || isReal(dtype)))
    return makeError("tensors of its kind are not decoded");
  size_t count = 1;
  for (int64_t dim : tensor.getDims().asArrayRef())
    count *= dim;

  std::string encoded;
  llvm::raw_string_ostream stream(encoded);
  if (llvm::Error error = reattachPayloads(tensor.getProto(), Message::Tensor, *bytes, stream))
    return error;
  onnx::TensorProto proto;
  if (!proto.ParseFromString(encoded))
    return makeError("its data is corrupt");
  const size_t width = bytesPerElement(dtype);
  if (tensor.getExternalFile()) {
    auto place = external->locate(proto);
    if (!place)
      return place.takeError();
    auto slice = llvm::MemoryBuffer::getFileSlice(place->path, place->length, place->offset);
    if (!slice)
      return makeError("the weights file `{}` cannot be read", tensor.getExternalFile().getValue());
    proto.set_raw_data((*slice)->getBuffer().str());
  }

  std::vector<uint64_t> bits = bitPatterns(proto, width);
  if (bits.size() != count)
    return makeError("it holds {} where its shape needs {}", counted(bits.size(), "value"), count);
  if (isReal(dtype)) {
    auto reals =
        llvm::map_range(bits, [&](uint64_t element) { return realFromBits(element, dtype); });
    return std::vector<double>(reals.begin(), reals.end());
  }
  std::vector<int64_t> integers;
  const bool isSigned = integerLimits(dtype)->lowest < 0;
  for (uint64_t element : bits) {
    if (!isSigned && element > INT64_MAX)
      return makeError("it holds a value beyond the range of int64");
    if (dtype == DType::Bool)
      integers.push_back(element != 0);
    else
      integers.push_back(isSigned ? llvm::SignExtend64(element, 8 * width)
                                  : static_cast<int64_t>(element));
  }
  return integers;
}

llvm::Expected<size_t> ModelFile::countZeros(ir::TensorAttr tensor,
                                             llvm::ArrayRef<std::pair<size_t, size_t>> runs) const {
  const DType dtype = dtypeFromCode(tensor.getElementCode());
  // In the other types, a zero point or a packing decides what stands for 0.
  if (tensor.getSparse() || !(isReal(dtype) || dtype == DType::Int8))
    return makeError("{} weights are not sampled", tensor.getSparse() ? "sparse" : nameOf(dtype));
  const size_t width = bytesPerElement(dtype);
  size_t size = width;
  for (int64_t dim : tensor.getDims().asArrayRef())
    size = llvm::SaturatingMultiply<size_t>(size, dim);

  if (tensor.getExternalFile()) {
    onnx::TensorProto proto;
    restore(tensor.getProto(), proto);
    auto place = external->locate(proto);
    return place ? zerosAt(*place, dtype, runs) : place.takeError();
  }
  const std::optional<llvm::StringRef> flat = findFlatData(tensor.getProto(), *bytes);
  size_t zeros = 0;
  if (flat && flat->size() == size) {
    if (!isText() && flat->begin() >= bytes->getBufferStart() &&
        flat->end() <= bytes->getBufferEnd())
      return zerosAt({path, static_cast<uint64_t>(flat->begin() - bytes->getBufferStart())}, dtype,
                     runs);
    for (auto [start, length] : runs)
      zeros += zerosIn(flat->substr(start * width, length * width), width, isReal(dtype));
    return zeros;
  }
  // Numbers of varying width have to be decoded from the start.
  if (size > streamedBytes)
    return makeError("the weights are not stored as raw data");
  llvm::Expected<TensorValues> values = read(tensor);
  if (!values)
    return values.takeError();
  for (auto [start, length] : runs)
    zeros += std::visit(
        [&](const auto &all) { return llvm::count(llvm::ArrayRef(all).slice(start, length), 0); },
        *values);
  return zeros;
}

} // namespace tidy
