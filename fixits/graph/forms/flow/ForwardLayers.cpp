// A recurrent layer that runs forwards through every step can do the work of any other. What
// follows a sequence's end cannot reach the steps before it, and a backward direction is a forward
// one on the sequence turned round.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/flow/Recurrent.h"

namespace tidy {
namespace {

Wires runForwards(Site &node, const Direction &direction) {
  Builder &builder = node.builder;
  Wires inputs = direction.inputs;
  const Expr steps = node.dim(Steps, 0);
  const Expr batch = node.dim(Steps, 1);
  const bool hasLengths = inputs[Lengths] && inputs[Lengths].number() != node.number(steps);
  if (hasLengths && node.isUsed(2))
    node.fail(
        "gives its last cell state, which a layer with no lengths has only for the last step");
  const Wire lengths =
      hasLengths ? inputs[Lengths].cast(DType::Int64) : builder.size(steps).expand({batch});
  const Wire time = builder.iota(steps).along(0, 2);
  // For each sequence, the row at one of its steps.
  auto rowsAt = [&](Wire tensor, Wire step) {
    return tensor.reshape({steps * batch, tensor.shape().back()})
        .gather(0, min(max(step, 0), steps - 1) * batch + builder.iota(batch));
  };
  auto turned = [&](Wire tensor) {
    return direction.isBackward ? rowsAt(tensor, lengths - 1 - time).reshape(tensor.shape())
                                : tensor;
  };

  inputs[Steps] = turned(inputs[Steps]);
  inputs[Lengths] = {};
  inputs.resize(node.operands.size());
  Attributes changes = {{"direction", llvm::StringRef("forward")}};
  if (!direction.activations.empty())
    changes.emplace_back(
        "activations",
        mlir::Attribute(
            mlir::Builder(node.source.getContext()).getStrArrayAttr(direction.activations)));
  // The last state is read off the first output, which the node may have left out.
  if (hasLengths && node.source.getOutputNames().front().empty()) {
    changes.emplace_back("hidden_size", node.number(node.dim(StateWeights, 2)));
    if (node.hasAttr("clip"))
      changes.emplace_back("clip", node.floatAttr("clip", 0));
    for (llvm::StringRef flag : {"input_forget", "linear_before_reset"})
      if (node.hasAttr(flag))
        changes.emplace_back(flag, node.intAttr(flag));
  }
  while (!inputs.back())
    inputs.pop_back();
  Wires results = hasLengths && node.source.getOutputNames().front().empty()
                      ? builder.emitMany(node.type(), inputs, changes, 1)
                      : builder.copy(node.source, inputs, changes);
  results.resize(3);
  if (hasLengths)
    results[1] =
        where((lengths > 0).along(1, 3), rowsAt(results[0], (lengths - 1).reshape({1, batch})), 0);
  if (node.isUsed(0))
    results[0] = turned(results[0]);
  if (node.isUsed(0) && hasLengths)
    results[0] = where((time < lengths).reshape({steps, 1, batch, 1}), results[0], 0);
  return results;
}

Wires asForwardLayers(Site &node) {
  if (!node.has(Lengths) && node.textAttr("direction", "forward") == "forward")
    return {};
  return byDirection(node,
                     [&](const Direction &direction) { return runForwards(node, direction); });
}

const Listed forwardLayers({.name = "forward-layers",
                            .operators = "GRU LSTM RNN",
                            .title = "as forward layers with no lengths, and gathers around them",
                            .write = asForwardLayers,
                            .keepsOperator = true});

} // namespace
} // namespace tidy
