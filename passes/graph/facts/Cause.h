// Why a size is not a number.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <string>

namespace mlir {
class Operation;
} // namespace mlir

namespace tidy {

struct Cause {
  enum Kind : uint8_t {
    /// A free dimension of the model's inputs.
    InputSize,
    /// An input with no declared shape, or one that is a sequence.
    InputForm,
    /// The node makes a size out of tensor values.
    Data,
    /// The size changes from one iteration of the node to the next.
    Iteration,
    /// The node's operator has no shape rule.
    NoRule,
    /// The size is a constant that could not be worked out.
    Unfolded,
    /// The node is invalid.
    Invalid,
  };

  Kind kind;
  /// Counts up in the order of discovery.
  size_t index = 0;
  /// Null for the kinds that start at an input.
  mlir::Operation *node = nullptr;
  /// The operands of `node` whose values decide the size, where that is known.
  llvm::SmallVector<int, 2> operands;
  /// For the kinds that start at an input: the dimension's id, or the input's name.
  std::string label;
};

/// A set of causes, in the order of discovery.
class Causes {
public:
  void add(const Cause *cause);
  void add(const Causes &more);
  const Cause *find(Cause::Kind kind) const;

  bool empty() const { return items.empty(); }
  auto begin() const { return items.begin(); }
  auto end() const { return items.end(); }
  bool operator==(const Causes &) const = default;

private:
  llvm::SmallVector<const Cause *, 1> items;
};

/// What decides a tensor's values. If nothing does, they are constants.
struct Dependence {
  /// The values of the model's inputs, or random numbers.
  bool onData = false;
  /// The sizes that the values were computed from. Not kept up once `onData` is set.
  Causes causes;

  void add(const Dependence &more);
  bool isConstant() const { return !onData && causes.empty(); }
  /// Whether no choice of input sizes can make it a constant.
  bool followsData() const { return onData || causes.find(Cause::Data); }
  bool operator==(const Dependence &) const = default;
};

} // namespace tidy
