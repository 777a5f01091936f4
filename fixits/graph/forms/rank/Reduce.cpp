// A reduction sees neighbouring axes as one where it takes both or neither.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/rank/Axes.h"

namespace tidy {
namespace {

Wires mergeReduction(Site &node) {
  Wire x = node.operand(0);
  const Integers axes = node.reducedAxes();
  Shape kept = x.shape();
  for (int64_t axis : axes)
    kept[axis] = 1;
  const llvm::SmallVector<Shape> merged = mergedAlike({kept, x.shape()});
  Shape sizes = node.variant == 1 ? withFourAxes(merged[1]) : merged[1];
  Integers runs;
  for (auto [axis, size] : llvm::enumerate(merged[0]))
    if (size == 1)
      runs.push_back(static_cast<int64_t>(axis + sizes.size() - merged[0].size()));
  if (axes.empty())
    return {};
  if (runs.empty()) {
    runs = {std::ssize(sizes)};
    sizes.push_back(1);
  }
  if (node.variant < 2)
    return {x.reshape(sizes).reduce(node.type(), runs, true).reshape(node.resultShape())};
  // A mean of integers rounds at each step, and the others do something first or last.
  if (!node.isAmong("ReduceMax ReduceMin ReduceProd ReduceSum") &&
      (node.type() != "ReduceMean" || !isReal(x.dtype())))
    return {};
  for (int64_t axis : runs) {
    x = x.reshape(aroundAxis(sizes, axis)).reduce(node.type(), 1, true);
    sizes[axis] = 1;
  }
  return {x.reshape(node.resultShape())};
}

const Listed
    mergedReduction({.name = "merged-reduction",
                     .operators = "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax "
                                  "ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
                     .title = "with the axes merged that go together",
                     .write = mergeReduction,
                     .variants = 3,
                     .keepsOperator = true,
                     .leavesViews = true});

} // namespace
} // namespace tidy
