// The one figure that reads weights: the share of zeros in a sample of them.
#pragma once

#include "lint/advice/Advice.h"
#include "passes/graph/cost/Measure.h"

namespace tidy {

/// Reads the same few hundred kilobytes of any model, and all of a small one.
Sparsity sampleSparsity(const ImportedModel &file, const ModelWorkload &workload);

} // namespace tidy
