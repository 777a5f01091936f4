// Operators whose axes pass through. Padding stays in the padding, and needs no mask.

#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

void padElementwise(PadStep &step) { relateAndFinish(step, elementwise(step)); }

bool isMaskValue(Wire operand) {
  return isReal(operand.dtype()) && std::abs(operand.number().value_or(0)) >= 1e4;
}

/// A caller pads an attention mask with zeros, which the model turns into a number such as -1e38.
/// A quantiser would stretch its ranges to that, so the padding is kept from getting it.
void padMasking(PadStep &step) {
  Relation relation(step, elementwise(step));
  auto &operands = relation.operands;
  const bool selects = step.source.is("Where");
  for (size_t input = selects; input < operands.size(); ++input) {
    if (!operands[input].wire || !isMaskValue(operands[input].wire))
      continue;
    Padded &cause = operands[selects ? 0 : 1 - input];
    cause = cause.filled(cause.allAxes(), input == 2 ? 1 : 0);
  }
  relation.finish();
}

/// An integer division stops the program on 0, and on the lowest integer divided by -1.
void padDivision(PadStep &step) {
  Relation relation(step, elementwise(step));
  const auto &divisors = step.in(1).values;
  const bool isPositive = divisors && llvm::all_of(*divisors, [](const Scalar &divisor) {
                            return provablyAtMost(1, divisor.integer());
                          });
  if (isIntegral(step.in(1).dtype) && !isPositive) {
    relation.operands[0] = step.defused(relation.operands[0], 0);
    relation.operands[1] = step.defused(relation.operands[1], 1);
  }
  relation.finish();
}

/// A cast to the same type goes: ONNX Runtime cannot load one in float16 beside a declared type.
void padCast(PadStep &step) {
  const Padded input = step.operand(0);
  if (input.wire.dtype() == step.result().dtype && input.wire.dtype() != DType::Unknown)
    return step.give(input);
  if (input.wire.dtype() == DType::String && (input.isPadded() || step.guard))
    step.fail("fails on text that is no number, which it might be given");
  step.give(input.with(step.copy(input.wire).front()));
}

/// Only the type of its second input matters.
void padCastLike(PadStep &step) {
  if (step.in(0).dtype == DType::String || step.result().dtype == DType::Unknown ||
      step.hasAttr("saturate") || step.hasAttr("round_mode"))
    step.fail("is more than a plain cast of numbers");
  step.give(step.operand(0).with(step.operand(0).wire.cast(step.result().dtype)));
}

void padQuantization(PadStep &step) {
  const Padded input = step.operand(0);
  if (step.in(1).count() != 1)
    step.requireUnpadded(input,
                         static_cast<int64_t>(step.axisIn(step.intAttr("axis", 1), input.rank())));
  step.give(input.with(step.copy(input.wire).front()));
}

/// Each row of the first input gives one row of each output.
void padRows(PadStep &step) {
  const Padded input = step.operand(0);
  step.requireUnpadded(input, axesFrom(input.rank() > 1 ? 1 : 0, input.rank()));
  for (auto [output, wire] : llvm::enumerate(step.copy(input.wire)))
    step.give(wire, input.axes.front(), output);
}

/// It fails on NaN.
void padBinarizer(PadStep &step) {
  const Padded input = step.defused(step.operand(0), 0);
  step.give(input.with(step.copy(input.wire).front()));
}

void padOneHotEncoder(PadStep &step) {
  if (step.intAttr("zeros", 1) == 0)
    step.fail("fails on an unknown category, which padding may hold");
  relateAndFinish(step, "... -> ... _");
}

void padTranspose(PadStep &step) {
  const Padded input = step.operand(0);
  Integers order = llvm::to_vector<4>(llvm::reverse(input.allAxes()));
  if (step.lengthOfAttr("perm") > 0)
    order = step.axesIn(*step.intsAttr("perm"), input.rank());
  step.give({step.copy(input.wire).front(),
             llvm::map_to_vector<4>(order, [&](int64_t axis) { return input.axes[axis]; })});
}

} // namespace

void addElementwiseRules(PadRules &rules) {
  rules.add("Abs Acos Acosh Add And Asin Asinh Atan Atanh BitCast BitShift BitwiseAnd BitwiseNot "
            "BitwiseOr BitwiseXor Ceil Celu Clip Cos Cosh Dropout Elu Equal Erf Exp Floor Gelu "
            "Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual "
            "Log Max Mean Min Mish Neg Not Or Pow PRelu Reciprocal RegexFullMatch Relu Round "
            "Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt StringConcat Sub Sum Swish "
            "Tan Tanh ThresholdedRelu Xor "
            "Bernoulli RandomNormalLike RandomUniformLike",
            {padElementwise});
  rules.add("Mul Where", {padMasking});
  rules.add("Div Mod", {.rewrite = padDivision, .guardsInputs = true});
  rules.add("Cast", {.rewrite = padCast, .use = PadRule::Always, .guardsInputs = true});
  rules.add("CastLike", {.rewrite = padCastLike, .use = PadRule::Always});
  rules.add("Identity",
            {.rewrite = [](PadStep &step) { step.give(step.operand(0)); }, .use = PadRule::Always});
  rules.add("Transpose", {padTranspose});
  rules.add("Trilu", {related("... M N -> ... M N")});
  rules.add("EyeLike", {related("M N -> M N")});
  rules.add("Det", {related("... _ _ -> ...")});
  rules.add("QuantizeLinear DequantizeLinear", {padQuantization});

  rules.add("QuantizeLinear DequantizeLinear", {padQuantization}, runtimeDomain);
  rules.add("BiasGelu FastGelu Gelu QuickGelu QLinearSigmoid QLinearLeakyRelu",
            {related("... -> ...")}, runtimeDomain);
  rules.add("QLinearAdd QLinearMul", {related("..., *, *, ... -> ...")}, runtimeDomain);
  rules.add("BiasSplitGelu", {related("... _ -> ... _")}, runtimeDomain);

  rules.add("Binarizer", {padBinarizer}, "ai.onnx.ml");
  rules.add("CategoryMapper Imputer LabelEncoder Scaler", {related("... -> ...")}, "ai.onnx.ml");
  rules.add("OneHotEncoder", {padOneHotEncoder}, "ai.onnx.ml");
  rules.add("LinearClassifier LinearRegressor Normalizer SVMClassifier SVMRegressor TreeEnsemble "
            "TreeEnsembleClassifier TreeEnsembleRegressor",
            {padRows}, "ai.onnx.ml");
}

} // namespace tidy
