// A scatter that overwrites is a gather from the data followed by the updates.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"

namespace tidy {
namespace {

Wires gatherWritten(Site &node) {
  if (node.textAttr("reduction", "none") != "none")
    return {};
  const auto [table, rows, updates] = asRowWrites(node);
  const Wire own = node.builder.iota(table.dim(0));
  const Wire written = node.builder.iota(rows.dim(0)) + table.dim(0);
  Wire sources;
  if (node.variant == 1)
    // Of several updates to one row, the last one stays.
    sources =
        where(equal(own.along(0, 2), rows), written, own.along(0, 2)).reduce("ReduceMax", 1, false);
  else if (rows.fact().dependence.isConstant())
    // A compiler that folds constants does this scatter once.
    sources = node.builder.emit("ScatterElements", {own, rows, written});
  else
    return {};
  return {concatenate({table, updates}, 0).gather(0, sources).reshape(node.resultShape())};
}

const Listed scatterAsGather({.name = "scatter-as-gather",
                              .operators = "ScatterElements ScatterND",
                              .title = "as a Gather from the data and the updates",
                              .write = gatherWritten,
                              .variants = 2,
                              .leavesViews = true});

} // namespace
} // namespace tidy
