// Operators that slide a window along axes: convolutions, pools and short-time transforms.

#include "passes/graph/operators/Demands.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

/// The geometry along one axis.
struct Window {
  Expr kernel;
  int64_t stride, dilation, padBefore, padAfter;

  Expr span() const { return (kernel - 1) * dilation + 1; }
  Expr padding() const { return Expr(padBefore) + padAfter; }
};

Integers perAxis(const Node &node, llvm::StringRef name, size_t count, int64_t fallback) {
  llvm::ArrayRef<int64_t> given = node.intsAttr(name).value_or(llvm::ArrayRef<int64_t>());
  if (given.empty())
    return Integers(count, fallback);
  if (given.size() != count)
    node.fail("has {} in `{}` where its input needs {}", counted(given.size(), "value"), name,
              count);
  if (fallback > 0 && *llvm::min_element(given) < 1)
    node.fail("has a value below 1 in `{}`", name);
  return Integers(given);
}

bool padsToSame(const Node &node) { return node.textAttr("auto_pad").starts_with("SAME"); }

llvm::SmallVector<Window, 3> windowsOf(const Node &node, llvm::ArrayRef<Expr> kernel) {
  const size_t count = kernel.size();
  Integers strides = perAxis(node, "strides", count, 1);
  Integers dilations = perAxis(node, "dilations", count, 1);
  Integers pads = padsToSame(node) || node.textAttr("auto_pad") == "VALID"
                      ? Integers(2 * count, 0)
                      : perAxis(node, "pads", 2 * count, 0);
  llvm::SmallVector<Window, 3> windows;
  for (size_t axis = 0; axis < count; ++axis)
    windows.push_back(
        {kernel[axis], strides[axis], dilations[axis], pads[axis], pads[count + axis]});
  return windows;
}

Shape kernelAttr(const Node &node, size_t count) {
  if (!node.hasAttr("kernel_shape"))
    node.fail("lacks the attribute `kernel_shape`");
  Integers kernel = perAxis(node, "kernel_shape", count, 1);
  return {kernel.begin(), kernel.end()};
}

/// How many times a window fits, given the room that is left beside it.
Expr placements(Expr room, Expr stride) { return floorDiv(room, stride) + 1; }

enum class Layout { ChannelsFirst, ChannelsLast, ByAttribute };

/// Lets a rule be written for [batch, channels, spatial...] whatever the node's layout.
void inLayout(Node &node, Layout layout, llvm::function_ref<void(Shape &)> transform) {
  const bool last = layout == Layout::ChannelsLast ||
                    (layout == Layout::ByAttribute && node.intAttr("channels_last", 0) != 0);
  Shape shape = node.shapeOfAtLeast(0, 3);
  if (last)
    std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  transform(shape);
  if (last)
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  node.out().shape = shape;
}

void convolve(Node &node, Shape &shape, Shape weights, bool checksChannels) {
  if (checksChannels)
    node.same(shape[1], weights[1] * node.intAttr("group", 1), "the number of input channels");
  shape[1] = weights[0];
  for (auto [dim, window] : llvm::zip(llvm::drop_begin(shape, 2),
                                      windowsOf(node, llvm::ArrayRef(weights).drop_front(2)))) {
    Expr room = dim + window.padding() - window.span();
    Expr size = padsToSame(node)    ? ceilDiv(dim, window.stride)
                : room.isConstant() ? truncDiv(room, window.stride) + 1
                                    : placements(room, window.stride);
    if (size.isConstant() && size.offset < 1 && dim != 0)
      node.fail("has a window of {} on an axis of size {}", window.span().str(), dim.str());
    if (!size.isConstant())
      node.wantAtMost(1, size);
    dim = size;
  }
}

Inference convolution(size_t weights = 1, Layout layout = Layout::ChannelsFirst) {
  return [=](Node &node) {
    inLayout(node, layout, [&](Shape &shape) {
      convolve(node, shape, node.shapeOfRank(weights, shape.size()), /*checksChannels=*/true);
    });
  };
}

/// The weights are channels-last too, unless they were packed as they are for the plain layout.
void inferNhwcConv(Node &node) {
  inLayout(node, Layout::ChannelsLast, [&](Shape &shape) {
    Shape weights = node.shapeOfRank(1, shape.size());
    std::rotate(weights.begin() + 1, weights.end() - 1, weights.end());
    if (node.hasAttr("kernel_shape"))
      llvm::copy(kernelAttr(node, shape.size() - 2), weights.begin() + 2);
    convolve(node, shape, weights, /*checksChannels=*/false);
  });
}

void inferBlockedConv(Node &node) {
  inLayout(node, Layout::ChannelsFirst, [&](Shape &shape) {
    convolve(node, shape, node.shapeOfRank(1, shape.size()), /*checksChannels=*/false);
  });
}

