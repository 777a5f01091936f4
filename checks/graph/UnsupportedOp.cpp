#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "fixits/graph/adapt/Adapt.h"
#include "onnx_import/Schema.h"
#include "passes/graph/Inliner.h"
#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

namespace tidy {
namespace {

constexpr llvm::StringRef unsupportedOp = "unsupported-op";

/// The nodes of one operator that every target treats alike.
struct Group {
  std::vector<ir::NodeOp> nodes;
  /// One for each target.
  std::vector<Behaviour> behaviours;
  bool readsData = false;
};

Behaviour behaviourOf(const Stack &stack, const OperatorVerdict &verdict, bool isStandard) {
  if (verdict.support == Support::Supported)
    return {};
  const std::string through =
      verdict.via.empty() ? "" : fmt::format("it stands for PyTorch's {}; ", listed(verdict.via));
  if (verdict.support == Support::Missing)
    return stack.onMissing(verdict, through);
  return {Effect::Unknown,
          fmt::format("{}what is published of {} does not say whether {} runs{}", through,
                      stack.title, isStandard ? "it" : "this custom operator", verdict.note()),
          verdict.list ? verdict.list->source : stack.unlistedSource};
}

class Judge {
public:
  Judge(const ShapeAnalysis &analysis, Reporter &reporter)
      : analysis(analysis), reporter(reporter) {
    for (const Cause *cause : analysis.causes(Cause::NoRule))
      hasUnknownShape.insert(cause->node);
  }

  void add(ir::NodeOp node) {
    if (node->hasAttr(invalidCallMark))
      return;
    const Fact *input = node.getNumOperands() > 0 ? analysis.factOf(node.getOperand(0)) : nullptr;
    const int64_t rank = input && input->shape ? std::ssize(*input->shape) : -1;
    const bool readsData = llvm::any_of(node.getOutputs(), [&](mlir::Value result) {
      const Dependence &dependence = analysis.factOf(result)->dependence;
      return dependence.followsData() || dependence.causes.find(Cause::NoRule);
    });
    // Most nodes are like one that has been judged already.
    auto [known, isNew] =
        groupOf.try_emplace({node.getOpTypeAttr(), node.getDomainAttr(), node.getAttrsAttr(), rank,
                             readsData + 2 * hasUnknownShape.contains(node)});
    if (isNew)
      known->second = classify(node, readsData);
    if (known->second) {
      known->second->nodes.push_back(node);
      known->second->readsData |= readsData;
    }
  }

  void report() {
    for (const Group *group : order) {
      ir::NodeOp node = group->nodes.front();
      const bool isMissing = llvm::any_of(
          group->behaviours, [](const Behaviour &b) { return b.effect > Effect::Unknown; });
      Finding finding =
          findingAt(unsupportedOp, group->nodes,
                    fmt::format("`{}` is {}", node.getQualifiedType(),
                                isMissing ? "not supported" : "not known to be supported"));
      finding.affected = 0;
      for (ir::NodeOp member : group->nodes)
        *finding.affected += member.getNumResults();
      if (!group->readsData)
        finding.help =
            "its result does not depend on the inputs' values; fix the input sizes and fold the "
            "model's constants, and it disappears";
      else if (newestOpset(node.getCanonicalDomain()) == 0)
        finding.help =
            "check the model from before it was fused or quantised, express the operator in "
            "standard ones, or supply a kernel for it";
      else
        finding.help =
            isMissing ? "express it in supported operators, or split the model here and run this "
                        "part on the host"
                      : "compile a model of this one operator with the vendor's tools to find out";
      reporter.report(finding, [&](const Target &target) {
        return group->behaviours[&target - reporter.targets().begin()];
      });
    }
  }

private:
  Behaviour judge(const Stack &stack, ir::NodeOp node, bool readsData) const {
    const std::string name = node.getQualifiedType();
    // With no list to consult, only an operator that nothing defines is in doubt. Where its shapes
    // are unknown too, that finding says so.
    if (stack.vocabulary == Vocabulary::Any)
      return Registry::get().find(name) || hasUnknownShape.contains(node)
                 ? Behaviour()
                 : stack.on(Situation::MissingOp);
    // In the program that the model stands for, arithmetic on sizes is plain Python.
    if (stack.vocabulary == Vocabulary::Aten && !readsData)
      return {};
    return behaviourOf(stack, verdictOn(stack, analysis, node),
                       findSchema(node.getCanonicalDomain(), node.getOpType(), 0) != nullptr);
  }

  /// Null if no target objects.
  Group *classify(ir::NodeOp node, bool readsData) {
    std::vector<Behaviour> behaviours;
    std::string key = node.getQualifiedType();
    for (const Target &target : reporter.targets()) {
      behaviours.push_back(judge(target.stack, node, readsData));
      key += "\n" + behaviours.back().cost;
    }
    if (llvm::all_of(behaviours, [](const Behaviour &b) { return b.effect == Effect::Accepts; }))
      return nullptr;
    auto [entry, isNew] = groups.try_emplace(key, Group{{}, std::move(behaviours)});
    if (isNew)
      order.push_back(&entry->second);
    return &entry->second;
  }

  const ShapeAnalysis &analysis;
  Reporter &reporter;
  llvm::DenseSet<mlir::Operation *> hasUnknownShape;
  llvm::DenseMap<std::tuple<mlir::Attribute, mlir::Attribute, mlir::Attribute, int64_t, int>,
                 Group *>
      groupOf;
  std::map<std::string, Group> groups;
  std::vector<const Group *> order;
};

void checkOpset(const ShapeAnalysis &analysis, Reporter &reporter) {
  const std::optional<int64_t> opset = analysis.opset();
  if (!opset)
    return;
  Finding finding = findingAt(
      unsupportedOp, {},
      fmt::format("the model's opset, {}, is outside the range that is supported", *opset));
  finding.help = "export the model at an opset in that range";
  reporter.report(finding, [&](const Target &target) {
    const std::optional<OpsetRange> &range = target.stack.opsets;
    if (!range || (range->oldest <= *opset && *opset <= range->newest))
      return Behaviour();
    const Effect effect = *opset < range->oldest ? range->older : range->newer;
    return Behaviour{effect,
                     fmt::format("{} {} {} opsets {} to {}", target.stack.title,
                                 target.stack.version,
                                 effect == Effect::Refuses ? "loads only" : "documents",
                                 range->oldest, range->newest),
                     range->source};
  });
}

} // namespace

void checkUnsupportedOp(const ShapeAnalysis &analysis, Reporter &reporter) {
  checkOpset(analysis, reporter);
  Judge judge(analysis, reporter);
  for (ir::NodeOp node : analysis.nodes)
    judge.add(node);
  judge.report();
}

} // namespace tidy
