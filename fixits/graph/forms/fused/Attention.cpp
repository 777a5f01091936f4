// Attention in simpler operators. ONNX's own definition masks with -inf, which no quantiser can
// calibrate, and differs from ONNX Runtime on a row that is masked with the lowest float.

#include "fixits/graph/forms/fused/Heads.h"

namespace tidy {
namespace {

enum AttentionInput : uint8_t { Query, Key, Value, Mask, PastKey, PastValue, KeyCounts };

Wire withHeads(const Site &node, size_t input, llvm::StringRef headCount) {
  const Wire tensor = node.operand(input);
  return tensor.rank() == 4 ? tensor : headsFirst(tensor, node.positiveAttr(headCount));
}

/// Which keys a query may see by their positions alone; missing if it sees all.
Wire reachOfQueries(const NodeView &node, llvm::ArrayRef<Wire> inputs, Expr queries, Expr keys) {
  Builder &builder = *inputs[Query].builder;
  const Wire keyPlaces = builder.iota(keys);
  Wire queryPlaces = builder.iota(queries).along(0, 2);
  Wire isSeen;
  if (node.has(PastKey)) {
    queryPlaces = queryPlaces + node.dim(PastKey, 2);
  } else if (node.has(KeyCounts)) {
    const Wire counts = inputs[KeyCounts].along(0, 4);
    queryPlaces = queryPlaces + (counts - queries);
    isSeen = keyPlaces < counts;
  }
  const int64_t right =
      node.intAttr("is_causal", 0) != 0 ? 0 : node.intAttr("right_window_size", -1);
  if (right >= 0)
    isSeen = isSeen & (keyPlaces < queryPlaces + (right + 1));
  if (const int64_t left = node.intAttr("left_window_size", -1); left >= 0)
    isSeen = isSeen & (keyPlaces > queryPlaces - (left + 1));
  return isSeen;
}

/// Before opset 25, ONNX Runtime takes the lowest float to hide a key as -inf does.
Wire isShownBy(Wire mask, const NodeView &node) {
  if (mask.dtype() == DType::Bool)
    return mask;
  const Wire isInfinite = mask < mask.lowest();
  return ~(node.opset() < 25 ? isInfinite | equal(mask, mask.lowest()) : isInfinite);
}

/// A softmax over the keys that are seen, and zeros for a query that sees none. With
/// `hidesFinitely`, as in ONNX Runtime before opset 25, a hidden key outweighs a score of -inf.
Wire weightsOf(Wire scores, Wire isSeen, bool hidesFinitely) {
  if (!isSeen)
    return softmaxOverKeys(scores);
  const Wire least = scores.reduce("ReduceMin", 3, true);
  const Wire top = where(isSeen, scores, least).reduce("ReduceMax", 3, true);
  const Wire shifted = scores - (hidesFinitely ? where(top.isFinite(), top, 0) : top);
  // A hidden score that is NaN or +inf spoils its row all the same.
  const Wire hidden = where(scores.isFinite(), vanishingOffset(scores), scores);
  const int64_t last = isSeen.rank() - 1;
  const Wire seesAny = isSeen.cast(DType::Float32).reduce("ReduceMax", last, true) > 0;
  return where(seesAny, softmaxOverKeys(where(isSeen, shifted, hidden)), 0);
}

Wires expandAttention(Site &node) {
  const Wires &inputs = node.operands;
  if (node.isUsed(3))
    node.fail("gives its scores too");
  const Wire query = withHeads(node, Query, "q_num_heads");
  Wire key = withHeads(node, Key, "kv_num_heads");
  Wire value = withHeads(node, Value, "kv_num_heads");
  if (node.has(PastKey) && node.has(PastValue)) {
    key = concatenate({inputs[PastKey], key}, 2);
    value = concatenate({inputs[PastValue], value}, 2);
  }
  Wire scores =
      scoresOf(node, query, key,
               node.hasAttr("scale") ? std::optional(node.floatAttr("scale", 1)) : std::nullopt);

  Wire isSeen = reachOfQueries(node, inputs, query.dim(2), key.dim(2));
  if (node.has(Mask)) {
    // A mask may be shorter than the keys, and then hides the rest.
    auto fitted = [&](Wire mask) {
      const bool mayBeShort = node.opset() > 23 && mask.rank() > 0 && node.has(KeyCounts);
      return mayBeShort ? mask.resize(mask.rank() - 1, key.dim(2)) : mask;
    };
    const Wire isShown = isShownBy(inputs[Mask], node);
    if (inputs[Mask].dtype() != DType::Bool)
      scores = scores + fitted(where(isShown, inputs[Mask], 0)).cast(scores.dtype());
    isSeen = isSeen & fitted(isShown);
  }

  const DType precision =
      dtypeFromCode(node.intAttr("softmax_precision", static_cast<int64_t>(scores.dtype())));
  const bool hidesFinitely =
      node.opset() < 25 && (!node.has(Mask) || inputs[Mask].dtype() == DType::Bool);
  const Wire weights = weightsOf(scores.cast(precision), isSeen, hidesFinitely).cast(value.dtype());
  Wire result = weightedValues(weights, value);
  if (inputs[Query].rank() == 3)
    result = result.transpose({0, 2, 1, 3}).reshape(node.resultShape());
  return {result, key, value, Wire()};
}

const Listed attention({"attention", "Attention", "as products and a softmax", expandAttention});

} // namespace
} // namespace tidy
