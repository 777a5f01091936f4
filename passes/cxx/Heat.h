// Which statements run on every step.
#pragma once

#include "passes/cxx/Dataflow.h"

namespace tidy::cxx {

/// Why code runs on every step: it is in this loop or function, or is called from there.
struct Heat {
  const FunctionDecl *function = nullptr;
  const Stmt *loop = nullptr;
  /// It puts batches together, so that it sets the shapes of each step but waits for no device.
  bool onlyCollates = false;
  /// The `catch` or the `if` that a step may or may not enter, if that is what is in doubt.
  const Stmt *doubt = nullptr;
};

/// A statement in one of the ways in which its function is called.
struct Site {
  const Frame *frame;
  const Stmt *stmt;
  Heat heat;

  const Function &function() const { return frame->function; }
};

struct HeatMap {
  std::vector<Site> hot;
  /// What would be hot if a step reached its `heat.doubt` or `heat.function`, as one may.
  std::vector<Site> doubtful;
  /// Every frame that can run, hot or not.
  std::vector<const Frame *> frames;
};

HeatMap findHeat(const Dataflow &dataflow);

} // namespace tidy::cxx
