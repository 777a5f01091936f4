// An AffineGrid of fixed size is the product of its matrices with the stored points of a plain
// grid.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires transformPoints(Site &node) {
  const llvm::ArrayRef<Expr> spatial = llvm::ArrayRef(node.resultShape()).drop_front().drop_back();
  const Integers sizes = node.numbers(spatial);
  const int64_t count = node.number(product(spatial));
  if (count > maxBytesOfTensor / 32)
    node.fail("has too many points for a table of them");
  const bool alignsCorners = node.intAttr("align_corners", 0) != 0;
  std::vector<double> points;
  forEachIndex(sizes, [&](llvm::ArrayRef<int64_t> at) {
    // A point names the last axis first, and ends in a 1 for the shift.
    for (auto [place, size] : llvm::zip(llvm::reverse(at), llvm::reverse(sizes)))
      points.push_back(alignsCorners ? 2.0 * place / std::max<int64_t>(size - 1, 1) - 1
                                     : (2.0 * place + 1) / size - 1);
    points.push_back(1);
  });
  const Wire grid = node.builder.constant(node.in(0).dtype, {count, std::ssize(sizes) + 1}, points);
  return {node.builder.emit("MatMul", {grid, node.operand(0).transpose({0, 2, 1})})
              .reshape(node.resultShape())};
}

const Listed storedGrid({"stored-grid", "AffineGrid", "as a product with a stored grid",
                         transformPoints});

} // namespace
} // namespace tidy
