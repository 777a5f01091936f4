// Some targets take a scale for each channel only between operators that are quantised too.

#include "fixits/graph/forms/quantized/Codes.h"

namespace tidy {
namespace {

Wires withOneScale(Site &node) {
  if (!node.in(0).dependence.isConstant() || node.in(1).count() == 1 ||
      node.intAttr("block_size", 0) != 0 || !isIntegral(node.in(0).dtype) ||
      node.in(1).dtype != DType::Float32 || node.result().dtype != DType::Float32)
    return {};
  return {scaledAfterwards(node.operand(0), node.operand(1), node.operand(2), node.axis(1))};
}

const Listed oneScale({.name = "one-scale",
                       .operators = "DequantizeLinear",
                       .title = "with one scale, and those of its channels as a product",
                       .write = withOneScale,
                       .keepsOperator = true});

} // namespace
} // namespace tidy
