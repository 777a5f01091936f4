// Operators that read or write at indices. An index in the padding must not be followed, and a
// negative one counts from the real end.

#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

/// Indices into the axes from `first` on: one axis, or one for each place of their own last axis.
Padded resolved(const PadStep &step, const Padded &data, Padded indices, size_t first,
                size_t count) {
  const auto &known = step.in(1).values;
  const bool isForward = known && llvm::all_of(*known, [](const Scalar &index) {
                           return provablyAtMost(0, index.integer());
                         });
  if (!data.isPadded(axesFrom(first, first + count)) ||
      (isForward && step.in(1).dependence.isConstant()))
    return indices;
  auto perAxis = [&](const Shape &all) {
    const Wire vector = step.builder.sizes(llvm::ArrayRef(all).slice(first, count));
    return (count == 1 ? vector.reshape({}) : vector).cast(indices.wire.dtype());
  };
  const Wire index = indices.wire;
  // With a `--bound` that was too small, a real index lies past the room.
  return indices.with(
      min(isForward ? index : where(index < 0, index + perAxis(data.sizes()), index),
          perAxis(data.wire.shape()) - 1));
}

/// Packed. An index that is not real reads the first element, which a free axis may not have.
Padded readable(const PadStep &step, Padded data, llvm::ArrayRef<int64_t> axes) {
  data = data.packed(axes);
  if (step.guard || step.operand(1).isPadded())
    for (int64_t axis : axes)
      data = data.relaid(axis, {data.axes[axis].size(), max(data.axes[axis].capacity(), 1)});
  return data;
}

void padGather(PadStep &step) {
  const size_t axis = step.axisIn(step.intAttr("axis", 0), step.shape(0).size());
  const Padded data = readable(step, step.operand(0), static_cast<int64_t>(axis));
  const Padded indices = step.defused(resolved(step, data, step.operand(1), axis, 1), 0);
  Axes layout = data.axes;
  layout.insert(layout.erase(layout.begin() + axis), indices.axes.begin(), indices.axes.end());
  step.give(step.copy({data.wire, indices.wire}).front(), layout);
}

/// Its table is stored, and it takes any index.
void padQuantizedGather(PadStep &step) {
  const Padded indices = step.defused(step.operand(1), 0);
  const size_t axis = step.axisIn(step.intAttr("gather_axis", 0), step.shape(0).size());
  Axes layout = Padded::exact(step.exact(0)).axes;
  layout.truncate(axis);
  llvm::append_range(layout, indices.axes);
  step.give(step.copy({step.exact(0), indices.wire}).front(), layout);
}

/// Along the other axes, an index goes with the element of `data` at its own position.
void matchPositions(Padded &data, Padded &indices, size_t axis) {
  data = data.packed(axis);
  for (size_t other = 0; other < data.rank(); ++other) {
    if (other == axis || data.axes[other] == indices.axes[other])
      continue;
    data = data.packed(other);
    const Axis along = indices.axes[other];
    indices = indices.relaid(
        other, {along.size(),
                along.isFull() ? along.size() : min(along.capacity(), data.wire.dim(other))});
  }
}

void padGatherElements(PadStep &step) {
  Padded data = step.operand(0);
  Padded indices = step.operand(1);
  const size_t axis = step.axisIn(step.intAttr("axis", 0), data.rank());
  matchPositions(data, indices, axis);
  data = readable(step, data, static_cast<int64_t>(axis));
  indices = step.defused(resolved(step, data, indices, axis, 1), 0);
  step.give(indices.with(step.copy({data.wire, indices.wire}).front()));
}

size_t depthOf(const PadStep &step) {
  const std::optional<int64_t> depth = step.dim(1, -1).constant();
  if (!depth || *depth < 1)
    step.fail("has indices whose last axis is not a positive number");
  return *depth;
}

/// For `x[mask]`, whose indices are those of every element in turn: lays `data` out as the mask is,
/// and returns it with those axes merged into that of the indices.
std::optional<Padded> selectInPlace(const PadStep &step, Padded &data, const Padded &indices) {
  auto transpose = step.source.getOperand(1).getDefiningOp<ir::NodeOp>();
  auto nonZero = transpose && transpose.is("Transpose")
                     ? transpose.getOperand(0).getDefiningOp<ir::NodeOp>()
                     : nullptr;
  if (!nonZero || !nonZero.is("NonZero") || indices.axes.front().isPacked() ||
      indices.isPadded(1) || step.intAttr("batch_dims", 0) != 0)
    return std::nullopt;
  const Padded mask = step.lookUp(nonZero.getOperand(0));
  if (llvm::ArrayRef<Expr>(data.sizes()).take_front(mask.rank()) !=
          llvm::ArrayRef<Expr>(mask.sizes()) ||
      mask.rank() == 0)
    return std::nullopt;
  for (auto [index, axis] : llvm::enumerate(mask.axes))
    data = data.relaid(index, {axis.size(), axis.capacity()});
  Axes layout = {indices.axes.front()};
  llvm::append_range(layout, llvm::drop_begin(data.axes, mask.rank()));
  return Padded{data.wire.reshape(capacitiesOf(layout)), layout};
}

