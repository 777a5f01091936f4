// A gather by tuples or by elements is a plain one from a flat table.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"

namespace tidy {
namespace {

Wires gatherFlat(Site &node) {
  const Wire data = node.operand(0);
  const llvm::ArrayRef<Expr> shape = data.shape();
  if (node.type() == "GatherElements")
    return {data.reshape({product(shape)})
                .gather(0, placesOfElements(node))
                .reshape(node.resultShape())};
  const size_t batchRank = node.intAttr("batch_dims", 0);
  const Wire rows = rowsOfTuples(node, batchRank);
  const size_t indexed = batchRank + node.dim(1, -1).offset;
  return {data.reshape({product(shape.take_front(indexed)), product(shape.drop_front(indexed))})
              .gather(0, rows)
              .reshape(node.resultShape())};
}

const Listed flatGather({.name = "flat-gather",
                         .operators = "GatherElements GatherND",
                         .title = "as a Gather from a flat table",
                         .write = gatherFlat,
                         .leavesViews = true});

} // namespace
} // namespace tidy
