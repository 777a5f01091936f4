#include "passes/graph/aten/Products.h"

#include "passes/graph/operators/CostModel.h"

namespace tidy {
namespace {

/// The weights have a row for each column of the result, and a vector of them gives one number.
Counted countLinear(const SizedNode &node) {
  const double columns = node.in(1).size() > 1 ? sizeAt(node.out(), -1) : 1;
  return Arithmetic{{{1, elementsIn(node.out()) / columns, sizeAt(node.in(0), -1), columns}}};
}

/// A causal kernel skips the scores that it would mask: query `i` sees the first `i + 1` keys.
Counted countScaledDotProduct(const SizedNode &node) {
  const double queries = sizeAt(node.in(0), -2);
  const double keys = sizeAt(node.in(1), -2);
  const double width = sizeAt(node.out(), -1);
  const double growing = std::min(queries, keys);
  const double seen = node.intAttr("is_causal", 0) != 0
                          ? (growing * (growing + 1) / 2) + ((queries - growing) * keys)
                          : queries * keys;
  const double count = elementsIn(node.out()) / queries / width * seen / queries / keys;
  return Arithmetic{
      {{count, queries, sizeAt(node.in(0), -1), keys}, {count, queries, keys, width}}};
}

/// Each matrix from `first` on belongs to one layer and direction, and meets every position once.
Counter countRecurrentLayers(size_t first) {
  return [=](const SizedNode &node) {
    const double positions = elementsIn(node.in(0)) / sizeAt(node.in(0), -1);
    Arithmetic result;
    for (size_t input = first; input < node.inputCount(); ++input)
      if (const Sizes weights = node.in(input); weights.size() == 2) {
        result.products.push_back({1, positions, weights[1], weights[0]});
        result.factor = input;
      }
    return result;
  };
}

} // namespace

void describeAtenProducts(llvm::function_ref<void(llvm::StringRef, const CostModel &)> add) {
  auto set = [&](llvm::StringRef names, Counter counter) {
    add(names, {CostModel::Matrix, CostModel::OtherFactor, std::move(counter)});
  };
  set("linear _weight_int8pack_mm", countLinear);
  set("_int_mm _scaled_mm bmm dot linalg_matmul matmul mm mv", countMatMul(1));
  set("addmm addmv baddbmm", countMatMul(2, 1));
  set("einsum", countEinsum);
  set("conv1d conv2d conv3d", countConvolution(1, /*isTransposed=*/false, "groups"));
  set("conv_transpose1d conv_transpose2d conv_transpose3d",
      countConvolution(1, /*isTransposed=*/true, "groups"));
  set("convolution", [](const SizedNode &node) {
    return countConvolution(1, node.intAttr("transposed", 0) != 0, "groups")(node);
  });
  set("scaled_dot_product_attention", countScaledDotProduct);
  set("gru gru_cell lstm rnn_relu rnn_relu_cell rnn_tanh rnn_tanh_cell", countRecurrentLayers(2));
  set("lstm_cell", countRecurrentLayers(3));
}

} // namespace tidy
