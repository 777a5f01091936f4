// The nodes of a model as a sequence of steps with sized tensors, and how often each step runs.
#pragma once

#include "passes/graph/operators/CostModel.h"
#include "passes/graph/operators/Registry.h"

namespace tidy {

struct SizedTensor {
  mlir::Value value;
  const Fact *fact = nullptr;
  /// Its elements. The two differ where data decides a size that has a bound.
  double least = 0, most = 0;
  /// Whether every size is a number.
  bool isExact = false;

  uint8_t type() const { return static_cast<uint8_t>(fact->dtype); }
  bool isData() const { return fact->dependence.onData; }
};

struct SizedStep {
  ir::NodeOp node;
  /// Copied while the node is in the cache, which the later passes would miss.
  llvm::StringRef op, label;
  bool hasSubgraphs = false;
  /// It writes in place, so it counts although nothing reads its results.
  bool hasEffect = false;
  /// Null for an operator that has no rule.
  const OperatorRule *rule = nullptr;
  /// Indices of tensors, with `absent` for an input that is left out.
  llvm::SmallVector<uint32_t, 3> inputs, outputs;
  /// The step whose subgraph holds this one, or `absent`.
  uint32_t parent;
  /// The last step inside its subgraphs, or itself.
  uint32_t end;
  /// The fewest times that it runs in a call.
  double repeats = 1;
  /// Otherwise it works on constants and sizes, and a compiler folds it.
  bool isOnData = false;
  /// `Unknown` also for a form of a product that has no count.
  CostModel::Kind kind = CostModel::Unknown;
  /// Both for one run.
  Arithmetic arithmetic;
  double otherOperations = 0;
  /// Why the totals may fall short at this step.
  std::optional<Gap::Kind> gap;
};

class SizedSteps {
public:
  static constexpr uint32_t absent = UINT32_MAX;

  /// A size that is no number counts as the least that it can be.
  explicit SizedSteps(const ShapeAnalysis &analysis);

  /// `absent` for a value that has no fact.
  uint32_t indexOf(mlir::Value value);
  /// The tensors that the subgraphs of a step give back.
  llvm::SmallVector<uint32_t> yieldedIn(const SizedStep &step);

  std::vector<SizedStep> steps;
  std::vector<SizedTensor> tensors;

private:
  void add(ir::NodeOp node);
  void count(SizedStep &step) const;
  double tripsOf(SizedStep &step) const;
  void takeCheaperBranch(size_t index);

  const ShapeAnalysis &analysis;
  llvm::DenseMap<void *, uint32_t> indices;
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Attribute>, const OperatorRule *> rules;
  llvm::DenseMap<mlir::Operation *, uint32_t> parents;
};

} // namespace tidy
