// A deformable convolution samples the image at each of its moved taps, and multiplies as any does.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/window/Sampler.h"
#include "fixits/graph/forms/window/Window.h"

namespace tidy {
namespace {

enum DeformInput : uint8_t { Image, Kernel, Offsets, Bias, Modulation };

Wires sampleTaps(Site &node) {
  const SlidingWindow window(node);
  const size_t count = window.input.size();
  const int64_t taps = node.number(product(llvm::ArrayRef(node.shape(Kernel)).drop_front(2)));
  const int64_t places = node.number(product(llvm::ArrayRef(node.resultShape()).drop_front(2)));
  if (node.number(Expr(taps) * places) > maxBytesOfTensor / 8)
    node.fail("has too many taps for a table of their places");
  // The channels that share their offsets are an image of their own.
  const int64_t sharing = node.intAttr("offset_group", 1);
  Shape sizes = node.shape(Image);
  sizes[0] = sizes[0] * sharing;
  sizes[1] = floorDiv(sizes[1], sharing);
  const Wire image = node.operand(Image).reshape(sizes);
  const Wire offsets =
      node.operand(Offsets).reshape({sizes[0], taps, static_cast<int64_t>(count), places});
  Wires coordinates;
  for (size_t axis = 0; axis < count; ++axis) {
    std::vector<double> unmoved;
    forEachIndex(window.kernel, [&](llvm::ArrayRef<int64_t> tap) {
      forEachIndex(window.output, [&](llvm::ArrayRef<int64_t> at) {
        unmoved.push_back(at[axis] * window.strides[axis] + tap[axis] * window.dilations[axis] -
                          window.before[axis]);
      });
    });
    coordinates.push_back(offsets.slice(2, axis, 1).reshape({sizes[0], taps * places}) +
                          node.builder.constant(image.dtype(), taps * places, unmoved));
  }
  Wire sampled = sampleImage(node, image, coordinates, /*isNearest=*/false);
  if (node.has(Modulation))
    sampled = sampled * node.operand(Modulation).reshape({sizes[0], 1, taps * places});
  const int64_t groups = node.intAttr("group", 1);
  const Wire weights = node.operand(Kernel).reshape(
      {groups, floorDiv(node.dim(Kernel, 0), groups), node.dim(Kernel, 1) * taps});
  return {convolveTaps(node, sampled, weights, node.operand(Bias))};
}

const Listed sampledTaps({"sampled-taps", "DeformConv", "as gathers and a matrix product",
                          sampleTaps});

} // namespace
} // namespace tidy
