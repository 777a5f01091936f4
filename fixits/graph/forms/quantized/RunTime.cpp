// Quantisation whose scales are found as the model runs. The activations are rounded as before, but
// held in floats. The weights stay integers.

#include "fixits/graph/forms/fused/Parts.h"
#include "fixits/graph/forms/quantized/Codes.h"

namespace tidy {
namespace {

Wires spellOutQuantizer(Site &node) {
  const auto [codes, scale, zero] = quantizeAtRunTime(node.operand(0));
  return {codes.cast(DType::UInt8), scale, zero.cast(DType::UInt8)};
}

/// float32 holds a sum of products exactly up to 2^24. Beyond that, it rounds as a Cast would.
void requireRoomForSums(const Site &node) {
  constexpr double exactInFloats = 0x1p24;
  if (!node.fits(node.builder.scalar(DType::Int32, exactInFloats).value, DType::Float32))
    node.fail("has sums that overflow the 16 bits in which the target computes floats; quantise "
              "statically, with calibration data");
  const bool becomesReal = llvm::all_of(node.source->getUsers(), [&](mlir::Operation *user) {
    auto reader = dyn_cast<ir::NodeOp>(user);
    return reader && reader.is("Cast") &&
           node.builder.wire(reader.getResult(0)).dtype() == DType::Float32;
  });
  if (!becomesReal)
    node.fail("has sums that are read as integers, and a product in floats may round them");
}

Wires integerProductInFloats(Site &node) {
  const bool isConv = node.type() == "ConvInteger";
  if (node.has(2) && node.in(2).count() != 1)
    node.fail("has several zero points for its first input, for which there is no form");
  requireRoomForSums(node);
  const Wire input = centredCodes(node.operand(0), node.operand(2));
  const Wire weights = dequantized(node.operand(1), input.literal(1), node.operand(3),
                                   isConv ? 0 : node.shape(1).size() - 1);
  return {node.builder
              .emit(isConv ? "Conv" : "MatMul", {input, weights},
                    attributesNamed(node, attributesOfConv))
              .cast(DType::Int32)};
}

enum ScaledProduct : uint8_t { InIntegers, InFloats };

Wires expandScaledProduct(Site &node) {
  Builder &builder = node.builder;
  const bool quantizes = node.type() == "DynamicQuantizeMatMul";
  const Wire weights = node.operand(1);
  const Wire weightScale = node.operand(quantizes ? 2 : 3);
  const Wire weightZero = node.operand(quantizes ? 3 : 5);
  const Wire bias = node.operand(quantizes ? 4 : 6);
  if (node.variant == InIntegers) {
    const Wires input = quantizes
                            ? builder.emitMany("DynamicQuantizeLinear", node.operand(0), {}, 3)
                            : Wires{node.operand(0), node.operand(2), node.operand(4)};
    Wires factors = {input[0], weights, input[2], weightZero};
    while (!factors.back())
      factors.pop_back();
    const Wire sums = builder.emit("MatMulInteger", factors).cast(weightScale.dtype());
    return {plusOptional(sums * (input[1] * weightScale), bias)};
  }
  Wire input;
  if (quantizes) {
    const auto [codes, scale, zero] = quantizeAtRunTime(node.operand(0));
    input = (codes - zero) * scale;
  } else {
    input = dequantizedAtRunTime(node.operand(0), node.operand(2), node.operand(4));
  }
  const Wire matrix = dequantized(weights, weightScale, weightZero, weights.rank() - 1);
  return {plusOptional(builder.emit("MatMul", {input, matrix}), bias)};
}

const Listed runTimeQuantizer({"run-time-quantizer", "DynamicQuantizeLinear",
                               "as its range, a division and a rounding", spellOutQuantizer});
const Listed integerProduct({"integer-product", "ConvInteger MatMulInteger",
                             "in floats, with its weights behind DequantizeLinear",
                             integerProductInFloats});
const Listed scaledProduct(
    {.name = "scaled-product",
     .operators = "com.microsoft.DynamicQuantizeMatMul com.microsoft.MatMulIntegerToFloat",
     .title = "as a product whose weights stay integers",
     .write = expandScaledProduct,
     .variants = 2});

} // namespace
} // namespace tidy
