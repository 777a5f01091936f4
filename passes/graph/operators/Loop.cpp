// Loop and Scan. The body is analysed again, with less known about what it carries, until that
// stops changing. Where this loses something and the trip count is a number, each trip is followed.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

#include <map>

namespace tidy {
namespace {

/// Node visits that following the trips of one loop may take.
constexpr size_t maxUnrollSteps = 100'000;
/// Up to this many trips are followed even if the outputs' shapes do not need it: the values and
/// the sizes inside the body may.
constexpr int64_t maxCheapTrips = 64;

using Facts = std::vector<Fact>;

Dependence onIteration(Node &node) {
  Dependence dependence;
  dependence.causes.add(node.cause(Cause::Iteration));
  return dependence;
}

bool isIteration(const Cause *cause) { return cause->kind == Cause::Iteration; }

bool isSame(const Fact &a, const Fact &b) {
  bool sameValues = a.values == b.values || (a.values && b.values && *a.values == *b.values);
  return a.shape == b.shape && a.dtype == b.dtype && a.length == b.length && a.items == b.items &&
         a.cut == b.cut && a.present == b.present && a.shapeCauses == b.shapeCauses &&
         a.dependence == b.dependence && sameValues;
}

/// What holds for a carried value on every trip, given one more result for it.
Fact widen(Node &node, const Fact &state, const Fact &result) {
  Fact widened = join(state, result);
  if (widened.values && !llvm::all_of(*widened.values, std::mem_fn(&Scalar::isKnown)))
    widened.values = nullptr;
  if (!widened.values)
    widened.dependence.add(onIteration(node));
  if (widened.hasOpenShape()) {
    widened.shapeCauses.add(node.symbols().shapeCausesOf(state));
    widened.shapeCauses.add(node.symbols().shapeCausesOf(result));
    if (state.shape || state.kind == Fact::Sequence)
      widened.shapeCauses.add(node.cause(Cause::Iteration));
  }
  return widened;
}

/// The last pass over a body, whose facts hold on every trip.
struct Fixpoint {
  Facts state;
  /// `state` as that pass saw it, with a symbol for each size that varies.
  Facts arguments;
  Facts results;
  /// Symbols from this one on were made in that pass.
  SymbolId firstLocal = 0;
};

/// `runBody` returns the carried results from index `offset` on.
Fixpoint findFixpoint(Node &node, Facts state, size_t offset,
                      llvm::function_ref<Facts(const Facts &)> runBody) {
  while (true) {
    const bool givesUp = node.isOverBudget();
    if (givesUp)
      for (Fact &fact : state)
        fact = {fact.kind,
                fact.dtype,
                std::nullopt,
                node.blame({}, -1),
                {false, node.blame({}, -1)},
                nullptr,
                fact.kind == Fact::Sequence ? Expr::unknown() : 0};
    Fixpoint pass{state, state, {}, static_cast<SymbolId>(node.symbols().size())};
    for (Fact &argument : pass.arguments)
      node.settle(argument);
    pass.results = runBody(pass.arguments);
    bool isStable = true;
    for (auto [fact, result] : llvm::zip(state, llvm::drop_begin(pass.results, offset))) {
      Fact widened = widen(node, fact, result);
      isStable &= isSame(widened, fact);
      fact = std::move(widened);
    }
    if (isStable || givesUp)
      return pass;
  }
}

/// The carried value after `trips` trips. A size that grows by a fixed step has a closed form.
Fact finalValue(const Fixpoint &pass, size_t index, const Fact &initial, const Fact &result,
                Expr trips) {
  Fact fact = pass.state[index];
  // A body may take an optional and give back what it holds.
  if (!result.present)
    fact.present.reset();
  const Fact &argument = pass.arguments[index];
  auto close = [&](Expr &size, Expr first, Expr before, Expr after) {
    Expr step = after - before;
    if (!size.isValid() && step.isValid() &&
        llvm::all_of(step.symbols(), [&](SymbolId symbol) { return symbol < pass.firstLocal; }))
      size = first + step * trips;
  };
  close(fact.length, initial.length, argument.length, result.length);
  if (fact.kind == Fact::Tensor && fact.shape && initial.shape && result.shape)
    for (auto [size, first, before, after] :
         llvm::zip(*fact.shape, *initial.shape, *argument.shape, *result.shape))
      close(size, first, before, after);
  return fact;
}

/// The results of all trips, stacked along `axis`.
Fact stacked(const Node &node, Fact result, Expr trips, int64_t axis = 0) {
  result.values = nullptr;
  if (result.shape)
    result.shape->insert(result.shape->begin() + node.axisIn(axis, result.shape->size() + 1),
                         trips);
  return result;
}

class LoopInference {
public:
  explicit LoopInference(Node &node) : node(node) {
    for (size_t input = 2; input < node.inputCount(); ++input)
      initial.push_back(node.in(input));
    if (node.outputCount() < initial.size())
      node.fail("carries {} but has {}", counted(initial.size(), "value"),
                counted(node.outputCount(), "output"));
    if (node.has(0))
      limit = max(node.in(0).uniform().integer(), 0);
    starts = node.has(1) ? node.in(1).uniform().integer() : 1;
  }

