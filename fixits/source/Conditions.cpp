#include "fixits/source/Conditions.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// What a read gives, as a tensor with no axes.
struct LiftedRead {
  std::string text;
  DTypes types;
};

/// The tensor is converted as the read would convert its element.
LiftedRead liftRead(FixBuilder &fix, const Node &read, const Node &tensor) {
  const Code &code = fix.codeOf(tensor);
  const std::string text = fix.withoutAxes(tensor);
  const DTypes own = code.value.types;
  const Declared type = read.calleeName() == "bool"    ? Declared::Bool
                        : read.calleeName() == "int"   ? Declared::Integer
                        : read.calleeName() == "float" ? Declared::Double
                                                       : read.declared;
  proveTensor(fix, code);
  if (read.has(Unsigned) && !code.value.counts)
    fix.settle(Precondition::ExactTest, "the read wraps a negative number, and the test does not");
  switch (type) {
  case Declared::Bool:
    proveTruthTest(fix, code);
    return {own == DType::Bool ? text : fix.spelled(fix.spelling.isNotZero, text), DType::Bool};
  case Declared::Integer:
    return {own == DType::Int64 ? text : fix.spelled(fix.spelling.toLong, text), DType::Int64};
  case Declared::Float:
    return {own == DType::Float ? text : fix.spelled(fix.spelling.toFloat, text), DType::Float};
  case Declared::Double:
    // Not every device has float64.
    if (fix.analysis.isCxx() && own.has(DTypes::complexes()))
      fix.settle(
          Precondition::ExactTest,
          fmt::format("the test throws if `{}` is complex, where the read took its real part",
                      code.text));
    // Two large integers may become one `double`.
    return {text, own.has(DType::Int64) ? own | DType::Double : own};
  default:
    return {text, own};
  }
}

std::string liftComparison(FixBuilder &fix, const Node &comparison) {
  std::array<std::string, 2> sides;
  SmallVector<DTypes, 2> tensors;
  const Node *number = nullptr;
  for (auto [side, node] : llvm::zip(sides, comparison.children())) {
    const Node *tensor = fix.tensorReadBy(node);
    if (!tensor) {
      if (const Guess value = fix.guessOf(node); value.isData || value.mayBeTensor())
        return "";
      side = fix.scalar(node);
      number = &node;
      continue;
    }
    const LiftedRead lifted = liftRead(fix, node, *tensor);
    side = lifted.text.ends_with(" != 0") ? "(" + lifted.text + ")" : lifted.text;
    tensors.push_back(lifted.types);
    if (comparison.has(Unsigned) && !fix.certain(*tensor).counts)
      fix.settle(
          Precondition::ExactTest,
          "the comparison is unsigned, and wraps a negative number where a tensor's does not");
  }
  if (tensors.empty())
    return "";
  if (!number)
    proveComparison(fix, tensors[0], tensors[1]);
  // A signed number would be converted to the unsigned type of the read.
  else if (!comparison.has(Unsigned) || fix.certain(*number).constant >= 0)
    proveComparison(fix, tensors[0], fix.codeOf(*number));
  else
    fix.settle(Precondition::ExactTest,
               "the comparison is unsigned, and wraps a negative number where a tensor's does not");
  return fmt::format("{} {} {}", sides[0], comparison.word(), sides[1]);
}

/// Whether the test says what a value is, so that the code beside it may be valid only then.
bool narrowsType(const Node &test) {
  return findWithin(test, [](const Node &part) {
    return (part.is(Kind::Compare) && isOneOf(part.word(), {"is", "is not", "in", "not in"})) ||
           isOneOf(part.calleeName(),
                   {"isinstance", "hasattr", "is_tensor", "len", "numel", "dim", "size"}) ||
           isOneOf(part.word(), {"ndim", "shape"});
  });
}

/// Whether a name may hold `None` or a plain truth value, whatever else it is seen to get.
bool mayBeNoTensor(const FixBuilder &fix, const Node &name) {
  const Variable *variable = fix.analysis.isCxx() ? nullptr : fix.localOf(name);
  return variable && llvm::any_of(fix.usesOf(*variable), [](const Node *use) {
           const Node &value = use->up().is(Kind::Parameter) ? use->up()[1] : assignedTo(*use);
           return value.is(Kind::Constant, Kind::Number, Kind::Boolean);
         });
}

bool isTensorTest(const FixBuilder &fix, const Node &test) {
  const Guess value = fix.guessOf(test);
  return value.is(Type::Tensor) ||
         (value.mayBeTensor() && isOneOf(test.calleeName(), {"any", "all"}));
}

