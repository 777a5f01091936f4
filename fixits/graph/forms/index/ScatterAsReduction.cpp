// A scatter with a reduction selects, for each place, the updates that go there, and reduces those.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"
#include "fixits/graph/forms/rank/Axes.h"

namespace tidy {
namespace {

Wires reduceUpdates(Site &node) {
  const llvm::StringRef reduction = node.textAttr("reduction", "none");
  if (reduction == "none" || node.in(0).dtype == DType::Bool)
    return {};
  // As [outer, places, updates, inner], of which elements meet only along the axis of the scatter.
  Wire data;
  Wire places;
  Wire updates;
  Shape along = node.shape(0);
  if (node.type() == "ScatterElements")
    along[node.axis(0)] = node.shape(1)[node.axis(0)];
  if (node.type() == "ScatterElements" && along == node.shape(1)) {
    const Shape sizes = aroundAxis(node.shape(0), node.axis(0));
    const Shape written = {sizes[0], 1, along[node.axis(0)], sizes[2]};
    data = node.operand(0).reshape({sizes[0], sizes[1], 1, sizes[2]});
    places = fromFront(node, node.operand(1).reshape(written), sizes[1]);
    updates = node.operand(2).reshape(written);
  } else {
    const RowWrites writes = asRowWrites(node);
    data = writes.table.reshape({1, writes.table.dim(0), 1, writes.table.dim(1)});
    places = writes.rows.along(0, 2);
    updates = writes.updates;
  }
  const Wire goesThere =
      equal(node.builder.iota(data.dim(1)).reshape({1, data.dim(1), 1, 1}), places);
  if (reduction == "add" || reduction == "mul") {
    const bool adds = reduction == "add";
    const Wire terms = where(goesThere, updates, adds ? 0 : 1);
    // ONNX Runtime reduces integers in float64, which rounds large ones.
    const Wire all = isIntegral(terms.dtype())
                         ? node.combineHalves(terms, 2, adds ? "Add" : "Mul")
                         : terms.reduce(adds ? "ReduceSum" : "ReduceProd", 2, true);
    return {(adds ? data + all : data * all).reshape(node.resultShape())};
  }
  const Wire met = where(goesThere, updates, data)
                       .reduce(reduction == "max" ? "ReduceMax" : "ReduceMin", 2, true);
  return {(reduction == "max" ? max(data, met) : min(data, met)).reshape(node.resultShape())};
}

const Listed scatterAsReduction({.name = "scatter-as-reduction",
                                 .operators = "ScatterElements ScatterND",
                                 .title = "as a selection and a reduction",
                                 .write = reduceUpdates,
                                 .leavesViews = true});

} // namespace
} // namespace tidy