  void infer() {
    if (starts == 0 || limit == 0)
      return skip();
    Fixpoint pass = generalPass();
    if (findCounters(pass))
      pass = generalPass();
    Steering steering = steeringOf(pass);
    if (solveExit(pass))
      pass = generalPass();
    steering.maxTrips = limit;
    const bool isUnrolled =
        isWorthUnrolling(pass, steering) &&
        node.refineByTrips([&] { return unroll(); }, [&] { pass = generalPass(); });
    const Expr trips = steering.trips = isUnrolled ? tripsFollowed : tripCount(pass, steering);
    node.steer(steering);
    if (isUnrolled)
      return;

    for (size_t index = 0; index < node.outputCount(); ++index) {
      const Fact &result = pass.results[index + 1];
      Fact &output = node.out(index) = index < initial.size()
                                           ? finalValue(pass, index, initial[index], result, trips)
                                           : stacked(node, result, trips);
      if (counterSteps.contains(index))
        output.setValues({counterAt(index, trips)});
      output.dependence.add(steering.dependence);
      if (output.hasOpenShape() && !steering.dependence.isConstant())
        output.shapeCauses.add(node.blame(steering.dependence, steering.operand));
      else if (output.hasOpenShape() && output.shapeCauses.find(Cause::Iteration))
        output.shapeCauses.add(node.cause(Cause::Unfolded));
      else if (!output.hasOpenShape())
        output.shapeCauses = {};
    }
  }

private:
  /// A body that never runs may well be unable to. ONNX Runtime shapes the empty scan outputs by
  /// what the body declares, with 0 for each size that is not a number.
  void skip() {
    for (size_t index = 0; index < node.outputCount(); ++index) {
      if (index < initial.size()) {
        node.out(index) = initial[index];
        continue;
      }
      Fact &output = node.out(index) = stacked(node, node.declaredOutput("body", index + 1), 0);
      if (output.shape)
        llvm::replace(*output.shape, Expr::unknown(), Expr(0));
    }
  }

  Facts runBody(Fact tripIndex, const Facts &carried) {
    Facts arguments = {std::move(tripIndex), Fact::scalar(DType::Bool, Expr(1))};
    // ONNX Runtime hands on the shapes that it was given, and exporters give [1] at times.
    for (auto [index, argument] : llvm::enumerate(arguments))
      if (node.declaredInputRank("body", index) == 1)
        argument.shape = Shape{1};
    llvm::append_range(arguments, carried);
    Facts results = node.run("body", std::move(arguments));
    if (results.size() != node.outputCount() + 1)
      node.fail("has {}, but its body gives {} after the condition",
                counted(node.outputCount(), "output"), std::ssize(results) - 1);
    return results;
  }

  Fixpoint generalPass() {
    std::optional<Expr> last;
    if (limit)
      last = max(*limit - 1, 0);
    return findFixpoint(node, initial, 1, [&](Facts carried) {
      trip = node.symbols().add(onIteration(node), {0, INT64_MAX}, last);
      for (const auto &[index, step] : counterSteps)
        carried[index].setValues({counterAt(index, trip)});
      return runBody(Fact::scalar(DType::Int64, trip), carried);
    });
  }

