// Between real numbers and the integers that stand for them. Weights stay integers, behind
// DequantizeLinear, which is how compilers know a quantised model.

#pragma once

#include "fixits/graph/forms/Form.h"

namespace tidy {

/// The elements of an initializer, as `int64_t` or `double`.
template <typename Element>
std::vector<Element> storedElements(const Site &node, Wire tensor) {
  TensorValues values = node.elementsOf(tensor);
  if (!std::holds_alternative<std::vector<Element>>(values))
    node.fail("has weights, scales or zero points of a type for which there is no form");
  return std::get<std::vector<Element>>(std::move(values));
}

/// A scale with several elements goes along `axis`. The zero point may be missing.
Wire dequantized(Wire codes, Wire scale, Wire zero, size_t axis = 0);
/// The same, with a DequantizeLinear whose one scale is 1.
Wire scaledAfterwards(Wire codes, Wire scale, Wire zero, size_t axis);
Wire quantized(Wire reals, Wire scale, Wire zero, DType dtype);

/// What DynamicQuantizeLinear gives, with the codes and the zero point still in float32.
struct RunTimeCodes {
  Wire codes, scale, zero;
};
RunTimeCodes quantizeAtRunTime(Wire reals);

/// An activation's codes less their zero point, in float32. It looks through DynamicQuantizeLinear,
/// so that no integer tensor is needed. The zero point must broadcast, or be missing.
Wire centredCodes(Wire codes, Wire zero);
/// Without DequantizeLinear, for which most targets want a constant scale.
Wire dequantizedAtRunTime(Wire codes, Wire scale, Wire zero);

} // namespace tidy
