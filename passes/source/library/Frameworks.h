// What is known of JAX, TensorFlow, CUDA and the backends of PyTorch: their files in
// targets/frameworks.
#pragma once

#include "lint/targets/Behaviour.h"
#include "lint/targets/TorchFunctions.h"
#include "passes/source/library/Words.h"

#include "llvm/ADT/StringMap.h"

namespace tidy::source {

struct Fault {
  Behaviour behaviour;
  /// What the titles of the chips that have it start with.
  std::string chips;
};

struct Renaming {
  /// Empty if nothing takes its place.
  std::string replacement;
  /// `deprecated` or `removed`.
  std::string fault;
  bool keepsArguments = false;
  Fault effect;
};

/// A name, or an argument of one, that a backend does not take. docs/library-tables.md has the
/// keys.
struct Limit {
  WordList names;
  WordList arguments;
  WordList values;
  bool ifAbsent = false;
  /// A name by which a file shows that it has seen to the limit.
  std::string unless;
  Fault fault;
  /// What follows the name in a finding, if not that it does not work.
  std::string message;
  std::string help;

  /// What stands in for the argument's value, or for the call; XLA has its own for a call.
  std::string instead;
  std::string onXla;
  std::string newArgument;
  /// Whether what stands in raises where there is no accelerator, and what to give there.
  bool needsDevice = false;
  std::string withoutDevice;
  /// What to give on any other device, for a call that has no counterpart and so stays for CUDA.
  std::string elsewhere;
};
/// In place of a pattern: the statement or the argument goes.
inline constexpr llvm::StringRef dropped = "-";

/// A function of TensorFlow's that XLA cannot compile.
struct Uncompiled {
  std::string what;
  std::string instead;
};

struct FrameworkFacts {
  /// Of a backend of PyTorch: the type of its device, and whether a process has only the first.
  std::string device;
  bool hasOneDevice = false;
  /// Of two that fit, the first counts.
  std::vector<Limit> limits;
  llvm::StringMap<Fault> faults;
  /// All by full dotted name.
  llvm::StringMap<DataShape> dataShapes;
  llvm::StringMap<Renaming> renamings;
  llvm::StringMap<Uncompiled> uncompiled;
  /// The parameters that may not be traced, with their positions. `rest` is all from there on.
  llvm::StringMap<std::vector<std::pair<std::string, int>>> staticParameters;

  bool isXla() const { return device == "xla"; }
  /// What stands in on this backend for a call with that limit.
  const std::string &counterpartOf(const Limit &limit) const {
    return isXla() ? limit.onXla : limit.instead;
  }
};

/// The one on a dotted name itself, whatever its arguments; else null.
const Limit *limitOn(const FrameworkFacts &facts, llvm::StringRef path);

const FrameworkFacts &jaxFacts();
const FrameworkFacts &tensorFlowFacts();
/// What holds for `keras.ops` on each of its backends.
const FrameworkFacts &kerasFacts();
/// The generated halves of JAX's and TensorFlow's, which only traced code needs.
const FrameworkFacts &jaxStaticFacts();
const FrameworkFacts &tensorFlowXlaFacts();
const FrameworkFacts &torchXlaFacts();
/// What things cost where PyTorch compiles, exports or captures.
const FrameworkFacts &regionFacts();
/// What no backend but CUDA takes.
const FrameworkFacts &cudaFacts();
/// By a stack's `python-module`; null if it has none.
const FrameworkFacts *backendFacts(llvm::StringRef package);

} // namespace tidy::source
