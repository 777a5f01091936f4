// A Cast of a stored tensor is another stored tensor.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires storeConverted(Site &node) {
  // Weights stay in the type that they are stored in.
  constexpr int64_t maxConverted = 1 << 16;
  auto stored = node.operand(0).value.getDefiningOp<ir::ConstantOp>();
  const DType to = node.result().dtype;
  if (!stored || node.in(0).count() > maxConverted || (!isIntegral(to) && !isReal(to)) ||
      !node.fits(stored, to))
    return {};
  return {node.builder.constant(to, node.numbers(node.shape(0)), node.elementsOf(node.operand(0)))};
}

const Listed storedCast({"stored-cast", "Cast", "as a stored tensor", storeConverted});

} // namespace
} // namespace tidy
