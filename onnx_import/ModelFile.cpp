#include "onnx_import/ModelFile.h"

#include "lint/support/Text.h"
#include "onnx_import/FileKind.h"
#include "onnx_import/Payloads.h"
#include "onnx_import/WeightFiles.h"

#include "llvm/Support/FileSystem.h"

#include <onnx/defs/parser.h>

namespace tidy {
namespace {

constexpr std::string_view rewrittenKey = "tensor-tidy";
constexpr std::string_view tailMark = "host tail written by fix";

bool isTextSyntax(llvm::StringRef path) { return path.ends_with_insensitive(".onnxtxt"); }

/// ONNX's parser recurses without a limit, so deep nesting has to be refused before it starts.
bool nestsTooDeeply(llvm::StringRef text) {
  unsigned depth = 0;
  for (size_t index = 0; index < text.size() && depth <= maxMessageDepth; ++index) {
    char c = text[index];
    if (c == '#') {
      index = std::min(text.find('\n', index), text.size());
    } else if (c == '"') {
      for (++index; index < text.size() && text[index] != '"'; ++index)
        index += text[index] == '\\';
    } else if (c == '(' || c == '{' || c == '<' || c == '[') {
      ++depth;
    } else if (c == ')' || c == '}' || c == ']' ||
               (c == '>' && index > 0 && text[index - 1] != '=')) {
      depth -= depth > 0;
    }
  }
  return depth > maxMessageDepth;
}

/// Converts to the binary encoding, so that both kinds of file take one path from there.
llvm::Expected<std::string> encodeText(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  if (text.trim().empty())
    return makeError("the file is empty");
  if (nestsTooDeeply(text))
    return makeError("brackets are nested more than {} deep", maxMessageDepth);

  if (std::optional<llvm::StringRef> foreign = explainForeignFile(text))
    return makeError("{}", *foreign);
  // The parser would take a NUL for the end of the text.
  if (text.contains('\0') || text.starts_with("\x08"))
    return makeError("this is binary, not text; a binary model needs the extension .onnx");

  std::string terminated = text.str();
  if (!text.contains('\n'))
    llvm::replace(terminated, '\r', '\n');
  onnx::OnnxParser parser(terminated.c_str());
  onnx::ModelProto model;
  std::string problem;
  try {
    onnx::Common::Status status = parser.Parse(model);
    if (status.IsOK())
      return model.SerializeAsString();
    problem = llvm::StringRef(status.ErrorMessage()).rsplit('\n').second.rtrim('.');
  } catch (const std::exception &) {
    problem = "a number is malformed or out of range";
  }
  return makeError("syntax error {}: {}", parser.GetCurrentPos(), problem);
}

llvm::Error parseBinary(const llvm::MemoryBuffer &bytes, onnx::ModelProto &model) {
  llvm::Expected<std::string> skeleton = detachPayloads(bytes);
  if (!skeleton)
    return skeleton.takeError();
  if (!model.ParseFromString(*skeleton))
    return makeError("the file is corrupt or not ONNX: it does not parse as a model");
  if (!model.has_graph())
    return makeError("the file holds no graph: it is truncated, or some other protobuf message");
  // Writers put the opsets after the graph, so a cut between the two still parses.
  if (model.opset_import().empty() && model.ir_version() >= 3)
    return makeError("the file imports no opset: it is truncated, or `opset_import` was left out");
  return llvm::Error::success();
}

} // namespace

bool ModelFile::hasExtension(llvm::StringRef path) {
  return path.ends_with_insensitive(".onnx") || isTextSyntax(path);
}

bool ModelFile::isText() const { return isTextSyntax(path); }

int64_t ModelFile::irVersion() const {
  onnx::ModelProto proto;
  restore(model().getRestAttr(), proto);
  return proto.ir_version();
}

llvm::Expected<ModelFile> ModelFile::open(llvm::StringRef path) {
  llvm::sys::fs::file_status status;
  if (std::error_code error = llvm::sys::fs::status(path, status))
    return makeError("cannot read the file: {}", error.message());
  if (!llvm::sys::fs::is_regular_file(status))
    return makeError("this is {}", llvm::sys::fs::is_directory(status) ? "a folder, not a model"
                                                                       : "not a regular file");
  auto buffer = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!buffer)
    return makeError("cannot read the file: {}", buffer.getError().message());

  ModelFile file;
  file.path = path;
  file.bytes = std::move(*buffer);
  if (isTextSyntax(path)) {
    llvm::Expected<std::string> encoded = encodeText(file.bytes->getBuffer());
    if (!encoded)
      return encoded.takeError();
    file.bytes = llvm::MemoryBuffer::getMemBufferCopy(*encoded);
  }

  google::protobuf::Arena arena;
  auto &model = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
  if (llvm::Error error = parseBinary(*file.bytes, model)) {
    std::optional<llvm::StringRef> foreign = explainForeignFile(file.bytes->getBuffer());
    if (!foreign)
      foreign = explainTextFile(file.bytes->getBuffer());
    if (!foreign)
      return error;
    llvm::consumeError(std::move(error));
    return makeError("{}", *foreign);
  }

  file.external = std::make_shared<WeightFiles>(file.path);
  file.hadExternalData = llvm::any_of(allTensorsOf(model), isExternal);
  file.root = importModel(model, *file.context);
  return file;
}

llvm::Error ModelFile::write(llvm::raw_ostream &out) const {
  return reattachPayloads(exportModel(*root).SerializeAsString(), Message::Model, *bytes, out);
}

NodeMetadata metadataOf(ir::NodeOp node) {
  onnx::NodeProto proto;
  restore(node.getRestAttr(), proto);
  NodeMetadata metadata{proto.doc_string()};
  for (const onnx::StringStringEntryProto &entry : proto.metadata_props())
    metadata.properties[entry.key()] = entry.value();
  return metadata;
}

std::optional<std::string> ModelFile::mark() const {
  onnx::ModelProto proto;
  restore(model().getRestAttr(), proto);
  for (const onnx::StringStringEntryProto &entry : proto.metadata_props())
    if (entry.key() == rewrittenKey)
      return entry.value();
  return std::nullopt;
}

void ModelFile::setMark(llvm::StringRef text) const {
  onnx::ModelProto proto;
  restore(model().getRestAttr(), proto);
  auto &entries = *proto.mutable_metadata_props();
  const auto found = llvm::find_if(
      entries, [](const onnx::StringStringEntryProto &old) { return old.key() == rewrittenKey; });
  onnx::StringStringEntryProto &entry = found == entries.end() ? *entries.Add() : *found;
  entry.set_key(std::string(rewrittenKey));
  entry.set_value(text.str());
  model().setRestAttr(mlir::StringAttr::get(context.get(), proto.SerializeAsString()));
}

bool ModelFile::isRewritten() const { return mark().has_value(); }
void ModelFile::markAsRewritten() const { setMark("written by fix"); }
bool ModelFile::isTail() const { return mark() == tailMark; }
void ModelFile::markAsTail() const { setMark(tailMark); }

} // namespace tidy
