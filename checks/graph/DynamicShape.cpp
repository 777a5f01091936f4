#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"
#include "lint/support/Files.h"
#include "passes/graph/Provenance.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

constexpr llvm::StringRef dynamicShape = "dynamic-shape";

std::string placesOf(const InputDimension &dimension) {
  constexpr size_t maxShown = 3;
  std::vector<std::string> places;
  for (const auto &[input, axis] : llvm::ArrayRef(dimension.axes).take_front(maxShown))
    places.push_back(fmt::format("axis {} of `{}`", axis, input));
  if (dimension.axes.size() > maxShown)
    places.push_back(fmt::format("{} more", dimension.axes.size() - maxShown));
  return llvm::join(places, ", ");
}

/// For each free dimension, the labels of the nodes whose control flow it decides.
using SteeredNodes = llvm::DenseMap<const Cause *, std::vector<std::string>>;

SteeredNodes findSteeredNodes(const ShapeAnalysis &analysis) {
  SteeredNodes steered;
  for (const auto &[op, steering] : analysis.steering)
    if (!steering.dependence.followsData())
      for (const Cause *cause : steering.dependence.causes)
        steered[cause].push_back(cast<ir::NodeOp>(op).getLabel().str());
  return steered;
}

std::string helpFor(const SuggestedSize &suggested, llvm::StringRef flag) {
  ir::NodeOp node = suggested.node;
  const std::string at = node ? fmt::format("{} `{}`", node.getOpType(), node.getLabel()) : "";
  if (suggested.kind == SuggestedSize::Tied)
    return fmt::format("it goes with `{}`, which {} has; if the two are always equal, say so with "
                       "`{}`, and otherwise give it a size of its own",
                       suggested.value, at, flag);
  if (suggested.kind == SuggestedSize::Forced)
    return fmt::format("{} leaves it little choice; check the model with `{}`",
                       node ? at : "the graph", flag);
  return fmt::format("export or compile with one size, and check it with, say, `{}`{}{}", flag,
                     node ? fmt::format(" ({} rules out some others)", at) : "",
                     suggested.kind == SuggestedSize::Batch
                         ? ""
                         : "; if inputs are padded up to it, mask the padding out of means, "
                           "softmaxes and convolutions");
}

/// An input has no line of its own, so the first that computes with the dimension stands for it.
std::optional<SourceLine> firstLineUsing(const ShapeAnalysis &analysis, const Cause *cause) {
  constexpr size_t maxTried = 64;
  std::vector<mlir::Operation *> candidates;
  for (mlir::Value value : analysis.affectedBy(cause).take_front(maxTried))
    candidates.push_back(value.getDefiningOp());
  // An operator such as a sum may take the dimension away at once.
  for (mlir::Value input : ir::GraphOp(analysis.graph).getArguments())
    if (llvm::is_contained(analysis.symbols.shapeCausesOf(*analysis.factOf(input)), cause))
      llvm::append_range(candidates, input.getUsers());
  for (mlir::Operation *op : candidates)
    if (auto node = dyn_cast<ir::NodeOp>(op))
      if (std::optional<SourceLine> line = originOf(node).source) {
        line->path = displayedForeignPath(line->path);
        return line;
      }
  return std::nullopt;
}

void reportDimension(const ShapeAnalysis &analysis, const InputDimension &dimension,
                     const SuggestedSize &suggested, llvm::ArrayRef<std::string> steered,
                     Reporter &reporter) {
  const bool isRenamed = !dimension.name.empty() && dimension.name != dimension.id;
  Finding finding =
      findingAt(dynamicShape, {},
                fmt::format("the input dimension `{}`{} has no fixed size", dimension.id,
                            isRenamed ? fmt::format(" (\"{}\" in the file)", dimension.name) : ""));
  finding.dimension = dimension.id;
  for (const auto &[input, axis] : dimension.axes)
    finding.places.push_back(fmt::format("axis {} of {}", axis, input));
  finding.chain.push_back({"cause", placesOf(dimension)});
  if (dimension.range) {
    finding.chain.push_back({"limit", "it was exported for sizes " + rangeText(*dimension.range)});
    finding.source = firstLineUsing(analysis, dimension.cause);
  }
  explainEffect(analysis, dimension.cause, finding);
  if (!steered.empty())
    finding.notes.push_back(
        fmt::format("it also steers the control flow at {}, which is settled once it is fixed",
                    listed(steered)));

  finding.arguments = {"--dim " + shellWord(dimension.id + "=" + suggested.value)};
  finding.help = helpFor(suggested, finding.arguments[0]);
  reporter.report(finding, dimension.isBatch() ? Situation::DynamicBatch : Situation::DynamicShape);
}

