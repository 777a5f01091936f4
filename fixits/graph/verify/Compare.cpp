#include "fixits/graph/verify/Compare.h"

#include "fixits/graph/pad/MakeStatic.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <fmt/ranges.h>

#include <cmath>

namespace tidy {
namespace {

/// An output that only the static model has; null if there is none.
const Array *addedOutput(const std::string &name, const Arrays &original, const Arrays &padded) {
  return padded.contains(name) && !original.contains(name) ? &padded.at(name) : nullptr;
}

} // namespace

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

bool countFits(const std::string &output, const Arrays &original, const Arrays &padded) {
  const Array *count = addedOutput(output + "_count", original, padded);
  if (!count)
    return true;
  size_t matched = 0;
  for (int64_t size : original.at(output).shape)
    matched += matched < count->count() && count->at(matched) == static_cast<double>(size);
  return matched == count->count() || original.at(output).count() == 0;
}

bool exceedsBound(const Arrays &original, const Arrays &padded) {
  if (const Array *flag = addedOutput(exceededOutput.str(), original, padded);
      flag && flag->at(0) != 0)
    return true;
  for (const auto &[name, array] : original) {
    const Array *count = addedOutput(name + "_count", original, padded);
    for (size_t index = 0; count && index < count->count(); ++index)
      for (auto [real, room] : llvm::zip(array.shape, padded.at(name).shape))
        if (real > room && count->at(index) > static_cast<double>(room))
          return true;
  }
  return false;
}

} // namespace tidy