  /// Finds the carried integers that each trip adds a number to.
  bool findCounters(const Fixpoint &pass) {
    for (auto [index, start] : llvm::enumerate(initial)) {
      const Fact &argument = pass.arguments[index];
      const Expr before = argument.uniform().integer();
      const Expr step = pass.results[index + 1].uniform().integer() - before;
      if (argument.count() == 1 && isIntegral(argument.dtype) &&
          before.symbol() >= pass.firstLocal && step.isConstant() && start.uniform().isKnown())
        counterSteps[index] = step;
    }
    return !counterSteps.empty();
  }

  Expr counterAt(size_t index, Expr trips) const {
    return initial[index].uniform().integer() + counterSteps.at(index) * trips;
  }

  /// Turns an exit test on counters, as in tf2onnx's `while`, into a limit on the trips.
  bool solveExit(const Fixpoint &pass) {
    const Expr trips = runLength(pass.results[0].uniform().integer(), trip) + 1;
    if (!trips.isValid() ||
        llvm::any_of(trips.symbols(), [&](SymbolId symbol) { return symbol >= pass.firstLocal; }))
      return false;
    limit = limit ? min(*limit, trips) : trips;
    return isExitSolved = true;
  }

  bool neverExitsEarly(const Fixpoint &pass) const {
    return isExitSolved || pass.results[0].uniform().integer() == 1;
  }

  Steering steeringOf(const Fixpoint &pass) const {
    Steering steering{Steering::Exit, pass.results[0].dependence};
    for (int input : {1, 0}) {
      if (!node.has(input))
        continue;
      if (node.in(input).dependence.followsData() && !steering.dependence.followsData()) {
        steering.role = input == 0 ? Steering::TripCount : Steering::Condition;
        steering.operand = input;
      }
      steering.dependence.add(node.in(input).dependence);
    }
    return steering;
  }

  bool isWorthUnrolling(const Fixpoint &pass, const Steering &steering) const {
    if (steering.dependence.onData || !llvm::all_of(steering.dependence.causes, isIteration) ||
        !starts.isConstant() || (limit && !limit->isConstant()))
      return false;
    // Each trip would add a piece whose size has a symbol of its own, and no formula.
    if (llvm::any_of(pass.results, [&](const Fact &fact) {
          return fact.kind == Fact::Sequence &&
                 node.symbols().shapeCausesOf(fact).find(Cause::Data);
        }))
      return false;
    auto varies = [&](const Fact &fact) {
      return node.symbols().shapeCausesOf(fact).find(Cause::Iteration) != nullptr;
    };
    return !neverExitsEarly(pass) || llvm::any_of(pass.results, varies) ||
           llvm::any_of(pass.state, varies) || (limit && limit->offset <= maxCheapTrips);
  }

  /// Follows each trip, and sets the outputs. False if it takes too long or cannot tell when to
  /// stop.
  bool unroll() {
    const size_t lastStep = node.steps() + maxUnrollSteps;
    Facts carried = initial;
    std::vector<Facts> scanned(node.outputCount() - initial.size());
    Expr goesOn = starts;
    int64_t trips = 0;
    for (; goesOn != 0 && limit != trips; ++trips) {
      if (goesOn != 1 || node.steps() > lastStep || node.isOverBudget())
        return false;
      Facts results = runBody(Fact::scalar(DType::Int64, Expr(trips)), carried);
      goesOn = results[0].uniform().integer();
      std::copy_n(results.begin() + 1, carried.size(), carried.begin());
      for (auto [list, result] :
           llvm::zip(scanned, llvm::drop_begin(results, carried.size() + 1))) {
        list.push_back(result);
        if (trips > maxCheapTrips) {
          for (const Fact &earlier : llvm::drop_end(list))
            list.back().dependence.add(earlier.dependence);
          list.erase(list.begin(), list.end() - 1);
        }
      }
    }

    for (auto [index, fact] : llvm::enumerate(carried))
      node.out(index) = fact;
    for (auto [index, list] : llvm::enumerate(scanned))
      node.out(carried.size() + index) = stackAll(list, trips);
    tripsFollowed = trips;
    return true;
  }

