// The remainder of integers, by a division.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires subtractMultiple(Site &node) {
  const Wire divisor = node.operand(1);
  if (!isIntegral(divisor.dtype()))
    node.fail("takes the remainder of floats, which a division would round");
  const Wire rest = (node.operand(0) % divisor).expand(node.resultShape());
  if (node.intAttr("fmod", 0) != 0 || integerLimits(divisor.dtype())->lowest == 0)
    return {rest};
  // Without `fmod`, the result has the sign of the divisor.
  return {where(((rest < 0) & (divisor > 0)) | ((rest > 0) & (divisor < 0)), rest + divisor, rest)};
}

const Listed remainderByDivision({"remainder", "Mod", "with a division", subtractMultiple});

} // namespace
} // namespace tidy
