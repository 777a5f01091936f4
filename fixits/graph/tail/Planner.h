// Chooses where to cut a model, given the nodes that have to be on the host.
#pragma once

#include "fixits/graph/tail/Split.h"
#include "fixits/graph/tail/Stranded.h"

#include "llvm/ADT/BitVector.h"

#include <map>

namespace tidy {

class TailPlanner {
public:
  /// With `keepsShapes`, the targets take a size that data decides as it is.
  TailPlanner(const ShapeAnalysis &original, llvm::ArrayRef<Target> targets, bool keepsShapes);

  /// Sends these to the host, with all that follows, unless nothing would be left for the chip.
  /// With `withSelections`, what decides their operands' sizes goes too, whatever follows from it.
  /// Returns whether the tail has grown.
  bool send(llvm::ArrayRef<Stranded> nodes, bool withSelections = false);

  bool hasTail() const { return inTail.any(); }
  Cut cut() const;
  /// All but what only the finished halves show.
  TailSummary summary() const;

  /// The first node that was not sent, since nothing would be left.
  std::optional<Refusal> declined;

private:
  /// A node of the main graph that an output needs, and that works on data.
  struct Step {
    ir::NodeOp node;
    /// With what its subgraphs read, and without what either half can work out for itself.
    llvm::SmallVector<mlir::Value, 4> reads;
    llvm::SmallVector<size_t, 2> readers;
    bool isHeavy = false;
    bool givesOutput = false;
  };
  using Steps = llvm::BitVector;

  void findSteps();
  std::optional<size_t> stepOf(mlir::Operation *op) const;
  std::optional<size_t> stepFor(llvm::StringRef label) const;
  Refusal causeAt(size_t step, const Stranded &stranded) const;

  void addWithFollowers(size_t step, Steps &tail) const;
  /// The steps outside `tail` that are heavy, or that a heavy one outside it follows from.
  Steps aheadOfHeavyWork(const Steps &tail) const;
  bool mayCross(mlir::Value value, const Steps &isAhead) const;
  /// Grows `tail` until all that it reads can cross.
  Steps completed(Steps tail) const;
  /// Grows it further, by the light steps whose operands are smaller than their results.
  Steps narrowed(Steps tail) const;

  /// A size with no bound is `fallback`.
  int64_t largest(SymbolId symbol, llvm::function_ref<int64_t()> fallback) const;
  double priceOfCrossing(mlir::Value value) const;

  const ShapeAnalysis &analysis;
  llvm::ArrayRef<Target> targets;
  bool keepsShapes;
  /// Each after those that it reads.
  std::vector<Step> steps;
  llvm::DenseMap<mlir::Operation *, size_t> indexOf;
  /// For the nodes of subgraphs too. Empty for a node that is no step.
  llvm::StringMap<std::optional<size_t>> byLabel;
  std::map<size_t, Refusal> causes;
  /// What has to be on the host, and what the cut puts there.
  Steps forced, inTail;
};

} // namespace tidy
