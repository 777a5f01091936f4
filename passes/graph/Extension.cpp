#include "passes/graph/Extension.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy {
namespace {

OperandFacts operandFactsOf(const ShapeAnalysis &analysis, ir::NodeOp node) {
  return {llvm::map_to_vector<4>(node.getInputs(),
                                 [&](mlir::Value value) { return analysis.factOf(value); })};
}

int64_t effectiveOpset(ir::NodeOp node) {
  const int64_t opset = node.getOpsetAttr().getInt();
  return opset > 0 && node.getCanonicalDomain().empty() ? opset : INT64_MAX;
}

} // namespace

Extension::Extension(const ImportedModel &file, ShapeAnalysis &analysis)
    : file(file), analysis(analysis), walker(file, analysis, hints) {
  // As in a subgraph: that a new node runs says nothing about the model's sizes.
  walker.depth = 2;
}

void Extension::infer(mlir::Operation *op) {
  if (auto constant = dyn_cast<ir::ConstantOp>(op)) {
    forget(constant);
    return walker.visit(constant);
  }
  std::string conflict;
  const llvm::SaveAndRestore tentative(walker.tentativeConflict, &conflict);
  // The caller may be iterating over the list, to which a visit adds.
  std::vector<ir::NodeOp> nodes = std::exchange(analysis.nodes, {});
  walker.visit(cast<ir::NodeOp>(op));
  analysis.nodes = std::move(nodes);
  if (!conflict.empty())
    throw Conflict{"would need a node that cannot run: " + conflict};
}

void Extension::assume(mlir::Value value, Fact fact) { walker.store(value, std::move(fact)); }

void Extension::forget(mlir::Value value) { analysis.facts.erase(value.getAsOpaquePointer()); }

NodeView::NodeView(Extension &extension, ir::NodeOp source)
    : OperandFacts(operandFactsOf(extension.analysis, source)),
      Node(extension.walker, source, effectiveOpset(source), operandFacts, {}), source(source),
      facts(extension.analysis) {}

const Fact &NodeView::result(size_t output) const {
  if (output >= source.getNumResults())
    fail("lacks output {}", output);
  return *facts.factOf(source.getResult(output));
}

const Shape &NodeView::resultShape(size_t output) const {
  if (!result(output).shape || result(output).kind != Fact::Tensor)
    fail("gives no tensor of a known rank");
  return *result(output).shape;
}

bool NodeView::isUsed(size_t output) const {
  return output < source.getNumResults() && !source.getResult(output).use_empty();
}

double NodeView::floatAttr(llvm::StringRef name, double fallback) const {
  const std::vector<double> values = floatsAttr(name);
  return !values.empty() ? values.front() : hasAttr(name) ? 0 : fallback;
}

} // namespace tidy
