#include "fixits/graph/forms/fused/Heads.h"

namespace tidy {
namespace {

/// The heads that share a matrix become more rows, so that the cache is not copied for each.
Wire productByGroups(Wire rows, Wire shared) {
  const Expr heads = rows.dim(1);
  const Expr groups = shared.dim(1);
  if (heads == groups || groups == 1)
    return rows.builder->emit("MatMul", {rows, shared});
  const Wire stacked =
      rows.reshape({rows.dim(0), groups, floorDiv(heads, groups) * rows.dim(2), rows.dim(3)});
  const Wire product = rows.builder->emit("MatMul", {stacked, shared});
  return product.reshape({product.dim(0), heads, rows.dim(2), shared.dim(3)});
}

} // namespace

Wire splitIntoHeads(Wire tensor, Expr heads) {
  return tensor.reshape({tensor.dim(0), tensor.dim(1), heads, floorDiv(tensor.dim(2), heads)});
}

Wire headsFirst(Wire tensor, Expr heads) {
  return tensor.rank() == 4 ? tensor : splitIntoHeads(tensor, heads).transpose({0, 2, 1, 3});
}

Wire joinHeads(Wire tensor) {
  return tensor.transpose({0, 2, 1, 3})
      .reshape({tensor.dim(0), tensor.dim(2), tensor.dim(1) * tensor.dim(3)});
}

Wire scoresOf(const Site &node, Wire queries, Wire keys, std::optional<double> scale) {
  if (!scale && !queries.dim(3).isConstant())
    node.fail("has heads whose width is not a number");
  const Wire scores = productByGroups(
      queries * scale.value_or(1 / std::sqrt(queries.dim(3).offset)), keys.transpose({0, 1, 3, 2}));
  const double cap = node.floatAttr("softcap", 0);
  return cap > 0 ? (scores / cap).apply("Tanh") * cap : scores;
}

std::optional<double> nonZeroScale(const Site &node) {
  const double scale = node.floatAttr("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

Wire softmaxOverKeys(Wire scores) { return scores.builder->emit("Softmax", scores, {{"axis", 3}}); }

Wire weightedValues(Wire weights, Wire values) { return productByGroups(weights, values); }

Wire scoreOfHiddenKeys(Wire scores, Wire isSeen) {
  // Beside a very low score, the offset alone would be lost in rounding.
  return min(where(isSeen, scores, 0).reduce("ReduceMin", 3, true), 0) * 1.125 +
         vanishingOffset(scores);
}

Wire rotateHeads(Wire heads, Wire cosines, Wire sines, bool isInterleaved) {
  const std::optional<int64_t> pairs = cosines.shape().back().constant();
  if (!pairs || !provablyAtMost(2 * *pairs, heads.dim(3)))
    throw Conflict{"has tables whose width is not a number, or too large for its heads"};
  const int64_t step = isInterleaved ? 2 : 1;
  const Wire first = heads.slice(3, 0, *pairs, step);
  const Wire second = heads.slice(3, isInterleaved ? 1 : *pairs, *pairs, step);
  Wire turned =
      concatenate({first * cosines - second * sines, second * cosines + first * sines}, 3);
  if (isInterleaved) {
    std::vector<int64_t> order;
    for (int64_t pair = 0; pair < *pairs; ++pair)
      order.insert(order.end(), {pair, pair + *pairs});
    turned = turned.gather(3, heads.builder->constant(DType::Int32, 2 * *pairs, order));
  }
  const Expr rest = heads.dim(3) - 2 * *pairs;
  return rest == 0 ? turned : concatenate({turned, heads.slice(3, 2 * *pairs, rest)}, 3);
}

Wire placesUpTo(Builder &builder, Expr count) { return builder.iota(count).cast(DType::Int32); }

} // namespace tidy
