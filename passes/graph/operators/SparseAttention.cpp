// Attention over a cache that is paged or read only in part, and the operators that choose the
// part.

#include "passes/graph/operators/Registry.h"

namespace tidy {
namespace {

/// With no keys of their own, the queries hold the keys and the values too.
Expr sizeOfHead(const Node &node) {
  const Expr heads = node.positiveAttr("num_heads");
  return floorDiv(node.dim(0, -1),
                  node.has(1) ? heads : heads + Expr(node.positiveAttr("kv_num_heads")) * 2);
}

/// The caches, which are inputs 3 and 4, are written in place.
void attendInPlace(Node &node, size_t rank, Expr valueSize) {
  node.out().shape = node.shapeOfRank(0, rank);
  node.out().shape->back() = valueSize * node.positiveAttr("num_heads");
  for (size_t cache : {1, 2})
    if (node.has(cache + 2))
      node.out(cache).shape = node.shape(cache + 2);
}

void inferPagedAttention(Node &node) {
  const llvm::StringRef layout = node.textAttr("kv_cache_layout", "SEPARATE");
  if (layout != "SEPARATE" && layout != "LATENT")
    throw Unfamiliar{fmt::format("the cache layout `{}`", layout)};
  const int64_t narrower = node.intAttr("v_head_size", 0);
  attendInPlace(node, 2, narrower > 0 ? narrower : sizeOfHead(node));
}

void inferDynamicSparseAttention(Node &node) {
  attendInPlace(node, 3, sizeOfHead(node));
  if (!node.has(3) && node.outputCount() > 1)
    node.out(1).shape = node.out(2).shape = {node.dim(0, 0), node.positiveAttr("kv_num_heads"),
                                             node.size(10), sizeOfHead(node)};
  node.out(3).shape = Shape{1};
}

void typeDynamicSparseAttention(Node &node) {
  typesAre({0, 3, 4, DType::Int32})(node);
  if (node.intAttr("output_bf16", 0) != 0)
    node.out().dtype = DType::BFloat16;
}

/// An indexer picks either tokens or compressed blocks of them.
bool picksTokens(const Node &node) {
  const llvm::StringRef policy = node.textAttr("policy_mode");
  if (policy != "qsa" && policy != "csa")
    throw Unfamiliar{fmt::format("the policy `{}`", policy)};
  return policy == "qsa";
}

Expr pickedCount(const Node &node) {
  return picksTokens(node)
             ? Expr(node.positiveAttr("token_budget")) + node.positiveAttr("compress_ratio") - 1
             : node.positiveAttr("index_topk");
}

void inferIndexer(Node &node) {
  const Shape &query = node.shapeOfRank(0, 3);
  node.out().shape = {query[0], query[1], pickedCount(node)};
  Expr added = query[1];
  if (!picksTokens(node)) {
    // The buffer holds the last whole window, once there is one, and the tokens after it.
    const int64_t ratio = node.positiveAttr("compress_ratio");
    Expr &buffered = node.out(2).shape.emplace(node.shapeOfRank(13, 4))[2];
    node.mayBeEmpty(buffered);
    const Expr pending = floorMod(buffered, ratio) + query[1];
    added = floorDiv(pending, ratio);
    buffered = min(buffered + query[1], floorMod(pending, ratio) + ratio);
  }
  Expr &cached = node.out(1).shape.emplace(node.shapeOfRank(7, 3))[1];
  if (!node.has(12)) {
    node.mayBeEmpty(cached);
    cached = cached + added;
  }
}

void inferPackedIndexer(Node &node) {
  Expr tokens = node.shapeOfRank(0, 2)[0];
  // A flag may ask for an earlier selection in place of a new one.
  if (node.has(19) && node.dim(19, 0) != tokens)
    tokens = node.sizeFromValues(18, max(tokens, node.dim(19, 0)));
  const Shape &keys = node.shapeOfRank(12, 3);
  node.out(0).shape = {tokens, node.hasAttr("max_output_entries")
                                   ? node.positiveAttr("max_output_entries")
                                   : pickedCount(node)};
  node.out(1).shape = node.out(7).shape = Shape{tokens};
  for (size_t state : {2, 3, 4, 5})
    if (node.has(state + 10))
      node.out(state).shape = node.shape(state + 10);
  node.out(6).shape = {keys[0], node.intAttr("state_update_capacity", 0), keys[2]};
  node.out(8).shape = Shape{keys[0]};
}

} // namespace

void addSparseAttention(Registry &registry) {
  constexpr DType index = DType::Int32;
  registry.add(ortDomain, "PagedAttention SparsePagedAttention",
               {inferPagedAttention, typesAre({0, 3, 4})});
  registry.add(ortDomain, "SparseAttention",
               {[](Node &node) { attendInPlace(node, 3, sizeOfHead(node)); }});
  registry.add(ortDomain, "DynamicSparseAttention",
               {inferDynamicSparseAttention, typeDynamicSparseAttention});
  registry.add(ortDomain, "SparseAttentionIndexer", {inferIndexer, typeIs(index)});
  registry.add(ortDomain, "PackedSparseAttentionIndexer",
               {inferPackedIndexer, typesAre({index, index, 12, 0, 0, index, 0, index, index})});
  registry.add(ortDomain, "PackedSparseAttentionIndexerMerge",
               {signature("*, *, n -> n @max_output_entries, n, n")});
}

} // namespace tidy
