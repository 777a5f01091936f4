// Views with few axes, which the forms that lower a rank share.

#pragma once

#include "fixits/graph/forms/Form.h"

namespace tidy {

/// With axes of size 1 in front, for a target whose operators want exactly four.
inline Shape withFourAxes(Shape shape) {
  shape.insert(shape.begin(), 4 - std::min<size_t>(shape.size(), 4), 1);
  return shape;
}

/// As [all before, the axis, all after].
inline Shape aroundAxis(llvm::ArrayRef<Expr> shape, size_t axis) {
  return {product(shape.take_front(axis)), shape[axis], product(shape.drop_front(axis + 1))};
}

/// For shapes that broadcast to the last of them: each with the same, smallest rank. Neighbouring
/// axes become one where every shape either has both in full or stretches both.
inline llvm::SmallVector<Shape> mergedAlike(llvm::ArrayRef<Shape> shapes) {
  const Shape &whole = shapes.back();
  llvm::SmallVector<Shape> merged(shapes.size());
  llvm::SmallVector<bool> before;
  for (auto [axis, size] : llvm::enumerate(whole)) {
    if (size == 1)
      continue;
    llvm::SmallVector<bool> isFull;
    for (const Shape &shape : shapes) {
      const size_t absent = whole.size() - shape.size();
      const Expr own = axis < absent ? 1 : shape[axis - absent];
      if (own != 1 && own != size)
        throw Conflict{"has an operand that may or may not broadcast"};
      isFull.push_back(own != 1);
    }
    for (auto [shape, full] : llvm::zip(merged, isFull)) {
      if (isFull != before)
        shape.push_back(1);
      shape.back() = full ? shape.back() * size : shape.back();
    }
    before = isFull;
  }
  return merged;
}

} // namespace tidy
