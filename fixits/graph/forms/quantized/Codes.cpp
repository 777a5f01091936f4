#include "fixits/graph/forms/quantized/Codes.h"

namespace tidy {
namespace {

Wire scalarIfSingle(Wire parameter) {
  return parameter && parameter.fact().count() == 1 ? parameter.reshape({}) : parameter;
}

Wire clippedToByte(Wire steps) {
  return steps.builder->emit("Clip", {steps, steps.literal(0), steps.literal(255)});
}

} // namespace

Wire dequantized(Wire codes, Wire scale, Wire zero, size_t axis) {
  Builder &builder = *codes.builder;
  scale = scalarIfSingle(scale);
  zero = scalarIfSingle(zero);
  if (scale.rank() > 1 || (zero && zero.rank() > 1))
    throw Conflict{"has a scale or a zero point of several axes, for which there is no form"};
  if (scale.dtype() != DType::Float32 && builder.opset < 19)
    return dequantized(codes, scale.cast(DType::Float32), zero, axis).cast(scale.dtype());
  if (scale.rank() == 0 && (!zero || zero.rank() == 0))
    return builder.emit("DequantizeLinear", zero ? Wires{codes, scale, zero} : Wires{codes, scale});
  // Before opset 13, the operator has one scale for all.
  if (builder.opset < 13)
    return scaledAfterwards(codes, scale, zero, axis);
  Wires inputs = {codes, scale.expand({codes.dim(axis)})};
  if (zero)
    inputs.push_back(zero.expand({codes.dim(axis)}));
  return builder.emit("DequantizeLinear", inputs, {{"axis", axis}});
}

Wire scaledAfterwards(Wire codes, Wire scale, Wire zero, size_t axis) {
  auto spread = [&](Wire parameter) { return parameter.along(axis, codes.rank()); };
  const Wire steps = dequantized(codes, scale.literal(1), Wire());
  return (zero ? steps - spread(zero.cast(scale.dtype())) : steps) * spread(scale);
}

Wire quantized(Wire reals, Wire scale, Wire zero, DType dtype) {
  if (scale.fact().count() != 1)
    throw Conflict{"has several scales for its result, for which there is no form"};
  Builder &builder = *reals.builder;
  return builder.emit("QuantizeLinear", {reals, scale.reshape({}),
                                         zero ? zero.reshape({}) : builder.scalar(dtype, 0)});
}

RunTimeCodes quantizeAtRunTime(Wire reals) {
  const Integers all = axesFrom(0, reals.rank());
  const Wire least = min(reals.reduce("ReduceMin", all, false), 0);
  const Wire range = max(reals.reduce("ReduceMax", all, false), 0) - least;
  const Wire scale = where(range > 0, range / 255, 1);
  const Wire zero = clippedToByte(0 - least / scale).apply("Round");
  return {clippedToByte((reals / scale).apply("Round") + zero), scale, zero};
}

Wire centredCodes(Wire codes, Wire zero) {
  if (auto source = codes.value.getDefiningOp<ir::NodeOp>();
      source && source.is("DynamicQuantizeLinear") && source.getNumResults() == 3 &&
      codes.value == source.getResult(0) && zero.value == source.getResult(2)) {
    const RunTimeCodes made = quantizeAtRunTime(codes.builder->wire(source.getOperand(0)));
    return made.codes - made.zero;
  }
  const Wire steps = codes.cast(DType::Float32);
  return zero ? steps - scalarIfSingle(zero).cast(DType::Float32) : steps;
}

Wire dequantizedAtRunTime(Wire codes, Wire scale, Wire zero) {
  if (scale.fact().count() != 1 || (zero && zero.fact().count() != 1))
    throw Conflict{"has several scales or zero points for its input, for which there is no form"};
  return centredCodes(codes, zero).cast(scale.dtype()) * scale.reshape({});
}

} // namespace tidy
