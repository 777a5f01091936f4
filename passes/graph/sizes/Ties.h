// The free dimensions that follow from others, such as a mask that is as long as a cache and the
// new tokens together.
#pragma once

#include "passes/graph/ShapeAnalysis.h"
#include "passes/graph/sizes/Conditions.h"

#include "llvm/ADT/DenseSet.h"

namespace tidy {

/// A dimension with no tie is a root. No tie leads back to its own dimension.
class SizeTies {
public:
  /// Starts from the baked sizes, and joins the dimensions that simply have to be equal.
  SizeTies(const ShapeAnalysis &analysis, llvm::ArrayRef<SizeCondition> conditions);
  /// Adds the ties of lengths to sums and other formulas, which hold where each batch is 1.
  void addFormulas(const llvm::DenseSet<SymbolId> &batches);

  /// Null for a root.
  const Tie *of(SymbolId dimension) const;
  /// The roots that decide it, in ascending order.
  llvm::SmallVector<SymbolId, 4> rootsOf(Expr size) const;
  llvm::SmallVector<SymbolId, 4> rootsOf(const SizeCondition &condition) const;
  int64_t valueOf(SymbolId dimension, llvm::function_ref<int64_t(SymbolId)> valueOfRoot) const;
  bool holds(const SizeCondition &condition,
             llvm::function_ref<int64_t(SymbolId)> valueOfRoot) const;

  /// The side of a branch that gave a formula, which the other side may then be unable to meet.
  SizeCondition::Side side = SizeCondition::Always;

private:
  /// The last of a chain of ties to plain dimensions.
  SymbolId endOfChain(SymbolId dimension) const;
  void addRoots(Expr size, llvm::SmallVectorImpl<SymbolId> &roots) const;
  /// Those of the roots that are not held at 1.
  template <typename Sizes>
  llvm::SmallVector<SymbolId, 4> variablesOf(const Sizes &sizes) const;
  bool isLeastThatHolds(const SizeCondition &condition, SymbolId dimension, Expr size) const;
  /// One tie may leave an earlier condition with fewer roots, so this goes on until none is added.
  void tieAll(size_t maxRoots, bool takesFormulas);
  void tieBy(const SizeCondition &condition, size_t maxRoots, bool takesFormulas);
  void tieLooseMasks(Expr total);

  const ShapeAnalysis &analysis;
  llvm::ArrayRef<SizeCondition> conditions;
  /// The sizes of outputs that are a cache and what one call adds to it.
  llvm::SmallVector<Expr, 2> totals;
  llvm::DenseSet<SymbolId> ones;
  llvm::DenseMap<SymbolId, Tie> ties;
  /// Shortcuts along those chains, which may be as long as there are dimensions.
  mutable llvm::DenseMap<SymbolId, SymbolId> further;
};

} // namespace tidy
