// An operator that refuses a type does its work in another, which holds every value exactly.

#include "fixits/graph/forms/Form.h"
#include "onnx_import/Schema.h"

namespace tidy {
namespace {

/// The operators that only move the elements of their first input, or of all that have its type.
constexpr llvm::StringRef movingOperators =
    "Concat Expand Flatten Gather GatherElements GatherND Identity Reshape Slice Split Squeeze "
    "Tile Transpose Unsqueeze";

constexpr std::array carriers = {DType::Int32, DType::Float32, DType::Int64, DType::Float16};

/// Whether the node gives the same numbers in `to`, if that holds its operands.
bool worksAlikeIn(Site &node, DType from, DType to) {
  if (isReal(from))
    return !node.isAmong("BitCast Cast CastLike");
  if (node.isAmong(movingOperators) || node.isAmong("Pad ReverseSequence Trilu Where") ||
      (node.type().starts_with("Scatter") && node.textAttr("reduction", "none") == "none"))
    return true;
  // ONNX Runtime, which tests the result, has few of the others in these types.
  if (to == DType::Float16 ||
      (node.isAmong("DepthToSpace MaxPool Relu SpaceToDepth") && to != DType::Float32))
    return false;
  if (node.isAmong("ArgMax ArgMin Clip DepthToSpace Equal Greater GreaterOrEqual Less LessOrEqual "
                   "Max MaxPool Min NonZero ReduceMax ReduceMin Relu Sign SpaceToDepth TopK"))
    return true;
  if (node.isAmong("Div Mod"))
    return isIntegral(to) &&
           (bitsPerElement(to) > bitsPerElement(from) || node.fits(node.source.getResult(0), to));
  // A wider integer wraps around to the same result when it is cast back.
  return node.isAmong("Abs Add CumSum Mul Neg ReduceSum Sub") &&
         ((isIntegral(to) && bitsPerElement(to) > bitsPerElement(from)) ||
          (node.fits(node.source.getResult(0), to) &&
           (isIntegral(to) || bitsPerElement(from) >= 32)));
}

Wires castAround(Site &node) {
  const Schema *schema = findSchema("", node.type(), node.opset());
  const size_t main = node.type() == "Where" ? 1 : 0;
  if (!schema || !node.source.getCanonicalDomain().empty() || node.source->getNumRegions() > 0 ||
      !node.has(main) || node.in(main).kind != Fact::Tensor)
    return {};
  const DType from = node.in(main).dtype;
  const DType to = carriers[node.variant];
  const Formal &formal = schema->input(main);
  if (from == to || !formal.allows(to) || formal.typeVariable < 0 || !worksAlikeIn(node, from, to))
    return {};
  Wires inputs = node.operands;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (!input || schema->input(index).typeVariable != formal.typeVariable)
      continue;
    if (!node.fits(input.value, to))
      return {};
    input = input.cast(to);
  }
  Wires results = node.copy(inputs);
  for (auto [index, result] : llvm::enumerate(results))
    result = node.isUsed(index) ? result.cast(node.result(index).dtype) : Wire();
  return results;
}

const Listed castsAround({.name = "cast-around",
                          .title = "in another type, with casts around it",
                          .write = castAround,
                          .variants = carriers.size(),
                          .keepsOperator = true});

} // namespace
} // namespace tidy