void inferConvTranspose(Node &node) {
  Shape shape = node.shapeOfAtLeast(0, 3);
  llvm::ArrayRef<Expr> weights = node.shapeOfRank(1, shape.size());
  const size_t count = shape.size() - 2;
  node.same(shape[1], weights[0], "the number of input channels");
  shape[1] = weights[1] * node.intAttr("group", 1);
  llvm::ArrayRef<int64_t> given = node.intsAttr("output_shape").value_or(llvm::ArrayRef<int64_t>());
  Integers extra = perAxis(node, "output_padding", count, 0);
  for (auto [axis, window] : llvm::enumerate(windowsOf(node, weights.drop_front(2)))) {
    Expr &dim = shape[axis + 2];
    Expr full = (dim - 1) * window.stride + extra[axis] + window.span();
    if (given.size() >= count)
      dim = given.take_back(count)[axis];
    else
      dim = padsToSame(node) ? min(full, dim * window.stride) : full - window.padding();
  }
  node.out().shape = shape;
}

void inferConvTransposeWithPads(Node &node) {
  inferConvTranspose(node);
  if (!node.has(2) || node.textAttr("auto_pad", "NOTSET") != "NOTSET")
    return;
  const llvm::MutableArrayRef<Expr> sizes = llvm::MutableArrayRef(*node.out().shape).drop_front(2);
  expectShape(node, 2, Expr(std::ssize(sizes) * 2));
  const std::optional<Shape> pads = node.sizes(2);
  for (auto [axis, size] : llvm::enumerate(sizes))
    size = pads ? size - (*pads)[axis] - (*pads)[axis + sizes.size()] : node.sizeFromValues(2);
}

Expr pooledSize(Node &node, Expr dim, const Window &window) {
  // ONNX Runtime leaves dilation out when it works out SAME padding.
  if (padsToSame(node))
    return ceilDiv(dim, window.stride) + floorDiv(window.kernel - window.span(), window.stride);
  Expr room = dim + window.padding() - window.span();
  if (node.intAttr("ceil_mode", 0) == 0 && !room.isConstant())
    node.wantAtMost(0, room);
  // ONNX Runtime rounds towards zero, so a window that overhangs by less than a stride counts.
  if (node.intAttr("ceil_mode", 0) == 0 && room.isConstant())
    return truncDiv(room, window.stride) + 1;
  if (node.intAttr("ceil_mode", 0) == 0 && window.stride == 1)
    return room + 1;
  if (node.intAttr("ceil_mode", 0) == 0) {
    // One that overhangs by more gives an empty result. An empty axis is an error.
    const Expr leastRoom = room - dim + std::max<int64_t>(rangeOf(dim).low, 1);
    const bool mayBeEmpty =
        node.mayAssumeNothing() && !provablyAtMost(1 - window.stride, leastRoom);
    return max(placements(room, window.stride),
               mayBeEmpty ? min(ceilDiv(room, window.stride) + 1, 1) : 1);
  }
  // A last window that would start in the padding is dropped.
  return min(ceilDiv(room, window.stride) + 1, ceilDiv(dim + window.padBefore, window.stride));
}

Inference pool(Layout layout = Layout::ChannelsFirst) {
  return [=](Node &node) {
    inLayout(node, layout, [&](Shape &shape) {
      for (auto [dim, window] : llvm::zip(llvm::drop_begin(shape, 2),
                                          windowsOf(node, kernelAttr(node, shape.size() - 2))))
        dim = pooledSize(node, dim, window);
    });
    node.out(1).shape = node.out().shape;
  };
}

void inferMaxUnpool(Node &node) {
  if (node.has(2)) {
    node.out().shape = node.sizes(2);
    return;
  }
  inLayout(node, Layout::ChannelsFirst, [&](Shape &shape) {
    for (auto [dim, window] :
         llvm::zip(llvm::drop_begin(shape, 2), windowsOf(node, kernelAttr(node, shape.size() - 2))))
      dim = (dim - 1) * window.stride + window.kernel - window.padding();
  });
}

void inferCol2Im(Node &node) {
  const Shape &columns = node.shapeOfRank(0, 3);
  std::optional<Shape> image = node.sizes(1);
  std::optional<Shape> block = node.sizes(2);
  if (!image || !block)
    return;
  if (image->size() != block->size())
    node.fail("has {} for an image of {} axes", counted(block->size(), "block size"),
              image->size());
  Expr blocks = 1;
  for (auto [size, window] : llvm::zip(*image, windowsOf(node, *block)))
    blocks = blocks * placements(size + window.padding() - window.span(), window.stride);
  node.same(columns[2], blocks, "the number of blocks");
  expectMultiple(node, columns[1], product(*block), "its rows");
  node.out().shape = {columns[0], floorDiv(columns[1], product(*block))};
  node.out().shape->append(*image);
}

void inferDft(Node &node) {
  Shape shape = node.shapeOfAtLeast(0, 2);
  const bool oneSided = node.intAttr("onesided", 0) != 0;
  const bool toReal = oneSided && node.intAttr("inverse", 0) != 0;
  std::optional<Integers> axes =
      node.has(2) ? node.integers(2) : Integers{node.intAttr("axis", node.opset() < 20 ? 1 : -2)};
  if (axes && axes->size() == 1) {
    Expr &dim = shape[node.axisIn(axes->front(), shape.size())];
    Expr length = node.has(1) ? node.size(1) : toReal ? (dim - 1) * 2 : dim;
    dim = oneSided && !toReal ? floorDiv(length, 2) + 1 : length;
  } else if (oneSided || node.has(1)) {
    for (Expr &dim : llvm::drop_end(shape))
      dim = node.sizeFromValues(2);
  }
  shape.back() = toReal ? 1 : 2;
  node.out().shape = shape;
}

