#include "onnx_import/WeightFiles.h"

#include "graph_ir/DType.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

using TensorList = std::vector<onnx::TensorProto *>;

void collectTensors(onnx::GraphProto &graph, TensorList &tensors);

void collectTensors(onnx::SparseTensorProto &sparse, TensorList &tensors) {
  if (sparse.has_values())
    tensors.push_back(sparse.mutable_values());
  if (sparse.has_indices())
    tensors.push_back(sparse.mutable_indices());
}

void collectTensors(onnx::AttributeProto &attribute, TensorList &tensors) {
  if (attribute.has_t())
    tensors.push_back(attribute.mutable_t());
  if (attribute.has_sparse_tensor())
    collectTensors(*attribute.mutable_sparse_tensor(), tensors);
  if (attribute.has_g())
    collectTensors(*attribute.mutable_g(), tensors);
  for (onnx::TensorProto &tensor : *attribute.mutable_tensors())
    tensors.push_back(&tensor);
  for (onnx::SparseTensorProto &sparse : *attribute.mutable_sparse_tensors())
    collectTensors(sparse, tensors);
  for (onnx::GraphProto &graph : *attribute.mutable_graphs())
    collectTensors(graph, tensors);
}

void collectTensors(onnx::NodeProto &node, TensorList &tensors) {
  for (onnx::AttributeProto &attribute : *node.mutable_attribute())
    collectTensors(attribute, tensors);
}

void collectTensors(onnx::GraphProto &graph, TensorList &tensors) {
  for (onnx::TensorProto &tensor : *graph.mutable_initializer())
    tensors.push_back(&tensor);
  for (onnx::SparseTensorProto &sparse : *graph.mutable_sparse_initializer())
    collectTensors(sparse, tensors);
  for (onnx::NodeProto &node : *graph.mutable_node())
    collectTensors(node, tensors);
}

/// Windows rules know both separators, and the model may be loaded on either system.
constexpr auto anySeparator = llvm::sys::path::Style::windows;

bool climbsOut(llvm::StringRef location) {
  llvm::SmallString<128> normal(location);
  llvm::sys::path::remove_dots(normal, /*remove_dot_dot=*/true, anySeparator);
  return !normal.empty() && *llvm::sys::path::begin(normal, anySeparator) == "..";
}

/// A model that is a link has two folders. In Hugging Face's cache, the second is that of the
/// blobs.
bool isInFolderOf(llvm::StringRef file, llvm::StringRef model) {
  return liesIn(realPath(file), realPath(pathBeside(model, "."))) ||
         liesIn(realPath(file), llvm::sys::path::parent_path(realPath(model)));
}

struct Reference {
  std::string location;
  int64_t offset = 0;
  /// 0 if it is left to the shape.
  int64_t length = 0;
};

/// Returns what is wrong with the entries, or nothing.
std::string readReference(const onnx::TensorProto &tensor, Reference &reference) {
  llvm::StringSet<> seen;
  for (const onnx::StringStringEntryProto &entry : tensor.external_data()) {
    const llvm::StringRef key = entry.key();
    int64_t *number = key == "offset"   ? &reference.offset
                      : key == "length" ? &reference.length
                                        : nullptr;
    if (!number && key != "location" && key != "checksum" && !key.starts_with("prepacked"))
      return fmt::format("its external data has the unknown key `{}`", key);
    if (!seen.insert(key).second && !key.starts_with("prepacked"))
      return fmt::format("its external data has the key `{}` twice", key);
    if (entry.value().empty())
      return fmt::format("the `{}` of its external data is empty", key);
    if (number && (llvm::StringRef(entry.value()).getAsInteger(10, *number) || *number < 0))
      return fmt::format("the `{}` of its external data is `{}`, which is no number of bytes", key,
                         entry.value());
    if (key == "location")
      reference.location = entry.value();
  }
  if (reference.location.empty())
    return "its external data has no `location`";
  if (tensor.data_type() == onnx::TensorProto::STRING)
    return "strings cannot be external data";
  if (const std::optional<uint64_t> size = rawSizeOf(tensor);
      size && reference.length > 0 && std::cmp_not_equal(reference.length, *size))
    return fmt::format("its `length` in `{}` is {}, where its type and shape need {}",
                       reference.location, reference.length, counted(*size, "byte"));
  return "";
}

} // namespace

