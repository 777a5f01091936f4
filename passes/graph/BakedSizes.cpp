#include "passes/graph/BakedSizes.h"

#include <map>
#include <set>

namespace tidy {
namespace {

using SizeSet = llvm::SmallVector<Interval, 2>;

/// A solution past this is taken for no limit at all.
constexpr int64_t largestSolution = int64_t{1} << 40;

/// 1 if the expression never falls as a size grows, -1 if it never rises, and 0 for a number.
std::optional<int> trendOf(Expr expr) {
  if (!expr.isValid() || expr.isConstant())
    return expr.isValid() ? std::optional(0) : std::nullopt;
  const auto [kind, operands] = outermostOf(expr);
  if (kind == Outermost::Symbol)
    return 1;
  if (kind == Outermost::Broadcast ||
      (kind == Outermost::FloorDiv && operands[1].constant().value_or(0) < 1))
    return std::nullopt;
  int trend = 0;
  int sign = 1;
  for (Expr operand : operands) {
    const std::optional<int> next = trendOf(operand);
    if (!next || *next * trend < 0)
      return std::nullopt;
    trend = *next == 0 ? trend : *next;
    if (kind == Outermost::Product && operand.isConstant())
      sign = operand.offset < 0 ? -1 : 1;
    else if (kind == Outermost::Product &&
             operands.size() > (operands.back().isConstant() ? 2 : 1) &&
             !provablyAtMost(0, operand))
      return std::nullopt;
  }
  return trend * sign;
}

/// The first size from `low` on for which `holds` does, given that it then does for all.
int64_t firstSizeWhere(int64_t low, llvm::function_ref<bool(int64_t)> holds) {
  return *llvm::partition_point(llvm::seq(low, largestSolution + 1),
                                [&](int64_t size) { return !holds(size); });
}

/// The sizes of one dimension at which `expr` can be 0; exactly those, if it has no other. Empty if
/// that cannot be told, or has no end.
std::optional<SizeSet> solveFor(SymbolId dimension, Expr expr, const Symbols &symbols) {
  const std::optional<int> trend =
      llvm::is_contained(expr.symbols(), dimension) ? trendOf(expr) : std::nullopt;
  if (!trend)
    return std::nullopt;
  auto lowest = [&](SymbolId symbol) {
    return std::max<int64_t>(rangeOf(symbols.exprOf(symbol)).low, 0);
  };
  const Expr rising = expr * *trend;
  auto valueAt = [&](int64_t size) {
    return evaluate(rising,
                    [&](SymbolId symbol) { return symbol == dimension ? size : lowest(symbol); })
        .value_or(INT64_MAX);
  };
  const int64_t low = lowest(dimension);
  if (low >= largestSolution || valueAt(largestSolution) <= 0)
    return std::nullopt;
  const int64_t last = firstSizeWhere(low, [&](int64_t size) { return valueAt(size) > 0; }) - 1;
  if (expr.symbols().size() > 1)
    return last < low ? std::nullopt : std::optional(SizeSet{{low, last}});
  const int64_t first = firstSizeWhere(low, [&](int64_t size) { return valueAt(size) >= 0; });
  if (first <= last)
    return SizeSet{{first, last}};
  return valueAt(0) == 0 ? SizeSet{{0, 0}} : SizeSet();
}

std::optional<SizeSet> solveFor(SymbolId dimension, const SizeDemand &demand,
                                const Symbols &symbols) {
  SizeSet all;
  for (Expr alternative : demand.alternatives) {
    const std::optional<SizeSet> sizes = solveFor(dimension, alternative, symbols);
    if (!sizes)
      return std::nullopt;
    all.append(*sizes);
  }
  llvm::sort(all, [](Interval a, Interval b) { return a.low < b.low; });
  SizeSet merged;
  for (Interval next : all) {
    if (merged.empty() || next.low > merged.back().high + 1)
      merged.push_back(next);
    merged.back().high = std::max(merged.back().high, next.high);
  }
  return merged;
}

/// A dimension that is never 0 cannot make a product 0, as `seq` cannot in `batch * seq - seq`.
Expr withoutCommonFactors(Expr expr, const Symbols &symbols) {
  for (SymbolId symbol : expr.symbols())
    if (const Expr size = symbols.exprOf(symbol);
        provablyAtMost(1, size) && expr.symbols().size() > 1 && floorDiv(expr, size) * size == expr)
      expr = floorDiv(expr, size);
  return expr;
}

SizeSet sizesInBoth(const SizeSet &a, const SizeSet &b) {
  SizeSet both;
  for (Interval x : a)
    for (Interval y : b)
      if (const Interval common{std::max(x.low, y.low), std::min(x.high, y.high)};
          common.low <= common.high)
        both.push_back(common);
  return both;
}

int64_t countSizes(const SizeSet &sizes) {
  int64_t count = 0;
  for (Interval each : sizes)
    count += each.high - each.low + 1;
  return count;
}

} // namespace

int64_t roundestIn(Interval sizes) {
  const int64_t stride = sizes.high - sizes.low + 1;
  return sizes.low == 0 ? sizes.high : sizes.high / stride * stride;
}

void findBakedSizes(llvm::ArrayRef<SizeDemand> demands, ShapeAnalysis &analysis) {
  std::map<SymbolId, BakedSize> limited;
  // Where several dimensions share a demand, each has only a ceiling, as a table's length gives
  // one.
  std::set<SymbolId> solvedAlone;
  std::set<std::vector<std::pair<const Polynomial *, int64_t>>> seen;
  for (SizeDemand demand : demands) {
    std::vector<std::pair<const Polynomial *, int64_t>> key;
    for (Expr alternative : demand.alternatives)
      key.emplace_back(alternative.polynomial, alternative.offset);
    if (key.empty() || !seen.insert(key).second)
      continue;
    for (Expr &alternative : demand.alternatives)
      alternative = withoutCommonFactors(alternative, analysis.symbols);
    for (SymbolId dimension : demand.alternatives.front().symbols()) {
      const std::optional<SizeSet> sizes = solveFor(dimension, demand, analysis.symbols);
      if (!sizes)
        continue;
      if (llvm::all_of(demand.alternatives, [](Expr each) { return each.symbols().size() == 1; }))
        solvedAlone.insert(dimension);
      BakedSize &known =
          limited.try_emplace(dimension, dimension, demand.node, *sizes).first->second;
      if (const SizeSet left = sizesInBoth(known.sizes, *sizes);
          countSizes(left) < countSizes(known.sizes))
        known = {dimension, demand.node, left};
    }
  }
  for (const auto &[dimension, baked] : limited) {
    if (countSizes(baked.sizes) > 1 && !solvedAlone.contains(dimension))
      continue;
    analysis.bakedSizes.push_back(baked);
    // The first sizes may only be those that broadcast.
    if (!baked.sizes.empty())
      analysis.ties[dimension] = {roundestIn(baked.sizes.back()), baked.node};
  }
}

} // namespace tidy
