// A Pad is a Concat with blocks of its constant, or a Gather that repeats the edge.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wire padAxis(Site &node, Wire x, size_t axis, int64_t before, int64_t after) {
  const int64_t cut = std::max<int64_t>(-before, 0);
  x = x.slice(axis, cut, x.dim(axis) - cut + std::min<int64_t>(after, 0));
  before = std::max<int64_t>(before, 0);
  after = std::max<int64_t>(after, 0);
  const llvm::StringRef mode = node.textAttr("mode", "constant");
  if (before + after == 0)
    return x;
  if (mode == "constant") {
    const Wire fill =
        node.has(2) && node.in(2).count() != 0 ? node.operand(2).reshape({}) : x.literal(0);
    return concatenate({x.block(axis, before, fill), x, x.block(axis, after, fill)}, axis);
  }
  const int64_t length = node.number(x.dim(axis));
  if (length < 1 || length + before + after > maxBytesOfTensor / 8)
    node.fail("repeats an axis that is empty, or too long for a table of its places");
  const int64_t period = mode == "wrap" ? length : std::max<int64_t>(2 * length - 2, 1);
  std::vector<int64_t> sources;
  for (int64_t place = -before; place < length + after; ++place) {
    const int64_t turn = llvm::mod(place, period);
    sources.push_back(mode == "edge"  ? std::clamp<int64_t>(place, 0, length - 1)
                      : turn < length ? turn
                                      : period - turn);
  }
  return x.gather(axis, node.builder.constant(DType::Int64, std::ssize(sources), sources));
}

Wires padOtherwise(Site &node) {
  Wire x = node.operand(0);
  const std::optional<Integers> pads = node.integers(1);
  const std::optional<Integers> named = node.has(3) ? node.integers(3) : axesFrom(0, x.rank());
  if (!pads || !named)
    node.fail("has amounts or axes that are not constant");
  for (auto [entry, axis] : llvm::enumerate(node.axesIn(*named, x.rank())))
    x = padAxis(node, x, axis, (*pads)[entry], (*pads)[entry + named->size()]);
  return {x};
}

const Listed padAsMoves({"pad-as-moves", "Pad", "as a Concat or a Gather", padOtherwise});

} // namespace
} // namespace tidy
