// Operators that cut or extend an axis. What counts from the end counts from the real end.

#include "fixits/graph/pad/Rules.h"

namespace tidy {
namespace {

/// The part of an axis that starts at a position which the graph computes.
Padded gatheredFrom(const PadStep &step, const Padded &tensor, size_t axis, Wire start, Wire stride,
                    Expr size) {
  const Axis result(size, step.capacities.within(size, tensor.axes[axis].capacity()));
  return tensor.packed(axis).moved(axis, step.builder.iota(result.capacity()) * stride + start,
                                   result);
}

Padded sliceOne(PadStep &step, const Padded &tensor, size_t index, size_t axis) {
  const Expr size = step.resultShape()[axis];
  const Expr length = tensor.axes[axis].size();
  const Expr first = step.in(1).at(static_cast<int64_t>(index)).integer();
  const Expr stride = step.has(4) ? step.in(4).at(static_cast<int64_t>(index)).integer() : 1;
  if (!stride.isConstant())
    step.fail("has a step that is not constant");
  const int64_t by = std::clamp<int64_t>(stride.offset, -INT32_MAX, INT32_MAX);
  if (by == 1 && size == length)
    return tensor;

  auto position = [&](size_t input) {
    const Expr known = step.in(input).at(static_cast<int64_t>(index)).integer();
    const Wire given = known.isConstant() ? step.builder.size(known)
                                          : step.exact(input).element(index).cast(DType::Int64);
    // The sum is not used where it overflows.
    return provablyAtMost(0, known) ? given : where(given < 0, min(given, 0) + length, given);
  };
  const Wire start = max(min(position(1), by > 0 ? length : length - 1), 0);
  if (!step.knows(size)) {
    const Wire end = max(min(position(2), length), by > 0 ? 0 : -1);
    step.define(size,
                max((by > 0 ? end - start : start - end) + (std::abs(by) - 1), 0) / std::abs(by));
  }

  const Expr room = tensor.axes[axis].capacity();
  if (by > 0 && first.isConstant() && first.offset >= 0 && provablyAtMost(first + 1, room)) {
    const Expr count = step.capacities.within(size, ceilDiv(room - first, by));
    Padded result = tensor.with(tensor.packed(axis).wire.slice(axis, first, count, by));
    result.axes[axis] = {size, count};
    return result;
  }
  return gatheredFrom(step, tensor, axis, start, step.builder.size(by), size);
}

void padSlice(PadStep &step) {
  Padded tensor = step.operand(0);
  std::optional<Integers> axes = step.integersOrAttr(3, "axes");
  if (!axes || !step.in(1).count())
    step.fail("has axes that are not constant");
  if (axes->empty())
    axes = axesFrom(0, *step.in(1).count());
  for (auto [index, axis] : llvm::enumerate(step.axesIn(*axes, tensor.rank())))
    tensor = sliceOne(step, tensor, index, axis);
  step.give(tensor);
}

void padSplit(PadStep &step) {
  const Padded input = step.operand(0);
  const size_t axis = step.axisIn(step.intAttr("axis", 0), input.rank());
  if (input.axes[axis].isFull() && (!step.has(1) || step.in(1).dependence.isConstant())) {
    for (auto [output, wire] : llvm::enumerate(step.copy(input.wire))) {
      Padded part = input.with(wire);
      part.axes[axis] = Axis::full(step.resultShape(output)[axis]);
      step.give(part, output);
    }
    return;
  }
  Expr start = 0;
  for (size_t output = 0; output < step.source.getNumResults(); ++output) {
    const Expr size = step.resultShape(output)[axis];
    if (!step.knows(size) && step.has(1))
      step.define(size, step.exact(1).element(output));
    step.give(sliced(step, input, axis, start, size), output);
    start = start + size;
  }
}

/// Negative pads crop first, and the mode then sees only what is left.
Wire sourceOfPad(llvm::StringRef mode, Wire places, Expr length, Expr before, Expr after) {
  const Expr cropped = max(-before, 0);
  const Expr kept = max(length - cropped - max(-after, 0), 1);
  const Wire place = places - max(before, 0);
  if (mode == "edge")
    return max(min(place, kept - 1), 0) + cropped;
  if (mode == "wrap")
    return (place % kept + kept) % kept + cropped;
  const Expr period = max((kept - 1) * 2, 1);
  const Wire phase = max(place, 0 - place) % period;
  return min(phase, period - phase) + cropped;
}

void padPad(PadStep &step) {
  Padded tensor = step.operand(0);
  const std::optional<Shape> pads = step.sizes(1);
  const std::optional<Integers> listed = step.has(3) ? step.integers(3) : tensor.allAxes();
  if (!pads || !listed)
    step.fail("has axes that are not constant");
  const llvm::StringRef mode = step.textAttr("mode", "constant");
  const Wire fill = step.has(2) ? step.exact(2).reshape({}) : tensor.wire.literal(0);

  // The axes that have no padding are left to the operator itself.
  Shape remaining(pads->size(), 0);
  Axes layout = tensor.axes;
  for (auto [index, axis] : llvm::enumerate(step.axesIn(*listed, tensor.rank()))) {
    const Expr before = (*pads)[index];
    const Expr after = (*pads)[index + listed->size()];
    const Expr size = step.resultShape()[axis];
    if (before == 0 && after == 0)
      continue;
    if (!tensor.isPadded(axis) && !step.capacities.varies(before) &&
        !step.capacities.varies(after)) {
      remaining[index] = before;
      remaining[index + listed->size()] = after;
      layout[axis] = Axis::full(size);
      continue;
    }
    const Axis &result = layout[axis] = step.axisOf(size);
    tensor = mode == "constant" ? tensor.placed(axis, before, result, fill)
                                : tensor.packed(static_cast<size_t>(axis))
                                      .moved(axis,
                                             sourceOfPad(mode, step.builder.iota(result.capacity()),
                                                         tensor.axes[axis].size(), before, after),
                                             result);
  }
  Wire result = tensor.wire;
  if (remaining != Shape(pads->size(), 0))
    result = step.builder.shaped(step.copy({result, step.builder.sizes(remaining)}).front(),
                                 capacitiesOf(layout));
  step.give(result, layout);
}

} // namespace

Padded sliced(const PadStep &step, const Padded &tensor, size_t axis, Expr start, Expr size) {
  const Expr room = tensor.axes[axis].capacity() - start;
  if (step.capacities.varies(start) || !provablyAtMost(1, room))
    return gatheredFrom(step, tensor, axis, step.builder.size(start), step.builder.size(1), size);
  const Expr count = step.capacities.within(size, room);
  Padded result = tensor.with(tensor.packed(axis).wire.slice(axis, start, count));
  result.axes[axis] = {size, count};
  return result;
}

void addSliceRules(PadRules &rules) {
  rules.add("Slice", {.rewrite = padSlice, .readsSizes = true});
  rules.add("Split", {.rewrite = padSplit, .readsSizes = true});
  rules.add("Pad", {.rewrite = padPad, .readsSizes = true});
}

} // namespace tidy
