#include "passes/graph/sizes/Suggest.h"

#include "passes/graph/BakedSizes.h"
#include "passes/graph/sizes/Batches.h"

#include <bit>
#include <set>

namespace tidy {
namespace {

constexpr int64_t usualLength = 128;
/// Every size up to this is tried. Beyond it, only powers of two are.
constexpr int64_t maxScanned = 4096;
constexpr int64_t maxLength = 1 << 22;
/// How often a condition may be evaluated for one model.
constexpr int64_t maxEvaluations = 400'000;

using Predicate = llvm::function_ref<bool(int64_t)>;

/// Padding is of use only if much shorter inputs run too.
bool hasShorter(int64_t size, Predicate runs) {
  const auto round = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size - 1)));
  return llvm::any_of(std::array{size / 2, (size / 2) + 1, round},
                      [&](int64_t less) { return less * 4 <= size * 3 && runs(less); });
}

std::optional<int64_t> chooseBatch(Predicate runs) {
  for (int64_t size = 1; size <= maxScanned; ++size)
    if (runs(size))
      return size;
  return std::nullopt;
}

/// The usual length, or the nearest above it whose half runs too; else the longest that there is.
std::optional<int64_t> chooseLength(Predicate runs) {
  for (int64_t size = usualLength; size <= maxLength; size *= 2)
    if (runs(size) && runs(size / 2))
      return size;
  llvm::SmallVector<Interval> stretches;
  for (int64_t size = 1; size <= maxScanned; ++size) {
    if (!runs(size))
      continue;
    if (size >= usualLength && (runs(size / 2) || runs((size / 2) + 1)))
      return size;
    if (stretches.empty() || stretches.back().high + 1 < size)
      stretches.push_back({size, size});
    stretches.back().high = size;
  }
  if (stretches.empty())
    return std::nullopt;
  // Of many sizes that lie apart, the last is only where the scan ended.
  const auto *usual =
      llvm::find_if(stretches, [](Interval each) { return each.high >= usualLength; });
  const Interval chosen =
      stretches.size() > 2 && usual != stretches.end() ? *usual : stretches.back();
  return hasShorter(chosen.high, runs) ? chosen.high : roundestIn(chosen);
}

std::vector<SizeCondition> distinct(llvm::ArrayRef<SizeCondition> conditions) {
  std::set<std::vector<int64_t>> seen;
  std::vector<SizeCondition> result;
  for (const SizeCondition &condition : conditions) {
    std::vector<int64_t> key = {condition.side};
    for (const auto &[left, kind, right] : condition.alternatives)
      key.insert(key.end(), {reinterpret_cast<intptr_t>(left.polynomial), left.offset, kind,
                             reinterpret_cast<intptr_t>(right.polynomial), right.offset});
    if (seen.insert(std::move(key)).second)
      result.push_back(condition);
  }
  return result;
}

/// Starts each root at its usual size, and moves those that a condition rules out.
class Solver {
public:
  Solver(const ShapeAnalysis &analysis, const SizeTies &ties,
         const llvm::DenseSet<SymbolId> &batches, int64_t &evaluations)
      : ties(ties), batches(batches), evaluations(evaluations) {
    for (const InputDimension &dimension : analysis.dimensions)
      if (dimension.cause && !ties.of(*dimension.size.symbol()))
        roots[*dimension.size.symbol()] = {batches.contains(*dimension.size.symbol()) ? 1
                                                                                      : usualLength,
                                           std::max<int64_t>(rangeOf(dimension.size).low, 1)};
  }

  void add(const SizeCondition &condition) {
    const llvm::SmallVector<SymbolId, 4> involved = ties.rootsOf(condition);
    if (involved.empty())
      return;
    Entry &entry = entries.emplace_back(&condition, involved);
    llvm::copy_if(involved, std::back_inserter(entry.lengths),
                  [&](SymbolId root) { return !batches.contains(root); });
    for (SymbolId root : involved)
      roots[root].entries.push_back(&entry);
  }

