// A ConvTranspose is a Conv with mirrored weights, on an input with zeros between its elements.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/rank/Axes.h"
#include "fixits/graph/forms/window/Window.h"

namespace tidy {
namespace {

Wires convolveSpread(Site &node) {
  // An infinite weight would meet the zeros.
  if (!node.in(1).dependence.isConstant())
    node.fail("has weights that are not constant");
  const SlidingWindow window(node);
  Wire x = node.operand(0);
  Integers pads(2 * window.input.size());
  for (auto [index, length] : llvm::enumerate(window.input)) {
    const size_t axis = 2 + index;
    Shape sizes = x.shape();
    const Shape around = aroundAxis(sizes, axis);
    sizes[axis] = length * window.strides[index];
    x = x.reshape({around[0] * length, 1, around[2]})
            .resize(1, window.strides[index])
            .reshape(sizes);
    const int64_t before = window.reach(index) - window.before[index];
    const int64_t after = window.output[index] + window.reach(index) - before - sizes[axis].offset;
    const int64_t cut = std::max<int64_t>(-before, 0);
    x = x.slice(axis, cut, sizes[axis] - cut + std::min<int64_t>(after, 0));
    pads[index] = std::max<int64_t>(before, 0);
    pads[window.input.size() + index] = std::max<int64_t>(after, 0);
  }

  const int64_t groups = node.intAttr("group", 1);
  Shape sizes = node.shape(1);
  const Expr taps = product(llvm::ArrayRef(sizes).drop_front(2));
  const Wire mirrored = node.operand(1)
                            .reshape({groups, floorDiv(sizes[0], groups), sizes[1], taps})
                            .transpose({0, 2, 1, 3})
                            .gather(3, (taps - 1) - node.builder.iota(taps));
  sizes[0] = node.resultShape()[1];
  sizes[1] = mirrored.dim(2);
  Wires inputs = {x, mirrored.reshape(sizes)};
  if (node.has(2))
    inputs.push_back(node.operand(2));
  return {node.builder.emit("Conv", inputs,
                            {{"kernel_shape", window.kernel},
                             {"dilations", window.dilations},
                             {"pads", pads},
                             {"group", groups}})};
}

const Listed spreadInput({"spread-input", "ConvTranspose",
                          "as a Conv of the input with zeros between its elements",
                          convolveSpread});

} // namespace
} // namespace tidy
