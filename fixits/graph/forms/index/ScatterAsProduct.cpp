// A scatter that adds is a product with a matrix of 0 and 1, which says what goes to which row.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"

namespace tidy {
namespace {

Wires addByProduct(Site &node) {
  if (node.textAttr("reduction") != "add" || !isReal(node.in(0).dtype))
    return {};
  const auto [table, rows, updates] = asRowWrites(node);
  const Wire goesTo = equal(node.builder.iota(table.dim(0)).along(0, 2), rows).cast(table.dtype());
  auto sumOf = [&](Wire terms) { return node.builder.emit("MatMul", {goesTo, terms}); };
  // Times 0, an infinity would spoil every row. So each kind is counted, and made again as 1 / 0.
  const Wire isFinite = updates.isFinite();
  auto infinityUnless = [&](Wire hasOtherSign) {
    const Wire isMet =
        (sumOf((~(isFinite | hasOtherSign)).cast(table.dtype())) > 0).cast(table.dtype());
    return isMet / (1 - isMet);
  };
  return {(table + sumOf(where(isFinite, updates, 0)) + infinityUnless(updates < 0) -
           infinityUnless(updates > 0))
              .reshape(node.resultShape())};
}

const Listed scatterAsProduct({.name = "scatter-as-product",
                               .operators = "ScatterElements ScatterND",
                               .title = "as a matrix product",
                               .write = addByProduct,
                               .leavesViews = true});

} // namespace
} // namespace tidy
