// What the analysis knows of one function, called in one way.
#pragma once

#include "passes/cxx/Functions.h"
#include "passes/cxx/Value.h"

namespace tidy::cxx {

/// A variable, a field of a variable, or, with no variable, a field of `*this`.
struct Slot {
  const ValueDecl *variable = nullptr;
  const FieldDecl *field = nullptr;

  auto operator<=>(const Slot &) const = default;
};
using State = std::map<Slot, Value>;

/// Something that a statement does, which may cost time on an accelerator if it does it often.
struct Event {
  enum Kind : uint8_t {
    /// The host waits for the device.
    Read,
    Copy,
    Print,
    TensorIndex,
    NormClip,
    ErrorCheck,
    Synchronize,
    /// The size of a result depends on the operands' contents.
    DataShape,
    MaskedRead,
    MaskedWrite,
    /// A size or a branch follows a number that has `origins`.
    Sized,
    Branch,
    /// A size differs from step to step.
    PadToLongest,
    Growth,
    PartialBatch,
  };

  Kind kind;
  /// The tensor, mask or condition concerned.
  const Expr *subject = nullptr;
  Origins origins;

  bool waits() const { return kind <= Synchronize; }
};

struct Frame {
  const Function &function;
  State entry;
  State exit;
  Value result;
  /// False while it is being analysed, as a recursive call finds it.
  bool isComplete = false;

  llvm::DenseMap<const Stmt *, Value> values;
  llvm::DenseMap<const Stmt *, SmallVector<Event, 1>> events;
  llvm::DenseMap<const Stmt *, SmallVector<const Frame *, 1>> callees;
  /// Fields' initialisers and default arguments are shared by all their users, so each place has a
  /// frame for them. `parts` are the expressions that run in such a frame.
  llvm::DenseMap<const Stmt *, std::unique_ptr<Frame>> defaults;
  std::vector<const Stmt *> parts;

  Value valueOf(const Expr *expr) const;
};

} // namespace tidy::cxx
