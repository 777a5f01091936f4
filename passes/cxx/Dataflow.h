// Follows values through a whole translation unit, with one frame for each way in which a function
// is called.
#pragma once

#include "passes/cxx/Frame.h"
#include "passes/cxx/Gap.h"
#include "passes/cxx/Loops.h"

#include "llvm/ADT/MapVector.h"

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

  /// Where a limit was reached.
  std::vector<Gap> gaps;
  /// The generic lambdas and templates that have no instance, by the library's call that runs them.
  llvm::MapVector<const Expr *, const FunctionDecl *> skippedTemplates;

  /// Analyses a call. Null where it recurses with the same values, or lies past the limits.
  const Frame *enter(const FunctionDecl *definition, State entry, SourceLocation place);
  void noteGap(const Gap &gap);

  /// All that a field, a global, a captured variable or a parameter of `forward` ever holds.
  Value recall(const ValueDecl *variable) const;
  void remember(const ValueDecl *variable, Value value);

private:
  void analyseUntilStable();
  void analyseRoots();
  State entryOf(const FunctionDecl *root) const;

  std::map<const FunctionDecl *, std::list<Frame>> frames;
  llvm::DenseMap<const ValueDecl *, Value> remembered;
  /// The last variable of which this round has learnt something new.
  const ValueDecl *learnt = nullptr;
  unsigned round = 0;
  unsigned depth = 0;
};

/// Whether a function runs on every step, whoever calls it: a `forward`, or a loss's `operator()`.
bool isEntryPoint(const FunctionDecl *function);

} // namespace tidy::cxx
