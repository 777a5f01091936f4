// Tells a batch from a length, by where a dimension stands and what the nodes do along it.
#pragma once

#include "passes/graph/sizes/Ties.h"

namespace tidy {

/// The roots that count separate queries, so that a size of 1 still serves every one of them.
llvm::DenseSet<SymbolId> findBatches(const ShapeAnalysis &analysis, const SizeTies &ties);

} // namespace tidy
