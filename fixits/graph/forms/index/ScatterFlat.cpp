// Each of the two scatters can do the work of the other, on a flat table.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"

namespace tidy {
namespace {

Wires scatterFlat(Site &node) {
  const Wire data = node.operand(0);
  const llvm::ArrayRef<Expr> shape = data.shape();
  Attributes attributes;
  if (node.textAttr("reduction", "none") != "none")
    attributes.emplace_back("reduction", node.textAttr("reduction"));
  const bool isByElement = node.type() == "ScatterElements";
  const Wire rows = isByElement ? placesOfElements(node) : rowsOfTuples(node, 0);
  const size_t depth = isByElement ? shape.size() : node.dim(1, -1).offset;
  const Shape written = {rows.dim(0), product(shape.drop_front(depth))};
  const Wire column = rows.along(0, 2);
  const bool byRows = node.variant == 0;
  return {node.builder
              .emit(byRows ? "ScatterND" : "ScatterElements",
                    {data.reshape({product(shape.take_front(depth)), written[1]}),
                     byRows ? column : column.expand(written), node.operand(2).reshape(written)},
                    attributes)
              .reshape(data.shape())};
}

const Listed flatScatter({.name = "flat-scatter",
                          .operators = "ScatterElements ScatterND",
                          .title = "as a scatter into a flat table",
                          .write = scatterFlat,
                          .variants = 2,
                          .leavesViews = true});

} // namespace
} // namespace tidy
