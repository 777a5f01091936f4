// Some targets dequantise only signed weights with no zero point, and only as they are stored.

#include "fixits/graph/forms/quantized/Codes.h"

namespace tidy {
namespace {

/// What the zero point stood for is added afterwards. Missing if the form does not apply.
Wire fromSymmetricCodes(const Site &node, Wire codes) {
  const Wire scale = node.operand(1);
  const DType dtype = codes.dtype();
  if (!codes.value.getDefiningOp<ir::ConstantOp>() || node.intAttr("block_size", 0) != 0 ||
      scale.dtype() != node.result().dtype)
    return {};
  const size_t axis = scale.fact().count() == 1 ? 0 : node.axis(1);
  auto spread = [&](Wire parameter) {
    return parameter.fact().count() == 1 ? parameter.reshape({})
                                         : parameter.along(axis, codes.rank());
  };
  // A bias takes no more room in floats.
  if (dtype == DType::Int32 && codes.rank() < 2 && (!node.has(2) || node.operand(2).number() == 0))
    return (codes.cast(DType::Float32) * spread(scale.cast(DType::Float32))).cast(scale.dtype());
  if (dtype != DType::UInt8 && (dtype != DType::Int8 || !node.has(2)))
    return {};

  const int64_t middle = dtype == DType::UInt8 ? 128 : 0;
  Wire centred = codes;
  if (middle != 0) {
    std::vector<int64_t> elements = storedElements<int64_t>(node, codes);
    for (int64_t &element : elements)
      element -= middle;
    centred = node.builder.constant(DType::Int8, node.numbers(codes.shape()), std::move(elements));
  }
  const Wire zero = node.has(2) ? node.operand(2).cast(scale.dtype()) : scale.literal(0);
  const Wire reals = dequantized(centred, scale, Wire(), axis);
  return zero.number() == middle ? reals : reals + spread(middle - zero) * spread(scale);
}

/// A model that was quantised at run time gathers its embeddings first, and dequantises them next.
Wires writeSymmetric(Site &node) {
  ir::NodeOp gather = node.in(1).count() == 1 ? node.producer(0, "Gather") : nullptr;
  const Wire reals =
      fromSymmetricCodes(node, gather ? node.builder.wire(gather.getOperand(0)) : node.operand(0));
  if (!reals)
    return {};
  return gather ? node.builder.copy(gather, {reals, node.builder.wire(gather.getOperand(1))})
                : Wires{reals};
}

const Listed symmetricWeights({.name = "symmetric-weights",
                               .operators = "DequantizeLinear",
                               .title = "on signed weights, with the zero point added afterwards",
                               .write = writeSymmetric,
                               .keepsOperator = true});

} // namespace
} // namespace tidy
