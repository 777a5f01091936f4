#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "lint/targets/TorchFunctions.h"
#include "passes/graph/aten/Operators.h"
#include "passes/graph/support/AtenSupport.h"

namespace tidy {
namespace {

constexpr llvm::StringRef hostSync = "host-sync";

void reportNumberReads(const ShapeAnalysis &analysis, Reporter &reporter) {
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
             // A truth value has no symbol, so only its tensor shows where it comes from.
             const bool readsData = node.getOpType() == "item" && node.getNumOperands() > 0 &&
                                    analysis.factOf(node.getOperand(0))->dependence.followsData();
             return isa<ir::NumberType>(result.getType()) &&
                    (readsData || analysis.factOf(result)->dependence.followsData());
           });
  };
  for (const std::vector<ir::NodeOp> &nodes :
       groupRepeats(llvm::filter_to_vector(analysis.nodes, reads))) {
    ir::NodeOp node = nodes.front();
    Finding finding = findingAt(
        hostSync, nodes,
        fmt::format("{} reads a number out of a tensor, on every call", node.getOpType()));
    if (node.getNumOperands() > 0 && !reporter.isFlooded())
      explainDataSource(analysis, {node.getOperand(0)}, finding);
    finding.affected = countResults(nodes);
    finding.help = "keep the number in a tensor, and compute with that";
    reporter.report(finding, Situation::HostSync);
  }
}

void reportHiddenWaits(const ShapeAnalysis &analysis, Reporter &reporter) {
  auto waits = [&](ir::NodeOp node) {
    const std::optional<HiddenWait> &wait = torchFunction(atenFunctionOf(node)).wait;
    return node.getCanonicalDomain() == "aten" && wait && wait->ifTensor.empty();
  };
  for (const std::vector<ir::NodeOp> &nodes :
       groupRepeats(llvm::filter_to_vector(analysis.nodes, waits))) {
    ir::NodeOp node = nodes.front();
    const std::optional<HiddenWait> &wait = torchFunction(atenFunctionOf(node)).wait;
    if (!wait)
      continue;
    Finding finding = findingAt(
        hostSync, nodes, fmt::format("{} waits for the device, {}", node.getOpType(), wait->why));
    finding.affected = countResults(nodes);
    finding.help = wait->instead;
    reporter.report(finding, [&](const Target &target) {
      const Stack &stack = *target.stack;
      // The finding of an operator that the target lacks covers its wait. An export to ONNX has
      // none.
      Behaviour onWait = stack.on(Situation::HostSync);
      if (stack.tracer == Tracer::Compile)
        onWait = {Effect::Advises, "it stays within the graph, but the host waits", onWait.source};
      return knowsOnlyOnnx(stack) || onAtenOperator(stack, node).effect >= onWait.effect
                 ? Behaviour()
                 : onWait;
    });
  }
}

} // namespace

void checkHostSync(const ShapeAnalysis &analysis, Reporter &reporter) {
  // ONNX has no operator that hands a value to the host.
  if (!analysis.isAten)
    return;
  reportNumberReads(analysis, reporter);
  reportHiddenWaits(analysis, reporter);
}

} // namespace tidy
