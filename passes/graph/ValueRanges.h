// The range of a tensor's elements, where the operators that made it limit them: a sum over a mask
// is at most its length, and a clipped duration at most the clip.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

struct ValueRange {
  double low = -INFINITY;
  double high = INFINITY;

  bool isFinite() const { return std::isfinite(low) && std::isfinite(high); }
};

/// It holds every element that is a number. Stored integers are read, up to a million of them.
ValueRange rangeOfValues(const ShapeAnalysis &analysis, const ImportedModel &file,
                         mlir::Value value);

/// Gives each size that is read from such a tensor that limit.
void assumeValueRanges(ShapeAnalysis &analysis);

} // namespace tidy