  /// Whether every condition holds at the end.
  bool solve() {
    for (bool isBatch : {true, false})
      for (SymbolId root : llvm::make_first_range(roots))
        if (batches.contains(root) == isBatch)
          move(root, [&](const Entry &entry) {
            return (isBatch ? entry.roots : entry.lengths).size() == 1;
          });
    // The sides of an image, or a cache and the new tokens, first try to share a limit evenly.
    for (const Entry &broken : entries) {
      auto keeps = [&](const Entry &entry) { return &entry == &broken || holds(entry); };
      if (holds(broken) || (broken.lengths.size() > 1 && move(broken.lengths, keeps)))
        continue;
      if (llvm::none_of(llvm::concat<const SymbolId>(broken.lengths, broken.roots),
                        [&](SymbolId root) { return move(root, keeps); }))
        return false;
    }
    return true;
  }

  SuggestedSize suggestionFor(SymbolId root) {
    const Root &state = roots[root];
    SuggestedSize suggestion{SuggestedSize::Batch, std::to_string(state.size), state.limitedBy};
    if (batches.contains(root))
      return suggestion;
    llvm::SmallVector<SymbolId, 4> together = {root};
    for (const Entry *entry : state.entries)
      for (SymbolId other : entry->lengths)
        if (roots[other].size == state.size && !llvm::is_contained(together, other))
          together.push_back(other);
    auto mayShrink = [&](llvm::ArrayRef<SymbolId> group) {
      const Entries kept = entriesOf(group, [&](const Entry &entry) { return holds(entry); });
      return hasShorter(state.size, [&](int64_t size) { return runsAt(group, size, kept); });
    };
    suggestion.kind = evaluations > maxEvaluations || mayShrink(root) || mayShrink(together)
                          ? SuggestedSize::Length
                          : SuggestedSize::Forced;
    return suggestion;
  }

private:
  struct Entry {
    const SizeCondition *condition;
    llvm::SmallVector<SymbolId, 4> roots;
    /// The roots that are no batch.
    llvm::SmallVector<SymbolId, 4> lengths;
  };
  using Entries = llvm::SmallVector<const Entry *>;
  using Filter = llvm::function_ref<bool(const Entry &)>;

  struct Root {
    int64_t size = 0;
    int64_t least = 1;
    Entries entries;
    ir::NodeOp limitedBy;
  };

  bool holds(const Entry &entry, llvm::ArrayRef<SymbolId> group = {}, int64_t size = 0) {
    ++evaluations;
    return ties.holds(*entry.condition, [&](SymbolId root) {
      return llvm::is_contained(group, root) ? size : roots.find(root)->second.size;
    });
  }

  Entries entriesOf(llvm::ArrayRef<SymbolId> group, Filter filter) {
    Entries found;
    llvm::SmallPtrSet<const Entry *, 16> seen;
    for (SymbolId root : group)
      for (const Entry *entry : roots[root].entries)
        if (seen.insert(entry).second && filter(*entry))
          found.push_back(entry);
    return found;
  }

  bool runsAt(llvm::ArrayRef<SymbolId> group, int64_t size, llvm::ArrayRef<const Entry *> kept) {
    if (evaluations > maxEvaluations ||
        llvm::any_of(group, [&](SymbolId root) { return size < roots[root].least; }))
      return false;
    // What ruled out one size mostly rules out the next.
    if (lastBroken < kept.size() && !holds(*kept[lastBroken], group, size))
      return false;
    const auto *broken =
        llvm::find_if(kept, [&](const Entry *entry) { return !holds(*entry, group, size); });
    if (broken != kept.end())
      lastBroken = broken - kept.begin();
    return broken == kept.end();
  }

  /// Gives the roots one size, at which the conditions that pass the filter hold.
  bool move(llvm::ArrayRef<SymbolId> group, Filter filter) {
    const Entries kept = entriesOf(group, filter);
    auto runs = [&](int64_t size) { return runsAt(group, size, kept); };
    const std::optional<int64_t> size =
        batches.contains(group.front()) ? chooseBatch(runs) : chooseLength(runs);
    if (!size)
      return false;
    const auto *broken = llvm::find_if(kept, [&](const Entry *entry) { return !holds(*entry); });
    llvm::SmallVector<int64_t, 4> before;
    for (SymbolId root : group)
      before.push_back(std::exchange(roots[root].size, *size));
    for (auto [root, earlier] : llvm::zip(group, before)) {
      // A formula may mention a root that it does not limit.
      if (group.size() > 1 && runsAt(root, earlier, kept))
        roots[root].size = earlier;
      else if (broken != kept.end())
        roots[root].limitedBy = (*broken)->condition->node;
    }
    return true;
  }

