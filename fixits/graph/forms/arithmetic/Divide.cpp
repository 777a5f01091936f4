// A product with a reciprocal is a division.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires divide(Site &node) {
  for (size_t side : {1, 0})
    if (ir::NodeOp inverse = node.producer(side, "Reciprocal"))
      return {node.builder.emit(
          "Div", {node.operand(1 - side), node.builder.wire(inverse.getOperand(0))})};
  return {};
}

const Listed division({"division", "Mul", "as a Div, with no Reciprocal before it", divide});

} // namespace
} // namespace tidy
