#include "passes/graph/ShapeAnalysis.h"

#include "graph_ir/Recorded.h"
#include "passes/graph/BakedSizes.h"
#include "passes/graph/Inliner.h"
#include "passes/graph/TripBounds.h"
#include "passes/graph/Walker.h"
#include "passes/graph/WeightDefects.h"
#include "passes/graph/aten/RecordedWalk.h"
#include "passes/graph/sizes/Suggest.h"

namespace tidy {
namespace {

/// Adds everything that the values of an operation's operands are computed from.
void addProducers(mlir::Operation *start, llvm::DenseSet<mlir::Operation *> &found) {
  llvm::SmallVector<mlir::Operation *> pending = {start};
  while (!pending.empty()) {
    mlir::Operation *op = pending.pop_back_val();
    auto node = dyn_cast<ir::NodeOp>(op);
    if (!found.insert(op).second || (node && (node.is("Shape") || node.is("Size"))))
      continue;
    for (mlir::Value operand : op->getOperands())
      pending.push_back(operand.getDefiningOp()
                            ? operand.getDefiningOp()
                            : operand.getParentBlock()->getParentOp()->getParentOp());
    for (unsigned region = 0; node && region < op->getNumRegions(); ++region)
      pending.push_back(node.getSubgraph(region).getBody()->getTerminator());
  }
}

/// Asks for larger constants to be folded wherever a size or a branch was left waiting for one.
void deepenFolding(const ShapeAnalysis &analysis, Hints &hints) {
  auto deepen = [&](mlir::Operation *op, int operand) {
    hints.foldsDeeply.insert(op);
    for (auto [index, value] : llvm::enumerate(op->getOperands())) {
      const Fact *fact = analysis.factOf(value);
      if ((operand < 0 || std::cmp_equal(index, operand)) && fact && !fact->dependence.onData &&
          value.getDefiningOp())
        addProducers(value.getDefiningOp(), hints.foldsDeeply);
    }
  };
  for (const Cause *cause : analysis.causes(Cause::Unfolded))
    if (cause->node)
      deepen(cause->node, -1);
  for (const auto &[op, steering] : analysis.steering)
    if (steering.role == Steering::Condition && steering.dependence.isConstant())
      deepen(op, steering.operand);
}

} // namespace

llvm::Expected<std::unique_ptr<ShapeAnalysis>> ShapeAnalysis::run(ImportedModel &file, Pins &pins,
                                                                  Rigour rigour, Depth depth) {
  if (llvm::Error error = inlineFunctions(file.model()))
    return error;

  std::vector<Defect> structuralDefects = findStructuralDefects(file.model().getGraph());
  llvm::append_range(structuralDefects, findWeightDefects(file));

  // Most models take one round. Each further one starts from what the last found it was missing.
  constexpr int maxRounds = 4;
  Hints hints;
  for (int round = 1;; ++round) {
    auto analysis = std::make_unique<ShapeAnalysis>();
    analysis->graph = file.model().getGraph();
    analysis->rigour = rigour;
    llvm::Expected<Inputs> inputs =
        bindInputs(analysis->graph, pins, rigour, hints.mayBeEmpty, analysis->symbols);
    if (!inputs)
      return inputs.takeError();
    analysis->dimensions = std::move(inputs->dimensions);
    analysis->hasPins =
        llvm::any_of(pins.pins, [](const Pins::Pin &pin) { return pin.isUsedByLast; });
    analysis->defects = structuralDefects;
    analysis->fileBytes = file.sizeInBytes();
    analysis->irVersion = file.irVersion();

    analysis->isAten = static_cast<bool>(ir::RecordedSymbols(analysis->graph));
    if (analysis->isAten) {
      walkRecordedGraph(*analysis, std::move(inputs->facts));
      analysis->traceCauses();
      return analysis;
    }

    const size_t knownHints = hints.size();
    Walker walker(file, *analysis, hints);
    walker.run(std::move(inputs->facts));
    findBakedSizes(walker.demands, *analysis);
    analysis->traceCauses();
    assumeTripBounds(*analysis);
    deepenFolding(*analysis, hints);
    if (depth == Depth::Indices)
      for (mlir::Operation *indices : walker.uncheckedIndices)
        addProducers(indices, hints.foldsIndices);
    if (hints.size() != knownHints && round < maxRounds)
      continue;
    suggestSizes(walker.conditions, *analysis);
    return analysis;
  }
}

void ShapeAnalysis::traceCauses() {
  if (!hasOpenShapes)
    return;
  for (mlir::Value input : graph.getArguments())
    for (const Cause *cause : symbols.shapeCausesOf(*factOf(input)))
      affected[cause];
  for (ir::NodeOp node : nodes)
    for (auto [result, name] : llvm::zip(node.getOutputs(), node.getOutputNames()))
      if (const Fact *fact = factOf(result); fact && !name.empty())
        for (const Cause *cause : symbols.shapeCausesOf(*fact))
          affected[cause].push_back(result);
}

llvm::ArrayRef<mlir::Value> ShapeAnalysis::affectedBy(const Cause *cause) const {
  const auto *found = affected.find(cause);
  return found == affected.end() ? llvm::ArrayRef<mlir::Value>() : llvm::ArrayRef(found->second);
}

std::vector<const Cause *> ShapeAnalysis::causes(Cause::Kind kind) const {
  std::vector<const Cause *> result;
  for (const auto &[cause, values] : affected)
    if (cause->kind == kind)
      result.push_back(cause);
  llvm::sort(result, [](const Cause *a, const Cause *b) { return a->index < b->index; });
  return result;
}

std::optional<int64_t> ShapeAnalysis::opset() const {
  for (ir::NodeOp node : nodes)
    if (node.getCanonicalDomain().empty() && node.getOpsetAttr().getInt() > 0)
      return node.getOpsetAttr().getInt();
  return std::nullopt;
}

bool ShapeAnalysis::followsData(const Cause *cause) const {
  if (cause->kind != Cause::Iteration)
    return cause->kind == Cause::Data;
  const auto *found = steering.find(cause->node);
  return found != steering.end() && found->second.dependence.followsData();
}

} // namespace tidy
