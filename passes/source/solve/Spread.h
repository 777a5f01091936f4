// Joins what the solver has found from each file into one answer for the program.
#pragma once

#include "passes/source/solve/Summary.h"

#include "llvm/ADT/DenseSet.h"

namespace tidy::source {

/// All that is known to happen in one module.
struct ModuleFacts {
  /// Each once, in the order of their spots.
  std::vector<Event> events;
  /// By piece.
  std::map<uint32_t, std::vector<Guess>> guesses;
  std::vector<Root> roots;
};

struct ProgramFacts {
  std::map<uint64_t, ModuleFacts> modules;
  bool hasRoots = false;
};

/// What a root is that `roots` has added.
inline constexpr StringRef namedInSettings = "named in the settings";
/// Whether a pattern of `roots` or `not-roots` fits a function of the module with that dotted name.
bool namesFunction(StringRef pattern, StringRef module, const Scope &function);

/// Gives the summary of each task, from a cache or from the solver. They must outlive `spread`.
using Summariser = llvm::function_ref<std::vector<const Summary *>(ArrayRef<Task>)>;

/// Starts from every module, and goes on to the functions that a step may reach by an open call.
/// It gives the facts of the wanted modules only.
ProgramFacts spread(const Program &program, const llvm::DenseSet<uint64_t> &wanted,
                    Summariser summarise);

} // namespace tidy::source
