#include "fixits/graph/forms/window/Window.h"

namespace tidy {

SlidingWindow::SlidingWindow(Site &node)
    : input(node.numbers(llvm::ArrayRef(node.shapeOfAtLeast(0, 3)).drop_front(2))),
      output(node.numbers(llvm::ArrayRef(node.resultShape()).drop_front(2))) {
  const size_t count = input.size();
  auto listOf = [&](llvm::StringRef name, size_t length, int64_t usual) {
    const auto given = node.intsAttr(name);
    return given && given->size() == length ? Integers(*given) : Integers(length, usual);
  };
  kernel = node.type().contains("Conv") ? node.numbers(llvm::ArrayRef(node.shape(1)).drop_front(2))
                                        : listOf("kernel_shape", count, 1);
  strides = listOf("strides", count, 1);
  dilations = listOf("dilations", count, 1);
  const llvm::StringRef automatic = node.textAttr("auto_pad", "NOTSET");
  const Integers pads =
      automatic == "NOTSET" ? listOf("pads", 2 * count, 0) : Integers(2 * count, 0);
  const Integers extra = listOf("output_padding", count, 0);
  for (size_t axis = 0; axis < count; ++axis) {
    before.push_back(pads[axis]);
    after.push_back(pads[count + axis]);
    if (!automatic.starts_with("SAME") && !node.hasAttr("output_shape"))
      continue;
    const int64_t total = std::max<int64_t>(
        node.type() == "ConvTranspose"
            ? (input[axis] - 1) * strides[axis] + reach(axis) + 1 + extra[axis] - output[axis]
            : (output[axis] - 1) * strides[axis] + reach(axis) + 1 - input[axis],
        0);
    before[axis] = automatic == "SAME_UPPER" ? total / 2 : total - total / 2;
    after[axis] = total - before[axis];
  }
}

Wire convolveTaps(Site &node, Wire taps, Wire weights, Wire bias) {
  const Shape &result = node.resultShape();
  const Expr places = product(llvm::ArrayRef(result).drop_front(2));
  const Wire sums =
      node.builder
          .emit("MatMul",
                {weights, taps.reshape({result[0], weights.dim(0), weights.dim(2), places})})
          .reshape({result[0], result[1], places});
  return (bias ? sums + bias.along(0, 2) : sums).reshape(result);
}

} // namespace tidy
