#include "passes/graph/sizes/Ties.h"

namespace tidy {
namespace {

llvm::SmallVector<Expr, 2> cacheTotalsOf(const ShapeAnalysis &analysis) {
  constexpr size_t maxTotals = 8;
  llvm::SmallVector<Expr, 2> totals;
  const Symbols &symbols = analysis.symbols;
  for (mlir::Value output : ir::GraphOp(analysis.graph).getYielded()) {
    const Fact *fact = analysis.factOf(output);
    for (Expr size : fact ? fact->shape.value_or(Shape()) : Shape()) {
      if (!symbols.isExpressible(size) || llvm::is_contained(totals, size))
        continue;
      if (totals.size() < maxTotals && llvm::any_of(size.symbols(), [&](SymbolId part) {
            const Expr added = size - symbols.exprOf(part);
            return rangeOf(symbols.exprOf(part)).low == 0 &&
                   (added.symbol() ? added.symbol() != part : added.constant() > 0);
          }))
        totals.push_back(size);
    }
  }
  return totals;
}

} // namespace

SizeTies::SizeTies(const ShapeAnalysis &analysis, llvm::ArrayRef<SizeCondition> conditions)
    : analysis(analysis), conditions(conditions), totals(cacheTotalsOf(analysis)),
      ties(analysis.ties) {
  tieAll(/*maxRoots=*/2, /*takesFormulas=*/false);
}

void SizeTies::addFormulas(const llvm::DenseSet<SymbolId> &batches) {
  ones = batches;
  tieAll(/*maxRoots=*/2, /*takesFormulas=*/false);
  tieAll(/*maxRoots=*/4, /*takesFormulas=*/true);
  // Each layer's cache may have a length of its own, until the ties join them.
  if (!totals.empty() &&
      llvm::all_of(totals, [&](Expr total) { return rootsOf(total) == rootsOf(totals.front()); }))
    tieLooseMasks(totals.front());
}

const Tie *SizeTies::of(SymbolId dimension) const {
  const auto found = ties.find(dimension);
  return found == ties.end() ? nullptr : &found->second;
}

SymbolId SizeTies::endOfChain(SymbolId dimension) const {
  for (auto link = further.find(dimension); link != further.end(); link = further.find(dimension))
    dimension = link->second = further.lookup_or(link->second, link->second);
  return dimension;
}

void SizeTies::addRoots(Expr size, llvm::SmallVectorImpl<SymbolId> &roots) const {
  llvm::SmallVector<SymbolId, 4> reached(size.symbols());
  for (size_t next = 0; next < reached.size(); ++next) {
    const SymbolId end = endOfChain(reached[next]);
    if (const Tie *tie = of(end)) {
      for (SymbolId symbol : tie->size.symbols())
        if (!llvm::is_contained(reached, symbol))
          reached.push_back(symbol);
    } else if (!llvm::is_contained(roots, end)) {
      roots.insert(llvm::lower_bound(roots, end), end);
    }
  }
}

llvm::SmallVector<SymbolId, 4> SizeTies::rootsOf(Expr size) const {
  llvm::SmallVector<SymbolId, 4> roots;
  addRoots(size, roots);
  return roots;
}

llvm::SmallVector<SymbolId, 4> SizeTies::rootsOf(const SizeCondition &condition) const {
  llvm::SmallVector<SymbolId, 4> roots;
  for (const SizeComparison &each : condition.alternatives)
    for (Expr size : {each.left, each.right})
      addRoots(size, roots);
  return roots;
}

int64_t SizeTies::valueOf(SymbolId dimension,
                          llvm::function_ref<int64_t(SymbolId)> valueOfRoot) const {
  const SymbolId end = endOfChain(dimension);
  const Tie *tie = of(end);
  if (!tie)
    return valueOfRoot(end);
  return evaluate(tie->size, [&](SymbolId part) { return valueOf(part, valueOfRoot); })
      .value_or(-1);
}

bool SizeTies::holds(const SizeCondition &condition,
                     llvm::function_ref<int64_t(SymbolId)> valueOfRoot) const {
  return condition.holds([&](SymbolId dimension) { return valueOf(dimension, valueOfRoot); });
}

template <typename Sizes>
llvm::SmallVector<SymbolId, 4> SizeTies::variablesOf(const Sizes &sizes) const {
  llvm::SmallVector<SymbolId, 4> roots = rootsOf(sizes);
  llvm::erase_if(roots, [&](SymbolId root) { return ones.contains(root); });
  return roots;
}

/// Tried at two sets of unrelated sizes: small ones, which no table cuts short, or else round ones,
/// which strides divide.
bool SizeTies::isLeastThatHolds(const SizeCondition &condition, SymbolId dimension,
                                Expr size) const {
  const llvm::SmallVector<SymbolId, 4> roots = variablesOf(condition);
  auto isLeastAt = [&](int64_t first, int64_t step) {
    auto sample = [&](SymbolId root) {
      return ones.contains(root) ? 1 : first + ((llvm::find(roots, root) - roots.begin()) * step);
    };
    const std::optional<int64_t> least =
        evaluate(size, [&](SymbolId part) { return valueOf(part, sample); });
    auto holdsAt = [&](int64_t value) {
      return holds(condition,
                   [&](SymbolId root) { return root == dimension ? value : sample(root); });
    };
    return least > 2 && holdsAt(*least) && !holdsAt(*least - 1);
  };
  return (isLeastAt(5, 2) && isLeastAt(8, 5)) || (isLeastAt(320, 128) && isLeastAt(512, 320));
}

void SizeTies::tieAll(size_t maxRoots, bool takesFormulas) {
  constexpr int maxRounds = 4;
  for (SizeCondition::Side each : {SizeCondition::Always, SizeCondition::Then, SizeCondition::Else})
    for (int round = 0; round < maxRounds; ++round) {
      const size_t before = ties.size();
      for (const SizeCondition &condition : conditions)
        if (condition.side == each)
          tieBy(condition, maxRoots, takesFormulas);
      if (ties.size() == before)
        break;
    }
}

void SizeTies::tieBy(const SizeCondition &condition, size_t maxRoots, bool takesFormulas) {
  const llvm::SmallVector<SymbolId, 4> roots = variablesOf(condition);
  if (roots.size() < 2 || roots.size() > maxRoots)
    return;
  llvm::SmallVector<Expr> candidates;
  for (SymbolId root : roots)
    candidates.push_back(analysis.symbols.exprOf(root));
  if (takesFormulas) {
    candidates.append(totals);
    for (const SizeComparison &each : condition.alternatives)
      candidates.append({each.left, each.right});
  }
  for (Expr size : candidates) {
    const llvm::SmallVector<SymbolId, 4> parts = variablesOf(size);
    if (parts.empty() || !std::ranges::includes(roots, parts))
      continue;
    for (SymbolId dimension : llvm::reverse(roots)) {
      if (llvm::is_contained(parts, dimension) || !isLeastThatHolds(condition, dimension, size))
        continue;
      ties[dimension] = {size, condition.node};
      if (size.symbol())
        further[dimension] = *size.symbol();
      else if (side == SizeCondition::Always)
        side = condition.side;
      return;
    }
  }
}

/// A decoder may only sum its mask, or read it at positions that data gives. Such a mask is an
/// input of two axes whose length meets no other size, and reaches no output.
void SizeTies::tieLooseMasks(Expr total) {
  llvm::DenseSet<SymbolId> bound = ones;
  for (const auto &[dimension, tie] : ties) {
    bound.insert(dimension);
    bound.insert_range(tie.size.symbols());
  }
  ir::GraphOp graph = analysis.graph;
  ir::NodeOp joining;
  for (mlir::Value output : graph.getYielded())
    if (const Fact *fact = analysis.factOf(output); fact && fact->shape)
      for (Expr size : *fact->shape) {
        bound.insert_range(size.symbols());
        if (size == total && !joining)
          joining = output.getDefiningOp<ir::NodeOp>();
      }
  llvm::SmallVector<SymbolId> loose;
  for (mlir::Value input : graph.getArguments())
    if (const std::optional<Shape> &shape = analysis.factOf(input)->shape)
      for (auto [axis, size] : llvm::enumerate(*shape)) {
        if (shape->size() == 2 && axis == 1 && size.symbol())
          loose.push_back(*size.symbol());
        else
          bound.insert_range(size.symbols());
      }
  for (SymbolId dimension : loose)
    if (joining && !bound.contains(dimension) && analysis.symbols.isInput(dimension))
      ties[dimension] = {total, joining};
}

} // namespace tidy
