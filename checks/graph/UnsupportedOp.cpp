#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"
#include "checks/graph/ExplainLimit.h"
#include "passes/graph/support/AtenSupport.h"

#include <map>

namespace tidy {
namespace {

constexpr llvm::StringRef unsupportedOp = "unsupported-op";

using Fault = SupportAnalysis::Fault;

Behaviour behaviourOf(const Stack &stack, const Fault &fault) {
  if (fault.objection.violation)
    return stack.onViolation(*fault.objection.violation);
  if (ir::isAten(fault.nodes.front()))
    return onAtenOperator(stack, fault.nodes.front());
  const OperatorVerdict &verdict = fault.objection.verdict;
  if (stack.vocabulary == Vocabulary::Any && !verdict.list)
    return stack.on(Situation::MissingOp);
  const std::string through =
      !verdict.via.empty() ? fmt::format("it stands for PyTorch's {}; ", listed(verdict.via))
      : !stack.standsFor.empty()
          ? fmt::format("the model stands for a {} program; ", stack.standsFor)
          : "";
  if (verdict.support == Support::Missing)
    return stack.onMissing(verdict, through);
  ir::NodeOp node = fault.nodes.front();
  const bool isStandard = findSchema(node.getCanonicalDomain(), node.getOpType(), 0) != nullptr;
  return {Effect::Unknown,
          fmt::format("{}what is published of {} does not say whether {} runs{}", through,
                      stack.title, isStandard ? "it" : "this custom operator", verdict.note()),
          verdict.list ? verdict.list->source : stack.unlistedSource};
}

Finding explainListing(const ShapeAnalysis &analysis, llvm::ArrayRef<ir::NodeOp> nodes,
                       bool isMissing) {
  ir::NodeOp node = nodes.front();
  Finding finding =
      findingAt(unsupportedOp, nodes,
                fmt::format("`{}` is {}", node.getQualifiedType(),
                            isMissing ? "not supported" : "not known to be supported"));
  finding.affected = countResults(nodes);
  if (!analysis.isAten &&
      llvm::none_of(nodes, [&](ir::NodeOp each) { return readsData(analysis, each); }))
    finding.help = "its result does not depend on the inputs' values; fix the input sizes and fold "
                   "the model's constants, and it disappears";
  else if (!analysis.isAten && newestOpset(node.getCanonicalDomain()) == 0)
    finding.help = "check the model from before it was fused or quantised, express the operator in "
                   "standard ones, or supply a kernel for it";
  else if (isMissing)
    finding.help =
        "express it in supported operators, or split the model here and run this part elsewhere";
  else
    finding.help = "compile a model of this one operator with the vendor's tools to find out";
  return finding;
}

/// Stacks that say the same of the same nodes share a finding.
void reportFaults(const ShapeAnalysis &analysis, const SupportAnalysis &support,
                  Reporter &reporter) {
  using Shared = llvm::SmallVector<std::pair<const Stack *, const Fault *>, 2>;
  std::map<std::tuple<size_t, std::string, llvm::ArrayRef<ir::NodeOp>>, Shared> groups;
  for (const auto &[stack, faults] : support.faults)
    for (const Fault &fault : faults) {
      std::string claim = fault.objection.effect > Effect::Unknown ? "is" : "may be";
      if (const std::optional<Violation> &broken = fault.objection.violation)
        claim += fmt::format("\n{}\n{}\n{}\n{}", broken->test ? broken->test->expression : "",
                             leadsWithMessage(*broken) ? broken->constraint->message : "",
                             broken->constraint->when, broken->constraint->help);
      groups[{fault.position, claim, fault.nodes}].emplace_back(stack, &fault);
    }

  for (const Shared &shared : llvm::make_second_range(groups)) {
    const auto &[objection, nodes, position] = *shared.front().second;
    reporter.report(objection.violation
                        ? explainViolation(analysis, *objection.violation, objection.effect, nodes)
                        : explainListing(analysis, nodes, objection.effect > Effect::Unknown),
                    [&](const Target &target) {
                      Behaviour worst;
                      for (auto [stack, fault] : shared)
                        if (stack == target.stack.get() && fault->objection.effect > worst.effect)
                          worst = behaviourOf(*stack, *fault);
                      return worst;
                    });
  }
}

void checkOpset(const ShapeAnalysis &analysis, Reporter &reporter) {
  const std::optional<int64_t> opset = analysis.opset();
  if (!opset)
    return;
  Finding finding = findingAt(
      unsupportedOp, {},
      fmt::format("the model's opset, {}, is outside the range that is known to work", *opset));
  finding.subject = "opset";
  finding.help = "export the model at an opset in that range";
  reporter.report(finding, [&](const Target &target) {
    const Stack &stack = *target.stack;
    const std::optional<OpsetRange> &range = stack.opsets;
    if (!range || (range->oldest <= *opset && *opset <= range->newest))
      return Behaviour();
    const Effect effect = *opset < range->oldest ? range->older : range->newer;
    return Behaviour{effect,
                     fmt::format("{} {} opsets {} to {}", stack.release(),
                                 effect == Effect::Refuses ? "loads only" : "is known to take",
                                 range->oldest, range->newest),
                     range->source};
  });
}

void checkVocabulary(const ShapeAnalysis &analysis, Reporter &reporter) {
  if (!analysis.isAten)
    return;
  Finding finding = findingAt(unsupportedOp, {},
                              "the model's operators are PyTorch's own, and cannot be checked");
  finding.subject = "vocabulary";
  finding.help = "export the model with `torch.onnx.export`, and check that file";
  reporter.report(finding, [](const Target &target) {
    const Stack &stack = *target.stack;
    if (!knowsOnlyOnnx(stack))
      return Behaviour();
    return Behaviour{
        Effect::Unknown,
        fmt::format("what is known of {} is stated for ONNX's operators", stack.release()),
        stack.unlistedSource};
  });
}

} // namespace

void checkUnsupportedOp(const ShapeAnalysis &analysis, const SupportAnalysis &support,
                        Reporter &reporter) {
  Finding unpublished = findingAt(unsupportedOp, {}, "the model's operators cannot be checked");
  unpublished.help = "ask the vendor; if you have their list, put it in a target file of your own";
  reporter.report(unpublished, [](const Target &target) { return target.stack->onUnpublished(); });
  checkVocabulary(analysis, reporter);
  checkOpset(analysis, reporter);
  reportFaults(analysis, support, reporter);
}

} // namespace tidy
