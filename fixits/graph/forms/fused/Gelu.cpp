// ONNX Runtime's family of Gelu, by their formulas.

#include "fixits/graph/forms/Form.h"

#include <numbers>

namespace tidy {
namespace {

Wires expandGelu(Site &node) {
  const Wire x = node.has(1) ? node.operand(0) + node.operand(1) : node.operand(0);
  if (node.type() == "QuickGelu")
    return {x * (x * node.floatAttr("alpha", 1.702)).apply("Sigmoid")};
  const Wire curve =
      node.type() == "FastGelu"
          ? ((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)).apply("Tanh")
          : (x / std::numbers::sqrt2).apply("Erf");
  return {x * 0.5 * (curve + 1)};
}

const Listed gelu({"gelu",
                   "com.microsoft.BiasGelu com.microsoft.FastGelu com.microsoft.Gelu "
                   "com.microsoft.QuickGelu",
                   "as its formula", expandGelu});

} // namespace
} // namespace tidy
