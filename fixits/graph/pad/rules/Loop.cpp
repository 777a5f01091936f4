// Loop and Scan run for as many trips as they ever might. Once the original would have stopped, the
// state is frozen, and a state that grows lives in a buffer of its final size.

#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

/// What a loop carries, as a flat list of wires: the tensors, then the sizes that change.
class State {
public:
  /// The node's inputs from `firstInput` on go to the body's arguments from the same index on.
  State(Step &step, ir::GraphOp body, size_t firstInput, size_t firstResult, size_t count)
      : step(step) {
    Wires lengths;
    for (size_t index = 0; index < count; ++index) {
      Padded tensor = step.operand(firstInput + index);
      const Fact &argument = step.factOf(body.getArguments()[firstInput + index]);
      const Fact &next = step.factOf(body.getYielded()[firstResult + index]);
      if (argument.kind != Fact::Tensor || argument.present || !argument.shape || !next.shape)
        step.fail("carries something that is no tensor of a fixed rank");
      for (auto [axis, size] : llvm::enumerate(*argument.shape)) {
        tensor = tensor.packed(axis);
        if (size == step.shape(firstInput + index)[axis])
          continue;
        const Expr growth = (*next.shape)[axis] - size;
        Expr room = tensor.axes[axis].capacity();
        if (provablyAtMost(0, growth))
          room = max(room, step.capacities.of(step.resultShape(index)[axis]));
        if (!size.symbol() || !room.isConstant() ||
            !(provablyAtMost(0, growth) || provablyAtMost(growth, 0)))
          step.fail("carries a tensor whose size on later trips has no known bound");
        assumeAtMost(size, room.offset);
        changing.push_back({index, axis});
        lengths.push_back(tensor.length(axis));
        tensor = tensor.relaid(axis, {tensor.axes[axis].size(), room});
        tensor.axes[axis] = {size, room};
      }
      layouts.push_back(tensor.axes);
      initial.push_back(tensor.wire);
    }
    initial.append(lengths);
  }

  std::vector<Padded> enter(llvm::ArrayRef<Wire> wires) const {
    for (auto [place, length] : llvm::zip(changing, wires.drop_front(layouts.size())))
      step.define(layouts[place.first][place.second].size(), length);
    std::vector<Padded> tensors;
    for (auto [wire, layout] : llvm::zip(wires, layouts))
      tensors.push_back({wire, layout});
    return tensors;
  }

  /// The next state: `results` if the trip is real, and otherwise the state before.
  Wires advance(llvm::ArrayRef<Wire> before, llvm::ArrayRef<Padded> results, Wire isReal) const {
    Wires next;
    for (auto [result, layout] : llvm::zip(results, layouts)) {
      Padded tensor = result;
      for (auto [axis, along] : llvm::enumerate(layout))
        tensor = tensor.relaid(axis, along);
      next.push_back(tensor.wire);
    }
    for (auto [index, axis] : changing)
      next.push_back(results[index].length(axis));
    if (isReal)
      for (auto [wire, old] : llvm::zip(next, before))
        wire = where(isReal, wire, old).expand(old.shape());
    return next;
  }

  void leave(llvm::ArrayRef<Wire> wires) const {
    std::vector<Axes> last = layouts;
    for (auto [place, length] : llvm::zip(changing, wires.drop_front(layouts.size()))) {
      const Expr size = step.resultShape(place.first)[place.second];
      step.define(size, length);
      last[place.first][place.second].factors.front().size = size;
    }
    for (auto [index, layout] : llvm::enumerate(last))
      step.give({wires[index], layout}, index);
  }

  Wires initial;

private:
  Step &step;
  std::vector<Axes> layouts;
  /// By the index of the tensor and its axis.
  llvm::SmallVector<std::pair<size_t, size_t>> changing;
};

