// What Python's comments say to linters.
#pragma once

#include "passes/source/ir/Unit.h"

namespace tidy::source {

/// The comments that start between two offsets, with their `#` or `//`.
SmallVector<StringRef> commentsIn(const Unit &unit, unsigned begin, unsigned end);

/// The parts of a comment, each from its `#` to its last word. Several tools may have one each.
SmallVector<StringRef> remarksIn(StringRef comment);

/// `# tensor-tidy: ignore[host-sync]`.
std::string ignoreComment(ArrayRef<std::string> rules);

/// Adds a silencer for each rule that the unit's comments name, and for each that is malformed.
void readIgnoreComments(Unit &unit);

/// It suppresses nothing of ours, but its author may have meant it to.
struct NoQa {
  /// Empty if the remark is something else.
  static std::optional<NoQa> read(StringRef remark);

  /// Whether it is bare, or has the name of the rule anywhere.
  bool speaksOf(StringRef rule) const;

  /// All that follows the colon, if there is one.
  std::optional<StringRef> afterColon;
  /// The codes, with what separates them.
  StringRef list;
  /// Those of the codes that are our rules, in any letter case, and those that are not.
  SmallVector<StringRef> rules;
  SmallVector<StringRef> otherCodes;
  StringRef reason;
};

} // namespace tidy::source
