// Which tensors are known to hold no NaN.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// False for integers, for known numbers, and for what a comparison has selected, as in
/// `scores[scores > 0.5]`.
bool mayHoldNaN(const ShapeAnalysis &analysis, mlir::Value value);

} // namespace tidy
