// Which paths through one function are taken on every step, and which only now and then.
#pragma once

#include "passes/cxx/Dataflow.h"

#include "llvm/ADT/BitVector.h"

namespace tidy::cxx {

using Blocks = llvm::BitVector;

void forEachStatement(const CFGBlock &block, llvm::function_ref<void(const Stmt *)> visit);

/// The assignment by which a branch shuts itself off.
struct Latch {
  const IfStmt *branch;
  const Expr *target;
  /// Null for `+=`.
  const Expr *source;
};

/// The variable that the statement sets back, so that the branch is taken again; or else null.
const Expr *reopenedBy(const Stmt *stmt, const Latch &latch, const ASTContext &context);

/// The blocks of one frame that run each time the function does, or on each trip of a loop.
class Frequency {
public:
  /// `back` is the block that returns to the loop's start, or null for the whole function.
  Frequency(const Frame &frame, const Loops &loops, const CFGBlock *back)
      : frame(frame), cfg(*frame.function.cfg), loops(loops), back(back) {}

  /// Those that follow `from`, or else the start.
  Blocks blocks(const CFGBlock *from) const;

  /// A save that has a schedule of its own does not show that the branch around it is rare.
  bool isForSaving(const IfStmt *branch) const;

  /// Set-up, a timer or a new best: the branch changes what its condition reads, for later steps.
  std::optional<Latch> latchOf(const IfStmt *branch) const;

private:
  /// Whether a statement that runs whenever the branch does, in the same step, undoes it.
  bool alwaysReopens(const Latch &latch, const Stmt *loop) const;

  /// What ends in `break` or `throw` runs once.
  Blocks leadingTo(const CFGBlock &end, const CFGBlock *start, bool followsCaught) const;

  static bool fails(const CFGBlock &block);

  Blocks frequent(const CFGBlock &start, const Blocks &allowed) const;

  void spread(const CFGBlock &start, const Blocks &allowed, Blocks &found,
              SmallVectorImpl<const CFGBlock *> &rare) const;

  bool trains(const CFGBlock &block) const;

  bool isRareCase(const CFGBlock &from, const CFGBlock &to) const;

  bool isRare(const Stmt *terminator, bool whenTrue) const;

  const Frame &frame;
  const CFG &cfg;
  const Loops &loops;
  const CFGBlock *back;
};

} // namespace tidy::cxx
