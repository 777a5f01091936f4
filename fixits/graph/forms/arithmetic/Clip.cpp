// A limit that is one number is a Clip.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires clipAtNumber(Site &node) {
  const bool isRelu = node.type() == "Relu";
  const size_t limit = isRelu || node.in(node.operands.size() - 1).uniform().number() ? 1 : 0;
  if ((!isRelu && node.operands.size() != 2) || !isReal(node.in(0).dtype))
    return {};
  const Wire x = node.operand(1 - limit);
  const std::optional<double> number = isRelu ? 0 : node.operand(limit).number();
  if (!number || std::isnan(*number))
    return {};
  // Left out, the other limit would be the largest finite number.
  const bool isUpper = node.type() == "Min";
  return {node.builder
              .emit("Clip", {x, x.literal(isUpper ? -INFINITY : *number),
                             x.literal(isUpper ? *number : INFINITY)})
              .expand(node.resultShape())};
}

const Listed oneLimit({"one-limit", "Max Min Relu", "as a Clip", clipAtNumber});

} // namespace
} // namespace tidy
