// What a rewrite must avoid for its targets.
#pragma once

#include "fixits/graph/adapt/Search.h"
#include "passes/graph/support/SupportAnalysis.h"

#include <set>

namespace tidy {

struct TargetFit {
  /// Operators that a target lacks, with no constraint, or refuses in a form, with the constraint.
  using Lacks = std::set<std::pair<std::string, const Constraint *>>;

  /// The first objection of the targets to the node, or the first that is fatal.
  Judgement judge(ir::NodeOp node) const;
  bool isUnwanted(ir::NodeOp node) const { return !judge(node).reason.empty(); }
  ComputedTypes computedTypes() const;
  /// Whether a target has a rule for the type, or lacks it at some node.
  bool objectsTo(DType dtype) const;
  /// What a model of this opset is converted to.
  int64_t wantedOpset(int64_t opset) const;

  Lacks lacks() const;
  /// The first lack that is not among those from before a rewrite.
  std::optional<Refusal> findAdded(const Lacks &before, bool isFatal) const;

  const ShapeAnalysis &analysis;
  llvm::ArrayRef<Target> targets;
};

} // namespace tidy
