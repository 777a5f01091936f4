// The logarithm of a sum of exponentials, with the greatest taken out first so that none overflows.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires shiftExponentials(Site &node) {
  const Wire x = node.operand(0);
  if (!isReal(x.dtype()))
    node.fail("works on integers");
  if (node.type() == "Softplus")
    return {max(x, 0) + ((x.apply("Abs") * -1).apply("Exp") + 1).apply("Log")};
  const Integers axes = node.reducedAxes();
  const Wire top = x.reduce("ReduceMax", axes, true);
  const Wire shift = where(top.isFinite(), top, 0);
  return {((x - shift).apply("Exp").reduce("ReduceSum", axes, true).apply("Log") + shift)
              .reshape(node.resultShape())};
}

const Listed logOfExponentials({"log-of-exponentials", "ReduceLogSumExp Softplus",
                                "as a formula that does not overflow", shiftExponentials});

} // namespace
} // namespace tidy
