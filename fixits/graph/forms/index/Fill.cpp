// A tensor of one number, or of two that an index chooses between, by broadcasting.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/index/Places.h"

#include <numeric>

namespace tidy {
namespace {

Wires fillByBroadcast(Site &node) {
  Builder &builder = node.builder;
  if (node.type() == "ConstantOfShape") {
    const std::optional<Fact> value = node.factAttr("value");
    const Wire scalar = value ? builder.constantFrom(*value) : builder.scalar(DType::Float32, 0);
    return scalar ? Wires{builder.emit("Expand", {scalar.reshape({}), node.operand(0)})} : Wires();
  }
  if (node.type() == "Expand") {
    // Unlike adding 0, this keeps the sign of a zero.
    if (!isReal(node.in(0).dtype) && !isIntegral(node.in(0).dtype))
      return {};
    const Integers sizes = node.numbers(node.resultShape());
    const int64_t count = node.number(product(node.resultShape()));
    if (count > maxBytesOfTensor / 64 || node.in(0).dtype == DType::Bool)
      return {};
    Integers stretched = sizes;
    for (auto [own, size] : llvm::zip(llvm::reverse(node.shape(0)), llvm::reverse(stretched)))
      size = own == 1 ? size : 1;
    const std::vector<double> ones(
        std::accumulate(stretched.begin(), stretched.end(), int64_t{1}, std::multiplies()), 1);
    return {builder.emit("Mul",
                         {node.operand(0), builder.constant(node.in(0).dtype, stretched, ones)})};
  }
  const size_t rank = node.resultShape().size();
  const size_t axis = node.axisIn(node.intAttr("axis", -1), rank);
  Shape sizes = node.resultShape();
  const Expr depth = std::exchange(sizes[axis], 1);
  const Wire indices = fromFront(node, node.operand(0).cast(DType::Int64), depth).reshape(sizes);
  return {where(equal(indices, builder.iota(depth).along(axis, rank)), node.operand(2).element(1),
                node.operand(2).element(0))};
}

const Listed broadcastFill({"broadcast", "ConstantOfShape Expand OneHot", "by broadcasting",
                            fillByBroadcast});

} // namespace
} // namespace tidy
