// Operators that keep the elements that pass a test. All elements stay where they are, and the test
// becomes the mask of the axis.

#include "fixits/graph/pad/NotANumber.h"
#include "fixits/graph/pad/Rules.h"

namespace tidy {
namespace {

Wire isNonZero(Wire tensor) {
  return tensor.dtype() == DType::Bool ? tensor : tensor.cast(DType::Bool);
}

void padNonZero(PadStep &step) {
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

void padCompress(PadStep &step) {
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

/// ONNX Runtime sorts few types.
Wire sortable(Wire tensor) {
  return isIntegral(tensor.dtype()) ? tensor.cast(DType::Int64) : tensor.widened();
}

/// Where each element of the ascending vector comes from. Ties keep their order.
Wire sortingOrder(Wire vector) {
  Builder &builder = *vector.builder;
  return builder.shaped(
      builder.emitMany("TopK", {vector, builder.sizes(vector.dim(0))}, {{"largest", 0}}, 2)[1],
      vector.shape());
}

Wire scattered(Wire places, Wire values) {
  return values.builder->emit("ScatterElements",
                              {values.literal(0).expand(values.shape()), places, values});
}

/// ONNX Runtime looks each element up in a sorted tree, where NaN seems equal to the least so far.
/// If NaN comes first, it seems equal to everything.
Wire withNaNAsItsMatch(const PadStep &step, Wire vector) {
  if (!vector.dim(0).isConstant())
    step.fail("compares floats along an axis that is neither pinned nor padded");
  const int64_t count = vector.dim(0).offset;
  const Wire first = vector.resize(0, 1);
  Wire least = where(vector.isNumber(), vector, first);
  for (int64_t reach = 1; reach < count; reach *= 2)
    least =
        min(least, concatenate({least.slice(0, 0, reach), least.slice(0, 0, count - reach)}, 0));
  return where(first.isNumber(), where(vector.isNumber(), vector, least), 0);
}

/// Sorts the slices, one column at a time, and marks each that differs from the one before it.
void padUnique(PadStep &step) {
  constexpr int64_t maxColumns = 64;
  Padded input = step.operand(0);
  if (!step.hasAttr("axis"))
    input = reshaped(step, input, {product(input.sizes())});
  const size_t axis = step.axisIn(step.intAttr("axis", 0), input.rank());
  input = input.packed(axis);
  Integers others = input.allAxes();
  others.erase(others.begin() + axis);
  step.requireUnpadded(input, others);
  const Axis all = input.axes[axis];
  const Expr columns = floorDiv(product(input.wire.shape()), all.capacity());
  if (!columns.isConstant() || columns.offset > maxColumns)
    step.fail("compares slices of more than {} elements", maxColumns);
  others.push_back(static_cast<int64_t>(axis));
  const Wire keys = sortable(input.wire.transpose(others).reshape({columns, all.capacity()}));
  const bool matchesNaN =
      columns == 1 && mayHoldNaN(step.builder.analysis(), step.source.getOperand(0));
  if (!matchesNaN)
    step.requireNoNaN(0, "cast it to integers first");
  auto column = [&](int64_t index) {
    const Wire key = keys.gather(0, step.builder.size(index));
    return Padded{matchesNaN ? withNaNAsItsMatch(step, key) : key, {all}}.filledWithCeiling(0).wire;
  };

  const Wire places = step.builder.iota(all.capacity());
  Wire order = places;
  for (int64_t index = columns.offset - 1; index >= 0; --index)
    order = order.gather(0, sortingOrder(column(index).gather(0, order)));
  Wire isNew = equal(places, 0);
  for (int64_t index = 0; index < columns.offset; ++index) {
    const Wire sorted = column(index).gather(0, order);
    isNew = isNew | ~equal(sorted, sorted.gather(0, max(places - 1, 0)));
  }
  isNew = isNew & all.mask(step.builder);
  const Wire group = max(isNew.cast(DType::Int64).cumulativeSum(0) - 1, 0);

  const Expr count = step.resultShape()[axis];
  const Axis starts = selectedAxis(step, count, isNew);
  const Wire first = Padded{places, {starts}}.packed(size_t{0}).wire;
  const Wire next =
      where(places + 1 < count, first.gather(0, min(places + 1, all.capacity() - 1)), all.size());
  Wire origins = order.gather(0, first);
  Wire counts = next - first;
  Wire inverse = scattered(order, group);
  if (step.intAttr("sorted", 1) == 0) {
    const Wire byOrigin = sortingOrder(where(places < count, origins, all.capacity()));
    origins = origins.gather(0, byOrigin);
    counts = counts.gather(0, byOrigin);
    inverse = scattered(byOrigin, places).gather(0, inverse);
  }
  const Axis distinct = step.axisOf(count);
  origins = origins.resize(0, distinct.capacity());
  step.give(input.moved(axis, origins, distinct));
  step.give(origins, distinct, 1);
  step.give(counts.resize(0, distinct.capacity()), distinct, 3);
  step.give(inverse, all, 2);
}

} // namespace

Axis selectedAxis(const PadStep &step, Expr count, Wire mask) {
  step.define(count, mask.cast(DType::Int64).reduce("ReduceSum", 0, false));
  return {count, mask.dim(0), mask};
}

void giveSelected(PadStep &step, Padded candidates, size_t axis, Wire mask) {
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
