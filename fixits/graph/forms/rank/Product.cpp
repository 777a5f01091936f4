// The axes before the last two of a MatMul only count its matrices.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/rank/Axes.h"

namespace tidy {
namespace {

Wires mergeBatches(Site &node) {
  std::array factors = {node.operand(0), node.operand(1)};
  if (factors[0].rank() == 1)
    factors[0] = factors[0].reshape({1, factors[0].dim(0)});
  if (factors[1].rank() == 1)
    factors[1] = factors[1].along(0, 2);
  llvm::SmallVector<Shape> batches;
  for (Wire factor : factors)
    batches.emplace_back(llvm::ArrayRef(factor.shape()).drop_back(2));
  const Shape whole = node.broadcast(batches[0], batches[1]);
  batches.push_back(whole);
  const bool stretches = node.variant == 2;
  for (auto [factor, merged] : llvm::zip(factors, mergedAlike(batches))) {
    const llvm::ArrayRef<Expr> matrix = llvm::ArrayRef(factor.shape()).take_back(2);
    auto withMatrix = [&](Shape batch) {
      batch.append(matrix.begin(), matrix.end());
      return batch;
    };
    if (stretches)
      factor = factor.expand(withMatrix(whole)).reshape(withMatrix({product(whole)}));
    else if (node.variant == 1)
      factor = factor.reshape(withFourAxes(withMatrix(merged)));
    else
      factor = factor.reshape(withMatrix(product(merged) == 1 ? Shape() : merged));
  }
  return {node.copy(factors).front().reshape(node.resultShape())};
}

const Listed mergedBatches({.name = "merged-batches",
                            .operators = "MatMul",
                            .title = "with its leading axes merged",
                            .write = mergeBatches,
                            .variants = 3,
                            .keepsOperator = true,
                            .leavesViews = true});

} // namespace
} // namespace tidy
