// Scan runs over its padded length, with the state frozen past the real one.

#include "fixits/graph/pad/LoopState.h"
#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

int64_t listEntry(const PadStep &step, llvm::StringRef name, size_t index) {
  return std::cmp_less(index, step.lengthOfAttr(name)) ? (*step.intsAttr(name))[index] : 0;
}

/// Whatever runs backwards is reversed outside, so that every scan starts on real elements.
void padScan(PadStep &step) {
  Builder &builder = step.builder;
  ir::GraphOp body = step.source.findSubgraph("body");
  const size_t carried = step.inputCount() - step.intAttr("num_scan_inputs");

  std::vector<Padded> sequences;
  for (size_t index = 0; carried + index < step.inputCount(); ++index) {
    const Padded input = step.operand(carried + index);
    const size_t axis = step.axisIn(listEntry(step, "scan_input_axes", index), input.rank());
    const bool isReversed = listEntry(step, "scan_input_directions", index) != 0;
    sequences.push_back(
        (isReversed ? input.reversed(axis) : input.packed(axis)).withAxisMoved(axis, 0));
  }
  const Axis steps = alignAxes(
      step, llvm::map_to_vector(sequences, [](Padded &sequence) { return Member{&sequence, 0}; }),
      sequences.front().axes.front().size(), false);
  if (!steps.isFull())
    sequences.push_back({steps.mask(builder), {steps}});

  const LoopState state(step, body, 0, 0, axesFrom(0, carried), steps.capacity());
  Wires inputs = state.initial;
  auto facts = llvm::map_to_vector(inputs, [](Wire wire) { return wire.fact(); });
  for (const Padded &sequence : sequences) {
    inputs.push_back(sequence.wire);
    facts.push_back(
        {.dtype = sequence.wire.dtype(), .shape = Shape(llvm::drop_begin(sequence.wire.shape()))});
  }
  const size_t stateCount = state.initial.size();
  std::vector<Padded> elements;
  Wire isExceeded;
  ir::GraphOp graph = builder.subgraph(facts, [&](llvm::ArrayRef<Wire> before) {
    const Wire isReal = steps.isFull() ? Wire() : before.back();
    std::vector<Padded> arguments = state.enter(before);
    for (auto [wire, sequence] : llvm::zip(before.drop_front(stateCount), sequences))
      arguments.push_back({wire, Axes(llvm::drop_begin(sequence.axes))});
    std::vector<Padded> yielded;
    isExceeded = step.bounds().inside(
        [&] { yielded = step.inlineGraph(body, arguments, step.guard & isReal); });
    Wires next = state.advance(before, llvm::ArrayRef(yielded).take_front(carried), isReal);
    for (const Padded &element : llvm::drop_begin(yielded, carried))
      next.push_back(elements.emplace_back(element.packed(element.allAxes())).wire);
    if (isExceeded)
      next.push_back(isExceeded);
    return next;
  });

  facts.resize(stateCount);
  for (Padded &element : elements) {
    element.axes.insert(element.axes.begin(), steps);
    facts.push_back({.dtype = element.wire.dtype(), .shape = capacitiesOf(element.axes)});
  }
  if (isExceeded)
    facts.push_back({.dtype = DType::Bool, .shape = Shape{steps.capacity()}});
  for (Fact &fact : facts)
    fact = {.dtype = fact.dtype, .shape = fact.shape, .dependence = {.onData = true}};
  const Wires results = builder.copyAs(step.source, inputs, facts, {{"body", graph}},
                                       {{"num_scan_inputs", sequences.size()},
                                        Attribute::without("scan_input_axes"),
                                        Attribute::without("scan_input_directions"),
                                        Attribute::without("scan_output_axes"),
                                        Attribute::without("scan_output_directions")});
  if (isExceeded)
    step.bounds().addFromSubgraph(results.back());
  state.leave(results);
  for (auto [index, element] : llvm::enumerate(elements)) {
    Padded stacked = element.with(results[stateCount + index]);
    if (listEntry(step, "scan_output_directions", index) != 0)
      stacked = stacked.reversed(0);
    const size_t axis = step.axisIn(listEntry(step, "scan_output_axes", index), stacked.rank());
    step.give(stacked.withAxisMoved(0, axis), carried + index);
  }
}

} // namespace

void addScanRules(PadRules &rules) { rules.add("Scan", {padScan, PadRule::UnlessLeftAlone}); }

} // namespace tidy
