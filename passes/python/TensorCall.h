// An operation on tensors, whether it is written as a function, a method or an operator.
#pragma once

#include "passes/python/Program.h"

namespace tidy::python {

struct TensorCall {
  const Node *node = nullptr;
  /// As torch.toml has it.
  std::string name;
  /// A method's receiver is the first. Of a keyword argument, its value.
  llvm::SmallVector<const Node *, 4> operands;
  bool isInPlace = false;

  static std::optional<TensorCall> of(const Program &program, const Node &node);
  /// The one of which `node` is an operand.
  static std::optional<TensorCall> around(const Program &program, const Node &node);

  const Node &operand(size_t index) const {
    return index < operands.size() ? *operands[index] : absent();
  }
  const TorchFunction &function() const { return torchFunction(name); }
  bool has(Trait trait) const { return function().has(trait); }
};

/// The function that an operator, or the `+=` form of it, stands for; else empty.
StringRef nameOfOperator(const Node &node);

/// The tensor of `t.item()`, `float(t)` or `bool(t)`; else null.
const Node *tensorReadBy(const Program &program, const Node &node);

} // namespace tidy::python
