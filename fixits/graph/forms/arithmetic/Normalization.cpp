// The normalisations that ONNX does not define, by their formulas.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires normalizeByFormula(Site &node) {
  const Wire x = node.operand(0);
  if (node.type() == "LpNormalization") {
    const int64_t axis = node.axis(-1);
    const Wire norm = node.intAttr("p", 2) == 1
                          ? x.apply("Abs").reduce("ReduceSum", axis, true)
                          : (x * x).reduce("ReduceSum", axis, true).apply("Sqrt");
    return {x / where(equal(norm, 0), 1, norm)};
  }
  auto ofChannel = [&](size_t input) {
    return node.operand(input).cast(x.dtype()).along(1, x.rank());
  };
  const double epsilon = node.floatAttr("epsilon", 1e-5);
  if (node.type() == "BatchNormalization") {
    if (node.intAttr("training_mode", 0) != 0 || node.source.getNumResults() > 1)
      node.fail("is in training mode");
    return {(x - ofChannel(3)) * (ofChannel(1) / (ofChannel(4) + epsilon).apply("Sqrt")) +
            ofChannel(2)};
  }
  const Integers axes = axesFrom(2, x.rank());
  const Wire centred = x - x.reduce("ReduceMean", axes, true);
  const Wire deviation =
      ((centred * centred).reduce("ReduceMean", axes, true) + epsilon).apply("Sqrt");
  return {centred / deviation * ofChannel(1) + ofChannel(2)};
}

const Listed normalization({"normalization",
                            "BatchNormalization InstanceNormalization LpNormalization",
                            "as its formula", normalizeByFormula});

} // namespace
} // namespace tidy
