#include "fixits/graph/verify/Divergence.h"

#include "fixits/graph/verify/Compare.h"
#include "fixits/graph/verify/Runtime.h"
#include "passes/graph/Inliner.h"

#include "llvm/ADT/StringExtras.h"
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

} // namespace

std::optional<Divergence> findDivergence(const ShapeAnalysis &original,
                                         const ShapeAnalysis &rewritten,
                                         const std::array<std::string, 2> &paths,
                                         const Arrays &inputs, const Arrays &paddedInputs,
                                         double tolerance) {
  llvm::StringSet<> kept;
  for (mlir::Value value : tensorsInFile(rewritten))
    kept.insert(ir::nameOf(value));
  std::vector<mlir::Value> shared = tensorsInFile(original);
  llvm::erase_if(shared, [&](mlir::Value value) { return !kept.contains(ir::nameOf(value)); });
  std::vector<std::string> names(shared.size());
  llvm::transform(shared, names.begin(), [](mlir::Value value) { return ir::nameOf(value).str(); });

  std::optional<Arrays> wanted = llvm::expectedToOptional(Runtime(paths[0], names).run(inputs));
  std::optional<Arrays> got = llvm::expectedToOptional(Runtime(paths[1], names).run(paddedInputs));
  if (!wanted || !got)
    return std::nullopt;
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
                      isInexact &&
                          llvm::is_contained(llvm::split(magnifiers, ' '), node.getOpType())};
  }
  return std::nullopt;
}

} // namespace tidy
