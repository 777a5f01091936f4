// A limit that a stack puts on the nodes of some operators.
#pragma once

#include "lint/constraints/Expression.h"
#include "lint/targets/Behaviour.h"

#include <optional>

namespace tidy {

/// A plain test is kept as the expression that it is short for, so there is one evaluator.
struct Test {
  enum Kind : uint8_t { DTypes, Rank, Constant, Stored, Attr, Producer, Consumers, Require };
  Kind kind = Require;
  /// The operand or attribute that a plain test is about.
  std::string name;
  std::string expression;
  /// Completes "the operator needs ...". Empty for `Require`, which is quoted.
  std::string wording;
};

struct Constraint {
  /// Empty for every operator.
  std::vector<std::string> ops;
  std::vector<std::string> exceptOps;
  /// It covers the nodes of these versions for which `when` holds.
  std::optional<std::pair<int64_t, int64_t>> versions;
  std::string when;
  std::vector<Test> tests;
  /// Empty for the effect of a missing operator, which differs among the stacks that share a table.
  std::optional<Effect> effect;
  std::string message;
  std::string help;
  Source source;
};

struct Violation {
  const Constraint *constraint = nullptr;
  /// Null if the constraint has no test.
  const Test *test = nullptr;
  /// False if the node may yet be within the limit.
  bool isCertain = true;
};

/// Whether the limit is on element types.
inline bool isAboutTypes(const Violation &violation) {
  return violation.test &&
         (violation.test->kind == Test::DTypes || violation.test->expression.starts_with("dtype("));
}

/// An expression says less to a reader than the words that come with it.
inline bool leadsWithMessage(const Violation &violation) {
  return !violation.test || (violation.test->kind == Test::Require && violation.isCertain &&
                             !violation.constraint->message.empty() && !isAboutTypes(violation));
}

/// For a node of one of the constraint's operators.
std::optional<Violation> findViolation(const Constraint &constraint, int64_t version,
                                       limits::Subject &node);

} // namespace tidy
