#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

namespace tidy {

void checkInvalidModel(const ShapeAnalysis &analysis, Reporter &reporter) {
  // The same fault at many nodes has one cause.
  llvm::MapVector<llvm::StringRef, std::vector<const Defect *>> byMessage;
  for (const Defect &defect : analysis.defects)
    byMessage[defect.message].push_back(&defect);

  for (const auto &[message, defects] : byMessage) {
    std::vector<ir::NodeOp> nodes;
    for (const Defect *defect : defects)
      if (defect->node)
        nodes.push_back(defect->node);
    const Defect &first = *defects.front();
    Finding finding = findingAt("invalid-model", nodes, message.str());
    placeFault(nodes, message, finding);
    finding.help = first.remedy;
    if (first.involvesShapes && !nodes.empty())
      explainOperands(analysis, nodes.front(), finding);
    if (first.involvesShapes && analysis.hasPins)
      finding.help =
          "check that the sizes and values that you pinned are ones that the model can take "
          "together; if they are, " +
          first.remedy;
    reporter.report(finding, [](const Target &) {
      return Behaviour{Effect::Refuses, "the model fails to load, or fails at this node"};
    });
  }
}

} // namespace tidy
