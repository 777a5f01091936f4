#include "fixits/graph/UnchangedNodes.h"

#include "fixits/graph/adapt/TargetFit.h"
#include "onnx_import/Schema.h"

namespace tidy {
namespace {

bool isOnData(const ShapeAnalysis &analysis, mlir::Value value) {
  const Fact *fact = analysis.factOf(value);
  return fact && fact->dependence.onData;
}

/// Whether it does nothing, or is always rewritten.
bool mayVanish(const ShapeAnalysis &analysis, ir::NodeOp node) {
  if (node.is("Cast") && node.getNumOperands() == 1 && node.getNumResults() == 1) {
    const Fact *before = analysis.factOf(node.getOperand(0));
    return !before || before->dtype == analysis.factOf(node.getResult(0))->dtype;
  }
  return node.is("Identity") || node.is("CastLike") || node.getOpType().contains("Sequence");
}

bool mayBeDecomposed(const ShapeAnalysis &analysis, ir::NodeOp node, const Target &target) {
  const Schema *schema =
      findSchema(node.getCanonicalDomain(), node.getOpType(), node.getOpsetAttr().getInt());
  const Judgement judgement = TargetFit{analysis, target}.judge(node);
  return !judgement.reason.empty() &&
         (!judgement.isAboutOperator || (schema && schema->hasFunction) ||
          llvm::any_of(formsFor(node.getQualifiedType()), [](const Form *form) {
            return !form->keepsOperator && !form->operators.empty();
          }));
}

} // namespace

UnchangedNodes::UnchangedNodes(const ShapeAnalysis &analysis) : analysis(analysis) {
  if (llvm::any_of(analysis.dimensions, std::mem_fn(&InputDimension::cause)) ||
      !analysis.causes(Cause::Data).empty() ||
      llvm::any_of(analysis.nodes, [](ir::NodeOp node) { return node->getNumRegions() > 0; }))
    return;
  llvm::DenseSet<mlir::Operation *> needed;
  auto need = [&](mlir::ValueRange values) {
    for (mlir::Value value : values)
      if (isOnData(analysis, value) && value.getDefiningOp())
        needed.insert(value.getDefiningOp());
  };
  need(ir::GraphOp(analysis.graph).getYielded());
  for (ir::NodeOp node : llvm::reverse(analysis.nodes)) {
    if (!needed.contains(node))
      continue;
    need(node.getInputs());
    if (!mayVanish(analysis, node))
      kept[node.getLabel()] = node;
  }
}

bool UnchangedNodes::keepsOpset(const Target &target) const {
  const std::optional<int64_t> opset = analysis.opset();
  return opset && !kept.empty() && TargetFit{analysis, target}.wantedOpset(*opset) == opset;
}

bool UnchangedNodes::holds(llvm::StringRef label, llvm::StringRef op, const Target &target) const {
  ir::NodeOp node = kept.lookup(label);
  if (!node || !op.ends_with(node.getOpType()) || mayBeDecomposed(analysis, node, target))
    return false;
  if (!keepsOpset(target))
    return false;
  if (target.stack->hasLists() &&
      NodeSubject(analysis, node).verdictOn(*target.stack).support != Support::Supported)
    return true;
  // A limit may look at the operands, and at the nodes that give them.
  return llvm::all_of(node.getInputs(), [&](mlir::Value operand) {
    auto producer = operand.getDefiningOp<ir::NodeOp>();
    return !producer || producer.is("Constant") ||
           (kept.contains(producer.getLabel()) && !mayBeDecomposed(analysis, producer, target));
  });
}

} // namespace tidy
