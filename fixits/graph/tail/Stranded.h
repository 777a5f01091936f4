// The nodes that are reasons for a tail.
#pragma once

#include "fixits/graph/Refusal.h"
#include "lint/targets/Target.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

struct Stranded {
  /// The label of a node of the original, or of one that a rewrite made for it.
  std::string node;
  /// Its operator; empty if `reason` is a sentence that names it.
  std::string op;
  std::string reason;
  /// The chip cannot run it at all. Otherwise it is not worth sending heavy work to the host.
  bool isCertain = true;
};

/// Each NonMaxSuppression that would become a loop, or that a target does not want.
std::vector<Stranded> findSuppressions(const ShapeAnalysis &original,
                                       llvm::ArrayRef<Target> targets, bool keepsShapes);

/// The nodes for whose sake a selection, a branch or a loop was left dynamic, if a target minds.
/// A cut there is later than one at the selection. `obstacles` are in the order in which they were
/// met, and all but the first may only follow from what that one left dynamic.
std::vector<Stranded> findObstacles(const ShapeAnalysis &rewritten, llvm::ArrayRef<Target> targets,
                                    llvm::ArrayRef<Refusal> obstacles);

/// What is still off the chip after every rewrite. `skipped` says why those did not help.
std::vector<Stranded> findStranded(const ShapeAnalysis &rewritten, llvm::ArrayRef<Target> targets,
                                   llvm::ArrayRef<Refusal> skipped);

} // namespace tidy