  /// `list` holds the result of every trip, or only of the last.
  Fact stackAll(const Facts &list, int64_t trips) {
    Fact fact = stacked(node, list.back(), trips);
    std::vector<Scalar> elements;
    for (const Fact &result : list) {
      fact.dependence.add(result.dependence);
      if (result.values && result.count() == std::ssize(*result.values))
        llvm::append_range(elements, *result.values);
    }
    if (fact.count() == std::ssize(elements))
      fact.setValues(std::move(elements));

    return fact;
  }

  Expr tripCount(const Fixpoint &pass, const Steering &steering) {
    if (neverExitsEarly(pass) && limit && (starts * *limit).isValid())
      return starts * *limit;
    Dependence dependence{false, node.blame(steering.dependence, steering.operand)};

    if (llvm::all_of(dependence.causes, isIteration))
      dependence.causes.add(node.cause(Cause::Unfolded));
    return node.symbols().add(dependence, {0, INT64_MAX}, limit);
  }

  Node &node;
  Facts initial;
  std::optional<Expr> limit;
  Expr starts;
  /// The index of the trip, in the latest general pass.
  Expr trip;
  std::map<size_t, Expr> counterSteps;
  bool isExitSolved = false;
  int64_t tripsFollowed = 0;
};

int64_t entryOr(const Node &node, llvm::StringRef attribute, size_t index, int64_t fallback) {
  return static_cast<int64_t>(index) < node.lengthOfAttr(attribute)
             ? (*node.intsAttr(attribute))[index]
             : fallback;
}

/// Takes an axis out of a fact, and returns its size.
Expr removeAxis(const Node &node, Fact &fact, int64_t axis) {
  fact.values = nullptr;
  if (!fact.shape)
    return Expr::unknown();
  auto *position = fact.shape->begin() + node.axisIn(axis, fact.shape->size());
  Expr size = *position;
  fact.shape->erase(position);
  return size;
}

void inferScan(Node &node) {
  // Opset 8 has sequence lengths as its first input, and a batch axis on everything.
  const bool isBatched = node.opset() < 9;
  const size_t first = isBatched ? 1 : 0;
  const int64_t stateCount =
      static_cast<int64_t>(node.inputCount() - first) - node.positiveAttr("num_scan_inputs");
  if (stateCount < 0 || std::cmp_less(node.outputCount(), stateCount))
    node.fail("has too few inputs or outputs for `num_scan_inputs`");

  Facts state;
  Facts slices;
  Expr batch = Expr::unknown();
  Expr trips = Expr::unknown();
  for (size_t input = first; input < node.inputCount(); ++input) {
    Fact fact = node.in(input);
    if (isBatched)
      batch = node.same(batch, removeAxis(node, fact, 0), "the batch size");
    if (std::ssize(state) < stateCount) {
      state.push_back(std::move(fact));
      continue;
    }
    trips =
        node.same(trips, removeAxis(node, fact, entryOr(node, "scan_input_axes", slices.size(), 0)),
                  "the length of what it scans");
    slices.push_back(std::move(fact));
  }

  Fixpoint pass = findFixpoint(node, state, 0, [&](Facts arguments) {
    llvm::append_range(arguments, slices);
    Facts results = node.run("body", std::move(arguments));
    if (results.size() != node.outputCount())
      node.fail("has {}, but its body gives {}", counted(node.outputCount(), "output"),
                results.size());
    return results;
  });
  for (auto [index, result] : llvm::enumerate(pass.results)) {
    Fact fact = index < state.size()
                    ? finalValue(pass, index, state[index], result, trips)
                    : stacked(node, result, trips,
                              entryOr(node, "scan_output_axes", index - state.size(), 0));
    node.out(index) = isBatched ? stacked(node, fact, batch) : fact;
  }
}

} // namespace

void addLoop(Registry &registry) {
  registry.add(onnxDomain, "Loop",
               {.shapes = [](Node &node) { LoopInference(node).infer(); }, .takesAnything = true});
  registry.add(onnxDomain, "Scan", {.shapes = inferScan, .takesAnything = true});
}

} // namespace tidy
