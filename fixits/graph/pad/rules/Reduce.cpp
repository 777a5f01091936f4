// Operators that reduce, rank or scan along axes. The padding gets the value that changes nothing.

#include "fixits/graph/pad/Rules.h"

namespace tidy {
namespace {

Axes reducedAxes(const Padded &input, llvm::ArrayRef<int64_t> axes, bool keepsAxes) {
  Axes result;
  for (int64_t axis : input.allAxes()) {
    if (!llvm::is_contained(axes, axis))
      result.push_back(input.axes[axis]);
    else if (keepsAxes)
      result.push_back(Axis::full(1));
  }
  return result;
}

Wire identityOf(const Step &step, Wire input) {
  const llvm::StringRef type = step.source.getOpType();
  if (type == "ReduceLogSumExp" && isIntegral(input.dtype()))
    step.fail("on integers has no value that padding could hold");
  if (type.ends_with("Max") || type == "GlobalMaxPool" || type == "ReduceLogSumExp")
    return input.lowest();
  return type.ends_with("Min") ? input.highest() : input.literal(type.ends_with("Prod") ? 1 : 0);
}

void reduceOver(Step &step, llvm::ArrayRef<int64_t> axes, bool keepsAxes) {
  const Padded input = step.operand(0);
  const Axes layout = reducedAxes(input, axes, keepsAxes);
  if (!input.isPadded(axes))
    return step.give(step.copy(input.wire).front(), layout);
  if (step.source.is("ReduceMean") || step.source.is("GlobalAveragePool"))
    return step.give(meanOver(input, axes).cast(input.wire.dtype()).reshape(capacitiesOf(layout)),
                     layout);
  step.give(step.copy(input.filled(axes, identityOf(step, input.wire)).wire).front(), layout);
}

void padReduction(Step &step) {
  const size_t rank = step.shape(0).size();
  std::optional<Integers> axes = step.integersOrAttr(1, "axes");
  if (!axes)
    step.fail("has axes that are not constant");
  if (axes->empty() && step.intAttr("noop_with_empty_axes", 0) == 0)
    axes = axesFrom(0, rank);
  for (int64_t &axis : *axes)
    axis = step.axisIn(axis, rank);
  llvm::sort(*axes);
  axes->erase(llvm::unique(*axes), axes->end());
  reduceOver(step, *axes, step.intAttr("keepdims", 1) != 0);
}

void padGlobalPool(Step &step) { reduceOver(step, axesFrom(2, step.shape(0).size()), true); }

void padArgExtreme(Step &step) {
  const size_t axis = step.axisIn(step.intAttr("axis", 0), step.shape(0).size());
  const Padded input = step.operand(0).packed(axis);
  const int64_t along = axis;
  Wire index = step.copy(input.filled(along, identityOf(step, input.wire)).wire).front();
  // The padding ties with the real elements if they are all as low, and then the last of them wins.
  if (step.intAttr("select_last_index", 0) != 0 && input.isPadded(along))
    index = min(index, input.axes[axis].size() - 1);
  step.give(index, reducedAxes(input, along, step.intAttr("keepdims", 1) != 0));
}

/// Ties go to the lower index, so padding comes after any real element of the same value.
void padTopK(Step &step) {
  const size_t axis = step.axisIn(step.intAttr("axis", -1), step.shape(0).size());
  Padded input = step.operand(0).packed(axis);
  const Expr count = step.resultShape()[axis];
  if (!step.knows(count))
    step.define(count, step.exact(1).element(0));
  const Axis kept(count, step.capacities.within(count, input.axes[axis].capacity()));
  input =
      input.filled(static_cast<int64_t>(axis),
                   step.intAttr("largest", 1) != 0 ? input.wire.lowest() : input.wire.highest());
  const Wires results = step.copy({input.wire, step.builder.sizes(kept.capacity())},
                                  kept.isFull() ? Attributes() : Attributes{{"sorted", 1}});
  input.axes[axis] = kept;
  for (auto [output, wire] : llvm::enumerate(results))
    step.give(input.with(step.builder.shaped(wire, capacitiesOf(input.axes))), output);
}

void padCumulative(Step &step) {
  const std::optional<Integers> axes = step.integers(1);
  if (!axes || axes->size() != 1)
    step.fail("has an axis that is not constant");
  Padded input = step.operand(0);
  const int64_t axis = step.axisIn(axes->front(), input.rank());
  if (step.intAttr("reverse", 0) != 0 || !input.axes[axis].isPacked())
    input = input.filled(axis, identityOf(step, input.wire));
  step.give(input.with(step.copy(input.wire).front()));
}

/// Its range always includes 0.
void padDynamicQuantization(Step &step) {
  const Padded input = step.operand(0);
  for (auto [output, wire] : llvm::enumerate(step.copy(input.filled(input.allAxes(), 0).wire)))
    step.give(output == 0 ? input.with(wire) : Padded::exact(wire), output);
}

} // namespace

Wire meanOver(const Padded &tensor, llvm::ArrayRef<int64_t> axes) {
  Expr count = 1;
  for (int64_t axis : axes)
    count = count * tensor.axes[axis].size();
  // ONNX leaves the mean of nothing open, and ONNX Runtime makes it 0.
  const Wire terms = tensor.filled(axes, 0).wire;
  return (isIntegral(terms.dtype()) ? terms.cast(DType::Int64) : terms.widened())
             .reduce("ReduceSum", axes, true) /
         max(count, 1);
}

void addReduceRules(PadRules &rules) {
  rules.add("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
            "ReduceProd ReduceSum ReduceSumSquare",
            {padReduction});
  rules.add("GlobalAveragePool GlobalLpPool GlobalMaxPool", {padGlobalPool});
  rules.add("ArgMax ArgMin", {padArgExtreme});
  rules.add("TopK", {.rewrite = padTopK, .readsSizes = true});
  rules.add("CumProd CumSum", {padCumulative});
  rules.add("DynamicQuantizeLinear", {padDynamicQuantization});
}

} // namespace tidy
