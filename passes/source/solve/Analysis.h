// One module with all that the program knows of it: what rules and rewrites read.
#pragma once

#include "lint/targets/TorchFunctions.h"
#include "passes/source/certain/Routine.h"
#include "passes/source/library/Frameworks.h"
#include "passes/source/link/Company.h"
#include "passes/source/solve/CudaTests.h"
#include "passes/source/solve/Spread.h"

namespace tidy::source {

/// An event, with its nodes.
struct Occurrence : Event {
  const Node *at;
  /// Absent if it has none, or if that is in another module.
  const Node *about;
};

/// An operation on tensors, whether it is written as a function, a method or an operator.
struct TensorCall {
  const Node *node = nullptr;
  /// As torch.toml has it.
  std::string name;
  /// A method's receiver is the first.
  SmallVector<const Node *, 4> operands;
  bool isInPlace = false;

  const Node &operand(size_t index) const {
    return index < operands.size() ? *operands[index] : absent();
  }
  bool has(Trait trait) const { return torchFunction(name).has(trait); }
};

/// A place where code names a GPU.
struct DeviceLiteral {
  /// A string, a type, or a call such as `x.cuda()`.
  const Node *node = nullptr;
  /// All the text that makes the device.
  const Node *whole = nullptr;
  /// The `if` or conditional that asks first whether there is a GPU; else null.
  const Node *guard = nullptr;
  /// The tests for CUDA that must hold for it to run, which a move changes with it.
  SmallVector<const Node *, 1> tests;
  /// Whether it only is what a parameter or an option has when nothing else is given.
  bool isDefault = false;
  /// Whether the CPU does as well, so that it and its tests can stay as they are.
  bool isHarmless = false;
  /// Whether it computes in a branch for tensors on CUDA, which other devices never enter.
  bool isInOwnBranch = false;
};

class Analysis {
public:
  Analysis(const Program &program, const Module &module, const ModuleFacts &facts,
           const Company &company);

  const Program &program;
  const Module &module;
  const Unit &unit;
  const Company &company;
  std::vector<Occurrence> occurrences;

  bool isCxx() const { return unit.language == Language::Cxx; }
  /// What holds wherever the code is reached from. Only code near an event is known.
  Guess guessOf(const Node &node) const;
  /// The first at this node; else null.
  const Occurrence *find(Event::What what, const Node &node) const;
  /// What is certain of a scope's code, where `guessOf` may guess.
  const Routine &routineOf(const Scope &scope) const;

  std::optional<TensorCall> tensorCallAt(const Node &node) const;
  /// The one of which `node` is an operand.
  std::optional<TensorCall> tensorCallAround(const Node &node) const;
  /// The tensor of `t.item()`, `float(t)` or `bool(t)`; else null.
  const Node *tensorReadBy(const Node &node) const;

  // Devices.cpp.
  /// With the backend that the code is to move to, also those that only stand in the way of that.
  std::vector<DeviceLiteral> deviceLiterals(const FrameworkFacts *backend = nullptr) const;
  const CudaTests &cudaTests() const;
  /// Whether it runs only on CUDA, or only in a test that is skipped elsewhere.
  bool isKeptToCuda(const Node &node) const;
  /// Whether it lies in a file of tests, or in a test that is skipped with no GPU.
  bool isInTest(const Node &node) const;
  /// Whether the node runs only after a test that mentions a GPU, or the kind of a device.
  bool isUnderDeviceTest(const Node &node) const;
  /// Whether it runs only where there is an accelerator, or will once the tests for CUDA are moved.
  bool isUnderAcceleratorTest(const Node &node) const;
  /// The `if` by which only some ranks get to the node; else null.
  const Node *rankTestAround(const Node &node) const;
  bool movesToDevice(const Node &code) const;
  /// Whether the file itself moves anything to a device.
  bool choosesDevice() const {
    return company.backend == "torch_xla" || movesToDevice(unit.root());
  }

private:
  const ModuleFacts &facts;
  llvm::DenseMap<std::pair<const Node *, unsigned>, size_t> byNode;
  mutable llvm::DenseMap<const Scope *, std::unique_ptr<Routine>> routines;
  mutable std::optional<CudaTests> knownTests;
};

/// Whether the string is that of `Trainer(accelerator="gpu")`, or JAX's choice of a platform.
bool setsPlatform(const Node &text);
/// The string, with what completes it or makes a device of it; with `choices`, what chooses it too.
const Node &wholeOf(const Unit &unit, const Node &text, bool choices = true);
/// Whether an expression gives the number of a device, such as a rank.
bool isDeviceIndex(const Unit &unit, const Node &node, int depth = 2);
/// The name under which a value is kept: a variable's, a keyword's, a key or an option. May be
/// empty.
StringRef nameGivenTo(const Node &value);
/// Whether a value is the default of a parameter, an option or a look-up.
bool isDefaultValue(const Node &value);
/// Whether a selection is written to, which in C++ changes only a copy.
bool isLostWrite(const Node &selection);

} // namespace tidy::source
