// Puts a broken constraint into words: the limit, and what the model has.
#pragma once

#include "lint/findings/Finding.h"
#include "passes/graph/support/SupportAnalysis.h"

namespace tidy {

/// For nodes that break a constraint alike. It has everything but the impacts.
Finding explainViolation(const ShapeAnalysis &analysis, const Violation &violation, Effect effect,
                         llvm::ArrayRef<ir::NodeOp> nodes);

} // namespace tidy
