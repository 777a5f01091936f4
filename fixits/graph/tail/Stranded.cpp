#include "fixits/graph/tail/Stranded.h"

#include "fixits/graph/adapt/TargetFit.h"

namespace tidy {
namespace {

class StrandedFinder {
public:
  StrandedFinder(const ShapeAnalysis &analysis, llvm::ArrayRef<Refusal> skipped)
      : analysis(analysis) {
    for (const Refusal &refusal : skipped)
      obstacles[refusal.node] = refusal.reason;
  }

  void addDependenceOnData(const Target &target) {
    for (const Cause *cause : analysis.causes(Cause::Data))
      add(cast<ir::NodeOp>(cause->node), onSizeFromData(*target.stack, cause->node).effect,
          fmt::format("{} does not take a size that data decides", target.name));
    for (const auto &[op, steering] : analysis.steering) {
      auto node = cast<ir::NodeOp>(op);
      const Situation situation =
          node.is("If") ? Situation::DataDependentBranch : Situation::DataDependentLoop;
      if (steering.dependence.followsData())
        add(node, target.stack->on(situation).effect,
            fmt::format("{} does not take control flow that data decides", target.name));
    }
  }

  void addObjections(const Target &target) {
    const TargetFit fit{analysis, target};
    const SupportAnalysis support(analysis, target);
    for (const auto &[objection, nodes, position] : support.faults.front().second) {
      ir::NodeOp first = nodes.front();
      if (objection.effect <= Effect::Advises ||
          (objection.violation && !objection.violation->isCertain) ||
          (objection.effect == Effect::Unknown && first.getCanonicalDomain().empty()))
        continue;
      const std::string reason = fit.judge(first).reason;
      for (ir::NodeOp node : nodes)
        add(node, objection.effect, reason.empty() ? target.name + " does not run it" : reason);
    }
  }

  void addTypes(const Target &target) {
    for (ir::NodeOp node : analysis.nodes)
      forEachDeviceTensor(analysis, node, [&](mlir::Value, DType dtype) {
        const DTypeRule *rule = target.stack->ruleFor(nameOf(dtype));
        if (rule && isOffTheChip(rule->behaviour.effect) &&
            !llvm::is_contained(rule->exceptOps, node.getOpType()))
          add(node, rule->behaviour.effect, fmt::format("{} lacks {}", target.name, nameOf(dtype)));
      });
  }

  std::vector<Stranded> found;

private:
  static bool isOffTheChip(Effect effect) {
    return effect == Effect::Refuses || effect == Effect::FallsBack;
  }

  void add(ir::NodeOp node, Effect effect, std::string reason) {
    if (effect <= Effect::Advises || !readsData(analysis, node))
      return;
    if (const auto obstacle = obstacles.find(node.getLabel()); obstacle != obstacles.end())
      reason += "; " + obstacle->second;
    found.push_back({node.getLabel().str(), node.getQualifiedType(), reason, isOffTheChip(effect)});
  }

  const ShapeAnalysis &analysis;
  llvm::StringMap<std::string> obstacles;
};

} // namespace

std::vector<Stranded> findSuppressions(const ShapeAnalysis &original,
                                       llvm::ArrayRef<Target> targets, bool keepsShapes) {
  std::vector<Stranded> found;
  for (ir::NodeOp node : original.nodes)
    if (node.is("NonMaxSuppression") &&
        (!keepsShapes || TargetFit{original, targets}.isUnwanted(node)))
      found.push_back({node.getLabel().str(), "",
                       "NonMaxSuppression could be static only as a slow loop over every box",
                       /*isCertain=*/false});
  return found;
}

std::vector<Stranded> findObstacles(const ShapeAnalysis &rewritten, llvm::ArrayRef<Target> targets,
                                    llvm::ArrayRef<Refusal> obstacles) {
  StrandedFinder finder(rewritten, {});
  for (const Target &target : targets)
    finder.addDependenceOnData(target);
  if (finder.found.empty())
    return {};
  const bool isCertain = llvm::any_of(finder.found, std::mem_fn(&Stranded::isCertain));
  std::vector<Stranded> found;
  for (const Refusal &obstacle : obstacles)
    found.push_back({obstacle.node, "", obstacle.reason, isCertain && found.empty()});
  return found;
}

std::vector<Stranded> findStranded(const ShapeAnalysis &rewritten, llvm::ArrayRef<Target> targets,
                                   llvm::ArrayRef<Refusal> skipped) {
  StrandedFinder finder(rewritten, skipped);
  for (const Target &target : targets) {
    finder.addDependenceOnData(target);
    finder.addObjections(target);
    finder.addTypes(target);
  }
  return std::move(finder.found);
}

} // namespace tidy
