// Operators that reduce, rank or scan along axes. The padding gets the value that changes nothing.

#include "fixits/graph/pad/Rules.h"

namespace tidy {
namespace {

Expr realCount(const Padded &tensor, llvm::ArrayRef<int64_t> axes) {
  return product(llvm::map_to_vector(axes, [&](int64_t axis) { return tensor.axes[axis].size(); }));
}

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

/// For a sum or a product.
Padded filledWithIdentity(const PadStep &step, const Padded &input, llvm::ArrayRef<int64_t> axes) {
  return step.source.getOpType().ends_with("Prod") ? input.filled(axes, 1) : input.readyToSum(axes);
}

/// Where there is no real element, the greatest is the lowest value of the type, or -inf.
Wire extremeOver(const PadStep &step, const Padded &input, llvm::ArrayRef<int64_t> axes) {
  const Wire extreme = step.copy(input.filledWithFirst(axes).wire).front();
  const Expr count = realCount(input, axes);
  if (provablyAtMost(1, count))
    return extreme;
  const bool isMinimum = step.source.is("ReduceMin");
  const Wire hasElements = step.builder.size(count) > 0;
  if (!isReal(extreme.dtype()))
    return where(hasElements, extreme, isMinimum ? extreme.highest() : extreme.lowest());
  // A stored infinity would spoil a quantiser's ranges, so a division makes one when it is needed.
  const Wire excess = 1 / hasElements.cast(extreme.dtype()) - 1;
  const Wire finite = where(hasElements, extreme, 0);
  return isMinimum ? finite + excess : finite - excess;
}

Wire logSumExpOver(const PadStep &step, const Padded &input, llvm::ArrayRef<int64_t> axes) {
  if (isIntegral(input.wire.dtype()))
    step.fail("on integers has no value that padding could hold");
  const Wire terms = input.filledWithFirst(axes).wire.widened();
  const Wire greatest = terms.reduce("ReduceMax", axes, true);
  const Wire shift = where(greatest.isFinite(), greatest, 0);
  const Wire powers = input.with((terms - shift).apply("Exp")).filled(axes, 0).wire;
  return powers.reduce("ReduceSum", axes, true).apply("Log") + shift;
}

void reduceOver(PadStep &step, llvm::ArrayRef<int64_t> axes, bool keepsAxes) {
  const Padded input = step.operand(0);
  const Axes layout = reducedAxes(input, axes, keepsAxes);
  auto giveKept = [&](Wire kept) {
    step.give(kept.cast(input.wire.dtype()).reshape(capacitiesOf(layout)), layout);
  };
  const llvm::StringRef type = step.source.getOpType();
  if (!input.isPadded(axes))
    step.give(step.copy(input.wire).front(), layout);
  else if (type == "ReduceMean" || type == "GlobalAveragePool")
    giveKept(meanOver(input, axes));
  else if (type == "ReduceLogSumExp")
    giveKept(logSumExpOver(step, input, axes));
  else if (type == "ReduceMax" || type == "ReduceMin" || type == "GlobalMaxPool")
    step.give(extremeOver(step, input, axes), layout);
  else
    step.give(step.copy(filledWithIdentity(step, input, axes).wire).front(), layout);
}

void padReduction(PadStep &step) {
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

void padGlobalPool(PadStep &step) { reduceOver(step, axesFrom(2, step.shape(0).size()), true); }

void padArgExtreme(PadStep &step) {
  const size_t axis = step.axisIn(step.intAttr("axis", 0), step.shape(0).size());
  const Padded input = step.operand(0).packed(axis);
  const int64_t along = axis;
  // The padding repeats the element that a tie would go to, and so stands for it.
  const bool takesLast = step.intAttr("select_last_index", 0) != 0;
  Wire index =
      step.copy((takesLast ? input.filledWithLast(axis) : input.filledWithFirst(along)).wire)
          .front();
  if (takesLast && input.isPadded(along))
    index = min(index, input.axes[axis].size() - 1);
  step.give(index, reducedAxes(input, along, step.intAttr("keepdims", 1) != 0));
}

/// To TopK, NaN is above every number.
Padded filledWithGreatest(const Padded &input, size_t axis) {
  const int64_t along = axis;
  if (!input.isPadded(along) || !isReal(input.wire.dtype()))
    return input.filledWithCeiling(axis);
  const Wire zeroOrNaN = where(input.mask(along) & ~input.wire.isNumber(), input.wire, 0)
                             .reduce("ReduceSum", along, true);
  return input.filled(along, ceilingOf(input.wire, input.mask(along), axis) + zeroOrNaN);
}

/// Ties go to the lower index, so padding comes after any real element of the same value.
void padTopK(PadStep &step) {
  const size_t axis = step.axisIn(step.intAttr("axis", -1), step.shape(0).size());
  Padded input = step.operand(0).packed(axis);
  const Expr count = step.resultShape()[axis];
  if (!step.knows(count))
    step.define(count, step.exact(1).element(0));
  const Axis kept(count, step.capacities.within(count, input.axes[axis].capacity()));
  input = step.intAttr("largest", 1) != 0 ? input.filledWithFloor(axis)
                                          : filledWithGreatest(input, axis);
  const Wires results = step.copy({input.wire, step.builder.sizes(kept.capacity())},
                                  kept.isFull() ? Attributes() : Attributes{{"sorted", 1}});
  input.axes[axis] = kept;
  for (auto [output, wire] : llvm::enumerate(results))
    step.give(input.with(step.builder.shaped(wire, capacitiesOf(input.axes))), output);
}

void padCumulative(PadStep &step) {
  const std::optional<Integers> axes = step.integers(1);
  if (!axes || axes->size() != 1)
    step.fail("has an axis that is not constant");
  Padded input = step.operand(0);
  const int64_t axis = step.axisIn(axes->front(), input.rank());
  if (step.intAttr("reverse", 0) != 0 || !input.axes[axis].isPacked())
    input = filledWithIdentity(step, input, axis);
  step.give(input.with(step.copy(input.wire).front()));
}

/// Its range always includes 0.
void padDynamicQuantization(PadStep &step) {
  const Padded input = step.operand(0);
  for (auto [output, wire] : llvm::enumerate(step.copy(input.filled(input.allAxes(), 0).wire)))
    step.give(output == 0 ? input.with(wire) : Padded::exact(wire), output);
}

} // namespace

Wire meanOver(const Padded &tensor, llvm::ArrayRef<int64_t> axes) {
  // ONNX leaves the mean of nothing open, and ONNX Runtime makes it 0.
  const Wire terms = tensor.filled(axes, 0).wire;
  return (isIntegral(terms.dtype()) ? terms.cast(DType::Int64) : terms.widened())
             .reduce("ReduceSum", axes, true) /
         max(realCount(tensor, axes), 1);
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
