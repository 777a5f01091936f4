// The family of Gelu, as ONNX's own operator or by the formulas that compilers recognise.

#include "fixits/graph/forms/fused/Parts.h"

#include <numbers>

namespace tidy {
namespace {

Wire geluOf(const Site &node, Wire x) {
  const bool isFast = node.type().ends_with("FastGelu") || node.textAttr("approximate") == "tanh";
  if (node.variant == AsOperator)
    return node.builder.emit("Gelu", x,
                             {{"approximate", llvm::StringRef(isFast ? "tanh" : "none")}});
  const Wire curve =
      isFast ? ((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)).apply("Tanh")
             : (x / std::numbers::sqrt2).apply("Erf");
  return x * 0.5 * (curve + 1);
}

Wires expandGelu(Site &node) {
  if (node.variant == AsOperator && (node.builder.opset < 20 || node.type() == "QuickGelu"))
    return {};
  Wire x = node.operand(0);
  if (node.type() == "QuickGelu")
    return {x * (x * node.floatAttr("alpha", 1.702)).apply("Sigmoid")};
  const bool multiplies = node.type() == "GemmFastGelu";
  if (multiplies)
    x = node.builder.emit("MatMul", {x, node.operand(1)});
  x = plusOptional(x, node.operand(multiplies ? 2 : 1));
  if (node.type() != "BiasSplitGelu")
    return {geluOf(node, x)};
  const size_t last = x.rank() - 1;
  const Expr half = node.resultShape().back();
  return {x.slice(last, 0, half) * geluOf(node, x.slice(last, half, half))};
}

const Listed gelu({.name = "gelu",
                   .operators = "Gelu com.microsoft.BiasGelu com.microsoft.BiasSplitGelu "
                                "com.microsoft.FastGelu com.microsoft.Gelu "
                                "com.microsoft.GemmFastGelu com.microsoft.QuickGelu",
                   .title = "as Gelu or its formula",
                   .write = expandGelu,
                   .variants = 2});

} // namespace
} // namespace tidy
