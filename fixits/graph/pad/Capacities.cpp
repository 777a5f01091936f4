#include "fixits/graph/pad/Capacities.h"

namespace tidy {
namespace {

constexpr int64_t maxPoints = 1 << 18;
/// Exporters write the limit of int32 or int64 where they mean no limit.
constexpr int64_t noLimit = INT32_MAX;

/// The largest value of its one symbol that keeps a size within `most`, if the size grows past
/// that.
std::optional<int64_t> largestWithin(Expr size, int64_t most) {
  auto fits = [&](int64_t value) {
    return evaluate(size, [&](SymbolId) { return value; }).value_or(INT64_MAX) <= most;
  };
  if (size.symbols().size() != 1 || !fits(0) || fits(int64_t{1} << 32))
    return std::nullopt;
  int64_t largest = 0;
  for (int64_t step = int64_t{1} << 31; step > 0; step /= 2)
    largest += fits(largest + step) ? step : 0;
  return largest;
}

} // namespace

Capacities::Capacities(ShapeAnalysis &analysis, const NodeSet &leftAlone,
                       llvm::ArrayRef<SizeLimit> limits)
    : analysis(analysis), leftAlone(leftAlone), limits(limits) {
  for (const InputDimension &dimension : analysis.dimensions)
    if (dimension.paddedTo > 0)
      padded.insert(dimension.cause);
}

bool Capacities::varies(const Cause *cause) const {
  if (cause->kind == Cause::Data || cause->kind == Cause::Iteration)
    return !leftAlone.contains(cause->node);
  return padded.contains(cause);
}

bool Capacities::varies(const Causes &causes) const {
  return llvm::any_of(causes, [&](const Cause *cause) { return varies(cause); });
}

bool Capacities::varies(SymbolId symbol) const {
  const Dependence dependence = analysis.symbols.dependenceOf(symbol);
  return dependence.onData || varies(dependence.causes);
}

bool Capacities::varies(Expr size) const {
  return llvm::any_of(size.symbols(), [&](SymbolId symbol) { return varies(symbol); });
}

bool Capacities::hasVaryingShape(const Fact &fact) const {
  return varies(analysis.symbols.shapeCausesOf(fact));
}

bool Capacities::forEachPoint(llvm::ArrayRef<Expr> sizes,
                              llvm::function_ref<void(Point)> visit) const {
  llvm::SmallVector<SymbolId, 4> symbols;
  Integers lows;
  Integers counts;
  int64_t points = 1;
  for (Expr size : sizes) {
    for (SymbolId symbol : size.symbols()) {
      if (llvm::is_contained(symbols, symbol))
        continue;
      const Interval range = rangeOf(analysis.symbols.exprOf(symbol));
      if (range.low < 0 || range.high > maxPoints)
        return false;
      points *= range.high - range.low + 1;
      if (points > maxPoints)
        return false;
      symbols.push_back(symbol);
      lows.push_back(range.low);
      counts.push_back(range.high - range.low + 1);
    }
  }
  forEachIndex(counts, [&](llvm::ArrayRef<int64_t> index) {
    visit([&](SymbolId symbol) {
      const size_t place = llvm::find(symbols, symbol) - symbols.begin();
      return lows[place] + index[place];
    });
  });
  return true;
}

std::optional<Expr> Capacities::find(Expr size) {
  if (!varies(size))
    return size;
  if (auto found = known.find({size.polynomial, size.offset}); found != known.end())
    return found->second;
  std::optional<Expr> bound;
  auto consider = [&](Expr rest, Expr added) {
    const std::optional<Expr> next =
        upperBound(rest, [&](SymbolId symbol) { return !varies(symbol); });
    if (next && !provablyAtMost(noLimit, *next + added))
      bound = bound ? min(*bound, *next + added) : *next + added;
  };
  consider(size, 0);
  for (const SizeLimit &limit : limits)
    for (Expr times : {Expr(1), floorDiv(size, limit.size)})
      if (!limit.size.symbol() && !varies(times) && provablyAtMost(1, times))
        consider(size - limit.size * times, times * limit.most);
  if (!bound)
    return std::nullopt;
  // Intervals overestimate `2 * n - n // 2`. Trying every length is exact.
  auto atLargest = [&](SymbolId symbol) { return rangeOf(analysis.symbols.exprOf(symbol)).high; };
  if (bound->isConstant() && evaluate(size, atLargest) != bound->offset) {
    int64_t most = 0;
    if (forEachPoint(size,
                     [&](Point at) { most = std::max(most, evaluate(size, at).value_or(0)); }))
      bound = min(*bound, most);
  }
  // An axis with no room at all could not be gathered from.
  return known[{size.polynomial, size.offset}] = max(*bound, 1);
}

Expr Capacities::of(Expr size) {
  if (!size.isValid())
    throw Conflict{"has a size whose formula is too large"};
  const std::optional<Expr> capacity = find(size);
  if (!capacity)
    refuseUnbounded(size);
  return *capacity;
}

Expr Capacities::within(Expr size, Expr room) {
  return varies(size) ? min(find(size).value_or(room), room) : size;
}

void Capacities::refuseUnbounded(Expr size) const {
  const Symbols &symbols = analysis.symbols;
  for (SymbolId symbol : size.symbols()) {
    const std::optional<Expr> bound = symbols.boundOf(symbols.exprOf(symbol));
    if (!varies(symbol) || (bound && !provablyAtMost(noLimit, *bound)))
      continue;
    const Causes causes = symbols.dependenceOf(symbol).causes;
    const Cause *cause = causes.find(Cause::Data);
    if (auto node = cast_if_present<ir::NodeOp>(cause ? cause->node : symbols.firstUse(symbol)))
      throw Obstacle{
          node,
          refusalAt(node, fmt::format("{} no bound of its own; give one with `--bound {}`",
                                      node.is("Loop") ? "has a number of iterations with"
                                                      : "gives a size that has",
                                      shellWord(node.getLabel().str() + "=MAX"))),
          {node}};
  }
  throw Conflict{"has a size with no bound below 2^31"};
}

bool Capacities::mayStretch(Expr size, Expr target) const {
  if (provablyAtMost(2, size) || areEqual(size, target) == true)
    return false;
  bool stretches = false;
  const bool isExhaustive = forEachPoint({size, target}, [&](Point at) {
    stretches = stretches || (evaluate(size, at) == 1 && evaluate(target, at) != 1);
  });
  return stretches || !isExhaustive;
}

std::vector<SizeLimit> assumeBound(ShapeAnalysis &analysis, ir::NodeOp node, int64_t most) {
  const Symbols &symbols = analysis.symbols;
  std::vector<SizeLimit> limits;
  auto limit = [&](Expr size) {
    if (std::optional<int64_t> largest = largestWithin(size, most))
      assumeAtMost(limits.emplace_back(symbols.exprOf(size.symbols().front()), *largest).size,
                   *largest);
    else
      limits.push_back({size, most});
  };
  if (node.is("Loop")) {
    if (const Expr trips = analysis.steering.lookup(node).trips;
        trips.isValid() && !symbols.isExpressible(trips))
      limit(trips);
    return limits;
  }
  // The first size that has each symbol is the one that is meant. Later ones follow from it.
  llvm::DenseSet<SymbolId> seen;
  auto isNewFromHere = [&](SymbolId symbol) {
    return !symbols.isInput(symbol) &&
           (symbols.firstUse(symbol) == node ||
            llvm::any_of(symbols.dependenceOf(symbol).causes,
                         [&](const Cause *cause) { return cause->node == node; })) &&
           seen.insert(symbol).second;
  };
  for (ir::NodeOp each : analysis.nodes)
    for (mlir::Value result : each.getOutputs())
      for (Expr size : analysis.factOf(result)->shape.value_or(Shape()))
        if (llvm::count_if(size.symbols(), isNewFromHere) > 0 &&
            (each == node || !symbols.boundOf(size)))
          limit(size);
  if (limits.empty())
    throw refusalAt(node, "is not where a size starts that `--bound` could limit; `tensor-tidy "
                          "check` names those nodes");
  return limits;
}

} // namespace tidy
