#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "passes/graph/aten/Operators.h"

namespace tidy {

void checkHostSync(const ShapeAnalysis &analysis, Reporter &reporter) {
  if (!analysis.isAten)
    return;
  // A number that becomes a size, or steers, is part of the finding about that.
  llvm::DenseSet<mlir::Operation *> reported;
  for (const Cause *cause : analysis.causes(Cause::Data))
    reported.insert(cause->node);
  for (const Steering &steering : llvm::make_second_range(analysis.steering))
    for (const Cause *cause : steering.dependence.causes)
      reported.insert(cause->node);

  auto reads = [&](ir::NodeOp node) {
    return !isBookkeeping(node) && node->getNumRegions() == 0 && !reported.contains(node) &&
           llvm::any_of(node.getOutputs(), [&](mlir::Value result) {
             return isa<ir::NumberType>(result.getType()) &&
                    analysis.factOf(result)->dependence.followsData();
           });
  };
  for (const std::vector<ir::NodeOp> &nodes :
       groupRepeats(llvm::filter_to_vector(analysis.nodes, reads))) {
    ir::NodeOp node = nodes.front();
    Finding finding = findingAt(
        "host-sync", nodes,
        fmt::format("{} reads a number out of a tensor, on every call", node.getOpType()));
    if (node.getNumOperands() > 0 && !reporter.isFlooded())
      explainDataSource(analysis, {node.getOperand(0)}, finding);
    finding.affected = countResults(nodes);
    finding.help = "keep the number in a tensor, and compute with that";
    reporter.report(finding, Situation::HostSync);
  }
}

} // namespace tidy
