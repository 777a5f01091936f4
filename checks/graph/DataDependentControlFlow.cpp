#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"
#include "graph_ir/Recorded.h"

namespace tidy {
namespace {

using CausesByNode = llvm::DenseMap<mlir::Operation *, llvm::SmallVector<const Cause *, 2>>;

std::string messageFor(ir::NodeOp node, Steering::Role role) {
  if (ir::isBranch(node))
    return fmt::format("{} chooses its branch by tensor values", node.getOpType());
  if (role == Steering::Decoding)
    return fmt::format("{} repeats its decoder until the tokens stop it", node.getOpType());
  return fmt::format("{} {}", node.getOpType(),
                     role == Steering::TripCount ? "takes its trip count from tensor values"
                                                 : "runs until a test on tensor values stops it");
}

std::string remedyFor(const ShapeAnalysis &analysis, ir::NodeOp node, const Steering &steering,
                      bool changesShapes) {
  if (ir::isBranch(node))
    return changesShapes ? "give both branches the same shapes, compute both, and select with "
                           "`torch.where`; or "
                           "export one model for each branch"
                         : "compute both branches and select with `torch.where`, if each is safe "
                           "to run on any input";
  if (steering.role == Steering::Decoding)
    return "export one decoding step with a cache of fixed size, and run the search on the host";
  std::optional<Expr> bound =
      steering.maxTrips ? analysis.symbols.boundOf(*steering.maxTrips) : std::nullopt;
  // Exporters write the largest integer for a `while` loop.
  const bool isBounded = bound && !provablyAtMost(INT32_MAX, *bound);
  return fmt::format(
      "always run {} and freeze the state with `torch.where` once it is done; or export one step "
      "and loop on the host",
      isBounded ? fmt::format("all {} iterations", bound->str()) : "a fixed number of iterations");
}

/// Empty for a loop whose test gives a constant.
llvm::SmallVector<mlir::Value, 1> steeringValueOf(ir::NodeOp node, const Steering &steering) {
  if (steering.operand >= 0)
    return {node.getOperand(steering.operand)};
  return llvm::to_vector<1>(
      node.findSubgraph(ir::isAten(node) ? "condition" : "body").getYielded().take_front());
}

void report(const ShapeAnalysis &analysis, llvm::ArrayRef<ir::NodeOp> nodes,
            const CausesByNode &causesAt, Reporter &reporter) {
  ir::NodeOp node = nodes.front();
  const Steering steering = analysis.steering.lookup(node);
  std::vector<const Cause *> causes;
  for (ir::NodeOp repeat : nodes)
    llvm::append_range(causes, causesAt.lookup(repeat));
  const bool changesShapes = !causes.empty();

  Finding finding =
      findingAt("data-dependent-control-flow", nodes, messageFor(node, steering.role));
  std::optional<std::string> pinning;
  if (!reporter.isFlooded())
    pinning = explainDataSource(analysis, steeringValueOf(node, steering), finding);
  else
    finding.notes.emplace_back(untracedNote);
  // A loop's own state can be a scalar input, and pinning its start is no remedy.
  if (steering.role == Steering::Exit || steering.role == Steering::Decoding) {
    pinning.reset();
    finding.arguments.clear();
  }
  explainCause(analysis, node, finding);
  explainEffect(analysis, causes, finding);
  if (!changesShapes) {
    finding.affected = countResults(nodes);
    finding.chain.push_back(
        {"effect", fmt::format("{} on the path that is taken",
                               *finding.affected == 1
                                   ? "1 result depends"
                                   : fmt::format("{} results depend", *finding.affected))});
  }
  finding.help = pinning.value_or(remedyFor(analysis, node, steering, changesShapes));

  reporter.report(finding, [&](const Target &target) {
    const Behaviour &onFlow = target.stack->on(ir::isBranch(node) ? Situation::DataDependentBranch
                                                                  : Situation::DataDependentLoop);
    const Behaviour &onShape = target.stack->on(Situation::DataDependentShape);
    return changesShapes && onShape.effect > onFlow.effect ? onShape : onFlow;
  });
}

} // namespace

void checkDataDependentControlFlow(const ShapeAnalysis &analysis, Reporter &reporter) {
  CausesByNode causesAt;
  for (Cause::Kind kind : {Cause::Data, Cause::Iteration})
    for (const Cause *cause : analysis.causes(kind))
      causesAt[cause->node].push_back(cause);

  std::vector<ir::NodeOp> nodes;
  for (const auto &[op, steering] : analysis.steering)
    if (steering.dependence.followsData())
      nodes.push_back(cast<ir::NodeOp>(op));
  for (const std::vector<ir::NodeOp> &repeats : groupRepeats(nodes))
    report(analysis, repeats, causesAt, reporter);
}

} // namespace tidy
