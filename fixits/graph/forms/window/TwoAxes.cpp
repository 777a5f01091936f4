// A window along one axis is one along two, of which the first has a single place.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires slideInTwoAxes(Site &node) {
  if (node.shape(0).size() != 3 || node.isUsed(1))
    return {};
  Wires inputs(llvm::ArrayRef(node.operands).take_front(2));
  for (Wire &input : inputs)
    input = input.reshape({input.dim(0), input.dim(1), 1, input.dim(2)});
  Attributes changes;
  for (llvm::StringRef name :
       {"dilations", "kernel_shape", "output_padding", "output_shape", "strides"})
    if (const auto given = node.intsAttr(name); given && !given->empty())
      changes.emplace_back(name, Integers{name == "output_padding" ? 0 : 1, given->back()});
  if (const auto pads = node.intsAttr("pads"); pads && pads->size() == 2)
    changes.emplace_back("pads", Integers{0, pads->front(), 0, pads->back()});
  return {node.copy(inputs, changes).front().reshape(node.resultShape())};
}

const Listed twoAxes({.name = "two-spatial-axes",
                      .operators = "AveragePool Conv ConvTranspose LpPool MaxPool",
                      .title = "with two spatial axes",
                      .write = slideInTwoAxes,
                      .keepsOperator = true});

} // namespace
} // namespace tidy
