// Makes a graph that a `Builder` has filled ready for export.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// Drops what the outputs do not need. The graph must be in an order that runs.
void removeDeadNodes(ir::GraphOp graph);

/// Gives each output its declared name and everything else a name of its own, and declares every
/// shape that is numeric.
void nameAndDeclare(ir::GraphOp graph, const ShapeAnalysis &analysis);

} // namespace tidy
