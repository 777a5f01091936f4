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

/// Before opset 25 ONNX Runtime has a kernel, which departs from the definition that it runs later.
bool hasKernel(const NodeView &node) { return node.opset() < 25; }

/// The place of the first query among the keys. The kernel shows a lone query with a past every
/// key, as if it came after the new ones.
Expr placeAfterPast(const NodeView &node, Expr queries, Expr keys) {
  const Expr past = node.dim(PastKey, 2);
  const Expr added = keys - past;
  if (!hasKernel(node) || provablyAtMost(added, queries))
    return past;
  return past + max(2 - queries, 0) * min(past, 1) * added;
}

/// Which keys a query may see by their positions alone; missing if it sees all.
Wire reachOfQueries(const NodeView &node, llvm::ArrayRef<Wire> inputs, Expr queries, Expr keys) {
  Builder &builder = *inputs[Query].builder;
  const Wire keyPlaces = builder.iota(keys);
  Wire queryPlaces = builder.iota(queries).along(0, 2);
  Wire isSeen;
  if (node.has(PastKey)) {
    queryPlaces = queryPlaces + placeAfterPast(node, queries, keys);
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

/// The kernel takes the lowest float to hide a key as -inf does.
Wire isShownBy(Wire mask, const NodeView &node) {
  if (mask.dtype() == DType::Bool)
    return mask;
  const Wire isInfinite = mask < mask.lowest();
  return ~(hasKernel(node) ? isInfinite | equal(mask, mask.lowest()) : isInfinite);
}

/// A softmax over the keys that are seen, and zeros for a query that sees none. With
/// `hidesFinitely`, as in the kernel, a hidden key outweighs a score of -inf, unless `isGone` says
/// that -inf hides it.
Wire weightsOf(Wire scores, Wire isSeen, bool hidesFinitely, Wire isGone) {
  if (!isSeen)
    return softmaxOverKeys(scores);
  const Wire least = scores.reduce("ReduceMin", 3, true);
  const Wire top = where(isSeen, scores, least).reduce("ReduceMax", 3, true);
  const Wire shift = hidesFinitely ? where(top.isFinite(), top, 0) : top;
  Wire offset = vanishingOffset(scores);
  // The difference is 0, or -inf in a row that sees nothing greater.
  if (isGone)
    offset = where(isGone, offset + (top - shift), offset);
  // A hidden score that is NaN or +inf spoils its row all the same.
  const Wire hidden = where(scores.isFinite(), offset, scores);
  const int64_t last = isSeen.rank() - 1;
  const Wire seesAny = isSeen.cast(DType::Float32).reduce("ReduceMax", last, true) > 0;
  return where(seesAny, softmaxOverKeys(where(isSeen, scores - shift, hidden)), 0);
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

  const Wire isInReach = reachOfQueries(node, inputs, query.dim(2), key.dim(2));
  // Out of a query's reach the kernel overwrites the mask, and with counts of keys the scores too,
  // so that NaN there does no harm.
  const bool overwrites = hasKernel(node) && isInReach;
  if (overwrites && node.has(KeyCounts))
    scores = where(isInReach, scores, 0);
  Wire isSeen = isInReach;
  Wire isGone;
  if (const Wire mask = node.operand(Mask)) {
    // A mask may be shorter than the keys, and then hides the rest.
    auto fitted = [&](Wire part) {
      const bool mayBeShort = node.opset() > 23 && part.rank() > 0 && node.has(KeyCounts);
      return mayBeShort ? part.resize(part.rank() - 1, key.dim(2)) : part;
    };
    const Wire isShown = isShownBy(mask, node);
    isSeen = isSeen & fitted(isShown);
    if (mask.dtype() != DType::Bool) {
      scores = scores +
               where(overwrites ? isSeen : fitted(isShown), fitted(mask), 0).cast(scores.dtype());
      if (hasKernel(node))
        isGone = isInReach & fitted(mask < mask.lowest());
    }
  }

  const DType precision =
      dtypeFromCode(node.intAttr("softmax_precision", static_cast<int64_t>(scores.dtype())));
  const Wire weights =
      weightsOf(scores.cast(precision), isSeen, hasKernel(node), isGone).cast(value.dtype());
  Wire result = weightedValues(weights, value);
  if (inputs[Query].rank() == 3)
    result = result.transpose({0, 2, 1, 3}).reshape(node.resultShape());
  return {result, key, value, Wire()};
}

const Listed attention({"attention", "Attention", "as products and a softmax", expandAttention});

} // namespace
} // namespace tidy
