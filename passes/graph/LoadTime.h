// What ONNX's own shape inference knows as a model loads. It refuses some nodes that the kernels
// would run, but only where it knows their operands' shapes, and it knows fewer than the analysis.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// Whether it surely has the value's rank, and each size that the analysis has as a number.
bool isShapeKnownOnLoad(const ShapeAnalysis &analysis, mlir::Value value);

} // namespace tidy
