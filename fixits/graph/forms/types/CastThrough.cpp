// A conversion that a target lacks, in two steps or with no Cast.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires castThrough(Site &node) {
  const Wire input = node.operand(0);
  const DType from = input.dtype();
  const DType to = node.result().dtype;
  if (from == to)
    return node.variant == 0 ? Wires{input} : Wires();
  if ((!isIntegral(from) && !isReal(from)) || (!isIntegral(to) && !isReal(to)))
    return {};
  if (node.variant == 0 && from == DType::Bool)
    return {where(input, node.builder.scalar(to, 1), 0)};
  if (node.variant == 0)
    return to == DType::Bool ? Wires{~equal(input, 0)} : Wires();

  const DType middle = node.variant == 1 ? DType::Int32 : DType::Float32;
  // A float that the result cannot hold has no defined conversion, and an integer wraps around.
  const bool isExact =
      isReal(from) && isIntegral(middle)
          ? isIntegral(to) && to != DType::Bool && bitsPerElement(to) < 32
          : node.fits(input.value, middle) && (isReal(from) || isIntegral(middle) || isReal(to) ||
                                               to == DType::Bool || node.fits(input.value, to));
  if (middle == from || middle == to || !isExact)
    return {};
  return {input.cast(middle).cast(to)};
}

const Listed twoCasts({"cast-through", "Cast", "by way of another type", castThrough, 3});

} // namespace
} // namespace tidy
