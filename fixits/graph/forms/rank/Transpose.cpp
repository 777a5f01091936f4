// Axes that stay neighbours through a Transpose move as one, as in window attention. Where too many
// are left, as in a pixel shuffle, they move one group at a time, with four axes at most.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

/// Without axes of size 1, and with each run of axes that stay together as one.
void mergeRuns(Shape &sizes, Integers &order) {
  auto erase = [&](int64_t axis) {
    sizes.erase(sizes.begin() + axis);
    llvm::erase(order, axis);
    for (int64_t &other : order)
      other -= other > axis ? 1 : 0;
  };
  for (int64_t axis = std::ssize(sizes) - 1; axis >= 0; --axis)
    if (sizes[axis] == 1)
      erase(axis);
  for (size_t place = order.size(); place-- > 1;)
    if (const int64_t axis = order[place]; axis == order[place - 1] + 1) {
      sizes[axis - 1] = sizes[axis - 1] * sizes[axis];
      erase(axis);
    }
}

Wire transposeMerged(Wire x, Shape sizes, Integers order, bool hasFourAxes) {
  mergeRuns(sizes, order);
  if (llvm::is_sorted(order))
    return x;
  for (; hasFourAxes && sizes.size() < 4; sizes.insert(sizes.begin(), 1)) {
    for (int64_t &axis : order)
      ++axis;
    order.insert(order.begin(), 0);
  }
  return x.reshape(sizes).transpose(order);
}

Wires transposeInFewAxes(Site &node) {
  Wire x = node.operand(0);
  Shape sizes = x.shape();
  Integers order = llvm::to_vector<4>(llvm::reverse(axesFrom(0, x.rank())));
  if (const auto given = node.intsAttr("perm"))
    order.assign(given->begin(), given->end());
  const bool hasFourAxes = node.variant % 2 == 1;
  if (node.variant < 2)
    return {transposeMerged(x, sizes, order, hasFourAxes).reshape(node.resultShape())};
  for (mergeRuns(sizes, order); !llvm::is_sorted(order); mergeRuns(sizes, order)) {
    // The first axis that is not in its place goes there, which merges it with the one before.
    const int64_t to = order.front() == 0 ? 1 : 0;
    const int64_t from = order[to];
    const llvm::ArrayRef<Expr> all = sizes;
    x = transposeMerged(x,
                        {product(all.take_front(to)), product(all.slice(to, from - to)), all[from],
                         product(all.drop_front(from + 1))},
                        {0, 2, 1, 3}, hasFourAxes);
    std::rotate(sizes.begin() + to, sizes.begin() + from, sizes.begin() + from + 1);
    for (int64_t &axis : order)
      axis = axis == from ? to : axis >= to && axis < from ? axis + 1 : axis;
  }
  return {x.reshape(node.resultShape())};
}

const Listed mergedTranspose({.name = "merged-transpose",
                              .operators = "Transpose",
                              .title = "with the axes merged that move together",
                              .write = transposeInFewAxes,
                              .variants = 4,
                              .leavesViews = true});

} // namespace
} // namespace tidy
