// Replaces a model's graph with one whose sizes are fixed, as far as the pins and bounds allow.
#pragma once

#include "fixits/graph/pad/Capacities.h"

namespace tidy {

/// True in a run in which a `--bound` was too small, where no output's count would show it.
inline constexpr llvm::StringRef exceededOutput = "bound_exceeded";

struct StaticOptions {
  std::vector<std::pair<ir::NodeOp, int64_t>> bounds;
  /// What depends on data may stay so, unless padding needs it changed.
  bool keepsShapes = false;
  bool keepsBranches = false;
  bool keepsLoops = false;
};

/// A condition that the new graph still evaluates.
struct Branch {
  std::string node;
  /// Tensors of the main graph. `condition` is empty if it lies inside a subgraph; `guard` is empty
  /// if the branch is always reached.
  std::string condition;
  std::string guard;
};

struct StaticResult {
  /// What was not asked for, and stays as it was.
  std::vector<Refusal> skipped;
  std::vector<Branch> branches;
  std::vector<std::string> changes;
};

/// Tells the analysis the bounds that the model implies and those that the user gave. Returns the
/// latter.
std::vector<SizeLimit> assumeBounds(ShapeAnalysis &analysis, const StaticOptions &options);

/// Throws `Refusal`, with the model unchanged, if a pad or a bound cannot be had. Afterwards the
/// analysis describes a graph that is gone.
StaticResult makeStatic(ModelFile &file, ShapeAnalysis &analysis, int64_t opset,
                        const StaticOptions &options);

/// Whether a node meets a size that varies, and has no rule of its own for that.
bool lacksPadRule(ShapeAnalysis &analysis, ir::NodeOp node);

} // namespace tidy
