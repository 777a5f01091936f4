// The nodes that a safe rewrite would leave as they are. It tells so without a trial, which takes
// longer than a check.
#pragma once

#include "lint/targets/Target.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

class UnchangedNodes {
public:
  explicit UnchangedNodes(const ShapeAnalysis &analysis);

  /// Whether the target would judge the node after `fix` as it does now. False if in doubt.
  bool holds(llvm::StringRef label, llvm::StringRef op, const Target &target) const;
  bool keepsOpset(const Target &target) const;

private:
  const ShapeAnalysis &analysis;
  /// By label: the nodes that are neither dead nor folded. Empty unless the model is static.
  llvm::StringMap<ir::NodeOp> kept;
};

} // namespace tidy
