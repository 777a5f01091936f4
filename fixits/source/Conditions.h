// A condition on data as a tensor, apart from what the host knows of it.
#pragma once

#include "fixits/source/FixBuilder.h"

namespace tidy::source {

enum class TestUse : uint8_t {
  /// It must be a boolean with no axes.
  Selects,
  /// Any tensor of one element will do.
  Checks,
  InJax,
};

inline constexpr const char *notAPlainTest =
    "the condition is not a plain test of a value that is read on this line";

/// A condition, or its opposite.
struct Clause {
  const Node *node;
  bool holds = true;
};

/// The clauses of which all must hold for it to, and those of which one must.
SmallVector<Clause> allOf(Clause whole);
SmallVector<Clause> anyOf(Clause whole);

/// Of a variable of Python that is set just before the statement that tests it, and has no other
/// use: its value, which a fix tests in its place. Else null.
const Node *testOfFlag(const FixBuilder &fix, const Node &name);
bool testsData(const FixBuilder &fix, const Node &condition);
/// As an operand of `and`.
std::string textOnHost(FixBuilder &fix, Clause clause);
/// The condition as a tensor; empty if it has no such form.
std::string liftCondition(FixBuilder &fix, const Node &condition, TestUse use);

/// A condition that holds if both of these do.
struct SplitTest {
  /// For the host. It may be empty.
  std::string guard;
  /// A tensor; empty if there is no such form.
  std::string test;
};
/// With `isNegated`, the tensor says that its part fails.
SplitTest splitTest(FixBuilder &fix, Clause whole, TestUse use, bool isNegated = false);

} // namespace tidy::source
