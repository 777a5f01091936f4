// Whether a node is in a form that its operator's rule was written for.
#pragma once

#include "graph_ir/Dialect.h"
#include "onnx_import/Schema.h"
#include "passes/graph/operators/RuntimeSchemas.h"

namespace tidy {

/// Throws `Unfamiliar` at an attribute, input or output that no known schema of the operator has.
/// If `schema` is the very one that the model asks for, an attribute that only other versions have
/// is a `Conflict`.
void requireKnownForm(ir::NodeOp op, const Schema *schema, bool isExact,
                      const RuntimeSchema *runtimeSchema);

} // namespace tidy
