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

/// Why a stored tensor cannot be read.
struct WeightFault {
  std::string problem;
  std::string remedy;
  /// Its file is not there, which says nothing against the model.
  bool isAbsent = false;
};

/// ONNX Runtime loads the main graph's weights itself. Any other tensor must first pass ONNX's
/// checker, which is stricter.
enum class Scrutiny : uint8_t { Loader, Checker };

/// How a file of weights that `ModelFile::write` gathered begins.
inline constexpr llvm::StringRef gatheredWeightsMark = "tensor-tidy weights, format 1\n";

class WeightFiles;

class ModelFile {
public:
  /// Reads a binary model or, by the extension .onnxtxt, ONNX's text syntax.
  static llvm::Expected<ModelFile> open(llvm::StringRef path);

  /// Whether a file's name says that it is a model.
  static bool hasModelExtension(llvm::StringRef path);

  ir::ModelOp model() const { return *root; }

  /// Decodes a tensor, so the caller must mind its size. The error says why it cannot be had.
  llvm::Expected<TensorValues> read(ir::TensorAttr tensor) const;

  /// What would make ONNX Runtime refuse to read a tensor. A file that is missing is no fault.
  std::optional<WeightFault> findFault(ir::TensorAttr tensor, Scrutiny scrutiny) const;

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

  /// An entry of the metadata tells a result of `fix`, which may be replaced, from an original.
  void markAsRewritten() const;
  bool isRewritten() const;
  /// The same entry, for a result that is of use only with the model that it was cut from.
  void markAsTail() const;
  bool isTail() const;

private:
  ModelFile() = default;
  std::optional<std::string> mark() const;
  void setMark(llvm::StringRef text) const;

  std::string path;
  std::unique_ptr<llvm::MemoryBuffer> bytes;
  std::shared_ptr<WeightFiles> external;
  bool hadExternalData = false;
  std::unique_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<ir::ModelOp> root;
};

NodeMetadata metadataOf(ir::NodeOp node);

} // namespace tidy
