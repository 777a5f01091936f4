// The error function, by formula 7.1.26 of Abramowitz and Stegun. Its error is below 1.5e-7, which
// is float32's own at 1.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires approximateErf(Site &node) {
  const Wire x = node.operand(0);
  if (x.dtype() != DType::Float32 && x.dtype() != DType::Float16)
    return {};
  const Wire t = 1 / (x.apply("Abs") * 0.3275911 + 1);
  Wire series = t * 1.061405429;
  for (double coefficient : {-1.453152027, 1.421413741, -0.284496736, 0.254829592})
    series = (series + coefficient) * t;
  const Wire tail = series * (x * x * -1).apply("Exp");
  return {where(x < 0, tail - 1, 1 - tail)};
}

const Listed errorFunction({"erf", "Erf", "as a series that is as exact as float32",
                            approximateErf});

} // namespace
} // namespace tidy
