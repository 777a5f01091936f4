// Replaces single nodes of an analysed graph, all at once or not at all.
#pragma once

#include "fixits/graph/build/Builder.h"
#include "onnx_import/ModelFile.h"

#include "llvm/ADT/MapVector.h"

namespace tidy {

class Replacer {
public:
  Replacer(const ModelFile &file, ShapeAnalysis &analysis, int64_t opset);

  /// Has the builder put its nodes before this one, and returns the node's inputs.
  Wires start(ir::NodeOp node);
  void replace(ir::NodeOp node, llvm::ArrayRef<Wire> results);
  size_t size() const { return planned.size(); }
  /// Forgets what was planned since `size` was that.
  void rollBack(size_t size);
  /// Afterwards the analysis is out of date.
  void commit();

  Extension extension;
  Builder builder;

private:
  llvm::MapVector<mlir::Operation *, Wires> planned;
};

} // namespace tidy
