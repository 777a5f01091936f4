// A scatter into a run of neighbouring rows is a Concat of the updates and what lies around them.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"

namespace tidy {
namespace {

Wires spliceRows(Site &node) {
  if (node.textAttr("reduction", "none") != "none")
    return {};
  const auto [table, rows, updates] = asRowWrites(node);
  const Fact &known = rows.fact();
  if (!known.values || std::cmp_not_equal(known.values->size(), known.count().value_or(0)))
    return {};
  const Expr first = known.values->front().integer();
  for (auto [index, row] : llvm::enumerate(*known.values))
    if (!first.isConstant() || row.integer() != first + static_cast<int64_t>(index))
      return {};
  const Expr end = first + rows.dim(0);
  return {
      concatenate({table.slice(0, 0, first), updates, table.slice(0, end, table.dim(0) - end)}, 0)
          .reshape(node.resultShape())};
}

const Listed scatterAsSlices({.name = "scatter-as-slices",
                              .operators = "ScatterElements ScatterND",
                              .title = "as slices and a Concat",
                              .write = spliceRows,
                              .leavesViews = true});

} // namespace
} // namespace tidy
