// The tensors that a Loop or Scan carries, as a flat list of wires: the tensors, each in a buffer
// of the largest size that it reaches, and then the sizes that change.
#pragma once

#include "fixits/graph/pad/PadStep.h"

namespace tidy {

class LoopState {
public:
  /// Carried value `i` is the node's input and the body's argument `firstInput + i`, the body's
  /// result `firstResult + i`, and the node's output `i`.
  LoopState(PadStep &step, ir::GraphOp body, size_t firstInput, size_t firstResult,
            Integers carried, Expr mostTrips);

  /// Inside the body: the tensors that the wires stand for.
  std::vector<Padded> enter(llvm::ArrayRef<Wire> wires) const;
  /// The next state: `results` if the trip is real, and otherwise the state before.
  Wires advance(llvm::ArrayRef<Wire> before, llvm::ArrayRef<Padded> results, Wire isReal) const;
  /// Gives the final state as the node's outputs.
  void leave(llvm::ArrayRef<Wire> wires) const;

  const Integers carried;
  Wires initial;

private:
  PadStep &step;
  std::vector<Axes> layouts;
  /// By the place of the tensor in `carried`, and its axis.
  llvm::SmallVector<std::pair<size_t, size_t>> changing;
};

} // namespace tidy
