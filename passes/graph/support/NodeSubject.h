// An analysed node, as the expressions of a target file see it.
#pragma once

#include "lint/targets/Target.h"
#include "onnx_import/Schema.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// The operand name for the condition that a `Loop`'s body gives, which the schema does not list.
inline constexpr llvm::StringRef bodyCondition = "cond_out";

class NodeSubject : public limits::Subject {
public:
  NodeSubject(const ShapeAnalysis &analysis, ir::NodeOp node);

  limits::Value ask(limits::Query query, llvm::StringRef name) override;

  /// The tensors that a name stands for. Absent ones are left out.
  llvm::SmallVector<mlir::Value, 4> operandsNamed(llvm::StringRef name) const;
  /// Makes every operand's name stand for this one, to find which of several breaks a limit.
  void focusOn(mlir::Value operand) { focus = operand; }

  /// The opset in which the operator last changed, as of the node's.
  int64_t version() const { return schema ? schema->sinceVersion : node.getOpsetAttr().getInt(); }

  /// What a stack's lists say of the operator.
  OperatorVerdict verdictOn(const Stack &stack);

  /// Nodes of one analysis with equal keys give equal answers, but for those that follow a path.
  static void appendKey(const ShapeAnalysis &analysis, ir::NodeOp node,
                        llvm::SmallVectorImpl<uint64_t> &key);

  mutable ir::NodeOp node;
  /// For one of PyTorch's operators, that of its twin in ONNX if it has one.
  const std::string type;
  /// Null for an operator that ONNX does not define.
  const Schema *const schema;
  /// Whether a path has led past the node's neighbours, to what its key does not hold.
  mutable bool hasLookedFurther = false;

private:
  struct Operands {
    llvm::SmallVector<mlir::Value, 4> values;
    /// Whether the name is for any number of operands.
    bool isSeveral = false;
  };
  /// Empty if the node has no such operand, even an optional one.
  std::optional<Operands> resolve(llvm::StringRef name) const;
  std::optional<Operands> resolvePath(llvm::StringRef path) const;
  limits::Value attributeOfProducer(llvm::StringRef path);
  limits::Value askOfOperand(limits::Query query, mlir::Value operand);
  limits::Value askOfSubgraph(limits::Query query, ir::GraphOp body);
  limits::Value askOfAttribute(limits::Query query, llvm::StringRef name);
  ir::NodeAttr findAttribute(llvm::StringRef name) const;
  limits::Value attribute(llvm::StringRef name);
  limits::Value elementsOf(const Fact &fact);
  limits::Value sizeOf(Expr size);
  limits::Value textOf(llvm::StringRef text);

  const ShapeAnalysis &analysis;
  mlir::Value focus;
};

/// Whether the file gives every size of the value as a number.
bool hasDeclaredSizes(mlir::Value value);

/// The names that target files may use.
const Lexicon &onnxLexicon();

} // namespace tidy
