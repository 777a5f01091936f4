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

Wire operandOf(Builder &builder, ir::NodeOp node, size_t input) {
  return input < node.getNumOperands() ? builder.wire(node.getOperand(input)) : Wire();
}

/// What `factor` is a multiple of `scale` by, if that is a constant.
Wire constantRatio(Wire factor, mlir::Value scale) {
  if (factor.value == scale)
    return factor.literal(1);
  if (ir::NodeOp both = madeBy(factor, "Mul"))
    for (size_t side = 0; side < 2; ++side)
      if (const Wire other = factor.builder->wire(both.getOperand(1 - side));
          both.getOperand(side) == scale && other.fact().dependence.isConstant())
        return other;
  return {};
}

/// The Mul that ends dynamic quantisation's pattern. With the scales on the two factors, no sum is
/// larger than the real result, so 16 bits hold it.
Wires scaleFactorsFirst(Site &node) {
  Builder &builder = node.builder;
  ir::NodeOp cast = node.producer(0, "Cast");
  if (!cast || node.in(0).dtype != DType::Float32)
    return {};
  const Wire sums = operandOf(builder, cast, 0);
  const bool isConv = madeBy(sums, "ConvInteger") != nullptr;
  ir::NodeOp integers = madeBy(sums, isConv ? "ConvInteger" : "MatMulInteger");
  if (!integers)
    return {};
  const Wire codes = operandOf(builder, integers, 0);
  ir::NodeOp quantizer = madeBy(codes, "DynamicQuantizeLinear");
  if (!quantizer || quantizer.getNumResults() != 3)
    return {};
  const Wire weights = operandOf(builder, integers, 1);
  const Wire zero = operandOf(builder, integers, 2);
  Wire weightScale = constantRatio(node.operand(1), quantizer.getResult(1));
  if (!weightScale || (zero && zero.fact().count() != 1))
    node.fail(
        "rescales an integer product by more than its two scales, for which there is no form");
  if (weightScale.fact().count() != 1) {
    const size_t fromEnd = isConv ? sums.rank() - 1 : 1;
    if (weights.rank() < 2 || weightScale.rank() < fromEnd ||
        weightScale.dim(weightScale.rank() - fromEnd) != product(weightScale.shape()))
      node.fail("has scales that do not follow the weights' channels, for which there is no form");
    weightScale = weightScale.reshape({product(weightScale.shape())});
  }

  const RunTimeCodes made = quantizeAtRunTime(operandOf(builder, quantizer, 0));
  Wire steps = made.codes;
  if (zero)
    steps = steps - (zero.value == quantizer.getResult(2) ? made.zero
                                                          : zero.reshape({}).cast(DType::Float32));
  const Wires factors = {steps * made.scale,
                         dequantized(weights, weightScale, operandOf(builder, integers, 3),
                                     isConv ? 0 : weights.rank() - 1)};
  const ComputedTypes unchanged;
  const Site window(builder, integers, 0, unchanged);
  return {
      builder.emit(isConv ? "Conv" : "MatMul", factors, attributesNamed(window, attributesOfConv))
          .reshape(node.resultShape())};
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
const Listed
    scaledFactors({.name = "scaled-factors",
                   .operators = "Mul",
                   .title = "and the integer product before it as a product of scaled factors",
                   .write = scaleFactorsFirst,
                   .keepsOperator = true});
const Listed scaledProduct(
    {.name = "scaled-product",
     .operators = "com.microsoft.DynamicQuantizeMatMul com.microsoft.MatMulIntegerToFloat",
     .title = "as a product whose weights stay integers",
     .write = expandScaledProduct,
     .variants = 2});

} // namespace
} // namespace tidy
