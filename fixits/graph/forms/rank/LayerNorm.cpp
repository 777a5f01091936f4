// A layer norm works on rows: all the axes that it normalises, as one.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires normalizeRows(Site &node) {
  const llvm::ArrayRef<Expr> shape = node.shape(0);
  const size_t axis = node.axis(-1);
  const Expr width = product(shape.drop_front(axis));
  Wires inputs = {node.operand(0).reshape({1, product(shape.take_front(axis)), width})};
  for (Wire weight : llvm::drop_begin(node.operands)) {
    if (weight && weight.rank() > shape.size() - axis)
      return {};
    inputs.push_back(weight ? weight.expand(Shape(shape.drop_front(axis))).reshape({width})
                            : Wire());
  }
  Wires results = node.copy(inputs, {{"axis", -1}});
  for (auto [output, result] : llvm::enumerate(results))
    result = node.isUsed(output) ? result.reshape(node.resultShape(output)) : Wire();
  return results;
}

const Listed normalizedRows({.name = "normalized-rows",
                             .operators = "LayerNormalization RMSNormalization",
                             .title = "on rows",
                             .write = normalizeRows,
                             .keepsOperator = true,
                             .leavesViews = true});

} // namespace
} // namespace tidy
