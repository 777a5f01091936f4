// PyTorch exports attention with a test for NaN after its softmax, for rows that a mask empties.
// With no mask, only NaN or an infinity in the data could meet that test.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires dropNanGuard(Site &node) {
  ir::NodeOp softmax = node.producer(0, "Softmax");
  auto scores = softmax ? softmax.getOperand(0).getDefiningOp<ir::NodeOp>() : nullptr;
  if (!scores || !scores.is("MatMul"))
    return {};
  return {node.builder.scalar(DType::Bool, 0).expand(node.resultShape())};
}

const Listed noNanGuard({.name = "no-nan-guard",
                         .operators = "IsNaN",
                         .title = "as false, which lets NaN in the data through a softmax",
                         .write = dropNanGuard,
                         .isUnsafe = true});

} // namespace
} // namespace tidy