  const SizeTies &ties;
  const llvm::DenseSet<SymbolId> &batches;
  int64_t &evaluations;
  llvm::MapVector<SymbolId, Root> roots;
  std::deque<Entry> entries;
  size_t lastBroken = 0;
};

/// The free dimensions that choose between branches of different ranks.
Causes findOpeningDimensions(const ShapeAnalysis &analysis) {
  Causes opening;
  for (const auto &[op, steering] : analysis.steering) {
    if (steering.role != Steering::Condition || llvm::all_of(op->getResults(), [&](mlir::Value v) {
          return analysis.factOf(v)->shape.has_value();
        }))
      continue;
    // A condition with no formula only follows from an earlier branch.
    const Fact *condition = analysis.factOf(op->getOperand(0));
    if (condition && analysis.symbols.isExpressible(condition->uniform().integer()))
      opening.add(analysis.symbols.dependenceOf(condition->uniform().integer().symbols()).causes);
  }
  return opening;
}

} // namespace

void suggestSizes(llvm::ArrayRef<SizeCondition> recorded, ShapeAnalysis &analysis) {
  analysis.suggestedSizes.resize(analysis.dimensions.size());
  if (analysis.rigour == Rigour::Exact ||
      llvm::none_of(analysis.dimensions, std::mem_fn(&InputDimension::cause)))
    return;
  const std::vector<SizeCondition> conditions = distinct(recorded);
  SizeTies ties(analysis, conditions);
  const llvm::DenseSet<SymbolId> batches = findBatches(analysis, ties);
  ties.addFormulas(batches);

  // Sizes that suit both sides of a branch come first, then those that suit one.
  std::optional<Solver> solver;
  int64_t evaluations = 0;
  const bool hasBranches = llvm::any_of(conditions, std::mem_fn(&SizeCondition::side));
  for (auto [takesThen, takesElse] :
       {std::pair(true, true), {true, false}, {false, true}, {false, false}}) {
    const std::array isTaken = {true, takesThen && ties.side != SizeCondition::Else,
                                takesElse && ties.side != SizeCondition::Then};
    solver.emplace(analysis, ties, batches, evaluations);
    for (const SizeCondition &condition : conditions)
      if (isTaken[condition.side])
        solver->add(condition);
    if (solver->solve() || !hasBranches)
      break;
  }

  for (auto [dimension, suggestion] : llvm::zip(analysis.dimensions, analysis.suggestedSizes)) {
    if (!dimension.cause)
      continue;
    if (const Tie *tie = ties.of(*dimension.size.symbol())) {
      suggestion = {tie->size.isConstant() ? SuggestedSize::Forced : SuggestedSize::Tied,
                    tie->size.str(), tie->node};
      llvm::erase(suggestion.value, ' ');
    } else {
      suggestion = solver->suggestionFor(*dimension.size.symbol());
    }
  }
}

void lookPastOpenShapes(ImportedModel &file, const Pins &pins, ShapeAnalysis &analysis) {
  // Each try is an analysis.
  constexpr size_t maxNodesInAll = 20'000;
  const Causes opening = findOpeningDimensions(analysis);
  if (opening.empty() || !analysis.defects.empty())
    return;
  size_t nodes = 0;
  // 0 stands for the size that is suggested so far.
  for (int64_t length : {0, 128, 256, 512, 1024, 64}) {
    nodes += analysis.nodes.size();
    if (nodes > maxNodesInAll)
      return;
    Pins fixed = pins;
    std::vector<SuggestedSize> tried = analysis.suggestedSizes;
    for (auto [dimension, suggestion] : llvm::zip(analysis.dimensions, tried)) {
      if (!llvm::is_contained(opening, dimension.cause))
        continue;
      if (suggestion.kind == SuggestedSize::Length && length > 0)
        suggestion = {SuggestedSize::Length, std::to_string(length)};
      fixed.pins.push_back({Pins::Dim, dimension.id, suggestion.value});
    }
    const auto closer = llvm::expectedToOptional(ShapeAnalysis::run(file, fixed));
    if (!closer || !(*closer)->defects.empty())
      continue;
    for (auto [dimension, found, suggestion] :
         llvm::zip((*closer)->dimensions, (*closer)->suggestedSizes, tried))
      // A tie stays true at other sizes than those that were just fixed.
      if (dimension.cause && suggestion.kind != SuggestedSize::Tied)
        suggestion = found;
    analysis.suggestedSizes = std::move(tried);
    return;
  }
}

} // namespace tidy
