// Nothing need be computed for a tensor with no elements, or from one.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wire uniform(Site &node, size_t output, double number) {
  const Integers sizes = node.numbers(node.resultShape(output));
  const DType dtype = node.result(output).dtype;
  return node.result(output).count() == 0
             ? node.builder.constant(dtype, sizes, std::vector<double>())
             : node.builder.scalar(dtype, number).expand(node.resultShape(output));
}

Wires skipEmpty(Site &node) {
  auto isEmpty = [](const Fact &fact) { return fact.kind == Fact::Tensor && fact.count() == 0; };
  const auto outputs = llvm::seq<size_t>(node.source.getNumResults());
  if (llvm::all_of(outputs, [&](size_t output) {
        return !node.isUsed(output) || isEmpty(node.result(output));
      }))
    return llvm::map_to_vector<4>(outputs, [&](size_t output) {
      return node.isUsed(output) ? uniform(node, output, 0) : Wire();
    });
  if (llvm::none_of(node.operands, [&](Wire input) { return input && isEmpty(input.fact()); }))
    return {};
  if (node.isAmong("Concat"))
    return {concatenate(node.operands, node.axis(0))};
  if (node.isAmong("ScatterElements ScatterND"))
    return {node.operand(0)};
  if (node.isAmong("MatMul ReduceL1 ReduceL2 ReduceProd ReduceSum ReduceSumSquare") &&
      isEmpty(node.in(0)))
    return {uniform(node, 0, node.type() == "ReduceProd" ? 1 : 0)};
  return {};
}

const Listed noEmptyTensors({"no-empty-tensors", "", "without its empty tensors", skipEmpty});

} // namespace
} // namespace tidy
