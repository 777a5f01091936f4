// What the nodes of a model ask of its free dimensions, in a form that can be tried at any sizes.
#pragma once

#include "graph_ir/Dialect.h"
#include "passes/graph/dims/Expr.h"

namespace tidy {

struct SizeComparison {
  enum Kind : uint8_t { Equal, AtMost };
  Expr left;
  Kind kind;
  Expr right;
};

/// A node runs as it was meant to only if one of the comparisons holds. Unlike a `SizeDemand`, this
/// proves no fault: it only guides the choice of sizes.
struct SizeCondition {
  /// The side of the outermost `If` around the node that no size decides.
  enum Side : uint8_t { Always, Then, Else };

  llvm::SmallVector<SizeComparison, 3> alternatives;
  Side side = Always;
  ir::NodeOp node;

  bool holds(llvm::function_ref<int64_t(SymbolId)> valueOf) const {
    return llvm::any_of(alternatives, [&](const SizeComparison &each) {
      const std::optional<int64_t> left = evaluate(each.left, valueOf);
      const std::optional<int64_t> right = evaluate(each.right, valueOf);
      return left && right &&
             (each.kind == SizeComparison::Equal ? *left == *right : *left <= *right);
    });
  }
};

} // namespace tidy
