// The forward walk that fills a ShapeAnalysis. It knows the IR but no operator; `Node` is its face
// towards the operator rules.
#pragma once

#include "passes/graph/ShapeAnalysis.h"
#include "passes/graph/sizes/Conditions.h"

#include "llvm/ADT/DenseSet.h"

namespace tidy {

struct OperatorRule;
struct RuntimeSchema;
struct Schema;

/// What one round of the analysis tells the next.
struct Hints {
  /// The ids of the dimensions that belong to a cache.
  llvm::StringSet<> mayBeEmpty;
  /// The operations whose values a size is waiting for.
  llvm::DenseSet<mlir::Operation *> foldsDeeply;
  /// Those whose values are needed only to find an index that is out of range.
  llvm::DenseSet<mlir::Operation *> foldsIndices;

  size_t size() const { return mayBeEmpty.size() + foldsDeeply.size() + foldsIndices.size(); }
};

/// A node runs only if one of these expressions in the free dimensions is 0.
struct SizeDemand {
  llvm::SmallVector<Expr, 3> alternatives;
  ir::NodeOp node;
};

class Walker {
public:
  Walker(const ImportedModel &file, ShapeAnalysis &analysis, Hints &hints);

  void run(std::vector<Fact> inputs);

  /// In the order of the walk.
  std::vector<SizeDemand> demands;
  std::vector<SizeCondition> conditions;
  /// The constants that are used as indices, and whose extremes could not be told.
  llvm::DenseSet<mlir::Operation *> uncheckedIndices;

private:
  friend class Extension;
  friend class Node;
  using Operands = llvm::ArrayRef<const Fact *>;

  /// For each value stored while trips are followed: its shape, if that was always the same.
  using Observations = llvm::DenseMap<mlir::Value, std::optional<Shape>>;

  struct Operator {
    const OperatorRule *rule = nullptr;
    const Schema *schema = nullptr;
    int64_t opset = 0;
    /// Whether the schema is the one that the model asked for, and not a stand-in.
    bool isExact = false;
    /// Whether the model's opset is past those that the rules follow.
    bool isNewer = false;
    const RuntimeSchema *runtimeSchema = nullptr;
  };

  std::vector<Fact> walk(ir::GraphOp graph, std::vector<Fact> arguments);
  void visit(ir::NodeOp op);
  void visit(ir::ConstantOp op);
  void infer(ir::NodeOp op, Operands inputs, llvm::MutableArrayRef<Fact> outputs);
  void applyRule(ir::NodeOp op, Node &node, Operands inputs, llvm::MutableArrayRef<Fact> outputs);
  void trustDeclarations(ir::NodeOp op, Node &node);
  const Operator &operatorOf(ir::NodeOp op);

  /// Restores the invariants of a fact after a rule: everything open gets a symbol and a cause.
  void settle(Fact &fact, mlir::Operation *op, Operands inputs);
  void settleSize(Expr &size, const Causes &causes, mlir::Operation *op, Operands inputs);
  void settleValues(Fact &fact);
  void blame(Expr size, mlir::Operation *op, Operands inputs);

  Fact storedFact(ir::TensorAttr tensor, mlir::Operation *owner);
  bool mayFold(mlir::Operation *op, int64_t count);
  void noteMatch(Expr a, Expr b, mlir::Operation *op);
  /// The node runs only if the sizes in one of the pairs are equal.
  void noteDemand(llvm::ArrayRef<std::pair<Expr, Expr>> pairs, mlir::Operation *op);
  void noteCondition(llvm::ArrayRef<SizeComparison> alternatives, mlir::Operation *op);
  void noteConflict(ir::NodeOp op, llvm::StringRef subject, const Conflict &conflict);
  Fact invalidFact(mlir::Operation *op);
  void store(mlir::Value value, Fact fact);

  const ImportedModel &file;
  ShapeAnalysis &analysis;
  Symbols &symbols;
  Hints &hints;

  llvm::DenseMap<std::tuple<mlir::Attribute, mlir::Attribute, mlir::Attribute>, Operator> operators;
  llvm::DenseMap<mlir::Operation *, std::unique_ptr<Schedule>> schedules;
  llvm::DenseSet<mlir::Operation *> conflicted;
  llvm::StringMap<Expr> sizesByName;
  /// Stands for an operand that has no fact: one that is undefined, or comes round a cycle.
  Fact missing;
  /// Set inside a subgraph that may not run; receives its first conflict.
  std::string *tentativeConflict = nullptr;
  /// Inside a branch: the sizes at which it is not reached, and its side.
  std::optional<SizeCondition> branch;
  Observations *observed = nullptr;
  bool hasFreeDimensions = false;
  size_t depth = 0;
  size_t steps = 0;
  int64_t deepElements = 0;
  int64_t indexElements = 0;
  size_t namedElements = 0;
  size_t keptItems = 0;
};

} // namespace tidy
