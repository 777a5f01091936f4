// Operators that carry a state along a time axis.

#include "passes/graph/operators/Demands.h"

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

enum class CellWeights : uint8_t { Plain, Transposed, WithAttention };

OperatorRule recurrentLayer(int64_t gates, CellWeights form = CellWeights::Plain) {
  return {.shapes = inferRecurrentLayer, .demands = [=](Node &node) {
            const bool isBatchFirst = node.intAttr("layout", 0) != 0;
            const Shape &result = *node.out().shape;
            const Expr batch = node.dim(0, isBatchFirst ? 0 : 1);
            const Expr directions = result[isBatchFirst ? 2 : 1];
            const Expr hidden = result.back();
            const Expr features = form == CellWeights::WithAttention ? anySize() : node.dim(0, 2);
            for (auto [input, width] : {std::pair(1, features), std::pair(2, hidden)})
              expectShape(node, input,
                          form == CellWeights::Transposed
                              ? Shape{directions, width, hidden * gates}
                              : Shape{directions, hidden * gates, width});
            expectShape(node, 3, {directions, hidden * gates * 2});
            expectShape(node, 4, batch);
            expectUpTo(node, 4, node.dim(0, isBatchFirst ? 1 : 0));
            for (size_t state : {5, 6})
              expectShape(node, state,
                          isBatchFirst ? Shape{batch, directions, hidden}
                                       : Shape{directions, batch, hidden});
            expectShape(node, 7, {directions, hidden * 3});
          }};
}

/// ONNX Runtime's operators can keep the states after each of the last few tokens.
Shape inStateWindow(const Node &node, Shape state) {
  if (const int64_t window = node.intAttr("state_window", 0); window > 0)
    state.insert(state.begin(), window);
  return state;
}

void inferLinearAttention(Node &node) {
  const Shape &query = node.shapeOfRank(0, 3);
  const int64_t queryHeads = node.positiveAttr("q_num_heads");
  const int64_t heads =
      node.positiveAttr(node.intAttr("v_num_heads", 0) != 0 ? "v_num_heads" : "kv_num_heads");
  const Expr keySize = floorDiv(query[2], queryHeads);
  const Expr valueSize = floorDiv(node.dim(2, 2), heads);
  node.out(0).shape = {query[0], query[1], valueSize * std::max(queryHeads, heads)};
  node.out(1).shape = inStateWindow(node, {query[0], heads, keySize, valueSize});
  node.out(2).shape = {query[0], query[1], heads, keySize, valueSize};
}

void demandOfLinearAttention(Node &node) {
  relate(node, "b t _, b t _, b t _");
  if (node.outputCount() > 1)
    expectShape(node, 3, *node.out(1).shape);
}

/// A causal convolution's state holds the samples that its kernel still reaches.
Expr historyLength(const Node &node) {
  const int64_t given = node.intAttr("state_length", 0);
  return given > 0 ? given : (node.dim(1, -1) - 1) * node.intAttr("dilation", 1);
}

void inferCausalConv(Node &node) {
  Shape &result = node.out().shape.emplace(node.shapeOfAtLeast(0, 3));
  if (const int64_t selected = node.intAttr("input_channels", 0); selected > 0)
    result.back() = selected;
  const bool isChannelsLast = node.intAttr("channels_last", 0) != 0;
  Shape state = result;
  state[isChannelsLast ? 1 : state.size() - 1] = historyLength(node);
  if (const int64_t layout = node.intAttr("state_channels_last", -1);
      layout >= 0 && (layout != 0) != isChannelsLast)
    std::swap(state[1], state[2]);
  node.out(1).shape = inStateWindow(node, state);
  node.out(2).shape = {result[0], node.intAttr("state_update_capacity", 0), node.dim(1, 0)};
}

void demandOfCausalConv(Node &node) {
  const llvm::ArrayRef<Expr> result = *node.out().shape;
  node.same(node.intAttr("channels_last", 0) != 0 ? product(result.drop_front(2)) : result[1],
            node.dim(1, 0), "the number of channels");
  node.same(node.dim(1, 1), 1, "the channels that each kernel reads");
  expectShape(node, 2, node.dim(1, 0));
  if (node.outputCount() > 1)
    expectShape(node, 3, *node.out(1).shape);
}

