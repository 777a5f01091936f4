// The matrix products in PyTorch's operators.
#pragma once

#include "passes/graph/operators/Registry.h"

namespace tidy {

/// Calls `add` with each group of operators, separated by spaces, and its cost.
void describeAtenProducts(llvm::function_ref<void(llvm::StringRef, const CostModel &)> add);

} // namespace tidy
