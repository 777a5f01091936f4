// Quantisation as arithmetic. The numbers are the same, but a compiler no longer sees a quantised
// model, and does all its work in float32. So it is the user's choice.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

/// A scale or zero point, shaped to broadcast against the first input.
Wire quantizationParameter(Site &node, size_t input) {
  if (node.intAttr("block_size", 0) != 0 || node.in(1).dtype != DType::Float32)
    node.fail("is blocked, or not in float32");
  if (!node.has(input))
    return node.operand(1).literal(0);
  const Wire parameter = node.operand(input).cast(DType::Float32);
  return node.in(input).count() == 1 ? parameter.reshape({})
                                     : parameter.along(node.axis(1), node.shape(0).size());
}

Wires quantizeInFloats(Site &node) {
  const Wire input = node.operand(0).cast(DType::Float32);
  const Wire scale = quantizationParameter(node, 1);
  const Wire zero = quantizationParameter(node, 2);
  if (node.type() == "DequantizeLinear")
    return {((input - zero) * scale).cast(node.result().dtype)};
  const std::optional<IntegerLimits> limits = integerLimits(node.result().dtype);
  if (!limits)
    node.fail("gives no plain integers");
  const Wire steps = (input / scale).apply("Round") + zero;
  return {min(max(steps, limits->lowest), limits->highest).cast(node.result().dtype)};
}

const Listed floatQuantization(
    {.name = "float-quantization",
     .operators = "DequantizeLinear QuantizeLinear",
     .title = "as float32 arithmetic, after which the model is no longer quantised",
     .write = quantizeInFloats,
     .isUnsafe = true});

} // namespace
} // namespace tidy
