// A lookup in a quantised table is the same lookup in its real values. With DequantizeLinear before
// it and QuantizeLinear after it, a compiler still stores the table in 8 bits.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires moveQuantized(Site &node) {
  const Wire integers = node.operand(0);
  if (!integers.fact().dependence.isConstant() ||
      (integers.dtype() != DType::UInt8 && integers.dtype() != DType::Int8))
    return {};
  // Any scale gives the integers back. That of their reader lets a compiler drop a conversion.
  Wire scale = node.builder.scalar(DType::Float32, 1);
  Wire zero = integers.literal(0);
  for (mlir::Operation *user : node.source->getUsers())
    if (auto reader = dyn_cast<ir::NodeOp>(user);
        reader && reader.is("DequantizeLinear") && reader.getNumOperands() == 3) {
      const Wire theirScale = node.builder.wire(reader.getOperand(1));
      const Wire theirZero = node.builder.wire(reader.getOperand(2));
      if (theirScale.dtype() == DType::Float32 && theirScale.number() > 1e-30 &&
          theirScale.number() < 1e30 && theirZero && theirZero.number()) {
        scale = scale.literal(*theirScale.number());
        zero = zero.literal(*theirZero.number());
      }
    }
  const Wire moved =
      node.copy(node.builder.emit("DequantizeLinear", {integers, scale, zero})).front();
  return {node.builder.emit("QuantizeLinear", {moved, scale, zero})};
}

const Listed quantizedMove({.name = "quantized-move",
                            .operators = "Gather GatherElements GatherND",
                            .title = "between DequantizeLinear and QuantizeLinear",
                            .write = moveQuantized,
                            .keepsOperator = true});

} // namespace
} // namespace tidy
