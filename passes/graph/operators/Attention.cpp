// Fused attention, with its key-value caches.

#include "passes/graph/operators/Demands.h"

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

/// A mask fits the last axes of the scores, as far as both are numbers. Along the first
/// `repeated` axes of the scores, a size of 1 will do.
void expectMaskSizes(Node &node, size_t input, llvm::ArrayRef<Expr> scores, size_t repeated) {
  const Shape &mask = node.shape(input);
  for (size_t back = 1; back <= std::min(mask.size(), scores.size()); ++back) {
    const Expr size = mask[mask.size() - back];
    const Expr wanted = scores[scores.size() - back];
    if (size != 1)
      node.wantEqual(size, wanted);
    if (size.isConstant() && wanted.isConstant() && size != wanted &&
        (size != 1 || scores.size() - back >= repeated))
      node.failWith(
          "size the mask for the queries and for all the keys, those in the cache included",
          "needs {} along axis {} of {}, which is {}", wanted.offset, mask.size() - back,
          node.nameOfInput(input), textOf(mask));
  }
}

/// The mask and the bias of ONNX Runtime's own operators. `scores` is [batch, heads, queries,
/// keys].
void expectMaskAndBias(Node &node, size_t mask, size_t bias, llvm::ArrayRef<Expr> scores) {
  if (node.has(mask) && node.shape(mask).size() == 3)
    expectMaskSizes(node, mask, {scores[0], scores[2], scores[3]}, /*repeated=*/0);
  if (node.has(bias))
    expectMaskSizes(node, bias, scores, /*repeated=*/2);
}

void inferAttention(Node &node) {
  for (size_t input : {0, 1, 2})
    if (node.shape(input).size() == 3 && node.in(input).count() != 0)
      expectMultiple(node, node.dim(input, 2),
                     node.positiveAttr(input == 0 ? "q_num_heads" : "kv_num_heads"),
                     "the width of " + node.nameOfInput(input));
  const Heads key = headsOf(node, 1, "kv_num_heads");
  setResults(node, headsOf(node, 0, "q_num_heads"), key, headsOf(node, 2, "kv_num_heads"),
             cachedLength(node, 4, 2) + key.length, node.shape(0).size() == 4);
}

void demandOfAttention(Node &node) {
  const Heads query = headsOf(node, 0, "q_num_heads");
  const Heads key = headsOf(node, 1, "kv_num_heads");
  const Heads value = headsOf(node, 2, "kv_num_heads");
  // Where ONNX Runtime has no kernel it runs the operator's definition, which broadcasts.
  const bool hasKernel = node.opset() < 25 &&
                         (node.in(0).dtype == DType::Float32 || node.in(0).dtype == DType::Float16);
  auto agree = [&](Expr a, Expr b, llvm::StringRef what) {
    if (hasKernel || (a.isConstant() && b.isConstant() && a != 1 && b != 1))
      node.same(a, b, what);
  };
  agree(query.batch, key.batch, "the batch size");
  agree(query.batch, value.batch, "the batch size");
  agree(query.size, key.size, "the size of a head");
  agree(key.count, value.count, "the heads of its keys and of its values");
  agree(key.length, value.length, "the number of keys and of values");
  expectMultiple(node, query.count, key.count, "its query heads");
  const Expr cached = node.has(4) ? node.dim(4, 2) : 0;
  expectShape(node, 4, {key.batch, key.count, cached, key.size});
  expectShape(node, 5, {value.batch, value.count, cached, value.size});
  if (!hasKernel) {
    // From opset 24 on, the definition pads or crops the mask to the number of keys.
    Shape scores = {query.batch, query.count, query.length,
                    node.opset() < 24 ? cached + key.length : anySize()};
    std::ranges::replace(scores, Expr(1), anySize());
    if (node.has(3))
      expectMaskSizes(node, 3, scores, scores.size());
    return;
  }
  if (node.has(4) && node.has(6))
    node.failAtAnySize("keep the cache either in `past_key` and `past_value`, or in `K` and `V`",
                       "has both `past_key` and `nonpad_kv_seqlen`");
  expectShape(node, 6, query.batch);
  if (!node.has(3))
    return;
  // From opset 24 on, a mask that is short of keys is padded.
  const Expr total = cached + key.length;
  if (const Expr given = node.shapeOfAtLeast(3, 1).back();
      node.opset() < 24 || provablyAtMost(total, given))
    expectMaskSizes(node, 3, total, /*repeated=*/1);
  expectStretch(node, 3,
                {query.batch, query.count, query.length, node.opset() < 24 ? total : anySize()});
}

