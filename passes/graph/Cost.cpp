#include "passes/graph/Cost.h"

#include "passes/graph/operators/CostModel.h"
#include "passes/graph/operators/Registry.h"

#include <cmath>

namespace tidy {
namespace {

class OperationCounter {
public:
  OperationCounter(const ShapeAnalysis &analysis, llvm::function_ref<int64_t(SymbolId)> valueOf)
      : analysis(analysis), valueOf(valueOf) {}

  double count(ir::NodeOp node) const {
    if (node.getNumResults() == 0 || !analysis.factOf(node.getResult(0))->dependence.onData ||
        node->getNumRegions() > 0)
      return 0;
    return operationsOf(node) * repeatsOf(node);
  }

  double repeatsOf(ir::NodeOp node) const {
    double repeats = 1;
    for (auto outer = node->getParentOfType<ir::NodeOp>(); outer;
         outer = outer->getParentOfType<ir::NodeOp>()) {
      if (outer.is("Loop"))
        repeats *= sizeOf(analysis.steering.lookup(outer).trips);
      else if (outer.is("Scan"))
        repeats *= elementsOf(outer.getInputs(), outer.getNumOperands() - 1) /
                   std::max(elementsOf(outer.getInputs(), outer.getNumOperands() - 1, 1), 1.0);
    }
    return repeats;
  }

private:
  double sizeOf(Expr size) const {
    return static_cast<double>(std::max<int64_t>(evaluate(size, valueOf).value_or(0), 0));
  }

  /// The product of the axes from `first` on, which counts from the end if negative.
  double elementsOf(mlir::ValueRange values, size_t index, int first = 0) const {
    const Fact *fact = index < values.size() ? analysis.factOf(values[index]) : nullptr;
    if (!fact || !fact->shape || std::cmp_greater(std::abs(first), fact->shape->size()))
      return 0;
    double count = 1;
    for (Expr size :
         llvm::drop_begin(*fact->shape, first < 0 ? fact->shape->size() + first : first))
      count *= sizeOf(size);
    return count;
  }

  double operationsOf(ir::NodeOp node) const {
    const OperatorRule *rule = Registry::get().find(node.getQualifiedType());
    auto sized = [&](Expr size) { return sizeOf(size); };
    const std::optional<Arithmetic> arithmetic =
        rule && rule->work.products ? rule->work.products(SizedNode(analysis, node, sized))
                                    : std::nullopt;
    if (!arithmetic || arithmetic->products.empty())
      return elementsOf(node.getOutputs(), 0);
    double total = 0;
    for (const Product &product : arithmetic->products)
      total += std::isfinite(product.operations()) ? product.operations() : 0;
    return total;
  }

  const ShapeAnalysis &analysis;
  llvm::function_ref<int64_t(SymbolId)> valueOf;
};

} // namespace

double countOperations(const ShapeAnalysis &analysis,
                       llvm::function_ref<int64_t(SymbolId)> valueOf) {
  const OperationCounter counter(analysis, valueOf);
  double total = 0;
  for (ir::NodeOp node : analysis.nodes)
    total += counter.count(node);
  return total;
}

double countOperations(const ShapeAnalysis &analysis, ir::NodeOp node,
                       llvm::function_ref<int64_t(SymbolId)> valueOf) {
  return OperationCounter(analysis, valueOf).count(node);
}

double countRepeats(const ShapeAnalysis &analysis, ir::NodeOp node,
                    llvm::function_ref<int64_t(SymbolId)> valueOf) {
  return OperationCounter(analysis, valueOf).repeatsOf(node);
}

} // namespace tidy
