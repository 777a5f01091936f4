// What a graph of PyTorch's own operators records besides its nodes. Every size in its types is a
// number or a formula in the syntax of `--dim`, and is binding.
#pragma once

#include "graph_ir/Dialect.h"

namespace tidy::ir {

struct RecordedSymbol {
  llvm::StringRef name;
  /// Inclusive. The ends of `int64_t` stand for no limit.
  int64_t low = INT64_MIN, high = INT64_MAX;
  /// Its value in the example that was traced; negative if that is not known.
  int64_t example = -1;
  bool isFromData = false;
};

/// The symbols of a main graph. False for a graph whose sizes have to be inferred.
class RecordedSymbols {
public:
  explicit RecordedSymbols(GraphOp graph);
  static void attach(GraphOp graph, llvm::ArrayRef<RecordedSymbol> symbols);

  explicit operator bool() const { return static_cast<bool>(table); }
  std::optional<RecordedSymbol> find(llvm::StringRef name) const;
  /// Those that a formula mentions, each once.
  llvm::SmallVector<RecordedSymbol, 2> in(llvm::StringRef formula) const;

private:
  mlir::DictionaryAttr table;
};

/// Starts a size that has no formula. The symbols that it depends on follow.
inline constexpr llvm::StringRef noFormula = "?";

/// On each node of such a graph: Python's traceback, which may be empty, and the module's path.
inline constexpr llvm::StringRef traceMark = "aten.trace";
inline constexpr llvm::StringRef moduleMark = "aten.module";
/// On a stored tensor that is a buffer or a constant, and no parameter.
inline constexpr llvm::StringRef untrainedMark = "aten.untrained";

/// The domains of arithmetic on Python's numbers, and of operators that hold graphs.
inline constexpr llvm::StringRef pythonDomain = "python";
inline constexpr llvm::StringRef higherOrderDomain = "higher_order";

/// Whether the node is one of PyTorch's operators, which its domain alone does not prove.
inline bool isAten(NodeOp node) { return static_cast<bool>(node->getDiscardableAttr(traceMark)); }

/// ONNX's `If`, or PyTorch's `cond`: its first operand chooses one of two subgraphs.
inline bool isBranch(NodeOp node) {
  return node.is("If") || (isAten(node) && node.findSubgraph("then_branch"));
}

} // namespace tidy::ir
