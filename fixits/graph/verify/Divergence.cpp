#include "fixits/graph/verify/Divergence.h"

#include "fixits/graph/verify/Compare.h"
#include "lint/support/Text.h"
#include "passes/graph/Inliner.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

namespace tidy {
namespace {

std::vector<mlir::Value> tensorsInFile(const ShapeAnalysis &analysis) {
  std::vector<mlir::Value> values;
  for (ir::NodeOp node : analysis.nodes)
    for (mlir::Value value : node.getOutputs())
      if (node->getParentOp() == analysis.graph && !node->hasAttr(inlinedFromMark) &&
          !value.use_empty() && analysis.factOf(value)->kind == Fact::Tensor)
        values.push_back(value);
  return values;
}

/// Looks at the node, and at what leads to it from the last tensors that could be compared.
bool isOpenOnNaN(ir::NodeOp start, const llvm::StringSet<> &compared, const Arrays &values) {
  constexpr llvm::StringRef openOperators =
      "Cast Clip DeformConv DynamicQuantizeLinear DynamicQuantizeMatMul GlobalMaxPool GridSample "
      "GroupQueryAttention GRU Hardmax LayerNormalization LSTM Max MaxPool Min QuantizeLinear "
      "ReduceLogSumExp ReduceMax ReduceMin Relu Resize RNN Sigmoid Sign SkipLayerNormalization "
      "Tanh";
  // A scatter is open only where it takes the greater or the lesser.
  auto isOpen = [&](ir::NodeOp node) {
    const ir::NodeAttr reduction = node.findAttr("reduction");
    const auto how =
        reduction ? dyn_cast_if_present<mlir::StringAttr>(reduction.getValue()) : nullptr;
    return (how && (how == "max" || how == "min")) || isAmongWords(node.getOpType(), openOperators);
  };
  auto mayBeNonFinite = [&](mlir::Value input) {
    if (input.getDefiningOp<ir::ConstantOp>() || ir::isAbsent(input))
      return false;
    const auto found = values.find(ir::nameOf(input).str());
    return found == values.end() || found->second.hasNonFinite();
  };
  llvm::SetVector<mlir::Operation *> suspects;
  suspects.insert(start);
  for (size_t next = 0; next < suspects.size(); ++next) {
    auto node = cast<ir::NodeOp>(suspects[next]);
    if (isOpen(node) && llvm::any_of(node.getInputs(), mayBeNonFinite))
      return true;
    node.walk([&](ir::NodeOp inner) { suspects.insert(inner); });
    for (mlir::Value input : node.getInputs())
      if (auto producer = input.getDefiningOp<ir::NodeOp>();
          producer && !compared.contains(ir::nameOf(input)))
        suspects.insert(producer);
  }
  return false;
}

} // namespace

std::optional<Divergence> findDivergence(const Runnable &original, llvm::ArrayRef<Runnable> result,
                                         const Arrays &inputs, const Arrays &paddedInputs,
                                         double tolerance) {
  llvm::StringSet<> kept;
  llvm::StringMap<size_t> holders;
  for (auto [index, model] : llvm::enumerate(result))
    for (mlir::Value value : tensorsInFile(*model.analysis))
      if (kept.insert(ir::nameOf(value)).second)
        holders[ir::nameOf(value)] = index;
  std::vector<mlir::Value> shared = tensorsInFile(*original.analysis);
  llvm::erase_if(shared, [&](mlir::Value value) { return !kept.contains(ir::nameOf(value)); });
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> probes(result.size());
  for (mlir::Value value : shared)
    probes[holders[ir::nameOf(value)]].push_back(names.emplace_back(ir::nameOf(value)));

  std::optional<Arrays> wanted =
      llvm::expectedToOptional(Runtime(original.path, names).run(inputs));
  std::optional<Arrays> got = llvm::expectedToOptional(Chain(result, probes).run(paddedInputs));
  if (!wanted || !got)
    return std::nullopt;
  wanted->insert(inputs.begin(), inputs.end());
  got->insert(inputs.begin(), inputs.end());
  auto differenceIn = [&](mlir::Value value) {
    const std::string name = ir::nameOf(value).str();
    return compare((*wanted)[name], (*got)[name], tolerance);
  };
  for (mlir::Value value : shared) {
    if (differenceIn(value).fault.empty())
      continue;
    auto node = value.getDefiningOp<ir::NodeOp>();
    constexpr llvm::StringRef magnifiers =
        "ArgMax ArgMin Atan Ceil Cos Div Floor Greater GreaterOrEqual Less LessOrEqual Log "
        "Reciprocal Round Sign Sin Sqrt Tan TopK";
    const bool isInexact = llvm::any_of(
        node.getInputs(), [&](mlir::Value input) { return differenceIn(input).error > 0; });
    return Divergence{node.getLabel().str(), ir::nameOf(value).str(),
                      isInexact && isAmongWords(node.getOpType(), magnifiers),
                      isOpenOnNaN(node, kept, *wanted)};
  }
  return std::nullopt;
}

} // namespace tidy
