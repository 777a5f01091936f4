// A Resize of fixed sizes reads stored places along each axis, and blends them with stored weights.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

/// In float32, as ONNX Runtime does, since a rounding may choose the other neighbour.
float sourceOf(Site &node, float place, float from, float to, float scale) {
  const llvm::StringRef mode = node.textAttr("coordinate_transformation_mode", "half_pixel");
  if (mode == "asymmetric")
    return place / scale;
  if (mode == "align_corners")
    return to > 1 ? place * (from - 1) / (to - 1) : 0;
  if (mode == "tf_half_pixel_for_nn")
    return (place + 0.5F) / scale;
  if (mode != "half_pixel" && mode != "pytorch_half_pixel")
    node.fail("has the coordinates `{}`", mode);
  return mode == "half_pixel" || to > 1 ? (place + 0.5F) / scale - 0.5F : 0;
}

float nearestTo(Site &node, float source) {
  const llvm::StringRef mode = node.textAttr("nearest_mode", "round_prefer_floor");
  if (mode == "floor" || mode == "ceil")
    return mode == "floor" ? std::floor(source) : std::ceil(source);
  if (const float distance = std::abs(source - std::floor(source) - 0.5F);
      distance > 0 && distance < 1e-4F)
    node.fail("reads between two pixels so near the middle that rounding decides which it takes");
  return mode == "round_prefer_floor" && source == std::floor(source) + 0.5F ? std::floor(source)
                                                                             : std::round(source);
}

Wire resizeAxis(Site &node, Wire x, size_t axis, int64_t to, float scale) {
  const int64_t from = node.number(x.dim(axis));
  const bool isNearest = node.textAttr("mode", "nearest") == "nearest";
  std::vector<int64_t> lower;
  std::vector<int64_t> upper;
  std::vector<double> shares;
  for (int64_t place = 0; place < to; ++place) {
    float source = sourceOf(node, place, from, to, scale);
    source = std::clamp<float>(isNearest ? nearestTo(node, source) : source, 0, from - 1);
    lower.push_back(static_cast<int64_t>(source));
    upper.push_back(std::min(lower.back() + 1, from - 1));
    // At the end both are one element, and a weight of 0 would turn an infinity into NaN.
    shares.push_back(upper.back() == lower.back() ? 0.5 : source - lower.back());
  }
  auto at = [&](const std::vector<int64_t> &places) {
    return x.gather(axis, node.builder.constant(DType::Int32, to, places));
  };
  if (isNearest)
    return at(lower);
  const Wire share = node.builder.constant(x.dtype(), to, shares).along(axis, x.rank());
  return at(lower) * (1 - share) + at(upper) * share;
}

Wires resizeByGathers(Site &node) {
  Wire x = node.operand(0);
  const llvm::StringRef mode = node.textAttr("mode", "nearest");
  if (mode == "cubic" || node.intAttr("antialias", 0) != 0)
    node.fail("{}, for which there is no form", mode == "cubic" ? "is cubic" : "antialiases");
  if (mode == "linear" && !isReal(x.dtype()))
    node.fail("blends integers; cast them to float32 before it");
  if (node.textAttr("keep_aspect_ratio_policy", "stretch") != "stretch")
    node.fail("keeps its aspect ratio; give it the very sizes instead");
  const Integers axes =
      node.hasAttr("axes") ? node.axesIn(*node.intsAttr("axes"), x.rank()) : axesFrom(0, x.rank());
  const bool hasScales = node.has(2) && node.in(2).count() != 0;
  for (auto [entry, axis] : llvm::enumerate(axes)) {
    const int64_t from = node.number(x.dim(axis));
    const int64_t to = node.number(node.resultShape()[axis]);
    const std::optional<double> scale =
        hasScales ? node.in(2).at(entry).number() : static_cast<float>(to) / from;
    if (!scale || from < 1 || to > 1 << 24)
      node.fail("has scales that are not constant, or an axis that is empty or very long");
    if (*scale != 1 && node.shape(0) == node.resultShape())
      node.fail("has a scale that changes no size, on which runtimes differ");
    if (*scale != 1)
      x = resizeAxis(node, x, axis, to, static_cast<float>(*scale));
  }
  return {x};
}

const Listed gatheredResize({"gathered-resize", "Resize", "as gathers along each axis",
                             resizeByGathers});

} // namespace
} // namespace tidy