/// For a part of a condition that an earlier part could skip.
void evaluateAlways(FixBuilder &fix, const Node &part) {
  fix.requirePure(part);
  fix.risk("the right side of the condition is now always evaluated");
  if (const Node *selection = findWithin(
          part, [&](const Node &each) { return fix.analysis.find(Event::MaskedRead, each); }))
    fix.refuse(fmt::format("`{}` may be valid only under the condition", selection->text()));
}

std::string logical(FixBuilder &fix, StringRef operation, TestUse use) {
  const std::string name = "logical_" + operation.str();
  return use == TestUse::InJax ? fix.spell("jax.numpy", name) : fix.spelled("$" + name);
}

std::string liftBoth(FixBuilder &fix, const Node &both, TestUse use) {
  const bool isAnd = both.word() == "and";
  const bool isMixed = !testsData(fix, both[0]) || !testsData(fix, both[1]);
  evaluateAlways(fix, both[1]);
  if (!isMixed) {
    const std::string left = liftCondition(fix, both[0], use);
    const std::string right = liftCondition(fix, both[1], use);
    return left.empty() || right.empty()
               ? ""
               : fmt::format("{}({}, {})", logical(fix, both.word(), use), left, right);
  }
  const size_t host = testsData(fix, both[0]) ? 1 : 0;
  // `if limit and x.max() > limit` is a test for `None` too.
  const Node &flag = both[host].is(Kind::Not) ? both[host][0] : both[host];
  if (fix.analysis.isCxx() || narrowsType(both[host]) ||
      findWithin(statementOf(both),
                 [&](const Node &use) { return &use != &flag && areSame(use, flag); }))
    return "";
  fix.requirePure(both[host]);
  // `&` and `|` need booleans.
  const std::string data =
      liftCondition(fix, both[1 - host], use == TestUse::Checks ? TestUse::Selects : use);
  return data.empty()
             ? ""
             : fix.spelled("({}) {} @bool({})", data, isAnd ? "&" : "|", fix.text(both[host]));
}

/// `torch.allclose` and `torch.equal`, which read their answer.
std::string liftLikeness(FixBuilder &fix, const Node &call) {
  const bool isEqual = call.calleeName() == "equal";
  if (isEqual)
    fix.risk("tensors of different shapes are now broadcast, where they were unequal");
  const StringRef callee = call[0].text();
  if (!callee.ends_with(call.calleeName()) || call[0].has(Resolved) || callee == call.calleeName())
    return "";
  return fmt::format("{}{}{}.all()", callee.drop_back(call.calleeName().size()),
                     isEqual ? "eq" : "isclose", fix.text(call).substr(callee.size()));
}

void addClauses(const Node &condition, bool holds, bool needsAll, SmallVector<Clause> &clauses) {
  if (condition.is(Kind::Not))
    return addClauses(condition[0], !holds, needsAll, clauses);
  if (!condition.is(Kind::Boolean) || ((condition.word() == "and") == holds) != needsAll)
    return clauses.push_back({&condition, holds});
  for (const Node &side : condition.children())
    addClauses(side, holds, needsAll, clauses);
}

} // namespace

const Node *testOfFlag(const FixBuilder &fix, const Node &name) {
  const Variable *flag = fix.analysis.isCxx() ? nullptr : fix.localOf(name);
  const Node &value = fix.valueOf(name);
  if (!flag || &value == &name || fix.usesOf(*flag).size() != 2 ||
      !(value.is(Kind::Boolean, Kind::Not) ||
        (fix.hasRead(value) && fix.guessOf(value).is(Type::Number))))
    return nullptr;
  const Node &test = statementOf(name);
  const Node *statement = &statementOf(value);
  if (&statement->up() != &test.up() || statement > &test || !test[0].contains(name))
    return nullptr;
  // Only other flags may be set in between.
  for (; statement != &test; ++statement)
    if (const Node &set = (*statement)[0]; !statement->is(Kind::Statement) ||
                                           !set.is(Kind::Assign) || !set[0].is(Kind::Name) ||
                                           mentions(value, set[0]) || fix.effectIn(set[1]))
      return nullptr;
  return &value;
}

bool testsData(const FixBuilder &fix, const Node &condition) {
  if (const Node *test = testOfFlag(fix, condition))
    return testsData(fix, *test);
  if (condition.is(Kind::Not, Kind::Boolean))
    return llvm::any_of(condition.children(),
                        [&](const Node &side) { return testsData(fix, side); });
  return isTensorTest(fix, condition) || fix.guessOf(condition).isData || fix.hasRead(condition);
}