/// `cosines` is the first of the two tables. Each position is one of their rows.
void expectRotaryTables(Node &node, size_t positions, size_t cosines) {
  expectShape(node, cosines + 1, node.shape(cosines));
  const Expr batch = node.shapeOfAtLeast(0, 3)[0];
  const Expr length = node.dim(0, -2);
  const Expr size =
      node.shape(0).size() == 4
          ? node.dim(0, 3)
          : floorDiv(node.dim(0, 2), std::max<int64_t>(node.intAttr("num_heads", 1), 1));
  if (const Expr rotated = node.dim(cosines, -1) * 2;
      node.intAttr("rotary_embedding_dim", 0) == 0 && rotated.isConstant() && size.isConstant() &&
      rotated.offset > size.offset)
    node.fail("has tables that rotate {} values, in heads of {}", rotated.offset, size.offset);
  if (!node.has(positions))
    return expectShape(node, cosines, {batch, length, anySize()});
  // ONNX Runtime's own operator also takes just the first position.
  const bool isOffset = positions < cosines && node.shape(positions).size() < 2;
  if (!isOffset)
    expectShape(node, positions, {batch, length});
  expectUpTo(node, positions, node.shapeOfRank(cosines, 2)[0] - (isOffset ? length : 1));
}

void demandOfRotaryEmbedding(Node &node) {
  if (node.shape(0).size() == 3 && node.intAttr("num_heads", 0) < 1)
    node.failWith("set `num_heads`, or give the heads an axis of their own",
                  "needs a positive `num_heads` for an input of rank 3");
  expectRotaryTables(node, 3, 1);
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

void demandOfMultiHeadAttention(Node &node) {
  if (node.shape(0).size() != 3 || !node.has(1) || !node.has(2))
    return;
  const Heads query = headsOf(node, 0, "num_heads");
  expectMultiple(node, node.dim(0, 2), query.count, "the width of its queries");
  const Heads key{query.batch, query.count, node.dim(1, -2), query.size};
  const bool isSplit = node.shape(1).size() == 4;
  const Heads value{query.batch, query.count, key.length, headsOf(node, 2, "num_heads").size};
  expectShape(node, 1, isSplit ? key.split() : key.merged());
  expectShape(node, 2, isSplit ? value.split() : value.merged());
  // In a cache that is written in place, a further input says how many keys there are.
  const Expr total = !node.has(6)             ? key.length
                     : node.has(8) || isSplit ? anySize()
                                              : node.dim(6, 2) + key.length;
  expectMaskAndBias(node, 4, 5, {query.batch, query.count, query.length, total});
  // A padding mask may also cover just the new keys.
  if (node.has(4) && node.shape(4).size() == 2)
    expectMaskSizes(
        node, 4, {query.batch, areEqual(node.dim(4, 1), key.length) == false ? total : anySize()},
        /*repeated=*/0);
  if (!node.has(6))
    return;
  const Expr cached = node.dim(6, 2);
  expectShape(node, 6, {query.batch, query.count, cached, query.size});
  expectShape(node, 7, {query.batch, query.count, cached, value.size});
}

/// Its flags say whether the keys come from an encoder, and whether there is a cache yet.
void inferDecoderAttention(Node &node) {
  const Shape &query = node.shapeOfRank(0, 3);
  node.out().shape = query;
  if (node.outputCount() == 1)
    return;
  const Expr isCross = node.size(8);
  const Expr isCached = node.has(6) ? node.size(9) * node.size(10) : 0;
  const int64_t heads = node.positiveAttr("num_heads");
  const Expr length = select(isCached, cachedLength(node, 6, 2) + select(isCross, 0, query[0]),
                             select(isCross, node.dim(1, 0), query[0]));
  node.out(1).shape = node.out(2).shape = {query[1], heads, length, floorDiv(query[2], heads)};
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
  // A window's cache drops its oldest rows to make room.
  const bool isWindow = node.intAttr("sliding_window_cache", 0) != 0;
  setResults(node, query, key, key,
             isWindow ? node.dim(3, 2) : max(cachedLength(node, 3, 2), node.size(6)), false);
  if (node.outputCount() > 3)
    node.out(3).shape->back() = node.size(6);
  // A quantised cache may be packed.
  for (size_t cache : {1, 2}) {
    if (!node.has(cache + 2))
      continue;
    node.out(cache).dtype = node.in(cache + 2).dtype;
    node.out(cache).shape->back() = node.dim(cache + 2, 3);
  }
}

void demandOfGroupQueryAttention(Node &node) {
  const Shape &result = *node.out().shape;
  const int64_t heads = node.positiveAttr("kv_num_heads");
  const Expr size = floorDiv(result[2], node.positiveAttr("num_heads"));
  expectMultiple(node, node.intAttr("num_heads"), heads, "`num_heads`");
  if (node.has(1))
    for (size_t input : {1, 2})
      expectShape(node, input, {result[0], node.dim(1, 1), size * heads});
  if (node.has(3))
    for (size_t cache : {3, 4})
      expectShape(node, cache,
                  {result[0], heads, node.dim(3, 2),
                   node.in(cache).dtype == node.in(0).dtype ? size : anySize()});
  expectCount(node, 5, result[0]);
  expectCount(node, 6, 1);
  // A cache that is written in place may be longer, but one that grows has just this total.
  if (node.has(3) && node.has(6) && node.intAttr("sliding_window_cache", 0) == 0)
    node.wantEqual(node.in(6).uniform().integer(), node.dim(3, 2) + result[1]);
  if (node.has(7) && !node.has(9) && !node.has(16))
    expectUpTo(node, 6, node.dim(7, 0));
}

/// The values' share of one matrix that projects to queries, keys and values.
Expr projectedValueWidth(const Node &node) {
  return node.lengthOfAttr("qkv_hidden_sizes") == 3 ? node.intsAttr("qkv_hidden_sizes")->back()
                                                    : floorDiv(node.dim(1, 1), 3);
}

/// Attention that projects its input with one matrix, and keeps keys and values in one cache.
OperatorRule projectingAttention(size_t mask, size_t cache, size_t bias, Inference types = {}) {
  auto shapes = [=](Node &node) {
    const Shape &input = node.shapeOfRank(0, 3);
    const Expr hidden = projectedValueWidth(node);
    const int64_t heads = node.positiveAttr("num_heads");
    const bool isShared = node.has(cache) && node.intAttr("past_present_share_buffer", 0) != 0;
    const Expr total = cachedLength(node, cache, 3) + (isShared ? 0 : input[1]);
    node.out(0).shape = {input[0], input[1], hidden};
    node.out(1).shape = {2, input[0], heads, total, floorDiv(hidden, heads)};
  };
  auto demands = [=](Node &node) {
    relate(node, "_ _ d, d w, w");
    const int64_t heads = node.positiveAttr("num_heads");
    if (node.intAttr("past_present_share_buffer", 0) == 0) {
      const Expr total = (node.has(cache) ? node.dim(cache, 3) : 0) + node.dim(0, 1);
      if (node.has(mask) && node.shape(mask).size() == 2)
        expectStretch(node, mask, {node.dim(0, 0), total});
      expectMaskAndBias(node, mask, bias, {node.dim(0, 0), heads, node.dim(0, 1), total});
    }
    expectShape(node, cache,
                {2, node.dim(0, 0), heads, anySize(), floorDiv(projectedValueWidth(node), heads)});
  };
  return {.shapes = shapes, .types = std::move(types), .demands = demands};
}

void inferNormalisedRotary(Node &node) {
  const Shape &input = node.shapeOfRank(0, 4);
  const Expr width = node.dim(1, 0);
  const bool isFlat = node.intAttr("flatten_batch", 0) != 0;
  node.out(0).shape = {isFlat ? 1 : input[0], isFlat ? input[0] * input[1] : input[1],
                       input[2] * width};
  node.out(1).shape = {input[0], input[1], input[2], width};
}

void typeNormalisedRotary(Node &node) {
  node.out(0).dtype = node.intAttr("output_fp16", 0) != 0 ? DType::Float16 : DType::BFloat16;
  node.out(1).dtype = DType::Float32;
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
  registry.add(onnxDomain, "Attention", {.shapes = inferAttention, .demands = demandOfAttention});
  registry.add("ai.onnx.preview", "FlexAttention", {inferFlexAttention});
  registry.add(onnxDomain, "RotaryEmbedding",
               {.shapes = keepShape, .demands = demandOfRotaryEmbedding});

  registry.add(ortDomain, "RotaryEmbedding", {.shapes = keepShape, .demands = [](Node &node) {
                                                if (node.intAttr("is_packed_batching", 0) == 0)
                                                  expectRotaryTables(node, 1, 2);
                                              }});
  registry.add(ortDomain, "LongformerAttention MRotaryEmbedding QOrderedLongformerAttention",
               {keepShape});
  registry.add(ortDomain, "GemmaRotaryEmbedding",
               {signature("..., b h s d -> b h s d, b h s d"), typesAre({1, 1})});
  registry.add(ortDomain, "RMSNormRotary", {inferNormalisedRotary, typeNormalisedRotary});
  registry.add(ortDomain, "Attention", projectingAttention(3, 4, 5));
  registry.add(ortDomain, "DecoderMaskedSelfAttention", projectingAttention(3, 4, SIZE_MAX));
  registry.add(ortDomain, "QAttention", projectingAttention(5, 8, SIZE_MAX, typesAre({2, 2})));
  registry.add(ortDomain, "QOrderedAttention",
               {signature("b s _, *, *, *, *, *, *, _ v -> b s v")});
  registry.add(ortDomain, "MultiHeadAttention",
               {.shapes = inferMultiHeadAttention, .demands = demandOfMultiHeadAttention});
  registry.add(ortDomain, "DecoderAttention", {inferDecoderAttention});
  registry.add(ortDomain, "DecoderMaskedMultiHeadAttention", {inferMaskedDecoderAttention});
  registry.add(ortDomain, "GroupQueryAttention",
               {.shapes = inferGroupQueryAttention, .demands = demandOfGroupQueryAttention});
  registry.add(ortDomain, "RelativePositionBias", {inferRelativePositionBias});
  registry.add(ortDomain, "GatedRelativePositionBias", {[](Node &node) {
                 relate(node, node.has(6) ? "_ _, *, *, *, *, *, b s -> b @num_heads s s"
                                          : "b s _ -> b @num_heads s s");
               }});
  registry.add(ortDomain, "RemovePadding",
               {inferRemovePadding, typesAre({0, DType::Int32, DType::Int32, DType::Int32})});
  registry.add(ortDomain, "RestorePadding", {signature("_ h, b s -> b s h")});
  registry.add(ortDomain, "PackedAttention", {inferPackedAttention});
  registry.add(ortDomain, "PackedMultiHeadAttention", {inferPackedMultiHeadAttention});
}

} // namespace tidy
