// Operators that mix the elements along an axis and keep the shape.

#include "passes/graph/operators/Demands.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

void inferSoftmax(Node &node) {
  keepShape(node);
  // Before opset 13 the input is flattened at the axis, and runtimes differ on the default of 1.
  if (node.opset() >= 13 ||
      (node.opset() >= 11 && node.hasAttr("axis") && !hasNothingToCompute(node)))
    node.axisIn(node.intAttr("axis", -1), node.shape(0).size());
}

/// The outputs after the first are statistics, with 1 for each normalised axis.
void inferLayerNorm(Node &node) {
  keepShape(node);
  Shape statistics = node.shape(0);
  std::fill(statistics.begin() + node.axisIn(node.intAttr("axis", -1), statistics.size()),
            statistics.end(), 1);
  node.out(1).shape = node.out(2).shape = statistics;
}

void typeLayerNorm(Node &node) {
  node.out(1).dtype = node.out(2).dtype = dtypeFromCode(node.intAttr("stash_type", 1));
}

void inferBatchNorm(Node &node) {
  keepShape(node);
  for (size_t output = 1; output < node.outputCount(); ++output)
    node.out(output).shape = node.shape(3);
}

void inferCumulativeSum(Node &node) {
  keepShape(node);
  std::optional<Integers> axes = node.integers(1);
  if (!axes || axes->size() != 1 || !isIntegral(node.out().dtype))
    return;
  const size_t axis = node.axisIn(axes->front(), node.shape(0).size());
  std::optional<int64_t> count = node.in(0).count();
  if (!node.in(0).values || !count || !node.mayFold(*count))
    return;

  const int64_t length = node.shape(0)[axis].offset;
  const int64_t stride = product(llvm::ArrayRef(node.shape(0)).drop_front(axis + 1)).offset;
  const bool reverse = node.intAttr("reverse", 0) != 0;
  const bool exclusive = node.intAttr("exclusive", 0) != 0;
  const std::vector<Scalar> &terms = *node.in(0).values;
  auto termAt = [&](int64_t offset) { return terms[terms.size() == 1 ? 0 : offset]; };
  std::vector<Scalar> sums(*count);
  for (int64_t step = 0; step < *count; ++step) {
    int64_t offset = reverse ? *count - 1 - step : step;
    int64_t previous = reverse ? offset + stride : offset - stride;
    if (step / stride % length == 0)
      sums[offset] = exclusive ? Expr(0) : termAt(offset);
    else
      sums[offset] = sums[previous] + termAt(exclusive ? previous : offset);
  }
  node.out().setValues(std::move(sums));
}

void inferSkipLayerNorm(Node &node) {
  inferLayerNorm(node);
  node.out(3).shape = node.shape(0);
}

} // namespace

void addNormalize(Registry &registry) {
  registry.add(onnxDomain, "Hardmax LogSoftmax Softmax", {inferSoftmax});
  registry.add(onnxDomain,
               "CumProd GroupNormalization InstanceNormalization LRN LpNormalization "
               "MeanVarianceNormalization",
               {keepShape});
  registry.add(onnxDomain, "CumSum", {inferCumulativeSum});
  registry.add(onnxDomain, "LogCumSumExp", {[](Node &node) {
                 keepShape(node);
                 node.axisIn(node.intAttr("axis", 0), node.shape(0).size());
               }});
  registry.add(onnxDomain, "BatchNormalization", {inferBatchNorm});
  registry.add(onnxDomain, "LayerNormalization", {inferLayerNorm, typeLayerNorm});
  registry.add(onnxDomain, "RMSNormalization", {keepShape, typeOfInput(1)});
  registry.add(onnxDomain, "SimplifiedLayerNormalization", {inferLayerNorm, [](Node &node) {
                                                              typeLayerNorm(node);
                                                              typeOfInput(1)(node);
                                                            }});
  registry.add(ortDomain,
               "BiasSoftmax BranchwiseRMSNorm GatedRMSNorm GroupNorm QLinearSoftmax "
               "QOrderedLayerNormalization",
               {keepShape});
  registry.add(ortDomain, "EngramGate", {signature("b s c h, b s c h, b s h -> b s c h, b s c h")});
  registry.add(ortDomain, "SkipGroupNorm", {signature("... -> ..., ...")});
  registry.add(ortDomain, "SkipLayerNormalization SkipSimplifiedLayerNormalization",
               {inferSkipLayerNorm, typeLayerNorm});
}

} // namespace tidy
