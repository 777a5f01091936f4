// Operators into which ONNX Runtime's optimiser has folded a bias, a transpose or an activation.

#include "fixits/graph/forms/fused/Parts.h"
#include "lint/support/Text.h"

namespace tidy {
namespace {

/// With the node's `activation`. A parameter that is left out has ONNX's default.
Wire activatedBy(const Site &node, Wire tensor, llvm::ArrayRef<std::optional<double>> parameters) {
  const llvm::StringRef type = node.textAttr("activation");
  if (type.empty())
    return tensor;
  if (type == "Clip" && parameters.size() == 2 && parameters[0] && parameters[1])
    return node.builder.emit(
        "Clip", {tensor, tensor.literal(*parameters[0]), tensor.literal(*parameters[1])});
  constexpr llvm::StringRef known = "Elu HardSigmoid HardSwish LeakyRelu Relu Selu Sigmoid "
                                    "Softplus Softsign Tanh ThresholdedRelu";
  if (!isAmongWords(type, known))
    node.fail("has the activation `{}`, for which there is no form", type);
  constexpr std::array<llvm::StringRef, 3> names = {"alpha", "beta", "gamma"};
  Attributes attributes;
  for (auto [name, parameter] : llvm::zip(names, parameters))
    if (parameter &&
        (type == "HardSigmoid" || (type == "Selu" && name != "beta") ||
         (name == "alpha" && (type == "Elu" || type == "LeakyRelu" || type == "ThresholdedRelu"))))
      attributes.emplace_back(name, *parameter);
  return node.builder.emit(type, tensor, attributes);
}

Wires leadingOperands(const Site &node, size_t count) {
  Wires inputs(llvm::ArrayRef(node.operands).take_front(count));
  while (!inputs.back())
    inputs.pop_back();
  return inputs;
}

Wire unfusedConv(const Site &node) {
  const bool isLast = node.type() == "NhwcConv";
  Wires inputs = leadingOperands(node, 3);
  if (isLast)
    for (Wire &input : llvm::MutableArrayRef(inputs).take_front(2))
      input = toChannelsFirst(input);
  const Wire result = node.builder.emit("Conv", inputs, attributesNamed(node, attributesOfConv));
  if (isLast)
    return toChannelsLast(result);
  const std::vector<double> given = node.floatsAttr("activation_params");
  return activatedBy(node, plusOptional(result, node.operand(3)),
                     std::vector<std::optional<double>>(given.begin(), given.end()));
}

Wire unfusedGemm(const Site &node) {
  std::vector<std::optional<double>> parameters;
  for (llvm::StringRef name : {"activation_alpha", "activation_beta", "activation_gamma"})
    parameters.push_back(node.hasAttr(name) ? std::optional(node.floatAttr(name, 0))
                                            : std::nullopt);
  return activatedBy(node,
                     node.builder.emit("Gemm", leadingOperands(node, 3),
                                       attributesNamed(node, "alpha beta transA transB")),
                     parameters);
}

Wire unfusedMatMul(const Site &node) {
  auto factor = [&](size_t input, llvm::StringRef swaps, llvm::StringRef movesBatch) {
    Integers order = axesFrom(0, node.shape(input).size());
    // The rows come first, and the batch after them.
    if (node.intAttr(movesBatch, 0) != 0 && order.size() > 2)
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (node.intAttr(swaps, 0) != 0 && order.size() > 1)
      std::swap(order.back(), order[order.size() - 2]);
    return node.operand(input).transpose(order);
  };
  return node.builder.emit(
             "MatMul", {factor(0, "transA", "transBatchA"), factor(1, "transB", "transBatchB")}) *
         node.floatAttr("alpha", 1);
}

/// The rows of the bias go with blocks of the input's rows, or else take turns.
Wire unfusedSoftmax(const Site &node) {
  const Shape &shape = node.shape(0);
  const size_t axis = node.axis(1);
  const Expr width = product(llvm::ArrayRef(shape).drop_front(axis));
  const Expr kinds = floorDiv(product(node.shape(1)), width);
  const Expr repeats = floorDiv(product(llvm::ArrayRef(shape).take_front(axis)), kinds);
  const bool isInner = node.intAttr("is_inner_broadcast", 0) != 0;
  const Wire sum =
      node.operand(0).reshape({isInner ? kinds : repeats, isInner ? repeats : kinds, width}) +
      node.operand(1).reshape({isInner ? kinds : 1, isInner ? 1 : kinds, width});
  return node.builder.emit("Softmax", sum, {{"axis", 2}}).reshape(shape);
}

Wires unfuse(Site &node) {
  const llvm::StringRef type = node.type();
  return {type.ends_with("Conv")     ? unfusedConv(node)
          : type == "FusedGemm"      ? unfusedGemm(node)
          : type.ends_with("MatMul") ? unfusedMatMul(node)
          : type == "BiasSoftmax"    ? unfusedSoftmax(node)
                                     : node.operand(0) + node.operand(1) + node.operand(2)};
}

const Listed unfused({"unfuse",
                      "com.microsoft.BiasAdd com.microsoft.BiasSoftmax com.microsoft.FusedConv "
                      "com.microsoft.FusedGemm com.microsoft.FusedMatMul com.microsoft.NhwcConv "
                      "com.microsoft.TransposeMatMul",
                      "as the operators that it was fused from", unfuse});

} // namespace
} // namespace tidy