void padGatherNd(PadStep &step) {
  Padded data = step.operand(0);
  Padded indices = step.operand(1);
  if (std::optional<Padded> selected = selectInPlace(step, data, indices))
    return step.give(*selected);
  const size_t first = step.intAttr("batch_dims", 0);
  const size_t depth = depthOf(step);
  for (size_t axis = 0; axis < first; ++axis)
    alignAxes(step, {{&data, axis}, {&indices, axis}}, step.resultShape()[axis], false);
  data = readable(step, data, axesFrom(first, first + depth));
  indices = step.defused(resolved(step, data, indices, first, depth), 0);
  Axes layout(llvm::drop_end(indices.axes));
  llvm::append_range(layout, llvm::drop_begin(data.axes, first + depth));
  step.give(step.copy({data.wire, indices.wire}).front(), layout);
}

/// Updates that are not real go to a spare row, which is then dropped.
void scatter(PadStep &step, const Padded &data, const Padded &indices, Wire updates, size_t axis,
             const Operand &spare) {
  const Wire isReal = indices.mask(indices.allAxes()) & step.guard;
  if (!isReal)
    return step.give(data.with(step.copy({data.wire, indices.wire, updates}).front()));
  const Expr room = data.wire.dim(axis);
  // With a row added, a negative index has to be counted from the front.
  const Wire index = indices.wire;
  const Wire places = where(isReal, where(index < 0, index + spare, index), spare);
  step.give(data.with(
      step.copy({data.wire.resize(axis, room + 1), places, updates}).front().slice(axis, 0, room)));
}

void padScatterElements(PadStep &step) {
  Padded data = step.operand(0);
  Padded indices = step.operand(1);
  Padded updates = step.operand(2);
  const size_t axis = step.axisIn(step.intAttr("axis", 0), data.rank());

  matchPositions(data, indices, axis);
  for (size_t other = 0; other < data.rank(); ++other)
    updates = updates.relaid(other, indices.axes[other]);
  scatter(step, data, resolved(step, data, indices, axis, 1), updates.wire, axis,
          data.wire.dim(axis));
}

void padScatterNd(PadStep &step) {
  Padded data = step.operand(0);
  Padded indices = step.operand(1);
  Padded updates = step.operand(2);
  const size_t depth = depthOf(step);
  const size_t rows = indices.rank() - 1;
  if (updates.rank() != rows + data.rank() - depth)
    step.fail("has updates whose rank does not fit its indices");
  for (size_t axis = 0; axis < rows; ++axis)
    updates = updates.relaid(axis, indices.axes[axis]);
  for (size_t axis = depth; axis < data.rank(); ++axis)
    updates = updates.relaid(rows + axis - depth, data.axes[axis]);

  if (std::optional<Padded> selected = selectInPlace(step, data, indices);
      selected && step.textAttr("reduction", "none") == "none")
    return step.give(data.with(
        where(selected->mask(0), updates.wire, selected->wire).reshape(data.wire.shape())));
  data = data.packed(axesFrom(0, depth));
  Shape spare(depth, 0);
  spare.front() = data.wire.dim(0);
  scatter(step, data, resolved(step, data, indices, 0, depth), updates.wire, 0,
          step.builder.sizes(spare));
}

void padOneHot(PadStep &step) {
  const Padded indices = step.operand(0);
  const size_t axis = step.axisIn(step.intAttr("axis", -1), indices.rank() + 1);
  const Expr depth = step.resultShape()[axis];
  if (!step.knows(depth))
    step.define(depth, step.exact(1).element(0));
  Axes layout = indices.axes;
  const Axis classes = *layout.insert(layout.begin() + axis, step.axisOf(depth));
  Wire index = indices.wire;
  if (!classes.isFull())
    index = where(index < -depth, classes.capacity(), where(index < 0, index + depth, index));
  const Wire room = step.builder.size(classes.capacity()).cast(step.in(1).dtype);
  step.give(step.builder.shaped(step.copy({index, room}).front(), capacitiesOf(layout)), layout);
}

/// The indices, flattened, pick from the last axis.
void padFeatureExtractor(PadStep &step) {
  Padded data = step.operand(0);
  if (data.rank() == 1)
    data = reshaped(step, data, {1, data.axes.front().size()});
  data = data.packed(data.rank() - 1);
  const Padded indices = step.defused(reshaped(step, step.operand(1), {product(step.shape(1))}), 0);
  data.axes.back() = indices.axes.front();
  step.give(data.with(step.copy({data.wire, indices.wire}).front()));
}

} // namespace

void addGatherRules(PadRules &rules) {
  rules.add("Gather", {.rewrite = padGather, .guardsInputs = true});
  rules.add("GatherBlockQuantized", {.rewrite = padQuantizedGather, .guardsInputs = true},
            runtimeDomain);
  rules.add("GatherElements", {.rewrite = padGatherElements, .guardsInputs = true});
  rules.add("GatherND", {.rewrite = padGatherNd, .guardsInputs = true});
  rules.add("ScatterElements", {.rewrite = padScatterElements, .guardsInputs = true});
  rules.add("ScatterND", {.rewrite = padScatterNd, .guardsInputs = true});
  rules.add("OneHot", {.rewrite = padOneHot, .readsSizes = true});
  rules.add("ArrayFeatureExtractor", {.rewrite = padFeatureExtractor, .guardsInputs = true},
            "ai.onnx.ml");
}

} // namespace tidy
