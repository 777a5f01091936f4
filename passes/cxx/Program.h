// All that the analyses know of one translation unit.
#pragma once

#include "passes/cxx/DeviceLiterals.h"
#include "passes/cxx/Heat.h"
#include "passes/source/Routine.h"

namespace tidy::cxx {

/// An event in code that runs on every step. Its origins are those that change from step to step.
struct Occurrence : Site {
  Event event;
};

class Program {
public:
  explicit Program(ASTContext &context);

  ASTContext &context;
  const Functions functions;
  const Loops loops;
  const std::vector<DeviceLiteral> deviceLiterals;

  /// Each statement once.
  std::vector<Site> hotStatements;
  std::vector<Occurrence> occurrences;
  std::vector<Gap> gaps;
  /// The same for the functions that a step may reach, by a call that could not be followed.
  std::vector<Site> doubtfulStatements;
  std::vector<Occurrence> doubtfulOccurrences;

  /// What holds however this file calls the function.
  Value valueOf(const Function &function, const Expr *expr) const;
  /// What is certain of its code, whoever calls it.
  const source::Routine &routineOf(const Function &function) const;
  bool isHot(const Stmt *stmt) const { return hot.contains(stmt); }
  /// Whether a read is only the means of a branch or a size on the same line, which names the fault
  /// better.
  bool isPartOfUse(const Stmt *read) const { return usedInPlace.contains(read); }

  /// Whether it is part of the test in `TORCH_CHECK`, `assert` or the like.
  bool isInAssertion(const Site &site) const;

private:
  bool applies(const Site &site, Event &event) const;
  void markReads(const Occurrence &use);
  void findGaps();
  void findDoubts(std::vector<Site> sites);

  Dataflow dataflow;
  llvm::DenseMap<const Function *, SmallVector<const Frame *>> framesOf;
  llvm::DenseSet<const Stmt *> hot;
  llvm::DenseSet<const Stmt *> doubtful;
  llvm::DenseSet<const Stmt *> usedInPlace;
  mutable llvm::DenseMap<const Function *, std::unique_ptr<source::Routine>> routines;
};

} // namespace tidy::cxx
