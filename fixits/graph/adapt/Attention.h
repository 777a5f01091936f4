// Attention in simpler operators. ONNX's own definition masks with -inf, which no quantiser can
// calibrate, and differs from ONNX Runtime on a row that is masked with the lowest float.
#pragma once

#include "fixits/graph/build/Builder.h"

namespace tidy {

/// Throws `Conflict` for a form that it does not cover.
Wires defineAttention(NodeView &node, llvm::ArrayRef<Wire> inputs);

} // namespace tidy
