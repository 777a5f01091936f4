// Writes a model with its external tensors gathered into one file of its own.

#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "onnx_import/Payloads.h"
#include "onnx_import/WeightFiles.h"

#include <set>

namespace tidy {
namespace {

llvm::Error moveTensor(onnx::TensorProto &tensor, const FilePlace &place, llvm::StringRef name,
                       llvm::raw_ostream &weights) {
  // Runtimes map large tensors, which ONNX wants on a page boundary for that reason.
  constexpr uint64_t page = 4096;
  weights.write_zeros(
      llvm::offsetToAlignment(weights.tell(), llvm::Align(place.length < page ? 64 : page)));
  tensor.clear_external_data();
  for (const auto &[key, value] : {std::pair{"location", name.str()},
                                   {"offset", std::to_string(weights.tell())},
                                   {"length", std::to_string(place.length)}}) {
    onnx::StringStringEntryProto &entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  for (uint64_t done = 0; done < place.length; done += streamedBytes) {
    auto part =
        llvm::MemoryBuffer::getFileSlice(place.path, std::min(streamedBytes, place.length - done),
                                         place.offset + done, /*IsVolatile=*/true);
    if (!part)
      return makeError("cannot read {}: {}", place.path, part.getError().message());
    weights << (*part)->getBuffer();
  }
  return llvm::Error::success();
}

} // namespace

std::vector<std::string> ModelFile::weightFiles() const {
  if (!hadExternalData)
    return {};
  onnx::ModelProto proto = exportModel(*root);
  std::set<std::string> paths;
  for (const onnx::TensorProto *tensor : allTensorsOf(proto))
    for (const onnx::StringStringEntryProto &entry : tensor->external_data())
      if (isExternal(tensor) && entry.key() == "location")
        paths.insert(pathBeside(path, entry.value()));
  return {paths.begin(), paths.end()};
}

llvm::Error ModelFile::write(llvm::raw_ostream &out, llvm::raw_ostream &weights,
                             llvm::StringRef weightsName) const {
  onnx::ModelProto proto = exportModel(*root);
  weights << gatheredWeightsMark;
  for (onnx::TensorProto *tensor : allTensorsOf(proto)) {
    if (!isExternal(tensor))
      continue;
    llvm::Expected<FilePlace> place = external->locate(*tensor);
    if (!place)
      return makeError("cannot copy the tensor `{}`: {}", tensor->name(),
                       llvm::toString(place.takeError()));
    if (llvm::Error error = moveTensor(*tensor, *place, weightsName, weights))
      return error;
  }
  return reattachPayloads(proto.SerializeAsString(), Message::Model, *bytes, out);
}

} // namespace tidy
