// Any window is a Gather of the elements under its taps, and a product or a reduction of those.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/window/Window.h"

namespace tidy {
namespace {

constexpr int64_t maxTapPlaces = 1 << 22;
constexpr int64_t outside = -1;

/// For each tap and then each place of the result, the element of the flat input that it reads.
std::vector<int64_t> placesOfTaps(Site &node, const SlidingWindow &window) {
  std::vector<int64_t> places;
  forEachIndex(window.kernel, [&](llvm::ArrayRef<int64_t> tap) {
    forEachIndex(window.output, [&](llvm::ArrayRef<int64_t> at) {
      int64_t flat = 0;
      for (size_t axis = 0; axis < tap.size() && flat != outside; ++axis) {
        const int64_t offset = tap[axis] * window.dilations[axis] - window.before[axis];
        const int64_t stride = window.strides[axis];
        const int64_t place = node.type() != "ConvTranspose"      ? at[axis] * stride + offset
                              : (at[axis] - offset) % stride == 0 ? (at[axis] - offset) / stride
                                                                  : outside;
        flat =
            place < 0 || place >= window.input[axis] ? outside : flat * window.input[axis] + place;
      }
      places.push_back(flat);
    });
  });
  return places;
}

/// For each place of the result, how many elements an AveragePool divides by.
std::vector<double> divisorsOf(Site &node, const SlidingWindow &window) {
  const bool countsPadding = node.intAttr("count_include_pad", 0) != 0;
  std::vector<double> divisors;
  forEachIndex(window.output, [&](llvm::ArrayRef<int64_t> at) {
    double &divisor = divisors.emplace_back(1);
    for (size_t axis = 0; axis < at.size(); ++axis)
      divisor *= llvm::count_if(llvm::seq(window.kernel[axis]), [&](int64_t tap) {
        const int64_t place =
            at[axis] * window.strides[axis] + tap * window.dilations[axis] - window.before[axis];
        return countsPadding ? place < window.input[axis] + window.after[axis]
                             : place >= 0 && place < window.input[axis];
      });
  });
  return divisors;
}

Wires gatherTaps(Site &node) {
  const SlidingWindow window(node);
  const bool isPool = node.type().ends_with("Pool");
  if (node.isUsed(1) || (!isPool && !node.in(1).dependence.isConstant()))
    return {};
  auto countOf = [](const Integers &sizes) { return product(Shape(sizes.begin(), sizes.end())); };
  const int64_t taps = node.number(countOf(window.kernel));
  const int64_t results = node.number(countOf(window.output));
  const int64_t elements = node.number(countOf(window.input));
  if (node.number(Expr(taps) * results) > maxTapPlaces)
    node.fail("reads {} places, and a table of them may hold {}", taps * results, maxTapPlaces);
  std::vector<int64_t> places = placesOfTaps(node, window);
  Wire x = node.operand(0).reshape({node.dim(0, 0), node.dim(0, 1), elements});
  if (node.type() == "MaxPool") {
    // A tap in the padding reads another element of its window again.
    for (int64_t result = 0; result < results; ++result) {
      int64_t inside = outside;
      for (int64_t tap = 0; tap < taps; ++tap)
        inside = std::max(inside, places[tap * results + result]);
      if (inside == outside)
        node.fail("has a window that holds no element");
      for (int64_t tap = 0; tap < taps; ++tap)
        if (int64_t &place = places[tap * results + result]; place == outside)
          place = inside;
    }
  } else if (llvm::is_contained(places, outside)) {
    x = x.resize(2, elements + 1);
    llvm::replace(places, outside, elements);
  }
  x = x.gather(2, node.builder.constant(DType::Int32, std::ssize(places), places));

  if (isPool) {
    x = x.reshape({x.dim(0), x.dim(1), taps, results});
    x = node.type() == "MaxPool"
            ? x.reduce("ReduceMax", 2, true)
            : x.reduce("ReduceSum", 2, true) /
                  node.builder.constant(x.dtype(), results, divisorsOf(node, window));
    return {x.reshape(node.resultShape())};
  }
  const int64_t groups = node.intAttr("group", 1);
  Wire weights =
      node.operand(1).reshape({groups, floorDiv(node.dim(1, 0), groups), node.dim(1, 1), taps});
  if (node.type() == "ConvTranspose")
    weights = weights.transpose({0, 2, 1, 3});
  return {convolveTaps(node, x, weights.reshape({groups, weights.dim(1), weights.dim(2) * taps}),
                       node.operand(2))};
}

const Listed gatheredTaps({"gathered-taps", "AveragePool Conv ConvTranspose MaxPool",
                           "as a Gather of its taps, and a product or a reduction", gatherTaps});

} // namespace
} // namespace tidy