std::string liftCondition(FixBuilder &fix, const Node &condition, TestUse use) {
  if (const Node *test = testOfFlag(fix, condition)) {
    fix.risk(fmt::format("`{}` is worked out where it is tested", condition.word()));
    fix.remove(statementOf(*test));
    return liftCondition(fix, *test, use);
  }
  if (condition.is(Kind::Boolean))
    return liftBoth(fix, condition, use);
  // A chain of comparisons tests each result on the host.
  if (mayBeNoTensor(fix, condition) || (condition.is(Kind::Compare) && condition.count > 2))
    return "";
  const Node *read = fix.tensorReadBy(condition);
  if (read && (condition.declared != Declared::Nothing || condition.calleeName() == "int")) {
    fix.settle(Precondition::ExactTest);
    return liftRead(fix, condition, *read).text +
           (condition.declared == Declared::Bool ? "" : " != 0");
  }
  if (const Node &tensor = read ? *read : condition; read || isTensorTest(fix, condition)) {
    if (use == TestUse::Checks)
      proveTensor(fix, fix.codeOf(tensor));
    if (use != TestUse::Selects)
      return fix.argument(tensor);
    proveTruthTest(fix, fix.codeOf(tensor));
    const Certain &value = fix.certain(tensor);
    if (value.types != DType::Bool)
      return fix.spelled(fix.spelling.isNotZero, fix.withoutAxes(tensor));
    return value.hasNoAxes() ? fix.text(tensor) : fix.withoutAxes(tensor);
  }
  if (condition.is(Kind::Compare) && condition.count == 2 &&
      isOneOf(condition.word(), {"<", "<=", ">", ">=", "==", "!="}))
    return liftComparison(fix, condition);
  const StringRef name = condition.calleeName();
  if (isOneOf(name, {"isnan", "isinf", "isfinite"}) &&
      fix.unit.certainPathOf(condition[0]) == "math." + name.str() && use != TestUse::InJax) {
    read = fix.tensorReadBy(condition[1]);
    fix.settle(Precondition::ExactTest,
               fix.analysis.isCxx() ? "" : "the test no longer fails on a complex number");
    if (!read && !fix.guessOf(condition[1]).isOnDevice())
      return "";
    return fix.spelled(("$" + name + "({})").str(), read ? liftRead(fix, condition[1], *read).text
                                                         : fix.withoutAxes(condition[1]));
  }
  if (use == TestUse::Checks && isOneOf(name, {"equal", "allclose"}))
    return liftLikeness(fix, condition);

  const std::string inner = condition.is(Kind::Not) ? liftCondition(fix, condition[0], use) : "";
  return inner.empty() ? "" : fmt::format("{}({})", logical(fix, "not", use), inner);
}

SmallVector<Clause> allOf(Clause whole) {
  SmallVector<Clause> clauses;
  addClauses(*whole.node, whole.holds, /*needsAll=*/true, clauses);
  return clauses;
}

SmallVector<Clause> anyOf(Clause whole) {
  SmallVector<Clause> clauses;
  addClauses(*whole.node, whole.holds, /*needsAll=*/false, clauses);
  return clauses;
}

std::string textOnHost(FixBuilder &fix, Clause clause) {
  const Node &test = *clause.node;
  const bool isBare = !test.text().contains('\n') &&
                      !test.is(Kind::Boolean, Kind::Conditional, Kind::Assign, Kind::Function);
  if (clause.holds)
    return isBare ? fix.text(test) : "(" + fix.text(test) + ")";
  if (!fix.analysis.isCxx() && test.is(Kind::Compare) && test.count == 2 && test.word() == "is" &&
      test[1].is(Kind::Constant))
    return fmt::format("{} is not {}", fix.operand(test[0]), test[1].text());
  return fix.spelled(fix.spelling.negation, fix.operand(test));
}

SplitTest splitTest(FixBuilder &fix, Clause whole, TestUse use, bool isNegated) {
  SmallVector<std::string> guards;
  SmallVector<Clause> tests;
  for (const Clause clause : allOf(whole)) {
    if (!tests.empty())
      evaluateAlways(fix, *clause.node);
    if (testsData(fix, *clause.node))
      tests.push_back(clause);
    else
      guards.push_back(textOnHost(fix, clause));
  }
  SplitTest split{llvm::join(guards, fix.spelling.conjunction)};
  for (const Clause clause : tests) {
    std::string test = liftCondition(fix, *clause.node, use);
    if (test.empty())
      return {};
    if (clause.holds == (isNegated && tests.size() == 1))
      test = fmt::format("{}({})", logical(fix, "not", use), test);
    split.test = split.test.empty()
                     ? test
                     : fmt::format("{}({}, {})", logical(fix, "and", use), split.test, test);
  }
  if (isNegated && tests.size() > 1)
    split.test = fmt::format("{}({})", logical(fix, "not", use), split.test);
  return split;
}

} // namespace tidy::source
