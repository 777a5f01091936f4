// Makes a copy of a model count how often it takes each side of each branch, at any depth.
#pragma once

#include "onnx_import/ModelFile.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// A vector of floats, with a pair for each of `openBranches`: then, and else.
inline constexpr llvm::StringRef branchCountsOutput = "tensor-tidy/branch_counts";

/// The `If` nodes that may go either way.
std::vector<ir::NodeOp> openBranches(const ShapeAnalysis &analysis);

/// Adds that output. A branch inside another operator than If, Loop or Scan is never counted.
/// Afterwards the analysis is out of date.
void countBranches(ModelFile &file, ShapeAnalysis &analysis);

} // namespace tidy
