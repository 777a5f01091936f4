// How much arithmetic a model does.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// Multiply-adds of contractions, convolutions and recurrent layers count as two operations, and
/// every other node as one for each element that it gives. Nodes whose sizes are unknown count as
/// none; both sides of a branch count.
double countOperations(const ShapeAnalysis &analysis,
                       llvm::function_ref<int64_t(SymbolId)> valueOf);
/// The same for one node, on all the trips of the loops around it.
double countOperations(const ShapeAnalysis &analysis, ir::NodeOp node,
                       llvm::function_ref<int64_t(SymbolId)> valueOf);
double countRepeats(const ShapeAnalysis &analysis, ir::NodeOp node,
                    llvm::function_ref<int64_t(SymbolId)> valueOf);

} // namespace tidy
