// Operators that mix the elements along some axes and keep the shape.

#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

/// No constant is below every score: a model may mask a whole row with the lowest float. Below the
/// row's own greatest score, a small step is enough.
Wire belowEveryScore(const Padded &scores, llvm::ArrayRef<int64_t> axes) {
  if (!scores.isPadded(axes))
    return scores.wire;
  const Wire filled = scores.filledWithFirst(axes).wire;
  return filled - filled.reduce("ReduceMax", axes, true) +
         where(scores.mask(axes), 0, vanishingOffset(filled));
}

void padSoftmax(PadStep &step) {
  const Padded input = step.operand(0);
  const bool flattens = step.opset() < 13;
  const size_t axis = step.axisIn(step.intAttr("axis", flattens ? 1 : -1), input.rank());
  const Integers axes = axesFrom(axis, flattens ? input.rank() : axis + 1);
  if (step.source.is("Hardmax")) {
    // A tie goes to the first place, which has to be a real one.
    const Padded ordered = input.packed(axes).filledWithFirst(axes);
    return step.give(ordered.with(step.copy(ordered.wire).front()));
  }
  Padded result = input.with(step.copy(belowEveryScore(input, axes)).front());
  // With no real element, the padding shares the whole weight.
  if (step.source.is("Softmax") && axes.size() == 1 && provablyAtMost(1, input.axes[axis].size()))
    result.zeroAlong = axis;
  step.give(result);
}

struct Standardized {
  Wire value, mean, inverseDeviation;
};

Standardized standardize(const PadStep &step, const Padded &input, llvm::ArrayRef<int64_t> axes,
                         bool centres) {
  Wire value = input.wire.widened();
  const Wire mean = centres ? meanOver(input, axes) : Wire();
  value = centres ? value - mean : value;
  const Wire inverse =
      1 /
      (meanOver(input.with(value * value), axes) + step.floatAttr("epsilon", 1e-5)).apply("Sqrt");
  return {(value * inverse).cast(input.wire.dtype()), mean, inverse};
}

void padLayerNorm(PadStep &step) {
  const size_t rank = step.shape(0).size();
  const Integers axes = axesFrom(step.axisIn(step.intAttr("axis", -1), rank), rank);
  const Relation relation(step, "..., ..., ... -> ...");
  const auto &operands = relation.operands;
  const Padded &input = operands[0];
  Wires results;
  if (input.isPadded(axes)) {
    const auto [value, mean, inverse] =
        standardize(step, input, axes, step.source.is("LayerNormalization"));
    const Wire scaled = value.cast(operands[1].wire.dtype()) * operands[1].wire;
    results = {operands[2].wire ? scaled + operands[2].wire : scaled, mean ? mean : inverse,
               inverse};
  } else {
    results = step.copy({input.wire, operands[1].wire, operands[2].wire});
  }
  step.give(input.with(results[0]));
  for (size_t output = 1; output < results.size(); ++output)
    if (step.isUsed(output))
      step.give(results[output].cast(step.result(output).dtype),
                llvm::ArrayRef<Axis>(input.axes).drop_back(axes.size()), output);
}

void padInstanceNorm(PadStep &step) {
  const Padded input = step.operand(0);
  const Integers axes = axesFrom(2, input.rank());
  step.requireUnpadded(input, 1);
  if (!input.isPadded(axes))
    return step.give(input.with(step.copy(input.wire).front()));
  step.give(
      input.with(standardize(step, input, axes, true).value * step.exact(1).along(1, input.rank()) +
                 step.exact(2).along(1, input.rank())));
}

void padBatchNorm(PadStep &step) {
  if (step.intAttr("training_mode", 0) != 0 || step.source.getNumResults() > 1)
    step.fail("is in training mode, where it takes statistics over the padding too");
  relateAndFinish(step, "n c ..., c, c, c, c -> n c ...");
}

void padLpNorm(PadStep &step) {
  const Padded input = step.operand(0);
  const int64_t axis = step.axisIn(step.intAttr("axis", -1), input.rank());
  step.give(input.with(step.copy(input.filled(axis, 0).wire).front()));
}

void padLocalResponse(PadStep &step) {
  const Padded input = step.operand(0).packed(size_t{1});
  step.give(input.with(step.copy(input.filled(1, 0).wire).front()));
}

} // namespace

void addNormalizeRules(PadRules &rules) {
  rules.add("Hardmax LogSoftmax Softmax", {padSoftmax});
  rules.add("LayerNormalization RMSNormalization SimplifiedLayerNormalization", {padLayerNorm});
  rules.add("InstanceNormalization", {padInstanceNorm});
  rules.add("BatchNormalization", {padBatchNorm});
  rules.add("LpNormalization", {padLpNorm});
  rules.add("LRN", {padLocalResponse});
  rules.add("SkipLayerNormalization SkipSimplifiedLayerNormalization",
            {related("... _, ... _ -> ... _, ... _, ... _, ... _")}, runtimeDomain);
}

} // namespace tidy
