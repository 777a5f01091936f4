// Attention in simpler operators. ONNX's own definition masks with -inf, which no quantiser can
// calibrate, and differs from ONNX Runtime on a row that is masked with the lowest float.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

enum AttentionInput : uint8_t { Query, Key, Value, Mask, PastKey, PastValue, KeyCounts };

/// As [batch, heads, length, width].
Wire withHeads(Wire tensor, const NodeView &node, llvm::StringRef headCount) {
  if (tensor.rank() == 4)
    return tensor;
  const Expr heads = node.positiveAttr(headCount);
  return tensor.reshape({tensor.dim(0), tensor.dim(1), heads, floorDiv(tensor.dim(2), heads)})
      .transpose({0, 2, 1, 3});
}

Wire repeatedForGroups(Wire tensor, Expr heads) {
  if (tensor.dim(1) == heads)
    return tensor;
  const Shape &shape = tensor.shape();
  Shape grouped = {shape[0], shape[1], 1, shape[2], shape[3]};
  const Wire single = tensor.reshape(grouped);
  grouped[2] = floorDiv(heads, shape[1]);
  return single.expand(grouped).reshape({shape[0], heads, shape[2], shape[3]});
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
  auto softmax = [](Wire logits) { return logits.builder->emit("Softmax", logits, {{"axis", 3}}); };
  if (!isSeen)
    return softmax(scores);
  const Wire least = scores.reduce("ReduceMin", 3, true);
  const Wire top = where(isSeen, scores, least).reduce("ReduceMax", 3, true);
  const Wire shifted = scores - (hidesFinitely ? where(top.isFinite(), top, 0) : top);
  // A hidden score that is NaN or +inf spoils its row all the same.
  const Wire hidden = where(scores.isFinite(), vanishingOffset(scores), scores);
  const int64_t last = isSeen.rank() - 1;
  const Wire seesAny = isSeen.cast(DType::Float32).reduce("ReduceMax", last, true) > 0;
  return where(seesAny, softmax(where(isSeen, shifted, hidden)), 0);
}

Wires expandAttention(Site &node) {
  const Wires &inputs = node.operands;
  if (node.isUsed(3))
    node.fail("gives its scores too");
  const Wire query = withHeads(inputs[Query], node, "q_num_heads");
  Wire key = withHeads(inputs[Key], node, "kv_num_heads");
  Wire value = withHeads(inputs[Value], node, "kv_num_heads");
  if (node.has(PastKey) && node.has(PastValue)) {
    key = concatenate({inputs[PastKey], key}, 2);
    value = concatenate({inputs[PastValue], value}, 2);
  }
  if (!node.hasAttr("scale") && !query.dim(3).isConstant())
    node.fail("has heads whose width is not a number");

  Builder &builder = *query.builder;
  const double scale = node.floatAttr("scale", 1 / std::sqrt(query.dim(3).offset));
  const Wire columns = repeatedForGroups(key, query.dim(1)).transpose({0, 1, 3, 2});
  Wire scores = builder.emit("MatMul", {query * scale, columns});
  if (const double cap = node.floatAttr("softcap", 0); cap > 0)
    scores = (scores / cap).apply("Tanh") * cap;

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
  Wire result = builder.emit("MatMul", {weights, repeatedForGroups(value, query.dim(1))});
  if (inputs[Query].rank() == 3)
    result = result.transpose({0, 2, 1, 3}).reshape(node.resultShape());
  return {result, key, value, Wire()};
}

const Listed attention({"attention", "Attention", "as products and a softmax", expandAttention});

} // namespace
} // namespace tidy
