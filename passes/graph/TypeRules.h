// What ONNX's schemas say about a node: its arity, its attributes and its element types.
#pragma once

#include "onnx_import/Schema.h"
#include "passes/graph/operators/Node.h"

namespace tidy {

/// Fails on what ONNX Runtime would refuse to load.
void checkAgainstSchema(const Node &node, const Schema &schema);

/// Sets each output type that the schema fixes, or ties to an input's.
void inferTypesFromSchema(Node &node, const Schema &schema);

} // namespace tidy
