// Fused attention, with its key-value caches.

#include "passes/graph/operators/Registry.h"

namespace tidy {
namespace {

/// The sizes that all the layouts have in common.
struct Heads {
  Expr batch, count, length, size;

  Shape split() const { return {batch, count, length, size}; }
  Shape merged() const { return {batch, length, count * size}; }
};

/// Reads [batch, heads, length, size] or [batch, length, heads * size].
Heads headsOf(const Node &node, size_t input, llvm::StringRef countAttribute) {
  if (node.shape(input).size() == 4) {
    const Shape &shape = node.shape(input);
    return {shape[0], shape[1], shape[2], shape[3]};
  }
  const Shape &shape = node.shapeOfRank(input, 3);
  const int64_t count = node.positiveAttr(countAttribute);
  return {shape[0], count, shape[1], floorDiv(shape[2], count)};
}

Expr cachedLength(Node &node, size_t input, int64_t axis) {
  if (!node.has(input))
    return 0;
  node.mayBeEmpty(node.dim(input, axis));
  return node.dim(input, axis);
}

/// Sets the result, the two caches and the scores.
void setResults(Node &node, const Heads &query, Heads key, Heads value, Expr total, bool split) {
  Heads result{query.batch, query.count, query.length, value.size};
  key.length = value.length = total;
  node.out(0).shape = split ? result.split() : result.merged();
  node.out(1).shape = key.split();
  node.out(2).shape = value.split();
  node.out(3).shape = {query.batch, query.count, query.length, total};
}

void inferAttention(Node &node) {
  const Heads key = headsOf(node, 1, "kv_num_heads");
  setResults(node, headsOf(node, 0, "q_num_heads"), key, headsOf(node, 2, "kv_num_heads"),
             cachedLength(node, 4, 2) + key.length, node.shape(0).size() == 4);
}

void inferFlexAttention(Node &node) {
  relate(node, "b h q _, _ _ k _, _ _ k v -> b h q v");
  Shape scores = *node.out().shape;
  scores.back() = node.dim(1, 2);
  for (llvm::StringRef modifier : {"score_mod", "prob_mod"})
    if (node.hasAttr(modifier))
      node.run(modifier, {{Fact::Tensor, DType::Unknown, scores, {}, node.out().dependence}});
}

void inferMultiHeadAttention(Node &node) {
  Heads query;
  if (node.shape(0).size() == 5) // Packed as [batch, length, heads, 3, size].
    query = {node.dim(0, 0), node.dim(0, 2), node.dim(0, 1), node.dim(0, 4)};
  else
    query = headsOf(node, 0, "num_heads");
  Heads key = query;
  if (node.has(1) && node.shape(1).size() == 5)
    key.length = node.dim(1, 1);
  else if (node.has(1))
    key = headsOf(node, 1, "num_heads");
  const Heads value = node.has(2) ? headsOf(node, 2, "num_heads") : key;
  // With a length of its own, the cache is a buffer that is written in place.
  const Expr past = cachedLength(node, 6, 2);
  setResults(node, query, key, value, node.has(6) && node.has(8) ? past : past + key.length, false);
}

/// One decoding step, on caches that are written in place.
void inferMaskedDecoderAttention(Node &node) {
  const Shape &query = node.shapeOfRank(0, 3);
  node.out().shape = {query[0], query[1], node.has(1) ? query[2] : floorDiv(query[2], 3)};
  if (node.has(5) && node.has(6) && node.intAttr("past_present_share_buffer", 0) != 0) {
    node.out(1).shape = node.shape(5);
    node.out(2).shape = node.shape(6);
  }
}

void inferGroupQueryAttention(Node &node) {
  Heads query = headsOf(node, 0, "num_heads");
  Heads key{query.batch, node.positiveAttr("kv_num_heads"), query.length, query.size};
  if (!node.has(1)) // The query holds the keys and values too.
    key.size = query.size = floorDiv(node.dim(0, 2), query.count + key.count * 2);
  const Expr total = node.size(6);
  setResults(node, query, key, key, max(cachedLength(node, 3, 2), total), false);
  node.out(3).shape->back() = total;
  // A quantised cache may be packed.
  for (size_t cache : {1, 2}) {
    if (!node.has(cache + 2))
      continue;
    node.out(cache).dtype = node.in(cache + 2).dtype;
    node.out(cache).shape->back() = node.dim(cache + 2, 3);
  }
}

/// The values' share of one matrix that projects to queries, keys and values.
Expr projectedValueWidth(const Node &node) {
  return node.lengthOfAttr("qkv_hidden_sizes") == 3 ? node.intsAttr("qkv_hidden_sizes")->back()
                                                    : floorDiv(node.dim(1, 1), 3);
}

/// Attention that projects its input with one matrix, and keeps keys and values in one cache.
Inference projectingAttention(size_t cache) {
  return [=](Node &node) {
    const Shape &input = node.shapeOfRank(0, 3);
    const Expr hidden = projectedValueWidth(node);
    const int64_t heads = node.positiveAttr("num_heads");
    const bool isShared = node.has(cache) && node.intAttr("past_present_share_buffer", 0) != 0;
    const Expr total = cachedLength(node, cache, 3) + (isShared ? 0 : input[1]);
    node.out(0).shape = {input[0], input[1], hidden};
    node.out(1).shape = {2, input[0], heads, total, floorDiv(hidden, heads)};
  };
}

void inferRelativePositionBias(Node &node) {
  node.out().shape = {1, node.dim(0, 1), node.size(1), node.size(2)};
}

void inferRemovePadding(Node &node) {
  const Shape &input = node.shapeOfRank(0, 3);
  node.out(0).shape = {node.sizeFromValues(1, input[0] * input[1]), input[2]};
  node.out(1).shape = {input[0], input[1]};
  node.out(2).shape = Shape{input[0] + 1};
  node.out(3).shape = Shape{1};
}

void inferPackedAttention(Node &node) {
  node.out().shape = {node.dim(0, 0), projectedValueWidth(node)};
}

void inferPackedMultiHeadAttention(Node &node) {
  node.out().shape = {node.dim(0, 0),
                      node.has(2) ? node.dim(2, 1) : node.dim(0, 1) * node.dim(0, 3)};
}

} // namespace

void addAttention(Registry &registry) {
  registry.add(onnxDomain, "Attention", {inferAttention});
  registry.add("ai.onnx.preview", "FlexAttention", {inferFlexAttention});
  registry.add(onnxDomain, "RotaryEmbedding", {keepShape});

  registry.add(ortDomain, "LongformerAttention MRotaryEmbedding RotaryEmbedding", {keepShape});
  registry.add(ortDomain, "GemmaRotaryEmbedding",
               {signature("..., b h s d -> b h s d, b h s d"),
                [](Node &node) { node.out(0).dtype = node.out(1).dtype = node.in(1).dtype; }});
  registry.add(ortDomain, "Attention DecoderMaskedSelfAttention", {projectingAttention(4)});
  registry.add(ortDomain, "QAttention", {projectingAttention(8), [](Node &node) {
                                           node.out(0).dtype = node.out(1).dtype = node.in(2).dtype;
                                         }});
  registry.add(ortDomain, "MultiHeadAttention", {inferMultiHeadAttention});
  registry.add(ortDomain, "DecoderMaskedMultiHeadAttention", {inferMaskedDecoderAttention});
  registry.add(ortDomain, "GroupQueryAttention", {inferGroupQueryAttention});
  registry.add(ortDomain, "RelativePositionBias", {inferRelativePositionBias});
  registry.add(ortDomain, "GatedRelativePositionBias", {[](Node &node) {
                 relate(node, node.has(6) ? "_ _, *, *, *, *, *, b s -> b @num_heads s s"
                                          : "b s _ -> b @num_heads s s");
               }});
  registry.add(ortDomain, "RemovePadding", {inferRemovePadding, [](Node &node) {
                                              node.out(1).dtype = node.out(2).dtype =
                                                  node.out(3).dtype = DType::Int32;
                                            }});
  registry.add(ortDomain, "RestorePadding", {signature("_ h, b s -> b s h")});
  registry.add(ortDomain, "PackedAttention", {inferPackedAttention});
  registry.add(ortDomain, "PackedMultiHeadAttention", {inferPackedMultiHeadAttention});
}

} // namespace tidy
