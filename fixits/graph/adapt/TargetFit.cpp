#include "fixits/graph/adapt/TargetFit.h"

#include "fixits/graph/adapt/Adapt.h"

namespace tidy {
namespace {

/// An operator that is not ONNX's own counts, where no list names it: it may have a standard form.
bool lacksOperator(NodeSubject &subject, const Stack &stack) {
  const Support support = subject.verdictOn(stack).support;
  const bool isForeign =
      !subject.node.getCanonicalDomain().empty() || subject.node.is("SimplifiedLayerNormalization");
  return support == Support::Missing ||
         (stack.hasLists() && support == Support::Unknown && isForeign);
}

bool breaksALimit(const Objection &objection) {
  return objection.violation && objection.keepsOffDevice();
}

std::string reasonFor(const Violation &broken, const Target &target) {
  const std::string &message = broken.constraint->message;
  if (broken.test && !broken.test->wording.empty())
    return fmt::format("{} needs {}", target.name, broken.test->wording);
  return message.empty() ? fmt::format("{} needs `{}`", target.name, broken.test->expression)
                         : fmt::format("on {}, {}", target.name, message);
}

void forEachLack(const TargetFit &fit,
                 llvm::function_ref<void(ir::NodeOp, const Target &, const Constraint *)> visit) {
  const SupportAnalysis support(fit.analysis, fit.targets);
  for (const Target &target : fit.targets)
    for (const auto &[objection, nodes, position] :
         support.faults.find(target.stack.get())->second) {
      NodeSubject first(fit.analysis, nodes.front());
      if (objection.violation ? objection.effect == Effect::Refuses
                              : lacksOperator(first, *target.stack))
        visit(nodes.front(), target,
              objection.violation ? objection.violation->constraint : nullptr);
    }
}

/// A limit on every operator is one lack, whichever meets it first.
std::pair<std::string, const Constraint *> keyOf(ir::NodeOp node, const Constraint *limit) {
  return {limit && limit->ops.empty() ? "" : node.getQualifiedType(), limit};
}

} // namespace

Judgement TargetFit::judge(ir::NodeOp node) const {
  std::optional<NodeSubject> subject;
  Judgement judgement;
  for (const Target &target : targets) {
    for (const Objection &objection : objectionsTo(
             subject ? *subject : subject.emplace(analysis, node), *target.stack, analysis)) {
      const std::optional<Violation> &broken = objection.violation;
      const bool isLacking = !broken && lacksOperator(*subject, *target.stack);
      const bool isFatal = objection.effect == Effect::Refuses;
      if ((isLacking || (broken && broken->isCertain && objection.effect >= Effect::Unknown)) &&
          (judgement.reason.empty() || (isFatal && !judgement.isFatal)))
        judgement = {.reason = broken ? reasonFor(*broken, target)
                                      : fmt::format("{} {} it", target.name,
                                                    objection.verdict.support == Support::Missing
                                                        ? "lacks"
                                                        : "is not known to have"),
                     .isAboutOperator = isLacking,
                     .isFatal = isFatal};
      judgement.isDoubtful |= objection.effect >= Effect::Unknown;
    }
    forEachDeviceTensor(analysis, node, [&](mlir::Value, DType dtype) {
      const DTypeRule *rule = target.stack->ruleFor(nameOf(dtype));
      judgement.isDoubtful |= rule && rule->behaviour.effect > Effect::Advises;
    });
  }
  return judgement;
}

ComputedTypes TargetFit::computedTypes() const {
  ComputedTypes found;
  for (DType wide : {DType::Float64, DType::Float32, DType::Int64, DType::UInt64})
    for (DType narrow :
         {DType::Float32, DType::Float16, DType::BFloat16, DType::UInt32, DType::Int32})
      for (const Target &target : targets)
        if (const DTypeRule *rule = target.stack->ruleFor(nameOf(wide));
            rule && rule->narrowedTo == nameOf(narrow))
          found[wide] = narrow;
  return found;
}

bool TargetFit::objectsTo(DType dtype) const {
  if (llvm::any_of(targets, [&](const Target &target) {
        const DTypeRule *rule = target.stack->ruleFor(nameOf(dtype));
        return rule && rule->behaviour.effect != Effect::Accepts;
      }))
    return true;
  const SupportAnalysis support(analysis, targets);
  bool isFound = false;
  for (const auto &[stack, faults] : support.faults)
    for (const auto &[objection, nodes, position] : faults)
      if (breaksALimit(objection) && isAboutTypes(*objection.violation))
        for (ir::NodeOp node : nodes)
          forEachDeviceTensor(analysis, node,
                              [&](mlir::Value, DType held) { isFound |= held == dtype; });
  return isFound;
}

int64_t TargetFit::wantedOpset(int64_t opset) const {
  int64_t wanted = opset;
  for (const Target &target : targets)
    if (const std::optional<OpsetRange> &range = target.stack->opsets) {
      if (opset > range->newest)
        wanted = std::min(wanted, std::max(range->newest, oldestWorkingOpset));
      else if (opset < range->oldest && range->older > Effect::Advises)
        wanted = std::max(opset, oldestWorkingOpset);
    }
  return wanted;
}

TargetFit::Lacks TargetFit::lacks() const {
  Lacks found;
  forEachLack(*this, [&](ir::NodeOp node, const Target &, const Constraint *limit) {
    found.insert(keyOf(node, limit));
  });
  return found;
}

std::optional<Refusal> TargetFit::findAdded(const Lacks &before, bool isFatal) const {
  std::optional<Refusal> added;
  forEachLack(*this, [&](ir::NodeOp node, const Target &target, const Constraint *limit) {
    if (!added && !before.contains(keyOf(node, limit)) &&
        (!isFatal || limit || target.stack->on(Situation::MissingOp).effect == Effect::Refuses))
      added = {node.getLabel().str(),
               fmt::format(fmt::runtime(limit ? "the rewrite needs {} in a form that {} refuses"
                                              : "the rewrite needs {}, which {} lacks"),
                           node.getQualifiedType(), target.name)};
  });
  return added;
}

} // namespace tidy
