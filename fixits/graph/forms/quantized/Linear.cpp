// Operators on integers, as the real operator between DequantizeLinear and QuantizeLinear. That is
// the pattern which an accelerator's compiler turns into its own integer operators.

#include "fixits/graph/forms/fused/Parts.h"
#include "fixits/graph/forms/quantized/Codes.h"

namespace tidy {
namespace {

/// The scale and the zero point follow the codes.
Wire realsAt(const Site &node, size_t input, size_t axis = 0) {
  return dequantized(node.operand(input), node.operand(input + 1), node.operand(input + 2), axis);
}

/// The two factors of a convolution or a Gemm, and a bias in the units of their product.
Wires factorsAndBias(const Site &node, size_t axisOfWeights) {
  Wires inputs = {realsAt(node, 0), realsAt(node, 3, axisOfWeights)};
  if (const Wire bias = node.operand(node.type() == "QGemm" ? 6 : 8)) {
    const Wire unit = node.operand(1) * node.operand(4) * node.floatAttr("alpha", 1);
    if (unit.fact().count() != 1 && (bias.rank() == 0 || bias.shape().back() != unit.dim(0)))
      node.fail("has a bias with fewer columns than scales, for which there is no form");
    inputs.push_back(dequantized(bias, unit, Wire(), std::max<size_t>(bias.rank(), 1) - 1));
  }
  return inputs;
}

Wire realWindow(const Site &node) {
  const bool isConv = node.type() == "QLinearConv";
  Wires inputs = isConv ? factorsAndBias(node, 0) : Wires{realsAt(node, 0)};
  const bool isLast = node.intAttr("channels_last", 0) != 0;
  if (isLast)
    inputs[0] = toChannelsFirst(inputs[0]);
  Attributes attributes = attributesNamed(node, attributesOfConv);
  llvm::append_range(attributes, attributesNamed(node, "ceil_mode count_include_pad"));
  const Wire result = node.builder.emit(node.type().substr(7), inputs, attributes);
  return isLast ? toChannelsLast(result) : result;
}

Wire realSoftmax(const Site &node) {
  const Wire input = realsAt(node, 0);
  const size_t axis = node.axis(-1);
  if (axis + 1 != input.rank() && (node.intAttr("opset", 13) < 13) != (node.builder.opset < 13))
    node.fail("follows another opset than its model, for which there is no form");
  return node.builder.emit("Softmax", input, {{"axis", axis}});
}

/// The real result, and the input that has its scale.
std::pair<Wire, size_t> realResultOf(const Site &node) {
  Builder &builder = node.builder;
  const llvm::StringRef type = node.type() == "QGemm" ? "Gemm" : node.type().substr(7);
  if (type == "Gemm")
    return {builder.emit(type, factorsAndBias(node, node.intAttr("transB", 0) != 0 ? 0 : 1),
                         attributesNamed(node, "alpha transA transB")),
            7};
  if (type == "Conv" || type.ends_with("Pool"))
    return {realWindow(node), type == "Conv" ? 6 : 3};
  if (type == "Softmax")
    return {realSoftmax(node), 3};
  if (type == "Where")
    return {where(node.operand(0), realsAt(node, 1), realsAt(node, 4)), 7};
  if (type == "Concat") {
    Wires parts;
    for (size_t input = 2; input < node.inputCount(); input += 3)
      parts.push_back(realsAt(node, input));
    return {concatenate(parts, node.axisIn(node.intAttr("axis"), node.shape(2).size())), 0};
  }
  if (type == "Sigmoid" || type == "LeakyRelu")
    return {builder.emit(type, realsAt(node, 0), attributesNamed(node, "alpha")), 3};
  if (node.in(1).count() != 1)
    node.fail("has several scales for its first input, for which there is no form");
  const size_t columns = std::max<size_t>(node.shape(3).size(), 1) - 1;
  return {builder.emit(type, {realsAt(node, 0), realsAt(node, 3, columns)}), 6};
}

Wires betweenQuantizers(Site &node) {
  const auto [result, scale] = realResultOf(node);
  if (!node.has(scale))
    return {result};
  return {quantized(result, node.operand(scale), node.operand(scale + 1), node.result().dtype)};
}

const Listed quantizerPairs(
    {"quantizer-pairs",
     "QLinearConv QLinearMatMul com.microsoft.QGemm com.microsoft.QLinearAdd "
     "com.microsoft.QLinearAveragePool com.microsoft.QLinearConcat com.microsoft.QLinearConv "
     "com.microsoft.QLinearGlobalAveragePool com.microsoft.QLinearLeakyRelu "
     "com.microsoft.QLinearMul com.microsoft.QLinearSigmoid com.microsoft.QLinearSoftmax "
     "com.microsoft.QLinearWhere",
     "between DequantizeLinear and QuantizeLinear", betweenQuantizers});

} // namespace
} // namespace tidy
