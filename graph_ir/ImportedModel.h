// A model as the analyses see it, whatever the format of its file.
#pragma once

#include "graph_ir/Dialect.h"

#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <variant>

namespace tidy {

/// The elements of a stored tensor: integers and booleans, or floats.
using TensorValues = std::variant<std::vector<int64_t>, std::vector<double>>;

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

class ImportedModel {
public:
  ImportedModel(const ImportedModel &) = delete;
  ImportedModel &operator=(const ImportedModel &) = delete;
  virtual ~ImportedModel() = default;

  ir::ModelOp model() const { return *root; }

  /// Decodes a tensor, so the caller must mind its size. The error says why it cannot be had.
  virtual llvm::Expected<TensorValues> read(ir::TensorAttr tensor) const = 0;

  /// What would make a runtime refuse to read a tensor. A file that is missing is no fault.
  virtual std::optional<WeightFault> findFault(ir::TensorAttr tensor, Scrutiny scrutiny) const = 0;

  /// How many elements are 0 in some runs of a tensor, each given by its start and its length.
  /// Only those runs are read.
  virtual llvm::Expected<size_t>
  countZeros(ir::TensorAttr tensor, llvm::ArrayRef<std::pair<size_t, size_t>> runs) const = 0;

  /// The two figures that stacks limit in a file that they load; 0 for a format with no such limit.
  virtual size_t sizeInBytes() const { return 0; }
  virtual int64_t irVersion() const { return 0; }

protected:
  ImportedModel()
      : context(std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED)) {
    context->loadDialect<ir::OnnxDialect>();
  }
  ImportedModel(ImportedModel &&) noexcept = default;
  ImportedModel &operator=(ImportedModel &&other) noexcept {
    // The graph must go before the context that holds its types.
    root = std::move(other.root);
    context = std::move(other.context);
    return *this;
  }

  std::unique_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<ir::ModelOp> root;
};

} // namespace tidy