std::optional<uint64_t> rawSizeOf(const onnx::TensorProto &tensor) {
  uint64_t bits = bitsPerElement(dtypeFromCode(tensor.data_type()));
  if (bits == 0)
    return std::nullopt;
  for (int64_t dim : tensor.dims())
    bits = llvm::SaturatingMultiply<uint64_t>(bits, dim);
  return llvm::divideCeil(bits, 8);
}

std::vector<onnx::TensorProto *> allTensorsOf(onnx::ModelProto &model) {
  TensorList tensors;
  collectTensors(*model.mutable_graph(), tensors);
  for (onnx::FunctionProto &function : *model.mutable_functions()) {
    for (onnx::NodeProto &node : *function.mutable_node())
      collectTensors(node, tensors);
    for (onnx::AttributeProto &attribute : *function.mutable_attribute_proto())
      collectTensors(attribute, tensors);
  }
  for (onnx::TrainingInfoProto &training : *model.mutable_training_info()) {
    if (training.has_initialization())
      collectTensors(*training.mutable_initialization(), tensors);
    if (training.has_algorithm())
      collectTensors(*training.mutable_algorithm(), tensors);
  }
  return tensors;
}

WeightFiles::File WeightFiles::examine(llvm::StringRef location) const {
  namespace fs = llvm::sys::fs;
  File file{pathBeside(modelPath, location)};
  fs::file_status status;
  const bool isThere = !fs::status(file.path, status);
  const bool isRooted = llvm::sys::path::has_root_path(location, anySeparator);
  const std::string subject =
      isRooted ? fmt::format("its weights file `{}`, which is named by an absolute path,",
                             llvm::sys::path::filename(location, anySeparator))
               : fmt::format("its weights file `{}`", location);
  if (isRooted || (isThere ? !isInFolderOf(file.path, modelPath) : climbsOut(location)))
    file.fault = {fmt::format("{} {} outside the model's folder", subject,
                              isRooted || climbsOut(location) ? "is" : "is a link that leads"),
                  "runtimes refuse such a path; put the file itself beside the model, and give it "
                  "a relative `location`"};
  else if (!isThere)
    file.fault = {fmt::format("the weights file `{}` is missing", location), "",
                  /*isAbsent=*/true};
  else if (!fs::is_regular_file(status))
    file.fault = {subject + (fs::is_directory(status) ? " is a folder" : " is no regular file"),
                  "put the weights file in its place"};
  else if (isLfsPointer(file.path))
    file.fault = {subject + " is a Git LFS pointer", "run `git lfs pull`"};
  file.size = status.getSize();
  file.isIndirect =
      status.getLinkCount() > 1 || fs::is_symlink_file(file.path) || climbsOut(location);
  return file;
}

std::variant<FilePlace, WeightFault> WeightFiles::find(const onnx::TensorProto &tensor,
                                                       Scrutiny scrutiny) {
  Reference reference;
  if (std::string problem = readReference(tensor, reference); !problem.empty())
    return WeightFault{std::move(problem), "save or export the model again"};
  const auto [entry, isNew] = byLocation.try_emplace(reference.location);
  if (isNew)
    entry->second = examine(reference.location);
  const File &file = entry->second;
  if (file.fault)
    return *file.fault;
  if (scrutiny == Scrutiny::Checker && file.isIndirect)
    return WeightFault{
        fmt::format("its weights file `{}` is reached by a link, which ONNX Runtime allows only "
                    "for the weights of the main graph",
                    reference.location),
        "copy the model and its weights to a folder as plain files, as `cp -L` does"};

  const uint64_t offset = reference.offset;
  const uint64_t rest = file.size - std::min(offset, file.size);
  const uint64_t length =
      rawSizeOf(tensor).value_or(reference.length > 0 ? reference.length : rest);
  if (offset > file.size || length > rest)
    return WeightFault{
        fmt::format("the weights file `{}` is too short: it has {}, and the tensor "
                    "needs {} from offset {}",
                    reference.location, counted(file.size, "byte"), length, offset),
        "copy or download the weights again, and see that they belong to this model"};
  return FilePlace{file.path, offset, length};
}

llvm::Expected<FilePlace> WeightFiles::locate(const onnx::TensorProto &tensor) {
  std::variant<FilePlace, WeightFault> found = find(tensor, Scrutiny::Loader);
  if (const auto *fault = std::get_if<WeightFault>(&found))
    return makeError("{}", fault->problem);
  return std::get<FilePlace>(std::move(found));
}

} // namespace tidy
