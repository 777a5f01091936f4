// Which sizes vary from one run of the static model to the next, and how much room each needs.
#pragma once

#include "fixits/graph/Refusal.h"
#include "passes/graph/ShapeAnalysis.h"

#include "llvm/ADT/DenseSet.h"

namespace tidy {

/// Thrown where a node cannot be made static.
struct Obstacle {
  ir::NodeOp node;
  Refusal refusal;
  /// The nodes whose sizes or control flow could stay dynamic, so that this one need not change.
  llvm::SmallVector<mlir::Operation *, 2> blamed;
};

using NodeSet = llvm::DenseSet<mlir::Operation *>;

/// What a `--bound` says: of a symbol if the size grows with that alone, and otherwise of the size.
struct SizeLimit {
  Expr size;
  int64_t most;
};

class Capacities {
public:
  /// What starts at a node in `leftAlone` stays dynamic, like a dimension that is not padded.
  Capacities(ShapeAnalysis &analysis, const NodeSet &leftAlone,
             llvm::ArrayRef<SizeLimit> limits = {});

  bool varies(const Cause *cause) const;
  bool varies(const Causes &causes) const;
  bool varies(SymbolId symbol) const;
  bool varies(Expr size) const;
  bool hasVaryingShape(const Fact &fact) const;

  /// The most that a size can be, in terms of what does not vary. Throws `Obstacle` if it has no
  /// bound.
  Expr of(Expr size);
  /// The same, or nothing.
  std::optional<Expr> find(Expr size);
  /// The same for a size that is known to fit into `room`, and so needs no bound of its own.
  Expr within(Expr size, Expr room);
  /// Whether `size` may be 1, and be broadcast, while `target` is something else.
  bool mayStretch(Expr size, Expr target) const;

private:
  using Point = llvm::function_ref<int64_t(SymbolId)>;
  /// Visits every combination of lengths, if only a moderate number of them decides the sizes.
  bool forEachPoint(llvm::ArrayRef<Expr> sizes, llvm::function_ref<void(Point)> visit) const;
  [[noreturn]] void refuseUnbounded(Expr size) const;

  ShapeAnalysis &analysis;
  const NodeSet &leftAlone;
  llvm::ArrayRef<SizeLimit> limits;
  llvm::DenseSet<const Cause *> padded;
  llvm::DenseMap<std::pair<const void *, int64_t>, Expr> known;
};

/// Tells the analysis that the sizes which start at a node, or a loop's trips, are at most `most`.
/// Throws `Refusal` if no size starts there.
std::vector<SizeLimit> assumeBound(ShapeAnalysis &analysis, ir::NodeOp node, int64_t most);

} // namespace tidy