void inferStft(Node &node) {
  const Shape &signal = node.shapeOfAtLeast(0, 2);
  Expr frame = node.has(2) ? node.dim(2, 0) : node.has(3) ? node.size(3) : signal[1];
  Expr bins = node.intAttr("onesided", 1) != 0 ? floorDiv(frame, 2) + 1 : frame;
  node.wantAtMost(frame, signal[1]);
  node.out().shape = {signal[0], placements(signal[1] - frame, node.size(1)), bins, 2};
}

/// The signal is the last axis, or the last few. Its spectrum has a further one, for the two parts.
void inferRealFft(Node &node) {
  Shape &shape = node.out().shape.emplace(node.shapeOfAtLeast(0, 1));
  if (node.intAttr("onesided", 1) != 0)
    shape.back() = floorDiv(shape.back(), 2) + 1;
  shape.push_back(2);
}

void inferInverseRealFft(Node &node) {
  Shape &shape = node.out().shape.emplace(llvm::drop_end(node.shapeOfAtLeast(0, 2)));
  if (node.intAttr("onesided", 1) != 0)
    shape.back() = (shape.back() - 1) * 2;
}

void inferUnfold(Node &node) {
  Shape shape = node.shape(0);
  Expr &dim = shape[node.axisIn(node.intAttr("dim", -1), shape.size())];
  node.wantAtMost(node.intAttr("size"), dim);
  dim = placements(dim - node.intAttr("size"), node.intAttr("step", 1));
  shape.push_back(node.intAttr("size"));
  node.out().shape = shape;
}

/// Channels are padded to a block of 8 or 16, according to the CPU that the model was optimised on.
/// Only the weights of the convolution that follows tell which; a pool takes whole blocks only.
void inferReorderInput(Node &node) {
  Shape shape = node.shapeOfAtLeast(0, 3);
  if (node.intAttr("channels_last", 0) != 0)
    std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  const Expr narrow = ceilDiv(shape[1], 8) * 8;
  const Expr wide = ceilDiv(shape[1], 16) * 16;
  llvm::ArrayRef<int64_t> weights = node.weightsOfReader();
  if (weights.size() >= 2)
    shape[1] = wide == weights[weights[1] == 1 ? 0 : 1] ? wide : narrow;
  else if (narrow != shape[1])
    shape[1] = narrow == wide ? wide : Expr::unknown();
  node.out().shape = shape;
}

void inferReorderOutput(Node &node) {
  relate(node, node.intAttr("channels_last", 0) != 0 ? "n _ ... -> n ... @channels"
                                                     : "n _ ... -> n @channels ...");
}

} // namespace

void addWindow(Registry &registry) {
  registry.add(onnxDomain, "Conv ConvInteger DeformConv", {convolution()});
  registry.add(onnxDomain, "QLinearConv", {convolution(3)});
  registry.add(onnxDomain, "ConvTranspose", {inferConvTranspose});
  registry.add(onnxDomain, "AveragePool LpPool MaxPool", {pool()});
  registry.add(onnxDomain, "MaxUnpool", {inferMaxUnpool});
  registry.add(onnxDomain, "Col2Im", {inferCol2Im});
  registry.add(onnxDomain, "DFT", {inferDft});
  registry.add(onnxDomain, "STFT", {inferStft});

  registry.add(ortDomain, "FusedConv", {convolution()});
  registry.add(ortDomain, "NhwcConv NhwcFusedConv", {inferNhwcConv});
  registry.add(ortDomain, "QLinearConv", {convolution(3, Layout::ByAttribute), typeOfInput(7)});
  registry.add(ortDomain, "MaxpoolWithMask", {pool()});
  registry.add(ortDomain, "NhwcMaxPool", {pool(Layout::ChannelsLast)});
  registry.add(ortDomain, "QLinearAveragePool", {pool(Layout::ByAttribute)});
  registry.add(ortDomain, "ConvTransposeWithDynamicPads", {inferConvTransposeWithPads});
  registry.add(
      ortDomain, "WordConvEmbedding",
      {[](Node &node) { node.out().shape = {node.dim(0, 0), node.dim(1, 0)}; }, typeOfInput(1)});
  registry.add(ortDomain, "Rfft", {inferRealFft});
  registry.add(ortDomain, "Irfft", {inferInverseRealFft});
  registry.add(ortDomain, "UnfoldTensor", {inferUnfold});

  registry.add(nchwcDomain, "Conv", {inferBlockedConv});
  registry.add(nchwcDomain, "AveragePool MaxPool", {pool()});
  registry.add(nchwcDomain, "ReorderInput", {inferReorderInput});
  registry.add(nchwcDomain, "ReorderOutput", {inferReorderOutput});
}

} // namespace tidy