void giveEmptyLoop(Step &step, size_t carried) {
  for (size_t output = 0; output < step.source.getNumResults(); ++output) {
    if (output < carried)
      step.give(step.operand(2 + output), output);
    else if (step.isUsed(output))
      step.give(
          Padded::exact(
              step.builder.scalar(step.result(output).dtype, 0).expand(step.resultShape(output))),
          output);
  }
}

Expr roomForTrips(Step &step, Expr trips) {
  const std::optional<Expr> bound = step.symbols().boundOf(trips);
  if (!bound || provablyAtMost(INT32_MAX, *bound))
    step.fail("has a number of iterations with no bound of its own; give one with `--bound {}`",
              shellWord(step.source.getLabel().str() + "=MAX"));
  return step.capacities.of(trips);
}

void padLoop(Step &step) {
  Builder &builder = step.builder;
  const size_t carried = std::max<size_t>(step.inputCount(), 2) - 2;
  if (!builder.analysis().steering.contains(step.source))
    return giveEmptyLoop(step, carried);
  ir::GraphOp body = step.source.findSubgraph("body");
  const Expr trips = builder.analysis().steering.lookup(step.source).trips;
  const Axis steps(trips, roomForTrips(step, trips));
  const Fact &tripFact = step.factOf(body.getArguments()[0]);
  if (steps.capacity().isConstant())
    assumeAtMost(tripFact.uniform().integer(), steps.capacity().offset - 1);
  const State state(step, body, 2, 1, carried);

  // Where only running the loop tells how often it runs, it also carries a flag and a count.
  const bool findsOut = !step.knows(trips);
  const Wire limit = findsOut && step.has(0) ? step.exact(0).reshape({}) : Wire();
  Wires initial = state.initial;
  if (findsOut) {
    const Wire starts = step.has(1) ? step.exact(1).reshape({}) : builder.scalar(DType::Bool, 1);
    initial.append({limit ? starts & (limit > 0) : starts, builder.size(0)});
  }
  std::vector<Axes> scanned;
  const Wires results =
      builder.emitLoop(steps.capacity(), initial, [&](Wire trip, llvm::ArrayRef<Wire> before) {
        const Wire isReal = findsOut ? before.end()[-2] : steps.isFull() ? Wire() : trip < trips;
        std::vector<Padded> arguments = {Padded::exact(trip.reshape(*tripFact.shape)),
                                         Padded::exact(builder.scalar(DType::Bool, 1))};
        llvm::append_range(arguments, state.enter(before));
        const std::vector<Padded> yielded = step.inlineGraph(body, arguments, step.guard & isReal);
        Wires next = state.advance(before, llvm::ArrayRef(yielded).slice(1, carried), isReal);
        if (findsOut) {
          const Wire goesOn = isReal & yielded.front().wire.reshape({});
          next.append({limit ? goesOn & (trip + 1 < limit) : goesOn,
                       before.back() + isReal.cast(DType::Int64)});
        }
        for (const Padded &element : llvm::drop_begin(yielded, 1 + carried)) {
          const Padded packed = element.packed(element.allAxes());
          next.push_back(packed.wire);
          scanned.push_back({steps});
          scanned.back().append(packed.axes);
        }
        return next;
      });

  // A loop that its bound cut short counts one trip more, which shows that the bound was too small.
  if (findsOut)
    step.define(trips,
                results[initial.size() - 1] + results[initial.size() - 2].cast(DType::Int64));
  state.leave(results);
  for (auto [index, layout] : llvm::enumerate(scanned))
    step.give({results[initial.size() + index], layout}, carried + index);
}

int64_t listEntry(const Step &step, llvm::StringRef name, size_t index) {
  return std::cmp_less(index, step.lengthOfAttr(name)) ? (*step.intsAttr(name))[index] : 0;
}

