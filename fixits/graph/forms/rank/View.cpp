// Any change of shape is one Reshape of the tensor from before the last such change.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires reshapeOnce(Site &node) { return {node.operand(0).reshape(node.resultShape())}; }

const Listed oneReshape({"one-reshape", "Flatten Reshape Squeeze Unsqueeze", "as one Reshape",
                         reshapeOnce});

} // namespace
} // namespace tidy
