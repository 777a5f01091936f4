#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "onnx_import/Schema.h"
#include "passes/graph/Provenance.h"

#include <map>

namespace tidy {
namespace {

constexpr llvm::StringRef unknownShape = "unknown-shape";

Behaviour cannotTell(const Target &) {
  return {Effect::Unknown, "these sizes cannot be checked, so they may hide a blocker"};
}

/// All the nodes of one operator share the cause, wherever they are.
void reportMissingRules(const ShapeAnalysis &analysis, Reporter &reporter) {
  llvm::MapVector<std::string, std::vector<const Cause *>, std::map<std::string, unsigned>>
      byOperator;
  for (const Cause *cause : analysis.causes(Cause::NoRule))
    if (!analysis.unfamiliar.contains(cause->node))
      byOperator[cast<ir::NodeOp>(cause->node).getQualifiedType()].push_back(cause);

  for (const auto &[name, causes] : byOperator) {
    auto nodes = llvm::map_to_vector(
        causes, [](const Cause *cause) { return cast<ir::NodeOp>(cause->node); });
    const bool isOwnShape =
        analysis.affectedBy(causes.front()).front().getDefiningOp() == causes.front()->node;
    Finding finding = findingAt(
        unknownShape, nodes,
        isOwnShape
            ? fmt::format("the shapes that `{}` gives are not known", name)
            : fmt::format("sizes are made from the values that `{}` gives, which are not known",
                          name));
    explainCause(analysis, nodes.front(), finding);
    explainEffect(analysis, causes, finding);
    finding.help = !isOwnShape
                       ? "compute those sizes with standard operators"
                       : "declare its results in the model's `value_info`, with the inputs' names "
                         "for the sizes "
                         "that vary; or define it as a local function of standard operators";
    reporter.report(finding, cannotTell);
  }
}

/// Even where the file declares its shapes, nothing is known of what such a node does.
void reportUnfamiliarForms(const ShapeAnalysis &analysis, Reporter &reporter) {
  llvm::MapVector<std::string, std::vector<ir::NodeOp>, std::map<std::string, unsigned>> byMessage;
  for (const auto &[op, form] : analysis.unfamiliar) {
    auto node = cast<ir::NodeOp>(op);
    byMessage[fmt::format("`{}` has {}, which tensor-tidy does not know", node.getQualifiedType(),
                          form)]
        .push_back(node);
  }
  const std::vector<const Cause *> unruled = analysis.causes(Cause::NoRule);
  for (const auto &[message, nodes] : byMessage) {
    Finding finding = findingAt(unknownShape, nodes, message);
    const llvm::DenseSet<mlir::Operation *> own(nodes.begin(), nodes.end());
    explainCause(analysis, nodes.front(), finding);
    explainEffect(analysis,
                  llvm::filter_to_vector(
                      unruled, [&](const Cause *cause) { return own.contains(cause->node); }),
                  finding);
    finding.help = "if it is newer than this release, update tensor-tidy; otherwise remove it, "
                   "since runtimes refuse what they do not define";
    reporter.report(finding, cannotTell);
  }
}

/// A stored tensor that the size waits for and that could not be read, and why.
std::optional<std::string> unreadableSource(const ShapeAnalysis &analysis, const Cause &cause) {
  if (!isa_and_present<ir::NodeOp>(cause.node) || analysis.unreadable.empty())
    return std::nullopt;
  auto isConstant = [](const Fact &fact) { return fact.dependence.isConstant(); };
  for (int operand : cause.operands)
    for (mlir::Value root :
         traceBack(analysis, {cause.node->getOperand(operand)}, isConstant).roots)
      if (auto found = analysis.unreadable.find(root.getDefiningOp());
          found != analysis.unreadable.end())
        return fmt::format("the constant `{}` cannot be read: {}", ir::nameOf(root), found->second);
  return std::nullopt;
}

void reportUnfolded(const ShapeAnalysis &analysis, Reporter &reporter) {
  // One missing weights file may leave hundreds of sizes open.
  std::vector<const Cause *> starved;
  std::vector<const Cause *> others;
  std::string firstReason;
  for (const Cause *cause : analysis.causes(Cause::Unfolded)) {
    std::optional<std::string> reason = unreadableSource(analysis, *cause);
    (reason ? starved : others).push_back(cause);
    if (reason && firstReason.empty())
      firstReason = *reason;
  }

  auto report = [&](llvm::ArrayRef<ir::NodeOp> nodes, llvm::ArrayRef<const Cause *> causes,
                    bool isStarved) {
    ir::NodeOp node = nodes.front();
    Finding finding =
        findingAt(unknownShape, nodes,
                  fmt::format("the size of {}'s result could not be worked out", node.getOpType()));
    if (isStarved)
      finding.chain.push_back({"from", firstReason});
    explainCause(analysis, node, finding);
    explainEffect(analysis, causes, finding);
    finding.help =
        isStarved ? "put the model's data file beside it, or save small tensors in the model itself"
        : analysis.isAten
            ? "its recorded size is no formula that tensor-tidy can evaluate; export the model "
              "with fixed sizes, and check that"
            : "it does not depend on the inputs' values; fold the model's constants (ONNX "
              "Runtime's basic optimisation level does) and check the result";
    reporter.report(finding, cannotTell);
  };
  if (!starved.empty())
    report(llvm::map_to_vector(starved,
                               [](const Cause *cause) { return cast<ir::NodeOp>(cause->node); }),
           starved, true);
  forEachRepeatedCause(others, [&](auto nodes, auto causes) { report(nodes, causes, false); });
}

/// Nothing past a tensor of unknown rank is checked, which a mere note about the dimension would
/// hide.
void reportOpenRanks(const ShapeAnalysis &analysis, Reporter &reporter) {
  llvm::DenseSet<mlir::Value> reported;
  for (const InputDimension &dimension : analysis.dimensions) {
    std::vector<mlir::Value> open;
    for (mlir::Value value : analysis.affectedBy(dimension.cause))
      if (const Fact *fact = analysis.factOf(value);
          fact->kind == Fact::Tensor && !fact->shape && reported.insert(value).second)
        open.push_back(value);
    if (open.empty())
      continue;
    auto node = open.front().getDefiningOp<ir::NodeOp>();
    Finding finding =
        findingAt(unknownShape, node,
                  fmt::format("the rank of {}'s result is not known while `{}` is free",
                              node.getOpType(), dimension.id));
    finding.affected = open.size();
    finding.chain.push_back(
        {"effect", fmt::format("{} of unknown rank", counted(open.size(), "tensor"))});
    finding.help = fmt::format("give `{}` a size with `--dim`, and check again", dimension.id);
    reporter.report(finding, [&](const Target &target) {
      const Situation situation =
          dimension.isBatch() ? Situation::DynamicBatch : Situation::DynamicShape;
      return target.stack->on(situation).effect > Effect::Advises ? Behaviour()
                                                                  : cannotTell(target);
    });
  }
}

/// What a later release of ONNX changes cannot be known, so no such model is ever all clear.
void reportNewerFormat(const ShapeAnalysis &analysis, Reporter &reporter) {
  auto report = [&](const std::string &subject, int64_t version, int64_t newest) {
    if (version <= newest)
      return;
    Finding finding =
        findingAt(unknownShape, {},
                  fmt::format("the model is at {0} {1}, and tensor-tidy knows up to {0} {2}",
                              subject, version, newest));
    finding.subject = subject;
    finding.help = fmt::format("update tensor-tidy, or export at {} {}", subject, newest);
    reporter.report(finding, [&](const Target &) {
      return Behaviour{
          Effect::Unknown,
          fmt::format("it is read as {} {} defines it, which may hide a blocker", subject, newest)};
    });
  };
  report("IR version", analysis.irVersion, newestIrVersion);
  std::map<llvm::StringRef, int64_t> opsets;
  for (ir::NodeOp node : analysis.nodes) {
    int64_t &opset = opsets[node.getCanonicalDomain()];
    opset = std::max(opset, node.getOpsetAttr().getInt());
  }
  for (auto [domain, opset] : opsets)
    if (newestOpset(domain) > 0)
      report(domain.empty() ? "opset" : fmt::format("{} opset", domain), opset,
             newestOpset(domain));
}

/// An element type with no name here would pass every limit on types.
void reportUnknownTypes(const ShapeAnalysis &analysis, Reporter &reporter) {
  std::map<int32_t, mlir::Value> firstOfCode;
  auto note = [&](int32_t code, mlir::Value value) {
    if (code != 0 && dtypeFromCode(code) == DType::Unknown && !value.use_empty())
      firstOfCode.try_emplace(code, value);
  };
  ir::GraphOp graph = analysis.graph;
  for (mlir::Value input : graph.getArguments())
    if (auto tensor = dyn_cast<ir::TensorType>(input.getType()))
      note(tensor.getElementCode(), input);
  graph.walk([&](ir::ConstantOp stored) { note(stored.getValue().getElementCode(), stored); });
  for (ir::NodeOp node :
       analysis.isAten ? llvm::ArrayRef(analysis.nodes) : llvm::ArrayRef<ir::NodeOp>())
    for (mlir::Value result : node.getOutputs())
      if (auto tensor = dyn_cast<ir::TensorType>(result.getType()))
        note(tensor.getElementCode(), result);
  for (auto [code, value] : firstOfCode) {
    Finding finding =
        findingAt(unknownShape, {},
                  fmt::format("`{}` has the element type {}, which tensor-tidy does not know",
                              ir::nameOf(value), code));
    finding.subject = "element type";
    finding.places = {fmt::format("element type {}", code)};
    finding.help = "if the type is newer than this release, update tensor-tidy; otherwise export "
                   "the model again";
    reporter.report(finding, [](const Target &) {
      return Behaviour{Effect::Unknown, "the limits on types cannot be checked for it"};
    });
  }
}

} // namespace

void checkUnknownShape(const ShapeAnalysis &analysis, Reporter &reporter) {
  reportMissingRules(analysis, reporter);
  reportUnfamiliarForms(analysis, reporter);
  reportUnfolded(analysis, reporter);
  reportOpenRanks(analysis, reporter);
  reportNewerFormat(analysis, reporter);
  reportUnknownTypes(analysis, reporter);
}

} // namespace tidy
