// An operator that copies elements along each axis is a Gather along each.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"

namespace tidy {
namespace {

/// Where along an axis each element of the result comes from; missing if they all stay.
Wire sourcesAlong(Site &node, size_t axis, Expr length) {
  const Expr count = node.resultShape()[axis];
  const Wire places = node.builder.iota(count);
  if (node.isAmong("Expand Tile"))
    return count == length ? Wire() : places % length;
  const std::optional<Integers> named =
      node.has(3) ? node.integers(3) : axesFrom(0, node.number(node.dim(1, 0)));
  const std::optional<Integers> steps =
      node.has(4) ? node.integers(4) : Integers(node.number(node.dim(1, 0)), 1);
  if (!named || !steps)
    node.fail("has axes or steps that are not constant");
  const Integers axes = node.axesIn(*named, node.shape(0).size());
  const size_t entry = llvm::find(axes, axis) - axes.begin();
  if (entry == axes.size() || (count == length && (*steps)[entry] > 0))
    return {};
  const Wire start = fromFront(node, node.operand(1).element(entry), length);
  return min(max(start, 0), length - 1) + places * (*steps)[entry];
}

Wires moveByGathers(Site &node) {
  Shape sizes = node.shape(0);
  node.numbers(node.resultShape());
  if (product(node.resultShape()) == 0)
    return {};
  sizes.insert(sizes.begin(), node.resultShape().size() - sizes.size(), 1);
  Wire x = node.operand(0).reshape(sizes);
  for (auto [axis, length] : llvm::enumerate(sizes))
    if (const Wire sources = sourcesAlong(node, axis, length))
      x = x.gather(axis, sources);
  return {x};
}

const Listed moveAsGather({"move-as-gather", "Expand Slice Tile", "as a Gather along each axis",
                           moveByGathers});

} // namespace
} // namespace tidy
