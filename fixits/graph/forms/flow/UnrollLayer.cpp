// A recurrent layer over a fixed number of steps is its formulas, once for each step.

#include "fixits/graph/forms/Form.h"
#include "fixits/graph/forms/flow/Recurrent.h"

namespace tidy {
namespace {

class UnrolledLayer {
public:
  UnrolledLayer(Site &node, const Direction &direction)
      : node(node), direction(direction), in(direction.inputs), width(node.dim(StateWeights, 2)),
        rows(node.dim(StateWeights, 1)), batch(node.dim(Steps, 1)) {}

  Wires run() const {
    const int64_t steps = node.number(node.dim(Steps, 0));
    // The inputs of all steps are multiplied at once.
    Wire fed =
        times(in[Steps].reshape({batch * steps, node.dim(Steps, 2)}), in[InputWeights], 0, rows);
    fed = in[Biases] ? fed + in[Biases].slice(1, 0, rows) : fed;
    Wire state = initial(FirstState);
    Wire cell = initial(FirstCell);
    Wires outputs(steps);
    for (int64_t count = 0; count < steps; ++count) {
      const int64_t step = direction.isBackward ? steps - 1 - count : count;
      const Wire input = fed.slice(0, batch * step, batch);
      Wire nextCell = cell;
      const Wire next = node.type() == "LSTM" ? stepOfLstm(input, state, nextCell)
                        : node.type() == "GRU"
                            ? stepOfGru(input, state)
                            : activate(0, "Tanh", input + fromState(state, 0, rows));
      outputs[step] = withinLength(step, next, next.literal(0));
      state = withinLength(step, next, state);
      cell = withinLength(step, nextCell, cell);
    }
    auto last = [&](Wire tensor) {
      return withinLength(0, tensor, tensor.literal(0)).reshape({1, batch, width});
    };
    return {concatenate(outputs, 0).reshape({steps, 1, batch, width}), last(state), last(cell)};
  }

private:
  Wire initial(RecurrentInput input) const {
    return in[input] ? in[input].reshape({batch, width})
                     : in[Steps].literal(0).expand({batch, width});
  }

  Wire withinLength(int64_t step, Wire inside, Wire outside) const {
    return in[Lengths] ? where(in[Lengths].along(0, 2) > step, inside, outside) : inside;
  }

  Wire times(Wire x, Wire weights, Expr first, Expr count) const {
    const Wire matrix = weights.reshape({rows, weights.dim(2)}).slice(0, first, count);
    return node.builder.emit("MatMul", {x, matrix.transpose({1, 0})});
  }

  Wire fromState(Wire state, Expr first, Expr count) const {
    const Wire sum = times(state, in[StateWeights], first, count);
    return in[Biases] ? sum + in[Biases].slice(1, rows + first, count) : sum;
  }

  Wire gate(Wire gates, int index) const { return gates.slice(1, width * index, width); }

  Wire activate(size_t index, llvm::StringRef usual, Wire x, bool isClipped = true) const {
    if (const double limit = node.floatAttr("clip", 0); isClipped && node.hasAttr("clip"))
      x = min(max(x, -limit), limit);
    const llvm::StringRef named =
        index < direction.activations.size() ? direction.activations[index] : usual;
    for (llvm::StringRef known : {"Relu", "Sigmoid", "Tanh"})
      if (named.equals_insensitive(known))
        return x.apply(known);
    node.fail("has the activation {}", named);
  }

  Wire stepOfGru(Wire input, Wire state) const {
    const Wire gates =
        activate(0, "Sigmoid", input.slice(1, 0, width * 2) + fromState(state, 0, width * 2));
    const Wire update = gate(gates, 0);
    const Wire reset = gate(gates, 1);
    const Wire recalled = node.intAttr("linear_before_reset", 0) != 0
                              ? reset * fromState(state, width * 2, width)
                              : fromState(reset * state, width * 2, width);
    return (1 - update) * activate(1, "Tanh", gate(input, 2) + recalled) + update * state;
  }

  Wire stepOfLstm(Wire input, Wire state, Wire &cell) const {
    const Wire gates = input + fromState(state, 0, rows);
    auto opening = [&](int index) {
      return activate(0, "Sigmoid",
                      in[Peepholes] ? gate(gates, index) + gate(in[Peepholes], index) * cell
                                    : gate(gates, index));
    };
    const Wire admitted = opening(0);
    const Wire kept = node.intAttr("input_forget", 0) != 0 ? 1 - admitted : opening(2);
    cell = kept * cell + admitted * activate(1, "Tanh", gate(gates, 3));
    return opening(1) * activate(2, "Tanh", cell, /*isClipped=*/false);
  }

  Site &node;
  const Direction &direction;
  const Wires &in;
  Expr width, rows, batch;
};

Wires unrollLayer(Site &node) {
  const int64_t steps = node.number(node.dim(Steps, 0));
  if (steps == 0)
    return {};
  const double nodesOfStep = (node.type() == "RNN" ? 5 : 17) + (node.has(Lengths) ? 4 : 0);
  node.affordNodes(nodesOfStep * steps * node.number(node.dim(InputWeights, 0)));
  return byDirection(
      node, [&](const Direction &direction) { return UnrolledLayer(node, direction).run(); });
}

const Listed unrolledLayer({"unrolled-layer", "GRU LSTM RNN", "as its formulas for each step",
                            unrollLayer});

} // namespace
} // namespace tidy
