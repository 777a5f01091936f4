// Where a node came from in the user's program, and where a value came from in the graph.
#pragma once

#include "lint/findings/Finding.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

struct NodeOrigin {
  std::optional<SourceLine> source;
  /// As in `encoder.layers.3.attention`; empty if the exporter left none.
  std::string module;
  /// Equal for nodes that are repeats of one piece of the program; empty if nothing says so.
  std::string repeatKey;
};

/// Reads the stack trace or module scope that PyTorch's exporters and tf2onnx leave.
NodeOrigin originOf(ir::NodeOp node);

/// The values that a value is computed from, through the tensors that `follow` accepts.
struct Lineage {
  /// A shortest way from a root to the value, root first.
  std::vector<mlir::Value> path;
  /// The values with nothing further to follow. Empty if there were too many to visit.
  std::vector<mlir::Value> roots;
};

Lineage traceBack(const ShapeAnalysis &analysis, llvm::ArrayRef<mlir::Value> values,
                  llvm::function_ref<bool(const Fact &)> follow);

} // namespace tidy
