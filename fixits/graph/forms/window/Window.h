// The geometry of a convolution or a pool, which their forms share.

#pragma once

#include "fixits/graph/forms/Form.h"

namespace tidy {

/// Each list has an entry for each spatial axis. Every size must be a number.
struct SlidingWindow {
  explicit SlidingWindow(Site &node);

  /// From the first tap to the last.
  int64_t reach(size_t axis) const { return (kernel[axis] - 1) * dilations[axis]; }

  Integers input, output, kernel, strides, dilations;
  /// The padding, with `auto_pad` worked out. A ConvTranspose cuts it off.
  Integers before, after;
};

/// Multiplies the weights of a convolution with its taps, which are [batch, channels, taps *
/// places], and adds the bias. The weights are [groups, outputs of a group, its channels * taps].
Wire convolveTaps(Site &node, Wire taps, Wire weights, Wire bias);

} // namespace tidy
