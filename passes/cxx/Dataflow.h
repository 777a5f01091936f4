// Follows values through a whole translation unit, with one frame for each way in which a function
// is called.
#pragma once

#include "passes/cxx/Frame.h"
#include "passes/cxx/Loops.h"

#include <list>

namespace tidy::cxx {

class Dataflow {
public:
  Dataflow(const Functions &functions, const Loops &loops);

  const Functions &functions;
  const Loops &loops;
  /// Models' entry points, and the functions that nothing here calls.
  std::vector<const Frame *> roots;
  /// Of the calls that gave a tensor a varying size: those whose result gets to a device, and those
  /// whose result is padded to a fixed size.
  llvm::DenseSet<const Stmt *> reachDevice;
  llvm::DenseSet<const Stmt *> padded;

  /// Analyses a call. Null where it recurses, or lies past the limits.
  const Frame *enter(const FunctionDecl *definition, State entry);

  /// All that a field, a global, a captured variable or a parameter of `forward` ever holds.
  Value recall(const ValueDecl *variable) const;
  void remember(const ValueDecl *variable, Value value);

private:
  void analyseRoots();
  State entryOf(const FunctionDecl *root) const;

  std::map<const FunctionDecl *, std::list<Frame>> frames;
  llvm::DenseMap<const ValueDecl *, Value> remembered;
  bool hasLearnt = false;
  unsigned round = 0;
  unsigned depth = 0;
};

/// Whether a function runs on every step, whoever calls it: a `forward`, or a loss's `operator()`.
bool isEntryPoint(const FunctionDecl *function);

} // namespace tidy::cxx
