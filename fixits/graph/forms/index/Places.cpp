#include "fixits/graph/forms/index/Places.h"

#include "passes/graph/ValueRanges.h"

namespace tidy {

Wire fromFront(Site &node, Wire index, Expr size) {
  const bool isNatural =
      rangeOfValues(node.builder.analysis(), node.builder.extension.file, index.value).low >= 0;
  index = index.cast(DType::Int64);
  return isNatural ? index : where(index < 0, index + size, index);
}

Wire rowsOfTuples(Site &node, size_t batchRank) {
  const Wire data = node.operand(0);
  const int64_t depth = node.number(node.dim(1, -1));
  const Shape rows(llvm::drop_end(node.shape(1)));
  // In two axes, however many the indices have.
  const Expr batches = product(llvm::ArrayRef(rows).take_front(batchRank));
  const Shape table = {batches, product(llvm::ArrayRef(rows).drop_front(batchRank))};
  const Wire tuples = node.operand(1).reshape({table[0], table[1], depth});
  Wire flat = batchRank > 0 ? node.builder.iota(batches).along(0, 2) : node.builder.size(0);
  for (int64_t column = 0; column < depth; ++column) {
    const Expr size = data.dim(batchRank + column);
    flat = flat * size + fromFront(node, tuples.slice(2, column, 1).reshape(table), size);
  }
  return flat.expand(table).reshape({product(table)});
}

Wire placesOfElements(Site &node) {
  const Wire data = node.operand(0);
  const Wire indices = node.operand(1);
  const size_t along = node.axis(0);
  const Expr stride = product(llvm::ArrayRef(data.shape()).drop_front(along + 1));
  // The places along some axes, in the order in which the indices run through them.
  auto placesOver = [&](size_t first, size_t end) {
    Wire places = node.builder.iota(1);
    for (size_t axis = first; axis < end; ++axis) {
      const Wire grid = places.along(0, 2) * data.dim(axis) + node.builder.iota(indices.dim(axis));
      places = grid.reshape({product(grid.shape())});
    }
    return places;
  };
  const Wire outer = placesOver(0, along);
  const Wire inner = placesOver(along + 1, data.rank());
  const Wire middle = indices.reshape({outer.dim(0), indices.dim(along), inner.dim(0)});
  return (fromFront(node, middle, data.dim(along)) * stride +
          (outer.along(0, 3) * (data.dim(along) * stride) + inner))
      .reshape({product(indices.shape())});
}

RowWrites asRowWrites(Site &node) {
  const llvm::ArrayRef<Expr> shape = node.shape(0);
  size_t depth = shape.size();
  Wire rows;
  if (node.type() == "ScatterND") {
    rows = rowsOfTuples(node, 0);
    depth = node.dim(1, -1).offset;
  } else if (ir::NodeOp stretch = node.producer(1, "Expand");
             stretch && node.axis(0) == 0 &&
             shape.drop_front() == llvm::ArrayRef(node.shape(1)).drop_front()) {
    // PyTorch's `index_add` stretches one index over each row.
    const Wire column = node.builder.wire(stretch.getOperand(0));
    if (column.rank() == shape.size() &&
        product(llvm::ArrayRef(column.shape()).drop_front()) == 1) {
      rows = fromFront(node, column.reshape({column.dim(0)}), shape[0]).expand({node.dim(1, 0)});
      depth = 1;
    }
  }
  rows = rows ? rows : placesOfElements(node);
  const Expr width = product(shape.drop_front(depth));
  return {node.operand(0).reshape({product(shape.take_front(depth)), width}), rows,
          node.operand(2).reshape({rows.dim(0), width})};
}

} // namespace tidy
