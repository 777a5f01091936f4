// The range of a tensor's elements, where the operators that made it limit them: a sum over a mask
// is at most its length, and a clipped duration at most the clip.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// Gives each size that is read from such a tensor that limit.
void assumeValueRanges(ShapeAnalysis &analysis);

} // namespace tidy
