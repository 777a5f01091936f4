// Whether a stored tensor holds what its type and shape say, as ONNX Runtime judges it.

#include "graph_ir/DType.h"
#include "lint/support/Text.h"
#include "onnx_import/Payloads.h"
#include "onnx_import/WeightFiles.h"

#include "llvm/ADT/StringExtras.h"

#include <numeric>

namespace tidy {
namespace {

WeightFault badExport(std::string problem) {
  return {std::move(problem), "export the model again, or repair the edit that changed the tensor"};
}

/// The typed array that ONNX keeps an element type in.
struct TypedArray {
  int field;
  llvm::StringRef name;
  uint64_t entries;
};

TypedArray typedArrayFor(int32_t code, uint64_t count) {
  using Tensor = onnx::TensorProto;
  const uint64_t parts = code == Tensor::COMPLEX64 || code == Tensor::COMPLEX128 ? 2 : 1;
  switch (code) {
  case Tensor::FLOAT:
  case Tensor::COMPLEX64:
    return {Tensor::kFloatDataFieldNumber, "float_data", count * parts};
  case Tensor::DOUBLE:
  case Tensor::COMPLEX128:
    return {Tensor::kDoubleDataFieldNumber, "double_data", count * parts};
  case Tensor::STRING:
    return {Tensor::kStringDataFieldNumber, "string_data", count};
  case Tensor::INT64:
    return {Tensor::kInt64DataFieldNumber, "int64_data", count};
  case Tensor::UINT32:
  case Tensor::UINT64:
    return {Tensor::kUint64DataFieldNumber, "uint64_data", count};
  default:
    // An entry holds as many of the narrowest types as fit a byte.
    return {Tensor::kInt32DataFieldNumber, "int32_data",
            llvm::divideCeil(count, std::max<size_t>(8 / bitsPerElement(dtypeFromCode(code)), 1))};
  }
}

std::optional<WeightFault> findInlineFault(const onnx::TensorProto &tensor,
                                           const StoredData &data) {
  const DType dtype = dtypeFromCode(tensor.data_type());
  if (dtype == DType::Unknown)
    return std::nullopt;
  uint64_t count = 1;
  for (int64_t dim : tensor.dims())
    count = llvm::SaturatingMultiply<uint64_t>(count, dim);
  auto misfit = [&](llvm::StringRef field, const std::string &has, uint64_t needs) {
    auto dims = llvm::map_range(tensor.dims(), [](int64_t dim) { return std::to_string(dim); });
    return badExport(fmt::format("its `{}` holds {}, where {}[{}] needs {}", field, has,
                                 nameOf(dtype), llvm::join(dims, ", "), needs));
  };
  if (data.rawBytes && dtype == DType::String)
    return badExport("strings cannot be stored in `raw_data`");
  if (data.rawBytes) {
    if (data.rawBytes == rawSizeOf(tensor))
      return std::nullopt;
    return misfit("raw_data", counted(*data.rawBytes, "byte"), *rawSizeOf(tensor));
  }
  const TypedArray array = typedArrayFor(tensor.data_type(), count);
  if (data.entries[array.field] != array.entries)
    return misfit(array.name, counted(data.entries[array.field], "value"), array.entries);
  if (const size_t bits = bitsPerElement(dtype);
      nameOf(dtype).contains("float") && (bits == 8 || bits == 16) && data.int32Bits >> bits != 0)
    return badExport(
        fmt::format("its `int32_data` holds a number that is no pattern of {} bits, as "
                    "{} needs",
                    bits, nameOf(dtype)));
  return std::nullopt;
}

/// `indices` holds either positions in the flattened tensor, or a row of coordinates for each
/// value.
std::optional<WeightFault> findIndexFault(const ModelFile &file,
                                          const onnx::SparseTensorProto &sparse,
                                          ir::TensorAttr indices) {
  const llvm::ArrayRef<int64_t> shape = indices.getDims().asArrayRef();
  const llvm::ArrayRef<int64_t> values(sparse.values().dims().data(), sparse.values().dims_size());
  if (values.size() != 1 || values[0] == 0)
    return std::nullopt;
  if (shape != values && shape != llvm::ArrayRef<int64_t>({values[0], sparse.dims_size()}))
    return badExport(fmt::format("it is sparse, and does not have one index for each of its {}",
                                 counted(values[0], "value")));
  const DType dtype = dtypeFromCode(indices.getElementCode());
  if (!isIntegral(dtype) || integerLimits(dtype)->lowest == 0)
    return badExport(fmt::format("it is sparse, and its indices are {}", nameOf(dtype)));

  std::vector<uint64_t> limits(sparse.dims().begin(), sparse.dims().end());
  if (shape.size() == 1)
    limits = {
        std::accumulate(limits.begin(), limits.end(), uint64_t{1},
                        [](uint64_t a, uint64_t b) { return llvm::SaturatingMultiply(a, b); })};
  const std::optional<TensorValues> read = llvm::expectedToOptional(file.read(indices));
  if (!read)
    return std::nullopt;
  for (auto [position, index] : llvm::enumerate(std::get<std::vector<int64_t>>(*read)))
    if (const uint64_t limit = limits[position % limits.size()];
        index < 0 || std::cmp_greater_equal(index, limit))
      return badExport(
          fmt::format("it is sparse, and has the index {} for a size of {}", index, limit));
  return std::nullopt;
}

} // namespace

std::optional<WeightFault> ModelFile::findFault(ir::TensorAttr tensor, Scrutiny scrutiny) const {
  if (llvm::any_of(tensor.getDims().asArrayRef(), [](int64_t dim) { return dim < 0; }))
    return badExport("its shape has a negative size");
  if (tensor.getSparse()) {
    onnx::SparseTensorProto sparse;
    restore(tensor.getProto(), sparse);
    const ir::TensorAttr indices = importTensor(sparse.indices(), *context);
    std::optional<WeightFault> fault = findFault(importTensor(sparse.values(), *context), scrutiny);
    if (!fault && sparse.has_indices())
      fault = findFault(indices, scrutiny);
    return fault ? fault : findIndexFault(*this, sparse, indices);
  }

  onnx::TensorProto proto;
  restore(tensor.getProto(), proto);
  if (proto.data_type() == onnx::TensorProto::UNDEFINED)
    return badExport("it has no element type");
  const StoredData data = measureData(tensor.getProto(), *bytes);
  const size_t places = llvm::count_if(data.entries, [](uint64_t count) { return count > 0; }) +
                        (data.rawBytes > 0 ? 1 : 0) + (isExternal(&proto) ? 1 : 0);
  if (scrutiny == Scrutiny::Checker && places > 1)
    return badExport("its values are stored in more than one field");
  if (!isExternal(&proto))
    return findInlineFault(proto, data);
  std::variant<FilePlace, WeightFault> found = external->find(proto, scrutiny);
  if (auto *fault = std::get_if<WeightFault>(&found); fault && !fault->isAbsent)
    return std::move(*fault);
  return std::nullopt;
}

} // namespace tidy
