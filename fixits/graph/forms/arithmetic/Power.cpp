// A small constant power is a few products.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires multiplyOut(Site &node) {
  constexpr double largest = 4;
  const Wire base = node.operand(0);
  const std::optional<double> power = node.operand(1).number();
  if (node.variant == 1)
    return isReal(base.dtype()) && node.fits(node.operand(1).value, base.dtype())
               ? node.copy({base, node.operand(1).cast(base.dtype())})
               : Wires();
  if (!power || *power != std::floor(*power) || std::abs(*power) > largest || *power == 0 ||
      (*power < 0 && !isReal(base.dtype())))
    return {};
  Wire result = base;
  for (int factor = 1; factor < std::abs(*power); ++factor)
    result = result * base;
  return {(*power < 0 ? 1 / result : result).expand(node.resultShape())};
}

const Listed smallPower({"power", "Pow", "as products, or with an exponent of the base's type",
                         multiplyOut, 2});

} // namespace
} // namespace tidy
