// A Gather with its indices counted from the front, as a Slice, or as one of its siblings.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"
#include "fixits/graph/forms/rank/Axes.h"

namespace tidy {
namespace {

enum GatherVariant : uint8_t { FromFront, AsSlice, ByElements, GatherVariants };

Wires gatherOtherwise(Site &node) {
  const Wire data = node.operand(0);
  const size_t axis = node.axis(0);
  const Wire list = node.operand(1).reshape({product(node.shape(1))});
  const Wire indices = fromFront(node, list, data.dim(axis));
  if (node.variant == FromFront)
    return {data.gather(axis, indices).reshape(node.resultShape())};
  if (node.variant == ByElements) {
    Shape sizes = aroundAxis(data.shape(), axis);
    const Wire table = data.reshape(sizes);
    sizes[1] = indices.dim(0);
    return {node.builder
                .emit("GatherElements", {table, indices.along(1, 3).expand(sizes)}, {{"axis", 1}})
                .reshape(node.resultShape())};
  }
  const Fact &known = indices.fact();
  Wires slices;
  for (int64_t place = 0; known.values && place < known.count().value_or(0); ++place) {
    const Expr index = known.at(place).integer();
    if (!index.isConstant())
      return {};
    slices.push_back(data.slice(axis, index, 1));
  }
  return slices.empty() ? Wires() : Wires{concatenate(slices, axis).reshape(node.resultShape())};
}

const Listed otherGather({"other-gather", "Gather", "with plain indices, as slices or by elements",
                          gatherOtherwise, GatherVariants});

} // namespace
} // namespace tidy
