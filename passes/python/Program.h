// All that the analyses know of one Python program, as one of its frameworks sees it.
#pragma once

#include "lint/targets/TorchFunctions.h"
#include "passes/python/FrameworkUse.h"
#include "passes/python/Value.h"
#include "passes/source/Routine.h"

#include "llvm/ADT/DenseSet.h"

namespace tidy::python {

/// How often code runs, and why.
struct Heat {
  enum Level : uint8_t {
    Cold,
    /// It puts batches together, so that it sets the shapes of each step but waits for no device.
    Collates,
    Step
  };

  Level level = Cold;
  /// The loop or the function that runs on every step.
  const Node *cause = nullptr;
  /// Under `jax.jit`, `tf.function` and the like.
  bool isTraced = false;
  /// In a loop that runs in full within each step.
  bool isInner = false;
  /// Within a model, whose loops are over its layers.
  bool isInModel = false;

  bool isStep() const { return level == Step; }
};

struct Event {
  enum What : uint8_t {
    // The host waits.
    Read,
    Copy,
    Print,
    TensorIndex,
    ErrorCheck,
    Synchronize,
    // Sizes and paths.
    Branch,
    DataShaped,
    MaskedRead,
    MaskedWrite,
    Sized,
    PadToLongest,
    Growth,
    /// Neuron traces a function with an example whose length is an accident.
    TracedLength,
    // What a target may lack.
    Operator,
    Typed,
    /// `c * a + (1 - c) * b`.
    Blend,
    /// A Keras model or optimizer, in a program with a TPUStrategy.
    OutsideStrategy,
  };

  What what;
  const Node *node;
  /// The tensor that is read, the condition, or the mask.
  const Node *subject = &absent();
  /// Of the function or the type.
  StringRef name;
  Origin origin;
  const DataShape *dataShape = nullptr;
  Heat heat;
  /// If it is not known to happen: the function that a step may reach, and that leads to it.
  const Scope *suspect = nullptr;

  bool waits() const { return what <= Synchronize; }
};

/// The innermost loop that trains or runs a model.
struct StepLoop {
  const Node *node = nullptr;
  /// The call that steps the optimizer, if there is one.
  const Node *update = nullptr;
  bool trains = false;
  /// Whether it tells PyTorch/XLA where a step ends.
  bool endsStep = false;
  /// What it iterates over.
  Value source;
};

class Program {
public:
  /// One for each framework in use, with the main one first. The arguments must outlive them.
  static std::deque<Program> analyse(const Document &document, const Tree &tree,
                                     const Scopes &scopes, const FrameworkUse &use);
  /// `taken` holds the loops whose steps are another framework's.
  Program(const Document &document, const Tree &tree, const Scopes &scopes, const FrameworkUse &use,
          Framework framework, const llvm::DenseSet<const Node *> &taken);

  const Document &document;
  const Tree &tree;
  const Scopes &scopes;
  const FrameworkUse &use;
  const Framework framework;
  /// Those in code that runs on every step, each once.
  std::vector<Event> events;
  std::vector<StepLoop> loops;
  /// Where a limit was reached.
  std::vector<Gap> gaps;
  /// Whether the file itself moves anything to a device.
  bool choosesDevice = false;

  bool isMain() const { return framework == use.main; }
  /// What holds wherever in the file the code is reached from.
  const Value &valueOf(const Node &node) const;
  /// The dotted name of what a name or an attribute takes from an import; else empty.
  std::string pathOf(const Node &node) const;
  bool movesToDevice(const Node &code) const;
  const StepLoop *loopAt(const Node &node) const;
  /// What is certain of a scope's code, where `valueOf` may guess.
  const source::Routine &routineOf(const Scope &scope) const;

private:
  friend class Interpreter;

  void dropReadsInUses();

  ValueStore store;
  std::vector<Value> values;
  mutable llvm::DenseMap<const Scope *, std::unique_ptr<source::Routine>> routines;
};

/// The name under which torch.toml lists a function, given by its dotted name; empty if it is in no
/// namespace of tensor functions.
std::string torchNameOf(StringRef path);

} // namespace tidy::python
