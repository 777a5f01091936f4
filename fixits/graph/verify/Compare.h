// Whether a static model's result holds the original's.
#pragma once

#include "fixits/graph/verify/Array.h"

namespace tidy {

struct Difference {
  /// The largest, in the leading part.
  double error = 0;
  /// Empty if the two agree; otherwise it continues a sentence that starts with the tensor.
  std::string fault;
  /// Whether the original has an element that says anything: one that is not NaN.
  bool isMeaningful = false;
  /// The elements that are off by more than the tolerance.
  std::vector<size_t> faultyElements;
};

/// Each float may be off by `tolerance` times the sum of its own size and a typical element's. All
/// else is exact.
Difference compare(const Array &original, const Array &padded, double tolerance);

/// Whether an output's count, if it has one, lists the sizes that data decides, in their order.
bool countFits(const std::string &output, const Arrays &original, const Arrays &padded,
               llvm::function_ref<bool(size_t axis)> mayFollowData);

/// Whether the static model says that a `--bound` was too small, so that its results mean nothing.
bool exceedsBound(const Arrays &original, const Arrays &padded);

} // namespace tidy
