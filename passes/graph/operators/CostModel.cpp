// The cost of the operators that differ from their family. The shape rules have checked each node,
// so a cost is read off the shapes.

#include "passes/graph/operators/CostModel.h"

#include "passes/graph/operators/Registry.h"

namespace tidy {

Counter countMatMul(size_t right, size_t first) {
  return [=](const SizedNode &node) {
    const int64_t summed = node.intAttr("transA", 0) == 0        ? -1
                           : node.intAttr("transBatchA", 0) == 0 ? -2
                                                                 : 0;
    const Sizes left = node.in(first);
    const Sizes out = node.out();
    const size_t rightRank = node.in(right).size();
    const double columns = rightRank > 1 ? sizeAt(out, -1) : 1;
    // With one matrix on the right, all the rows of a batch go through it together.
    const double rows = rightRank <= 2    ? elementsIn(out) / columns
                        : left.size() > 1 ? sizeAt(out, -2)
                                          : 1;
    const double depth = sizeAt(left, left.size() > 1 ? summed : -1);
    return Arithmetic{{{elementsIn(out) / rows / columns, rows, depth, columns}}, right, 1, first};
  };
}

Counted countEinsum(const SizedNode &node) {
  if (node.inputCount() > 2)
    return std::nullopt; // The cost depends on the order of the products.
  std::string equation = node.textAttr("equation").str();
  llvm::erase(equation, ' ');
  const auto [terms, result] = llvm::StringRef(equation).split("->");
  const auto [left, right] = terms.split(',');
  auto sizeOf = [&](size_t input, llvm::StringRef term, char label) {
    const auto place = static_cast<int64_t>(term.find(label));
    return sizeAt(node.in(input),
                  term.take_front(place).contains('.') ? place - std::ssize(term) : place);
  };
  Product product;
  for (char label = 'A'; label <= 'z'; ++label) {
    const bool isKept =
        llvm::StringRef(equation).contains("->") ? result.contains(label) : terms.count(label) == 1;
    if (left.contains(label) && right.contains(label))
      product.depth *= isKept ? 1 : std::min(sizeOf(0, left, label), sizeOf(1, right, label));
    else if (isKept && left.contains(label))
      product.rows *= sizeOf(0, left, label);
    else if (isKept && right.contains(label))
      product.columns *= sizeOf(1, right, label);
  }
  if (product.depth == 1)
    return Arithmetic(); // Nothing is summed over both.
  product.count = elementsIn(node.out()) / product.rows / product.columns;
  return Arithmetic{{product}};
}

/// In any layout, the weights' first axis counts the channels on one side: that of the result or,
/// if the convolution is transposed, that of the input.
Counter countConvolution(size_t weights, bool isTransposed, llvm::StringRef groupsAttr) {
  return [=](const SizedNode &node) {
    const auto groups = static_cast<double>(std::max<int64_t>(node.intAttr(groupsAttr, 1), 1));
    const double channels = sizeAt(node.in(weights), 0);
    Product product{groups, elementsIn(isTransposed ? node.in(0) : node.out()) / channels,
                    elementsIn(node.in(weights)) / channels, channels / groups, groups > 1};
    if (isTransposed)
      std::swap(product.depth, product.columns);
    return Arithmetic{{product}, weights};
  };
}

namespace {

/// The weights are packed into bytes, so only the activations have the product's sizes.
Counted countPackedMatMul(const SizedNode &node) {
  const double depth = sizeAt(node.in(0), -1);
  const double columns = sizeAt(node.out(), -1);
  return Arithmetic{{{1, elementsIn(node.out()) / columns, depth, columns}},
                    1,
                    depth * columns / elementsIn(node.in(1))};
}

Counted countRecurrence(const SizedNode &node) {
  const Sizes input = node.in(0);
  const double directions = sizeAt(node.in(1), 0);
  const double width = sizeAt(input, 2);
  const double gates = elementsIn(node.in(1)) / directions / width;
  const double batch = sizeAt(input, node.intAttr("layout", 0) == 0 ? 1 : 0);
  const double steps = elementsIn(input) / width / batch;
  return Arithmetic{
      {{directions, steps * batch, width, gates},
       {directions * steps, batch, elementsIn(node.in(2)) / directions / gates, gates}}};
}

/// The scores and their weighted sum. A causal kernel skips the scores that it would mask.
Arithmetic attend(const SizedNode &node, double heads, double keySize, double keys, bool isCausal) {
  const Sizes out = node.out();
  const double count = sizeAt(out, 0) * heads;
  const double queries = sizeAt(out, -2);
  double share = 1;
  if (isCausal && keys >= queries) {
    const int64_t given = node.intAttr("local_window_size", -1);
    const double window = given > 0 ? static_cast<double>(given) : keys;
    // Each query sees one key more than the last, until the window is full.
    const double first = keys - queries + 1;
    const double growing = std::clamp(window - first + 1, 0.0, queries);
    share = (growing * (first + (growing - 1) / 2) + (queries - growing) * window) / queries / keys;
  }
  return {{{count * share, queries, keySize, keys},
           {count * share, queries, keys, elementsIn(out) / count / queries}}};
}

/// The length is the last axis but one, whether the heads are split or not.
Counter countAttention(llvm::StringRef headsAttr, llvm::StringRef causalAttr, size_t cache) {
  return [=](const SizedNode &node) -> Counted {
    const Sizes query = node.in(0);
    if (query.size() > 4 || node.in(1).size() < 3 || node.in(1).size() > 4)
      return std::nullopt; // Packed together.
    const bool isSplit = query.size() == 4;
    const double heads = isSplit ? query[1] : static_cast<double>(node.intAttr(headsAttr, 1));
    const double cached = node.in(cache).empty() ? 0 : sizeAt(node.in(cache), 2);
    return attend(node, heads, sizeAt(query, -1) / (isSplit ? 1 : heads),
                  cached + sizeAt(node.in(1), -2), node.intAttr(causalAttr, 0) != 0);
  };
}

Counted countGroupQueryAttention(const SizedNode &node) {
  const auto heads = static_cast<double>(node.intAttr("num_heads", 1));
  const double keys = node.out(1).empty() ? sizeAt(node.out(), 1) : sizeAt(node.out(1), 2);
  return attend(node, heads, sizeAt(node.out(), -1) / heads, keys, node.intAttr("causal", 1) != 0);
}

Counter countProjectingAttention(size_t cache) {
  return [=](const SizedNode &node) {
    const Sizes input = node.in(0);
    const auto heads = static_cast<double>(node.intAttr("num_heads", 1));
    const double projected = sizeAt(node.in(1), 1);
    const double cached = node.in(cache).empty() ? 0 : sizeAt(node.in(cache), 3);
    Arithmetic result = attend(node, heads, (projected - sizeAt(node.out(), -1)) / 2 / heads,
                               cached + sizeAt(input, 1), node.intAttr("unidirectional", 0) != 0);
    result.products.push_back(
        {1, sizeAt(input, 0) * sizeAt(input, 1), sizeAt(input, 2), projected});
    return result;
  };
}

void describeProducts(Registry &registry) {
  auto set = [&](llvm::StringRef domain, llvm::StringRef names, Counter counter) {
    registry.setCostModel(domain, names,
                          {CostModel::Matrix, CostModel::OtherFactor, std::move(counter)});
  };
  set(onnxDomain, "Gemm MatMul MatMulInteger", countMatMul(1));
  set(onnxDomain, "QLinearMatMul", countMatMul(3));
  set(onnxDomain, "Einsum", countEinsum);
  set(ortDomain,
      "DynamicQuantizeMatMul FusedGemm FusedMatMul FusedMatMulActivation GemmFastGelu GemmFloat8 "
      "MatMulInteger16 MatMulIntegerToFloat TransposeMatMul CDist",
      countMatMul(1));
  set(ortDomain, "QGemm", countMatMul(3));
  set(ortDomain,
      "MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight MatMulBnb4 MatMulFpQ4 "
      "MatMulNBits MatMulPacked",
      countPackedMatMul);
  set(ortDomain, "QOrderedMatMul", countMatMul(2));

  set(onnxDomain, "Conv ConvInteger DeformConv", countConvolution(1));
  set(onnxDomain, "QLinearConv", countConvolution(3));
  set(onnxDomain, "ConvTranspose", countConvolution(1, /*isTransposed=*/true));
  set(ortDomain, "FusedConv NhwcConv NhwcFusedConv", countConvolution(1));
  set(ortDomain, "ConvTransposeWithDynamicPads", countConvolution(1, /*isTransposed=*/true));
  set(ortDomain, "QLinearConv", countConvolution(3));
  set(nchwcDomain, "Conv", countConvolution(1));

  set(onnxDomain, "GRU LSTM RNN", countRecurrence);
  set(ortDomain, "DynamicQuantizeLSTM", countRecurrence);

  set(onnxDomain, "Attention", countAttention("q_num_heads", "is_causal", 4));
  set(ortDomain, "MultiHeadAttention", countAttention("num_heads", "unidirectional", 6));
  set(ortDomain, "GroupQueryAttention", countGroupQueryAttention);
  set(ortDomain, "Attention", countProjectingAttention(4));
  set(ortDomain, "QAttention", countProjectingAttention(8));
}

} // namespace

void describeCosts(Registry &registry) {
  describeProducts(registry);
  registry.setCostModel(onnxDomain, "Flatten Identity Reshape Squeeze Unsqueeze",
                        {CostModel::View});
  registry.setCostModel(ortDomain, "ExpandDims", {CostModel::View});
  registry.setCostModel(onnxDomain,
                        "CenterCropPad Crop DynamicSlice Gather GatherElements GatherND Slice",
                        {CostModel::Lookup});
  registry.setCostModel(ortDomain, "GatherBlockQuantized GatherND GatherPacked TorchEmbedding",
                        {CostModel::Lookup});
  registry.setCostModel(onnxDomain, "Cast CastLike", {CostModel::Move});
  registry.setCostModel(mlDomain, "ArrayFeatureExtractor CastMap FeatureVectorizer ZipMap",
                        {CostModel::Move});

  // Linear operators have a gradient that needs none of their tensors.
  registry.setCostModel(onnxDomain,
                        "Add AveragePool CumSum DequantizeLinear GlobalAveragePool Mean Neg "
                        "QuantizeLinear ReduceMean ReduceSum Resize Sub Sum Upsample Where",
                        {CostModel::Vector});
  registry.setCostModel(onnxDomain, "Exp LogSoftmax Reciprocal Relu Sigmoid Softmax Sqrt Tanh",
                        {CostModel::Vector, CostModel::Output});
  registry.setCostModel(onnxDomain, "Div Mul", {CostModel::Vector, CostModel::OtherFactor});
  registry.setCostModel(onnxDomain, "RotaryEmbedding", {CostModel::Vector});
  registry.setCostModel(ortDomain, "GemmaRotaryEmbedding MRotaryEmbedding RotaryEmbedding",
                        {CostModel::Vector});
  for (llvm::StringRef domain : {onnxDomain, ortDomain})
    registry.setCostModel(domain, "CausalConvWithState", {CostModel::Vector, CostModel::Inputs});
  registry.setCostModel(mlDomain, "Binarizer Imputer Normalizer Scaler", {CostModel::Vector});

  // Their work is far from linear in their size, or depends on the values.
  registry.setCostModel(onnxDomain, "DFT Det ImageDecoder NonMaxSuppression STFT",
                        {CostModel::Unknown});
  registry.setCostModel(ortDomain, "Irfft Rfft WordConvEmbedding", {CostModel::Unknown});
  registry.setCostModel("com.microsoft.extensions", "DecodeImage EncodeImage",
                        {CostModel::Unknown});
  registry.setCostModel("ai.onnx.preview.training", "Gradient", {CostModel::Unknown});
}

} // namespace tidy
