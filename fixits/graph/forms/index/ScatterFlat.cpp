// Each of the two scatters can do the work of the other, on a flat table.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"

namespace tidy {
namespace {

Wires scatterFlat(Site &node) {
  Attributes attributes;
  if (node.textAttr("reduction", "none") != "none")
    attributes.emplace_back("reduction", node.textAttr("reduction"));
  const auto [table, rows, updates] = asRowWrites(node);
  const bool byRows = node.variant == 0;
  const Wire column = rows.along(0, 2);
  return {node.builder
              .emit(byRows ? "ScatterND" : "ScatterElements",
                    {table, byRows ? column : column.expand(updates.shape()), updates}, attributes)
              .reshape(node.resultShape())};
}

const Listed flatScatter({.name = "flat-scatter",
                          .operators = "ScatterElements ScatterND",
                          .title = "as a scatter into a flat table",
                          .write = scatterFlat,
                          .variants = 2,
                          .leavesViews = true});

} // namespace
} // namespace tidy
