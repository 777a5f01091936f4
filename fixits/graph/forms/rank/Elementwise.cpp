// An elementwise operator does not see how neighbouring axes are divided.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/rank/Axes.h"

namespace tidy {
namespace {

enum ElementwiseLayout : uint8_t { Merged, FourAxes, Stretched, ElementwiseLayouts };

Wires mergeElementwise(Site &node) {
  const bool takesScalars = node.isAmong("Clip DequantizeLinear QuantizeLinear");
  if (takesScalars && node.type() != "Clip" && node.in(1).count() != 1)
    return {};
  Wires inputs(llvm::ArrayRef(node.operands).take_front(takesScalars ? 1 : node.operands.size()));
  if (node.variant == Stretched && inputs.size() == 1)
    return {};
  llvm::SmallVector<Shape> shapes;
  for (Wire &input : inputs) {
    if (node.variant == Stretched && input.fact().count() != 1)
      input = input.expand(node.resultShape());
    shapes.push_back(input.shape());
  }
  shapes.push_back(node.resultShape());
  for (auto [input, shape] : llvm::zip(inputs, mergedAlike(shapes)))
    input = input.reshape(node.variant == FourAxes ? withFourAxes(shape)
                          : shape.empty()          ? Shape{1}
                                                   : shape);
  return {node.copy(inputs).front().reshape(node.resultShape())};
}

const Listed mergedElementwise(
    {.name = "merged-elementwise",
     .operators =
         "Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot "
         "BitwiseOr BitwiseXor Cast Ceil Celu Clip Cos Cosh DequantizeLinear Div Elu Equal "
         "Erf Exp Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN "
         "LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or Pow PRelu "
         "QuantizeLinear Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus "
         "Softsign Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu Where Xor",
     .title = "with the axes merged that go together",
     .write = mergeElementwise,
     .variants = ElementwiseLayouts,
     .keepsOperator = true,
     .leavesViews = true});

} // namespace
} // namespace tidy
