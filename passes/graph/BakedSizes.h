// The free dimensions that are not free: a node needs them to agree with a number, often a size of
// the example that the model was traced with.
#pragma once

#include "passes/graph/Walker.h"

namespace tidy {

/// Fills in `analysis.bakedSizes`, and ties each such dimension to a size that works.
void findBakedSizes(llvm::ArrayRef<SizeDemand> demands, ShapeAnalysis &analysis);

} // namespace tidy
