// Operators of any number of inputs, and Clip, two inputs at a time: as they are, as selections,
// or as their opposites.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

/// NaN in either operand gives NaN, as in Min and Max.
Wire selectExtreme(Wire a, Wire b, bool isMax) {
  const Wire takesFirst = isMax ? a > b : a < b;
  return where(isReal(a.dtype()) ? takesFirst | ~a.isNumber() : takesFirst, a, b);
}

Wires inPairs(Site &node) {
  Wire result = node.operand(0);
  for (auto [index, next] : llvm::drop_begin(llvm::enumerate(node.operands))) {
    const bool isMax = node.type() == "Max" || (node.type() == "Clip" && index == 1);
    if (!next)
      continue;
    if (node.isAmong("Mean Sum"))
      result = result + next;
    else if (node.variant == 1)
      result = selectExtreme(result, next, isMax);
    else if (node.variant == 2 && isReal(result.dtype()))
      result = (isMax ? min(result * -1, next * -1) : max(result * -1, next * -1)) * -1;
    else
      result = isMax ? max(result, next) : min(result, next);
  }
  if (node.type() == "Mean")
    result = result / node.operands.size();
  return {result.expand(node.resultShape())};
}

const Listed pairs({"pairs", "Clip Max Mean Min Sum", "two inputs at a time", inPairs, 3});

} // namespace
} // namespace tidy
