// The free dimensions that are not free: a node needs them to agree with a number, often a size of
// the example that the model was traced with.
#pragma once

#include "passes/graph/Walker.h"

namespace tidy {

/// Fills in `analysis.bakedSizes`, and ties each such dimension to a size that works.
void findBakedSizes(llvm::ArrayRef<SizeDemand> demands, ShapeAnalysis &analysis);

/// Of the sizes that strides round to one result, the one that they divide: 224 of 224 to 239, and
/// 3000 of 2999 and 3000.
int64_t roundestIn(Interval sizes);

} // namespace tidy
