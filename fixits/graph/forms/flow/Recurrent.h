// What the forms of RNN, GRU and LSTM share.

#pragma once

#include "fixits/graph/forms/Form.h"

namespace tidy {

/// Those of one direction come first along axis 0, but for the data and the lengths.
enum RecurrentInput : uint8_t {
  Steps,
  InputWeights,
  StateWeights,
  Biases,
  Lengths,
  FirstState,
  FirstCell,
  Peepholes
};

struct Direction {
  /// By `RecurrentInput`, for this direction alone.
  Wires inputs;
  bool isBackward;
  llvm::SmallVector<llvm::StringRef> activations;
};

/// Has `run` give the three outputs of each direction, and joins those that are read.
inline Wires byDirection(Site &node, llvm::function_ref<Wires(const Direction &)> run) {
  if (node.intAttr("layout", 0) != 0)
    node.fail("has its batch first, which ONNX Runtime cannot run");
  const llvm::StringRef named = node.textAttr("direction", "forward");
  const size_t count = named == "bidirectional" ? 2 : 1;
  const llvm::SmallVector<llvm::StringRef> activations = node.textsAttr("activations");
  if (node.hasAttr("activation_alpha") && !activations.empty() &&
      !llvm::all_of(activations, [](llvm::StringRef name) {
        return llvm::is_contained({"relu", "sigmoid", "tanh"}, name.lower());
      }))
    node.fail("has activations with parameters");
  std::array<Wires, 3> outputs;
  for (size_t index = 0; index < count; ++index) {
    const size_t share = activations.size() / count;
    Direction direction{node.operands, index == 1 || named == "reverse",
                        llvm::to_vector(llvm::ArrayRef(activations).slice(index * share, share))};
    direction.inputs.resize(Peepholes + 1);
    for (auto [place, input] : llvm::enumerate(direction.inputs))
      if (input && place != Steps && place != Lengths)
        input = input.slice(0, index, 1);
    for (auto [parts, part] : llvm::zip(outputs, run(direction)))
      parts.push_back(part);
  }
  Wires results;
  for (auto [output, parts] : llvm::enumerate(outputs))
    results.push_back(node.isUsed(output) ? concatenate(parts, output == 0 ? 1 : 0) : Wire());
  return results;
}

} // namespace tidy
