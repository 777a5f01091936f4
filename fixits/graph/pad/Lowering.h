// One attempt to build the static form of an analysed graph, beside it. It knows no operator.
#pragma once

#include "fixits/graph/pad/Step.h"

namespace tidy {

struct PadRule;

class Lowering {
public:
  Lowering(Builder &builder, const NodeSet &leftAlone, llvm::ArrayRef<SizeLimit> limits);

  void lower(ir::GraphOp graph, llvm::ArrayRef<Padded> arguments, Wire guard);
  /// A node that cannot be made static matters only if something asks for its result, so its
  /// `Obstacle` is thrown from here.
  Padded lookUp(mlir::Value value);

  struct Watched {
    ir::NodeOp node;
    Wire condition;
    Wire guard;
  };

  Builder &builder;
  Capacities capacities;
  std::vector<Watched> watched;

private:
  friend class Step;
  void record(mlir::Value value, Padded tensor);
  void visit(ir::NodeOp node, Wire guard);
  bool fold(ir::NodeOp node);
  void rewrite(Step &step);
  bool needsRule(const Step &step, const PadRule *rule);
  void copyAsItIs(Step &step);
  Obstacle obstacleAt(ir::NodeOp node, llvm::StringRef predicate) const;

  ShapeAnalysis &analysis;
  const NodeSet &leftAlone;
  llvm::DenseMap<mlir::Value, Padded> lowered;
  llvm::DenseMap<mlir::Value, std::shared_ptr<Obstacle>> obstacles;
};

} // namespace tidy
