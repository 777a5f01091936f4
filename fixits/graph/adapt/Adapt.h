// Rewrites that trade one opset or type for another. Each leaves the analysis out of
// date.
#pragma once

#include "fixits/graph/Refusal.h"

#include "onnx_import/ModelFile.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// The oldest opset that has all that padding needs, and the oldest to convert to.
inline constexpr int64_t oldestWorkingOpset = 11;

/// Whether an opset older than the node's has no such operator at all.
bool isNewerThan(ir::NodeOp node, int64_t opset);

/// Up to `oldestWorkingOpset`, or down to anything from there on. Throws `Refusal`, with every node
/// as it was, if one has no equivalent.
void convertOpset(ModelFile &file, ShapeAnalysis &analysis, int64_t from, int64_t to);

/// Computes in `narrow` wherever ONNX allows, inputs and outputs included. False if nothing is
/// wide.
bool narrowType(ModelFile &file, ShapeAnalysis &analysis, int64_t opset, DType wide, DType narrow);

/// Computes in int32 where each int64 is proved to fit, which changes no result. Returns the labels
/// of those nodes. One that would then be unwanted stays.
std::vector<std::string> narrowProved(ModelFile &file, ShapeAnalysis &analysis, int64_t opset,
                                      llvm::function_ref<bool(ir::NodeOp)> isUnwanted);

} // namespace tidy