void inferPackedCausalConv(Node &node) {
  relate(node, "t c, c 1 _, *, c, b c h -> t c, b c h");
  node.same(node.dim(4, 2), historyLength(node), "the length of its state");
  node.out(2).shape = {node.dim(4, 0), node.intAttr("state_update_capacity", 0), node.dim(1, 0)};
}

/// The tokens take one axis, or two. With no keys of their own, the queries hold the keys and the
/// values too, and only the state tells the heads apart.
void inferGatedDeltaNet(Node &node) {
  const bool isPacked = !node.has(1);
  const Shape tokens(llvm::drop_end(node.shapeOfAtLeast(0, isPacked ? 2 : 3), isPacked ? 1 : 2));
  const Expr heads = isPacked ? node.dim(6, 1) : node.dim(2, -2);
  const Expr valueSize = isPacked ? node.dim(6, 2) : node.dim(2, -1);
  const Expr keySize = isPacked ? node.dim(6, 3) : node.dim(0, -1);
  const Expr keyWidth =
      isPacked ? floorDiv(node.dim(0, -1) - heads * valueSize, 2) : node.dim(1, -2) * keySize;
  const Expr batch = node.has(6)          ? node.dim(6, 0)
                     : node.has(3)        ? node.dim(3, 0) - 1
                     : tokens.size() == 2 ? tokens[0]
                                          : Expr::unknown();
  const bool decaysByKey = node.has(4) && node.shape(4).size() == tokens.size() + 2;
  node.out(0).shape.emplace(tokens).append({heads, valueSize});
  node.out(1).shape = {batch, heads, valueSize, keySize};
  node.out(2).shape = {batch, (heads * (decaysByKey ? keySize : 1) + keyWidth + heads * valueSize) *
                                  node.intAttr("state_update_capacity", 0)};
}

void inferMamba(Node &node) {
  const Expr rows = node.shapeOfRank(0, 2)[0];
  node.out(0).shape =
      node.out(4).shape = {rows, Expr(node.positiveAttr("heads")) * node.intAttr("head_dim", 64)};
  node.out(1).shape = node.shapeOfRank(1, 3);
  node.out(2).shape = node.shape(2);
  node.out(3).shape = {rows, node.dim(1, 1)};
}

} // namespace

void addRecurrent(Registry &registry) {
  registry.add(onnxDomain, "RNN", recurrentLayer(1));
  registry.add(onnxDomain, "GRU", recurrentLayer(3));
  registry.add(onnxDomain, "LSTM", recurrentLayer(4));
  registry.add(ortDomain, "AttnLSTM", recurrentLayer(4, CellWeights::WithAttention));
  registry.add(ortDomain, "DynamicQuantizeLSTM", recurrentLayer(4, CellWeights::Transposed));
  for (llvm::StringRef domain : {onnxDomain, ortDomain}) {
    registry.add(domain, "LinearAttention",
                 {.shapes = inferLinearAttention,
                  .types =
                      [](Node &node) {
                        node.out(1).dtype = node.out(2).dtype = node.in(node.has(3) ? 3 : 0).dtype;
                      },
                  .demands = demandOfLinearAttention});
    registry.add(domain, "CausalConvWithState",
                 {.shapes = inferCausalConv, .demands = demandOfCausalConv});
  }
  registry.add(ortDomain, "VarlenCausalConvWithState", {inferPackedCausalConv});
  registry.add(ortDomain, "GatedDeltaNet",
               {inferGatedDeltaNet, typesAre({0, DType::Float32, DType::Float32})});
  registry.add(ortDomain, "Mamba2Verify", {inferMamba, typesAre({0, 1, 2, 0, 2})});
  registry.add(ortDomain, "ConvStateReplay GatedDeltaNetStateReplay", {signature("*, *, n -> n")});
}

} // namespace tidy
