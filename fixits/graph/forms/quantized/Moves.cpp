// An operator that only picks among quantised activations picks the same among their real values.
// Between DequantizeLinear and QuantizeLinear, a compiler still knows them as quantised.

#include "fixits/graph/forms/quantized/Codes.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

constexpr std::string_view pickingOperators =
    "Concat DepthToSpace Expand Flatten Gather GatherElements GatherND MaxPool Pad ReduceMax "
    "ReduceMin Reshape Resize Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze";
/// How many such operators may lie between the node and one that gives the scale.
constexpr int maxDistance = 8;

struct Quantization {
  double scale, zero;
};

bool picks(ir::NodeOp node) {
  return llvm::any_of(llvm::split(pickingOperators, ' '),
                      [&](llvm::StringRef type) { return node.is(type); });
}

/// From a scale and the zero point after it, if the codes come back from their real values.
std::optional<Quantization> quantizationAt(Builder &builder, ir::NodeOp node, size_t input) {
  auto numberAt = [&](size_t index) -> std::optional<double> {
    const Wire wire = index < node.getNumOperands() ? builder.wire(node.getOperand(index)) : Wire();
    return wire ? wire.number() : 0;
  };
  const std::optional<double> scale = numberAt(input);
  const std::optional<double> zero = numberAt(input + 1);
  if (scale && zero && *scale > 1e-30 && *scale < 1e30)
    return Quantization{*scale, *zero};
  return std::nullopt;
}

std::optional<Quantization> fromWriter(Builder &builder, mlir::Value codes, int distance = 0) {
  auto writer = codes.getDefiningOp<ir::NodeOp>();
  if (!writer || distance == maxDistance)
    return std::nullopt;
  if (writer.is("QuantizeLinear"))
    return quantizationAt(builder, writer, 1);
  if (writer.is("QLinearConv") || writer.is("QLinearMatMul"))
    return quantizationAt(builder, writer, 6);
  return picks(writer) ? fromWriter(builder, writer.getOperand(0), distance + 1) : std::nullopt;
}

std::optional<Quantization> fromReaders(Builder &builder, ir::NodeOp node, int distance = 0) {
  for (mlir::OpOperand &use : node->getUses()) {
    auto reader = dyn_cast<ir::NodeOp>(use.getOwner());
    if (!reader)
      continue;
    std::optional<Quantization> found;
    if (reader.is("DequantizeLinear") || reader.is("QLinearConv") || reader.is("QLinearMatMul"))
      found = quantizationAt(builder, reader, use.getOperandNumber() + 1);
    else if (use.getOperandNumber() == 0 && picks(reader) && distance < maxDistance)
      found = fromReaders(builder, reader, distance + 1);
    if (found)
      return found;
  }
  return std::nullopt;
}

Wires pickAmongReals(Site &node) {
  Builder &builder = node.builder;
  const DType dtype = node.in(0).dtype;
  if (!isIntegral(dtype) || bitsPerElement(dtype) > (builder.opset < 21 ? 8 : 16) ||
      builder.opset < 11 || (node.type() != "Concat" && node.in(0).dependence.isConstant()) ||
      (node.type() == "MaxPool" && node.source.getNumResults() > 1))
    return {};
  if (node.type() == "Resize" &&
      (node.textAttr("mode", "nearest") != "nearest" ||
       node.textAttr("coordinate_transformation_mode", "") == "tf_crop_and_resize"))
    return {};
  // Any scale gives the codes back, but a compiler keeps one scale for each tensor.
  std::optional<Quantization> known = fromWriter(builder, node.operand(0).value);
  if (!known)
    known = fromReaders(builder, node.source);
  if (!known)
    return {};
  const Wire scale = builder.scalar(DType::Float32, known->scale);
  const Wire zero = builder.scalar(dtype, known->zero);

  Wires inputs = node.operands;
  for (Wire &input :
       llvm::MutableArrayRef(inputs).take_front(node.type() == "Concat" ? inputs.size() : 1))
    input = dequantized(input, scale, zero);
  if (node.type() == "Pad" && (node.has(2) || node.textAttr("mode", "constant") == "constant")) {
    const std::optional<double> filler = node.has(2) ? node.operand(2).number() : 0;
    if (!filler)
      return {};
    inputs.resize(std::max<size_t>(inputs.size(), 3));
    inputs[2] = scale.literal((*filler - known->zero) * known->scale);
  }
  Wires results = node.copy(inputs);
  for (auto [index, result] : llvm::enumerate(results))
    result = node.isUsed(index) ? quantized(result, scale, zero, dtype) : Wire();
  return results;
}

const Listed movedReals({.name = "moved-reals",
                         .operators = pickingOperators,
                         .title = "between DequantizeLinear and QuantizeLinear",
                         .write = pickAmongReals,
                         .keepsOperator = true});

} // namespace
} // namespace tidy
