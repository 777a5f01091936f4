// Copies of a subgraph in the graph around it, which unrolled loops share.

#pragma once

#include "fixits/graph/forms/Form.h"

namespace tidy {

/// Fails unless so many copies of the body are within the limit, and would do what its trips do.
void requireUnrollable(Site &node, ir::GraphOp body, int64_t trips);

/// One copy, on the given arguments. Returns its results.
Wires copyBody(Site &node, ir::GraphOp body, llvm::ArrayRef<Wire> arguments);

/// Joins tensors of one shape along a new axis.
Wire stackAlong(llvm::ArrayRef<Wire> pieces, size_t axis);

} // namespace tidy
