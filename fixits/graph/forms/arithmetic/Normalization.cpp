// The normalisations of channels and of vectors, by their formulas.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

constexpr std::array<int64_t, 3> usualAxes = {0, 2, 3};

Wires normalizeByFormula(Site &node) {
  const Wire x = node.operand(0);
  if (node.type() == "LpNormalization") {
    const int64_t axis = node.axis(-1);
    const Wire norm = node.intAttr("p", 2) == 1
                          ? x.apply("Abs").reduce("ReduceSum", axis, true)
                          : (x * x).reduce("ReduceSum", axis, true).apply("Sqrt");
    return {x / where(equal(norm, 0), 1, norm)};
  }
  if (node.type() == "MeanVarianceNormalization") {
    const Integers axes =
        node.axesIn(node.intsAttr("axes").value_or(llvm::ArrayRef(usualAxes)), x.rank());
    const Wire centred = x - x.reduce("ReduceMean", axes, true);
    return {centred / ((centred * centred).reduce("ReduceMean", axes, true).apply("Sqrt") + 1e-9)};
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
  const Expr channels = x.dim(1);
  const Expr groups =
      node.type() == "GroupNormalization" ? node.positiveAttr("num_groups") : channels;
  const Wire rows = x.widened().reshape(
      {x.dim(0), groups,
       floorDiv(channels, groups) * product(llvm::ArrayRef(x.shape()).drop_front(2))});
  const Wire centred = rows - rows.reduce("ReduceMean", 2, true);
  const Wire deviation =
      ((centred * centred).reduce("ReduceMean", 2, true) + epsilon).apply("Sqrt");
  const Wire normal = (centred / deviation).cast(x.dtype());
  // Before opset 21, the channels of a group share their scale.
  if (node.dim(1, 0) == groups)
    return {
        (normal * node.operand(1).along(1, 3) + node.operand(2).along(1, 3)).reshape(x.shape())};
  return {normal.reshape(x.shape()) * ofChannel(1) + ofChannel(2)};
}

const Listed
    normalization({"normalization",
                   "BatchNormalization GroupNormalization InstanceNormalization LpNormalization "
                   "MeanVarianceNormalization",
                   "as its formula", normalizeByFormula});

} // namespace
} // namespace tidy