/// Whatever runs backwards is reversed outside, so that every scan starts on real elements.
void padScan(Step &step) {
  Builder &builder = step.builder;
  ir::GraphOp body = step.source.findSubgraph("body");
  const size_t carried = step.inputCount() - step.intAttr("num_scan_inputs");
  const State state(step, body, 0, 0, carried);

  std::vector<Padded> sequences;
  for (size_t index = 0; carried + index < step.inputCount(); ++index) {
    const Padded input = step.operand(carried + index);
    const size_t axis = step.axisIn(listEntry(step, "scan_input_axes", index), input.rank());
    Padded &sequence = sequences.emplace_back(listEntry(step, "scan_input_directions", index) != 0
                                                  ? input.reversed(axis)
                                                  : input.packed(axis));
    Integers order = sequence.allAxes();
    std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
    std::rotate(sequence.axes.begin(), sequence.axes.begin() + axis,
                sequence.axes.begin() + axis + 1);
    sequence = sequence.with(sequence.wire.transpose(order));
  }
  const Axis steps = alignAxes(
      step, llvm::map_to_vector(sequences, [](Padded &sequence) { return Member{&sequence, 0}; }),
      sequences.front().axes.front().size(), false);
  if (!steps.isFull())
    sequences.push_back({steps.mask(builder), {steps}});

  Wires inputs = state.initial;
  auto facts = llvm::map_to_vector(inputs, [](Wire wire) { return wire.fact(); });
  for (const Padded &sequence : sequences) {
    inputs.push_back(sequence.wire);
    facts.push_back(
        {.dtype = sequence.wire.dtype(), .shape = Shape(llvm::drop_begin(sequence.wire.shape()))});
  }
  const size_t stateCount = state.initial.size();
  std::vector<Padded> elements;
  ir::GraphOp graph = builder.subgraph(facts, [&](llvm::ArrayRef<Wire> before) {
    const Wire isReal = steps.isFull() ? Wire() : before.back();
    std::vector<Padded> arguments = state.enter(before);
    for (auto [wire, sequence] : llvm::zip(before.drop_front(stateCount), sequences))
      arguments.push_back({wire, Axes(llvm::drop_begin(sequence.axes))});
    const std::vector<Padded> yielded = step.inlineGraph(body, arguments, step.guard & isReal);
    Wires next = state.advance(before, llvm::ArrayRef(yielded).take_front(carried), isReal);
    for (const Padded &element : llvm::drop_begin(yielded, carried))
      next.push_back(elements.emplace_back(element.packed(element.allAxes())).wire);
    return next;
  });

  facts.resize(stateCount);
  for (Padded &element : elements) {
    element.axes.insert(element.axes.begin(), steps);
    facts.push_back({.dtype = element.wire.dtype(), .shape = capacitiesOf(element.axes)});
  }
  for (Fact &fact : facts)
    fact = {.dtype = fact.dtype, .shape = fact.shape, .dependence = {.onData = true}};
  const Wires results = builder.copyAs(step.source, inputs, facts, {{"body", graph}},
                                       {{"num_scan_inputs", sequences.size()},
                                        Attribute::without("scan_input_axes"),
                                        Attribute::without("scan_input_directions"),
                                        Attribute::without("scan_output_axes"),
                                        Attribute::without("scan_output_directions")});
  state.leave(results);
  for (auto [index, element] : llvm::enumerate(elements)) {
    Padded stacked = element.with(results[stateCount + index]);
    if (listEntry(step, "scan_output_directions", index) != 0)
      stacked = stacked.reversed(0);
    const size_t axis = step.axisIn(listEntry(step, "scan_output_axes", index), stacked.rank());
    Integers order = stacked.allAxes();
    std::rotate(order.begin(), order.begin() + 1, order.begin() + axis + 1);
    std::rotate(stacked.axes.begin(), stacked.axes.begin() + 1, stacked.axes.begin() + axis + 1);
    step.give(stacked.with(stacked.wire.transpose(order)), carried + index);
  }
}

} // namespace

void addLoopRules(PadRules &rules) {
  rules.add("Loop", {padLoop, PadRule::UnlessLeftAlone});
  rules.add("Scan", {padScan, PadRule::UnlessLeftAlone});
}

} // namespace tidy
