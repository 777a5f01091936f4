// Which loops take the steps of a run.
#pragma once

#include "passes/cxx/Functions.h"
#include "passes/cxx/Gap.h"

namespace tidy::cxx {

enum class LoopRole {
  /// Runs no model.
  Plain,
  /// Runs a different module on each trip, so that all its trips are one pass through a model.
  Layers,
  /// Each trip is a step of inference, or of training.
  Inference,
  Training,
  /// Holds a loop of steps, as a loop over epochs does.
  Outer
};

inline bool takesSteps(LoopRole role) {
  return role == LoopRole::Inference || role == LoopRole::Training;
}

class Loops {
public:
  explicit Loops(const Functions &functions) : functions(functions) {}

  /// No loop is a plain one.
  LoopRole roleOf(const Stmt *loop) const;
  /// The innermost loop around the statement that takes steps; null if there is none.
  const Stmt *stepLoopAround(const Stmt *stmt, const Function &function) const;
  /// Whether the statement calls `backward` or `step`, itself or through others, outside any loop.
  bool trains(const Stmt *stmt) const { return workIn(stmt, nullptr).direct == Work::Training; }
  /// Whether it calls `torch::save` or the like, itself or through others, and does not train.
  bool saves(const Stmt *stmt) const;
  /// The same, under no condition, and of more than one tensor: a checkpoint is what it is for.
  bool savesCheckpoint(const Stmt *stmt) const {
    return saves(stmt) && workIn(stmt, nullptr).savesCheckpoint;
  }

  /// The first call that these questions have found too deep to follow.
  mutable std::optional<Gap> gap;

private:
  enum class Work { None, Layer, Forward, Training };
  struct Summary {
    /// What is done outside any further loop, and what inside one.
    Work direct = Work::None;
    Work nested = Work::None;
    bool saves = false;
    bool savesCheckpoint = false;

    void add(const Summary &other);
  };

  Summary workIn(const Stmt *stmt, const Stmt *loop) const;
  Summary workOf(const CallExpr *call, const Stmt *loop) const;
  Summary tripOf(const Stmt *loop) const;

  const Functions &functions;
  /// For loops and for the bodies of functions.
  mutable llvm::DenseMap<const Stmt *, Summary> summaries;
  mutable unsigned depth = 0;
};

} // namespace tidy::cxx
