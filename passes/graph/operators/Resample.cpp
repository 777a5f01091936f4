// Operators that read an image at computed coordinates.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace tidy {
namespace {

bool isGiven(const Node &node, size_t input) {
  return node.has(input) && node.in(input).count() != 0;
}

/// A scale such as 0.7f as the fraction that it was meant to be, if float32 then truncates each
/// product as the fraction does: where it is no less, or less by under half a rounding step.
std::optional<std::pair<int64_t, int64_t>> asFraction(double scale) {
  constexpr int64_t maxNumerator = 16;
  for (int64_t numerator = 1; numerator <= maxNumerator && scale > 1e-4; ++numerator) {
    const int64_t denominator = std::llround(static_cast<double>(numerator) / scale);
    const double error =
        scale * static_cast<double>(denominator) / static_cast<double>(numerator) - 1;
    if (error > -0x1p-25 && error <= 0x1p-24)
      return {{numerator, denominator}};
  }
  return std::nullopt;
}

/// The product is rounded to float32 before it is truncated: 10 * 0.7f is 7.
Expr scaled(Node &node, Expr dim, const Scalar &scale) {
  if (scale.number() == 1.0)
    return dim;
  // Past these sizes float32 rounds the product, or takes a fraction for another.
  const bool isWhole = scale.integer().isConstant();
  if (const int64_t largest = rangeOf(isWhole ? dim * scale.integer() : dim).high;
      node.mayAssumeNothing() && !dim.isConstant() && largest > 1 << (isWhole ? 24 : 18) &&
      node.symbols().isExpressible(dim))
    return Expr::unknown();
  if (auto fraction =
          scale.number() && !dim.isConstant() ? asFraction(*scale.number()) : std::nullopt)
    return floorDiv(dim * fraction->first, fraction->second);
  return (Scalar(dim).castTo(DType::Float32) * scale)
      .storedAs(DType::Float32)
      .castTo(DType::Int64)
      .integer();
}

void requireOnePerAxis(const Node &node, size_t count, size_t axes, llvm::StringRef what) {
  if (count != axes)
    node.fail("has {} for {} axes", counted(count, what), axes);
}

void resizeByScales(Node &node, Shape &shape, llvm::ArrayRef<int64_t> axes, size_t input) {
  const Fact &scales = node.in(input);
  if (std::optional<int64_t> count = scales.count())
    requireOnePerAxis(node, *count, axes.size(), "scale");
  for (auto [index, axis] : llvm::enumerate(axes)) {
    Scalar scale = scales.at(static_cast<int64_t>(index));
    Expr size = scaled(node, shape[axis], scale);
    if (!size.isValid())
      size = scale.number() ? node.sizeLike(shape[axis]) : node.sizeFromValues(input);
    shape[axis] = size;
  }
}

/// One scale for all axes, chosen so that the result fits within the sizes, or covers them.
void keepAspectRatio(const Shape &input, llvm::ArrayRef<int64_t> axes, bool within, Shape &sizes,
                     Node &node) {
  std::optional<float> scale;
  Expr involved = 0;
  for (auto [axis, size] : llvm::zip(axes, sizes)) {
    involved = involved + max(input[axis], 0) + max(size, 0);
    float ratio = static_cast<float>(size.offset) / static_cast<float>(input[axis].offset);
    scale = !scale ? ratio : within ? std::min(*scale, ratio) : std::max(*scale, ratio);
  }
  for (auto [axis, size] : llvm::zip(axes, sizes))
    size =
        involved.isConstant()
            ? Scalar::ofReal(std::round(*scale * static_cast<float>(input[axis].offset))).integer()
            : node.sizeLike(involved);
}

void resizeToSizes(Node &node, Shape &shape, llvm::ArrayRef<int64_t> axes) {
  std::optional<Shape> sizes = node.sizes(3);
  if (!sizes) {
    for (int64_t axis : axes)
      shape[axis] = node.sizeFromValues(3);
    return;
  }
  requireOnePerAxis(node, sizes->size(), axes.size(), "size");
  llvm::StringRef policy = node.textAttr("keep_aspect_ratio_policy", "stretch");
  if (policy != "stretch")
    keepAspectRatio(shape, axes, policy == "not_larger", *sizes, node);
  for (auto [axis, size] : llvm::zip(axes, *sizes))
    shape[axis] = size;
}

Integers resizedAxes(const Node &node) {
  const size_t rank = node.shape(0).size();
  if (node.lengthOfAttr("axes") > 0)
    return node.axesIn(*node.intsAttr("axes"), rank);
  return llvm::to_vector<4>(llvm::seq<int64_t>(rank));
}

void inferUpsample(Node &node) {
  Shape shape = node.shape(0);
  if (node.has(1)) {
    resizeByScales(node, shape, resizedAxes(node), 1);
  } else {
    std::vector<double> scales = node.floatsAttr("scales");
    llvm::append_range(scales, node.hasAttr("scales") && scales.empty()
                                   ? *node.intsAttr("scales")
                                   : llvm::ArrayRef<int64_t>());
    requireOnePerAxis(node, scales.size(), shape.size(), "scale");
    for (auto [dim, scale] : llvm::zip(shape, scales))
      dim = scaled(node, dim, Scalar::ofReal(scale));
  }
  node.out().shape = shape;
}

void inferResize(Node &node) {
  if (node.opset() < 11)
    return inferUpsample(node);
  Shape shape = node.shape(0);
  if (isGiven(node, 3))
    resizeToSizes(node, shape, resizedAxes(node));
  else
    resizeByScales(node, shape, resizedAxes(node), 2);
  node.out().shape = shape;
}

void inferAffineGrid(Node &node) {
  std::optional<Shape> size = node.sizes(1);
  if (!size)
    return;
  if (size->size() < 3)
    node.fail("has a size of {} values; it needs 4 or 5", size->size());
  size->erase(size->begin() + 1);
  size->push_back(std::ssize(*size) - 1);
  node.out().shape = size;
}

void inferGridSample(Node &node) {
  Shape shape = node.shapeOfAtLeast(0, 3);
  llvm::ArrayRef<Expr> grid = node.shapeOfRank(1, shape.size());
  llvm::copy(grid.drop_front().drop_back(), shape.begin() + 2);
  node.out().shape = shape;
}

void inferRoiAlign(Node &node) {
  relate(node, "_ c _ _ ..., r 4 -> r c");
  node.out().shape->append({node.intAttr("output_height", 1), node.intAttr("output_width", 1)});
}

void inferRoiPool(Node &node) {
  relate(node, "_ c _ _, r _ -> r c");
  if (std::optional<Shape> pooled = node.sizesOrAttr(3, "pooled_shape"))
    node.out().shape->append(*pooled);
  else
    node.rankFromValues(3);
}

void inferImageDecoder(Node &node) {
  node.out().shape = {node.sizeFromValues(0), node.sizeFromValues(0),
                      node.textAttr("pixel_format") == "Grayscale" ? 1 : 3};
}

} // namespace

void addResample(Registry &registry) {
  registry.add(onnxDomain, "Resize", {.shapes = inferResize, .sizeInputs = {2, 3}});
  registry.add(onnxDomain, "Upsample", {inferUpsample});
  registry.add(nchwcDomain, "Upsample", {inferUpsample});
  registry.add(onnxDomain, "AffineGrid", {inferAffineGrid});
  registry.add(onnxDomain, "GridSample", {inferGridSample});
  registry.add(ortDomain, "GridSample", {inferGridSample});
  registry.add(onnxDomain, "RoiAlign", {inferRoiAlign});
  registry.add(onnxDomain, "MaxRoiPool", {inferRoiPool});
  registry.add(ortDomain, "CropAndResize", {inferRoiPool});
  registry.add(onnxDomain, "ImageDecoder", {inferImageDecoder});
  // From onnxruntime-extensions, whose pre-processing is often part of a published model.
  registry.add("com.microsoft.extensions", "DecodeImage", {inferImageDecoder});
  registry.add("com.microsoft.extensions", "EncodeImage",
               {[](Node &node) { node.out().shape = Shape{node.sizeFromValues(0)}; }});
}

} // namespace tidy
