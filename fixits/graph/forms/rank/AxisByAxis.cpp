// An operator that treats each axis by itself can take them one at a time.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/rank/Axes.h"

namespace tidy {
namespace {

/// The node's work along axis 1 of three, which stands for `axis`; `x` itself if it does none.
Wire alongOneAxis(Site &node, Wire x, size_t axis) {
  Builder &builder = node.builder;
  const Expr length = node.resultShape()[axis];
  if (node.type() == "Expand")
    return x.expand({x.dim(0), length, x.dim(2)});
  if (node.type() == "Tile")
    return length == x.dim(1)
               ? x
               : builder.emit("Tile", {x, builder.sizes({1, floorDiv(length, x.dim(1)), 1})});
  const std::optional<Integers> firsts = node.integers(1);
  const std::optional<Integers> named =
      node.has(3)
          ? node.integers(3)
          : axesFrom(0, node.type() == "Pad" || !firsts ? node.shape(0).size() : firsts->size());
  if (!firsts || !named)
    node.fail("has limits or axes that are not constant");
  const Integers axes = node.axesIn(*named, node.shape(0).size());
  const size_t entry = llvm::find(axes, axis) - axes.begin();
  if (entry == axes.size())
    return x;
  if (node.type() == "Pad") {
    const Shape pads = {0, (*firsts)[entry], 0, 0, (*firsts)[entry + axes.size()], 0};
    return pads[1] == 0 && pads[4] == 0
               ? x
               : node.copy({x, builder.sizes(pads), node.operand(2), Wire()}).front();
  }
  auto entryOf = [&](size_t input) {
    return node.has(input) ? node.operand(input).slice(0, entry, 1).cast(DType::Int64) : Wire();
  };
  if (length == x.dim(1) && (!node.has(4) || entryOf(4).number() > 0.0))
    return x;
  return node.copy({x, entryOf(1), entryOf(2), builder.sizes(Expr(1)), entryOf(4)}).front();
}

Wires axisByAxis(Site &node) {
  Wire x = node.operand(0);
  Shape sizes = x.shape();
  sizes.insert(sizes.begin(), node.resultShape().size() - sizes.size(), 1);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    x = alongOneAxis(node, x.reshape(aroundAxis(sizes, axis)), axis);
    sizes[axis] = node.resultShape()[axis];
  }
  return {x.reshape(sizes)};
}

const Listed oneAxisAtATime({.name = "axis-by-axis",
                             .operators = "Expand Pad Slice Tile",
                             .title = "one axis at a time",
                             .write = axisByAxis,
                             .keepsOperator = true,
                             .leavesViews = true});

} // namespace
} // namespace tidy
