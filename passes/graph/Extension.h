// What rewrites use of the analysis: an operator rule's view of any node, and facts for new nodes.
#pragma once

#include "passes/graph/Walker.h"

namespace tidy {

/// Adds facts to a finished analysis. Its findings and its list of nodes stay as they are.
class Extension {
public:
  Extension(const ImportedModel &file, ShapeAnalysis &analysis);

  /// For a new node or initializer whose operands have facts. Throws `Conflict` if it cannot run.
  void infer(mlir::Operation *op);
  void assume(mlir::Value value, Fact fact);
  /// A new value may have the address, and so the fact, of one that is gone.
  void forget(mlir::Value value);

  const ImportedModel &file;
  ShapeAnalysis &analysis;

private:
  friend class NodeView;
  Hints hints;
  Walker walker;
};

/// The facts of a node's operands. It is a base of `NodeView`, so that it outlives `Node`'s
/// pointer.
struct OperandFacts {
  llvm::SmallVector<const Fact *, 4> operandFacts;
};

/// The inputs and attributes of an analysed node.
class NodeView : private OperandFacts, public Node {
public:
  NodeView(Extension &extension, ir::NodeOp source);
  NodeView(const NodeView &) = delete;

  const Fact &result(size_t output = 0) const;
  /// Throws `Conflict` if the rank is unknown.
  const Shape &resultShape(size_t output = 0) const;
  /// Whether anything reads the output.
  bool isUsed(size_t output) const;
  double floatAttr(llvm::StringRef name, double fallback) const;

  mutable ir::NodeOp source;

private:
  const ShapeAnalysis &facts;
};

} // namespace tidy
