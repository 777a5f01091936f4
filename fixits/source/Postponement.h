// Work that each step does for one variable, put off until that variable is looked at.
#pragma once

#include "fixits/source/FixBuilder.h"

#include "llvm/ADT/SetVector.h"

namespace tidy::source {

class Postponement {
public:
  /// `change` brings `holder` up to date: a variable, or its item under a literal key. `commutes`
  /// says of another use of it that it may come before or after.
  Postponement(FixBuilder &fix, const Node &holder, const Node &change, NodeTest commutes);

  /// The loop of steps, or else a loop within one step; null if the fix is refused.
  const Node *loop = nullptr;
  bool isWithinStep = false;

  /// The statement before which the new variable begins.
  const Node &start() const { return catchers.empty() ? *loop : *catchers.back(); }
  /// The `try` statements around the loop, whose handlers see all the work.
  size_t triesAround() const { return catchers.size(); }
  /// For a title: when the work is done.
  StringRef when() const {
    return loggers.empty() ? "once after the loop" : "when it is logged and after the loop";
  }
  /// A name for the new variable, which no other change of this holder gets.
  std::string nameFor(StringRef snakeSuffix, StringRef camelSuffix, int earlier = 0) const;
  /// Each is a passage: to make the variable, to do the work that it holds, and to empty it.
  /// `isPending` guards the work where the holder may have no value yet.
  void write(const std::string &make, const std::string &flush, const std::string &reset,
             const std::string &isPending = "");

private:
  std::string observer(const Node &change, NodeTest commutes);
  std::string observerAt(const Node &use, const Node &change);

  FixBuilder &fix;
  const Node &holder;
  const Node &root;
  const Variable *variable;
  llvm::SmallSetVector<const Node *, 2> loggers;
  /// From the inside out.
  SmallVector<const Node *> catchers;
};

} // namespace tidy::source
