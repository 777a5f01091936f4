// A branch whose arms only compute, as the values between which it chooses.
#pragma once

#include "fixits/source/Conditions.h"

namespace tidy::source {

struct Choice {
  /// What takes the value: `x = `, `return `, or nothing.
  std::string taker;
  /// For each arm, a node that has the value, and how to write that value.
  std::array<const Node *, 2> values{};
  std::array<std::string, 2> texts;
};

struct Arms {
  const Node *branch = nullptr;
  /// Where the replaced code ends.
  const Node *last = nullptr;
  /// The statements that must run before the choices, whichever arm is taken.
  SmallVector<std::string> preparation;
  SmallVector<Choice, 1> choices;
  /// Each expression that the arms evaluate.
  SmallVector<const Node *> code;
  bool returns = false;
  /// Whether there is no `else`, so that the variables keep their values.
  bool hasOneArm = false;
  /// Whether each arm is one expression of the code, as a proof needs.
  bool isPlain = true;
};

std::optional<Arms> armsOf(FixBuilder &fix, const Node &branch);

/// Replaces the branch. `select` is given the test, and writes one choice.
void writeChoices(FixBuilder &fix, const Arms &arms, const SplitTest &test,
                  llvm::function_ref<std::string(const std::string &, const Choice &)> select);

/// Refuses where one arm is seen to reduce or resize what the other keeps.
void requireOneShape(FixBuilder &fix, const Choice &choice);

/// Whether the text is a name, or a chain of attributes.
bool isPlainPath(StringRef text);

} // namespace tidy::source
