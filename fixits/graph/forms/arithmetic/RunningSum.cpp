// Any CumSum by the plain one, or by adding copies that are shifted by 1, 2, 4 and so on.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires sumRunning(Site &node) {
  const std::optional<Integers> named = node.integers(1);
  if (!named)
    node.fail("has an axis that is not constant");
  Wire x = node.operand(0);
  const size_t axis = node.axisIn(named->front(), x.rank());
  const int64_t length = node.number(x.dim(axis));
  const bool isReversed = node.intAttr("reverse", 0) != 0;
  auto turned = [&](Wire wire) {
    return isReversed ? wire.gather(axis, (length - 1) - node.builder.iota(length)) : wire;
  };
  auto shifted = [&](Wire wire, int64_t by) {
    return concatenate({wire.block(axis, by, wire.literal(0)), wire.slice(axis, 0, length - by)},
                       axis);
  };
  if (length == 0)
    return {x};
  x = turned(x);
  if (node.intAttr("exclusive", 0) != 0)
    x = shifted(x, 1);
  if (node.variant == 0)
    return {turned(x.cumulativeSum(axis))};
  for (int64_t by = 1; by < length; by *= 2)
    x = x + shifted(x, by);
  return {turned(x)};
}

const Listed runningSum({"running-sum", "CumSum", "as a plain running sum, or as shifted additions",
                         sumRunning, 2});

} // namespace
} // namespace tidy