void reportShapelessInput(const ShapeAnalysis &analysis, const Cause *cause, mlir::Value input,
                          Reporter &reporter) {
  const bool isTensor = analysis.factOf(input)->kind == Fact::Tensor;
  Finding finding =
      findingAt(dynamicShape, {},
                fmt::format("the input `{}` {}", cause->label,
                            isTensor ? "declares no shape" : "is a sequence of any length"));
  finding.places = {cause->label};
  finding.chain.push_back({"cause", valueText(analysis, input)});
  explainEffect(analysis, cause, finding);
  finding.needsValues = true;
  if (isTensor)
    finding.arguments = {"--input-shape " + shellWord(cause->label + "=AxB")};
  finding.help = isTensor ? fmt::format("give its sizes with `{}`", finding.arguments[0])
                          : "pass the elements as separate inputs, or stack them into one tensor";
  reporter.report(finding, Situation::DynamicShape);
}

void reportVaryingLoop(const ShapeAnalysis &analysis, llvm::ArrayRef<ir::NodeOp> nodes,
                       llvm::ArrayRef<const Cause *> causes, Reporter &reporter) {
  ir::NodeOp loop = nodes.front();
  Finding finding = findingAt(
      dynamicShape, nodes,
      fmt::format("shapes inside {} change from one iteration to the next", loop.getOpType()));
  explainEffect(analysis, causes, finding);
  finding.help =
      "unroll the loop when you export, or carry a buffer of the final size and write into it";
  auto isUnrolled = [&](ir::NodeOp node) {
    return analysis.steering.lookup(node).trips.isConstant();
  };
  reporter.report(finding, [&](const Target &target) {
    Behaviour behaviour = target.stack->on(Situation::DynamicShape);
    if (behaviour.effect > Effect::Advises && llvm::all_of(nodes, isUnrolled))
      return Behaviour{Effect::Advises,
                       "each iteration has fixed shapes, but only once the loop is unrolled"};
    return behaviour;
  });
}

} // namespace

void checkDynamicShape(const ShapeAnalysis &analysis, Reporter &reporter) {
  const SteeredNodes steered = findSteeredNodes(analysis);
  for (const auto &[dimension, suggested] : llvm::zip(analysis.dimensions, analysis.suggestedSizes))
    if (dimension.cause)
      reportDimension(analysis, dimension, suggested, steered.lookup(dimension.cause), reporter);
  llvm::StringMap<mlir::Value> inputs;
  for (mlir::Value input : ir::GraphOp(analysis.graph).getArguments())
    inputs.try_emplace(ir::nameOf(input), input);
  for (const Cause *cause : analysis.causes(Cause::InputForm))
    reportShapelessInput(analysis, cause, inputs.lookup(cause->label), reporter);

  std::vector<const Cause *> loops = analysis.causes(Cause::Iteration);
  llvm::erase_if(loops, [&](const Cause *cause) {
    // Data or a free dimension steers it, and has a finding of its own.
    return analysis.followsData(cause) ||
           analysis.steering.lookup(cause->node).dependence.causes.find(Cause::InputSize);
  });
  forEachRepeatedCause(loops, [&](auto nodes, auto causes) {
    reportVaryingLoop(analysis, nodes, causes, reporter);
  });
}

} // namespace tidy
