#include "fixits/graph/verify/Compare.h"

#include "lint/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <fmt/ranges.h>

#include <cmath>

namespace tidy {

Difference compare(const Array &original, const Array &padded, double tolerance, double scale) {
  if (original.count() == 0)
    return {.scale = scale};
  if (!std::ranges::equal(original.shape, padded.shape, std::less_equal<>()))
    return {.fault = fmt::format("is {}, which cannot hold the original's {}", padded.shape,
                                 original.shape)};
  const Array actual = padded.leading(original.shape);
  if (!isIntegral(original.dtype) && !isReal(original.dtype)) {
    const bool isEqual = llvm::all_of(llvm::seq(original.count()), [&](size_t index) {
      return original.raw(index).rtrim('\0') == actual.raw(index).rtrim('\0');
    });
    return {.fault = isEqual ? "" : "differs", .isMeaningful = true};
  }

  Difference difference;

  size_t worst = 0;
  for (size_t index = 0; index < original.count(); ++index) {
    const double wanted = original.at(index);
    const double got = actual.at(index);
    difference.isMeaningful |= !std::isnan(wanted);
    scale = std::isfinite(wanted) ? std::max(scale, std::abs(wanted)) : scale;
    if (wanted == got || (std::isnan(wanted) && std::isnan(got)))
      continue;
    const double error = std::isnan(wanted - got) ? INFINITY : std::abs(wanted - got);
    if (error > difference.error) {
      difference.error = error;
      worst = index;
    }
  }
  difference.scale = scale;
  // Where the true result is 0, what is left is the rounding of terms of about 1.
  const double allowed = isReal(original.dtype) ? tolerance * std::max(scale, 1e-2) : 0;
  if (difference.error > allowed)
    difference.fault = fmt::format("has {:.7g} at element {}, where the original has {:.7g}",
                                   actual.at(worst), worst, original.at(worst));
  return difference;
}

} // namespace tidy
