// The layer norm, and ONNX Runtime's, which first add a residual or look up embeddings.

#include "fixits/graph/forms/fused/Parts.h"

namespace tidy {
namespace {

struct LayerNorm {
  Wire input, scale, shift;
  /// Otherwise it divides by the root of the mean square.
  bool centres = true;
  double epsilon = 1e-12;
  size_t firstAxis = input.rank() - 1;
  bool needsStatistics = false;
};

/// The result, the mean and the inverse deviation. Nothing if the variant does not apply.
Wires layerNormOf(const Site &node, const LayerNorm &norm) {
  const double epsilon = node.floatAttr("epsilon", norm.epsilon);
  if (node.variant == AsOperator) {
    if (node.builder.opset < (norm.centres ? 17 : 23) || norm.needsStatistics ||
        norm.input.dtype() != norm.scale.dtype())
      return {};
    Wires inputs = {norm.input, norm.scale};
    if (norm.shift)
      inputs.push_back(norm.shift);
    const auto axis = static_cast<int64_t>(norm.firstAxis - norm.input.rank());
    return {node.builder.emit(norm.centres ? "LayerNormalization" : "RMSNormalization", inputs,
                              {{"axis", axis}, {"epsilon", epsilon}}),
            Wire(), Wire()};
  }
  const Integers axes = axesFrom(norm.firstAxis, norm.input.rank());
  Wire value = norm.input.widened();
  const Wire mean = norm.centres ? value.reduce("ReduceMean", axes, true) : Wire();
  value = mean ? value - mean : value;
  const Wire deviation = ((value * value).reduce("ReduceMean", axes, true) + epsilon).apply("Sqrt");
  const Wire result =
      plusOptional((value / deviation).cast(norm.scale.dtype()) * norm.scale, norm.shift);
  if (!norm.needsStatistics)
    return {result, Wire(), Wire()};
  return {result, mean ? mean : deviation.literal(0).expand(deviation.shape()), 1 / deviation};
}

Wires expandSkipNorm(Site &node) {
  const bool centres = node.type() == "SkipLayerNormalization";
  const Wire sum = plusOptional(node.operand(0) + node.operand(1), node.operand(centres ? 4 : 3));
  Wires results = layerNormOf(node, {.input = sum,
                                     .scale = node.operand(2),
                                     .shift = centres ? node.operand(3) : Wire(),
                                     .centres = centres,
                                     .needsStatistics = node.isUsed(1) || node.isUsed(2)});
  if (!results.empty())
    results.push_back(sum);
  return results;
}

Wires expandPlainNorm(Site &node) {
  if (node.variant == AsOperator)
    return {};
  Wires results = layerNormOf(node, {.input = node.operand(0),
                                     .scale = node.operand(1),
                                     .shift = node.operand(2),
                                     .epsilon = 1e-5,
                                     .firstAxis = node.axis(-1),
                                     .needsStatistics = node.isUsed(1) || node.isUsed(2)});
  for (auto [output, result] : llvm::enumerate(results))
    result = node.isUsed(output) ? result.cast(node.result(output).dtype) : Wire();
  return results;
}

Wires expandSimplifiedNorm(Site &node) {
  const Wires results = layerNormOf(node, {.input = node.operand(0),
                                           .scale = node.operand(1),
                                           .centres = false,
                                           .epsilon = 1e-5,
                                           .firstAxis = node.axis(-1),
                                           .needsStatistics = node.isUsed(1)});
  return results.empty() ? results : Wires{results[0], results[2]};
}

Wires expandEmbeddingNorm(Site &node) {
  const Wire words = node.operand(0);
  const Wire places = node.has(8) ? node.operand(8) : node.builder.iota(words.dim(1));
  Wire sum = node.operand(2).gather(0, words) + node.operand(3).gather(0, places);
  if (node.has(1) && node.has(4))
    sum = sum + node.operand(4).gather(0, node.operand(1));
  const Wires norm = layerNormOf(node, {sum, node.operand(5), node.operand(6)});
  if (norm.empty())
    return {};
  // It counts the ones of the mask, wherever they are.
  const Wire counts =
      node.has(7) ? equal(node.operand(7), 1).cast(DType::Int32).reduce("ReduceSum", 1, false)
                  : words.literal(0).expand({words.dim(0)});
  return {norm[0], counts, sum};
}

const Listed plainNorm({"layer-norm", "LayerNormalization", "as its formula", expandPlainNorm, 2});
const Listed skipNorm({.name = "skip-norm",
                       .operators = "com.microsoft.SkipLayerNormalization "
                                    "com.microsoft.SkipSimplifiedLayerNormalization",
                       .title = "as a sum and a norm",
                       .write = expandSkipNorm,
                       .variants = 2});
const Listed simplifiedNorm({.name = "rms-norm",
                             .operators = "SimplifiedLayerNormalization",
                             .title = "as RMSNormalization or its formula",
                             .write = expandSimplifiedNorm,
                             .variants = 2});
const Listed embeddingNorm({.name = "embedding-norm",
                            .operators = "com.microsoft.EmbedLayerNormalization",
                            .title = "as gathers and a norm",
                            .write = expandEmbeddingNorm,
                            .variants = 2});

} // namespace
} // namespace tidy
