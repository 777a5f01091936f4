// A model file, mapped and imported. The way in and out of protobuf for the rest of the program.
#pragma once

#include "onnx_import/Dialect.h"

#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <variant>

namespace tidy {

/// The elements of a stored tensor: integers and booleans, or floats.
using TensorValues = std::variant<std::vector<int64_t>, std::vector<double>>;

/// What an exporter recorded about a node.
struct NodeMetadata {
  std::string docString;
  llvm::StringMap<std::string> properties;
};

class ModelFile {
public:
  /// Reads a binary model or, by the extension .onnxtxt, ONNX's text syntax.
  static llvm::Expected<ModelFile> open(llvm::StringRef path);

  /// Whether a file's name says that it is a model.
  static bool hasModelExtension(llvm::StringRef path);

  ir::ModelOp model() const { return *root; }

  /// Decodes a tensor, so the caller must mind its size. The error says why it cannot be had.
  llvm::Expected<TensorValues> read(ir::TensorAttr tensor) const;

  /// How many elements are 0 in some runs of a tensor, each given by its start and its length.
  /// Only those runs are read.
  llvm::Expected<size_t> countZeros(ir::TensorAttr tensor,
                                    llvm::ArrayRef<std::pair<size_t, size_t>> runs) const;

  /// Writes the model as binary ONNX, with inline weights streamed from the original file.
  llvm::Error write(llvm::raw_ostream &out) const;

  /// The same, with the tensors that lie in other files copied to `weights`. That file must end up
  /// beside the model, under the name given.
  llvm::Error write(llvm::raw_ostream &out, llvm::raw_ostream &weights,
                    llvm::StringRef weightsName) const;

  /// The files that hold the model's external data.
  std::vector<std::string> weightFiles() const;

  /// Whether the file is in ONNX's text syntax, which runtimes do not read.
  bool isText() const;

  /// Of the binary encoding that was read, without external data.
  size_t sizeInBytes() const { return bytes->getBufferSize(); }
  int64_t irVersion() const;

private:
  ModelFile() = default;

  std::string path;
  std::unique_ptr<llvm::MemoryBuffer> bytes;
  std::unique_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<ir::ModelOp> root;
};

NodeMetadata metadataOf(ir::NodeOp node);

/// Whether an external-data location leaves the model's folder, which ONNX forbids.
bool escapesFolder(llvm::StringRef location);

} // namespace tidy
