// Reads an image between its pixels with gathers, for GridSample and DeformConv.

#pragma once

#include "fixits/graph/forms/Form.h"

namespace tidy {

/// `image` is [batch, channels, spatial axes...], and `coordinates` has a [batch, points] for each
/// spatial axis, in pixels. Outside the image lie zeros. Gives [batch, channels, points].
Wire sampleImage(Site &node, Wire image, llvm::ArrayRef<Wire> coordinates, bool isNearest);

} // namespace tidy
