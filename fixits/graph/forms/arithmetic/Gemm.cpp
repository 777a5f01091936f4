// Gemm is a MatMul with its transposes, factors and bias written out, and the other way round.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires exchangeProduct(Site &node) {
  if (node.type() == "MatMul") {
    if (node.shape(1).size() != 2 || node.shape(0).empty() || !isReal(node.in(0).dtype))
      return {};
    const Wire rows = node.operand(0).reshape(
        {product(llvm::ArrayRef(node.shape(0)).drop_back()), node.dim(0, -1)});
    return {node.builder.emit("Gemm", {rows, node.operand(1)}).reshape(node.resultShape())};
  }
  auto factor = [&](size_t input, llvm::StringRef flag) {
    return node.intAttr(flag, 0) != 0 ? node.operand(input).transpose({1, 0}) : node.operand(input);
  };
  const Wire result = node.builder.emit("MatMul", {factor(0, "transA"), factor(1, "transB")}) *
                      node.floatAttr("alpha", 1);
  const double beta = node.floatAttr("beta", 1);
  return {node.has(2) && beta != 0 ? result + node.operand(2) * beta : result};
}

const Listed otherProduct({"other-product", "Gemm MatMul", "as the other matrix product",
                           exchangeProduct});

} // namespace
} // namespace tidy
