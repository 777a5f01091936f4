// An operator that works along one axis sees all before it as one, and all after it.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/rank/Axes.h"

namespace tidy {
namespace {

enum AxisLayout : uint8_t { InPlace, InFourAxes, MovedLast, AxisLayouts };

size_t workingAxisOf(Site &node) {
  if (node.type() != "CumSum")
    return node.axis(
        node.isAmong("ArgMax ArgMin Gather GatherElements ScatterElements Split") ? 0 : -1);
  const std::optional<Integers> named = node.integers(1);
  if (!named)
    node.fail("has an axis that is not constant");
  return node.axisIn(named->front(), node.shape(0).size());
}

Wires mergeAroundAxis(Site &node) {
  // Before opset 13 these work on all the axes from one on.
  const bool flattens = node.opset() < 13 && node.isAmong("Hardmax LogSoftmax Softmax");
  const size_t axis = flattens ? node.axis(1) : workingAxisOf(node);
  auto sizesOf = [&](Wire wire) {
    const Shape sizes = aroundAxis(wire.shape(), axis);
    return flattens ? Shape{sizes[0], sizes[1] * sizes[2], 1} : sizes;
  };
  const Shape main = sizesOf(node.operand(0));
  const bool turns = node.variant == MovedLast;
  if (turns && main[2] == 1)
    return {};
  const size_t rank = node.variant == InFourAxes ? 4 : main[2] == 1 ? 2 : 3;
  const int64_t place = rank - (turns || main[2] == 1 ? 1 : 2);

  Wires inputs = node.operands;
  const bool isByElement = node.type().ends_with("Elements");
  for (Wire &input : llvm::MutableArrayRef(inputs).take_front(
           isByElement || node.type() == "Concat" ? inputs.size() : 1)) {
    // Indices may be shorter than the data along any axis.
    for (size_t other = 0; isByElement && other < input.rank(); ++other)
      if (other != axis && input.dim(other) != node.shape(0)[other])
        return {};
    Shape sizes = sizesOf(input);
    sizes.resize(main[2] == 1 ? 2 : 3);
    input = input.reshape(rank == 4 ? withFourAxes(sizes) : sizes);
    input = turns ? input.transpose({0, 2, 1}) : input;
  }
  if (node.type() == "Gather")
    inputs[1] = inputs[1].reshape({product(inputs[1].shape())});
  Attributes changes;
  if (node.type() == "CumSum")
    inputs[1] = node.builder.size(place);
  else
    changes.emplace_back("axis", place);
  if (node.isAmong("ArgMax ArgMin"))
    changes.emplace_back("keepdims", 1);

  Wires results = node.copy(inputs, changes);
  for (auto [output, result] : llvm::enumerate(results))
    result = !node.isUsed(output)
                 ? Wire()
                 : (turns ? result.transpose({0, 2, 1}) : result).reshape(node.resultShape(output));
  return results;
}

const Listed
    mergedAroundAxis({.name = "merged-around-axis",
                      .operators = "ArgMax ArgMin Concat CumSum Gather GatherElements Hardmax "
                                   "LogSoftmax LpNormalization ScatterElements Softmax Split TopK",
                      .title = "with the axes merged on both sides of its own",
                      .write = mergeAroundAxis,
                      .variants = AxisLayouts,
                      .keepsOperator = true,
                      .leavesViews = true});

} // namespace
} // namespace tidy
