// Operators that carry a state along a time axis.

#include "passes/graph/operators/Registry.h"

namespace tidy {
namespace {

void inferRecurrentLayer(Node &node) {
  const Shape &input = node.shapeOfRank(0, 3);
  const Expr directions = node.textAttr("direction") == "bidirectional" ? 2 : 1;
  const Expr hidden = node.hasAttr("hidden_size") ? node.intAttr("hidden_size") : node.dim(2, -1);
  if (node.intAttr("layout", 0) == 0) {
    node.out(0).shape = {input[0], directions, input[1], hidden};
    node.out(1).shape = node.out(2).shape = {directions, input[1], hidden};
  } else {
    node.out(0).shape = {input[0], input[1], directions, hidden};
    node.out(1).shape = node.out(2).shape = {input[0], directions, hidden};
  }
}

void inferLinearAttention(Node &node) {
  const Shape &query = node.shapeOfRank(0, 3);
  const int64_t queryHeads = node.positiveAttr("q_num_heads");
  const int64_t heads = node.positiveAttr("kv_num_heads");
  const Expr valueSize = floorDiv(node.dim(2, 2), heads);
  node.out(0).shape = {query[0], query[1], valueSize * std::max(queryHeads, heads)};
  node.out(1).shape = {query[0], heads, floorDiv(query[2], queryHeads), valueSize};
}

} // namespace

void addRecurrent(Registry &registry) {
  registry.add(onnxDomain, "GRU LSTM RNN", {inferRecurrentLayer});
  registry.add(ortDomain, "AttnLSTM DynamicQuantizeLSTM", {inferRecurrentLayer});
  registry.add(onnxDomain, "LinearAttention",
               {inferLinearAttention,
                [](Node &node) { node.out(1).dtype = node.in(node.has(3) ? 3 : 0).dtype; }});
}

} // namespace tidy
