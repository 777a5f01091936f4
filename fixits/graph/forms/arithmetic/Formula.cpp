// Elementwise operators that ONNX does not define, by short formulas that agree on NaN too.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wire formulaOfReal(Site &node, Wire x) {
  const llvm::StringRef type = node.type();
  if (type == "Reciprocal")
    return 1 / x;
  if (type == "Ceil" || type == "Floor")
    return (x * -1).apply(type == "Ceil" ? "Floor" : "Ceil") * -1;
  if (type == "Tan")
    return x.apply("Sin") / x.apply("Cos");
  if (type == "Sigmoid")
    return (x * 0.5).apply("Tanh") * 0.5 + 0.5;
  if (type == "Tanh")
    return (x * 2).apply("Sigmoid") * 2 - 1;
  if (type == "IsNaN")
    return ~x.isNumber();
  if (type != "IsInf")
    return {};
  const Wire isInfinite = x.isNumber() & ~x.isFinite();
  const bool above = node.intAttr("detect_positive", 1) != 0;
  const bool below = node.intAttr("detect_negative", 1) != 0;
  return above && below ? isInfinite
         : above        ? isInfinite & (x > 0)
         : below        ? isInfinite & (x < 0)
                        : x < x;
}

Wires byFormula(Site &node) {
  const Wire x = node.operand(0);
  const Wire y = node.operand(1);
  const llvm::StringRef type = node.type();
  const bool isSigned =
      isReal(x.dtype()) || (isIntegral(x.dtype()) && integerLimits(x.dtype())->lowest < 0);
  if (type == "Less" || type == "Greater")
    return {node.builder.emit(type == "Less" ? "Greater" : "Less", {y, x})};
  if (!isSigned)
    return {};
  if (type == "Neg")
    return {isReal(x.dtype()) ? x * -1 : 0 - x};
  if (type == "Sub")
    return {(x + y * -1).expand(node.resultShape())};
  if (type == "Abs")
    return {where(x < 0, x * -1, x)};
  if (type == "Sign")
    return {where(x > 0, x.literal(1), where(x < 0, x.literal(-1), x))};
  const Wire result = isReal(x.dtype()) ? formulaOfReal(node, x) : Wire();
  return result ? Wires{result} : Wires();
}

const Listed formula(
    {"formula", "Abs Ceil Floor Greater IsInf IsNaN Less Neg Reciprocal Sigmoid Sign Sub Tan Tanh",
     "as a formula in other operators", byFormula});

} // namespace
} // namespace tidy
