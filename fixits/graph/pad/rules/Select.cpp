// Operators that keep the elements that pass a test. All elements stay where they are, and the test
// becomes the mask of the axis.

#include "fixits/graph/pad/Rules.h"

namespace tidy {
namespace {

Wire isNonZero(Wire tensor) {
  return tensor.dtype() == DType::Bool ? tensor : tensor.cast(DType::Bool);
}

void padNonZero(Step &step) {
  Padded input = step.operand(0);
  if (input.rank() == 0)
    input = Padded::exact(input.wire.reshape({1}));
  input = input.packed(input.allAxes());
  const Shape &shape = input.wire.shape();
  const Expr total = product(shape);
  Wires rows;
  for (auto [axis, size] : llvm::enumerate(shape))
    rows.push_back(
        step.builder.iota(size).along(axis, shape.size()).expand(shape).reshape({1, total}));
  const Wire mask = (isNonZero(input.wire) & input.mask(input.allAxes())).reshape({total});
  giveSelected(step, Padded::exact(concatenate(rows, 0)), 1, mask);
}

void padCompress(Step &step) {
  Padded input = step.operand(0);
  if (!step.hasAttr("axis"))
    input = reshaped(step, input, {product(input.sizes())});
  const size_t axis = step.axisIn(step.intAttr("axis", 0), input.rank());
  Padded condition = step.operand(1);
  // Where one is longer than the other, the rest of it does not count.
  if (condition.axes.front() != input.axes[axis]) {
    input = input.packed(axis);
    condition = condition.placed(0, 0, input.axes[axis], condition.wire.literal(0));
  }
  giveSelected(step, input, axis, condition.wire & input.axes[axis].mask(step.builder));
}

/// The elements of a vector in ascending order, and where each came from. Ties keep their order.
Wires sortedWithPlaces(Wire vector) {
  Builder &builder = *vector.builder;
  // ONNX Runtime sorts few types.
  const DType dtype = isIntegral(vector.dtype()) ? DType::Int64 : vector.widened().dtype();
  Wires sorted = builder.emitMany("TopK", {vector.cast(dtype), builder.sizes(vector.dim(0))},
                                  {{"largest", 0}}, 2);
  for (Wire wire : sorted)
    builder.shaped(wire, vector.shape());
  return sorted;
}

Wire scattered(Wire places, Wire values) {
  return values.builder->emit("ScatterElements",
                              {values.literal(0).expand(values.shape()), places, values});
}

/// Sorts, and marks each element that differs from the one before it.
void padUnique(Step &step) {
  if (step.hasAttr("axis") && step.shape(0).size() > 1)
    step.fail("compares whole slices, for which there is no static form here");
  const Padded flat = reshaped(step, step.operand(0), {product(step.shape(0))}).packed(size_t{0});
  const Axis &all = flat.axes.front();
  const Wire places = step.builder.iota(all.capacity());
  const Wires sorted = sortedWithPlaces(flat.filled(0, flat.wire.highest()).wire);
  const Wire order = sorted[1];
  const Wire isNew =
      (equal(places, 0) | ~equal(sorted[0], sorted[0].gather(0, max(places - 1, 0)))) &
      all.mask(step.builder);
  const Wire group = max(isNew.cast(DType::Int64).cumulativeSum(0) - 1, 0);

  const Expr count = step.resultShape().front();
  const Axis starts = selectedAxis(step, count, isNew);
  const Wire first = Padded{places, {starts}}.packed(size_t{0}).wire;
  const Wire next =
      where(places + 1 < count, first.gather(0, min(places + 1, all.capacity() - 1)), all.size());
  Wire origins = order.gather(0, first);
  Wire counts = next - first;
  Wire inverse = scattered(order, group);
  if (step.intAttr("sorted", 1) == 0) {
    const Wire byOrigin = sortedWithPlaces(where(places < count, origins, all.capacity()))[1];
    origins = origins.gather(0, byOrigin);
    counts = counts.gather(0, byOrigin);
    inverse = scattered(byOrigin, places).gather(0, inverse);
  }
  const Axis distinct(count, all.capacity());
  for (auto [output, wire] :
       {std::pair{0, flat.wire.gather(0, origins)}, {1, origins}, {3, counts}})
    step.give(Padded{wire, {distinct}}.relaid(0, step.axisOf(count)), output);
  step.give(inverse, all, 2);
}

} // namespace

Axis selectedAxis(const Step &step, Expr count, Wire mask) {
  step.define(count, mask.cast(DType::Int64).reduce("ReduceSum", 0, false));
  return {count, mask.dim(0), mask};
}

void giveSelected(Step &step, Padded candidates, size_t axis, Wire mask) {
  const Expr count = step.resultShape()[axis];
  candidates.axes[axis] = selectedAxis(step, count, mask);
  // A `--bound` below the number of candidates is worth the move.
  const Axis bounded = step.axisOf(count);
  step.give(provablyAtMost(bounded.capacity() + 1, mask.dim(0)) ? candidates.relaid(axis, bounded)
                                                                : candidates);
}

void addSelectRules(PadRules &rules) {
  rules.add("NonZero", {padNonZero, PadRule::UnlessLeftAlone});
  rules.add("Compress", {padCompress, PadRule::UnlessLeftAlone});
  rules.add("Unique", {padUnique, PadRule::UnlessLeftAlone});
}

} // namespace tidy
