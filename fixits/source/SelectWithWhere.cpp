#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// The two values between which a branch chooses, and what to write before the choice.
struct Alternatives {
  const Node *whenTrue = nullptr;
  const Node *whenFalse = nullptr;
  /// Where the replaced code ends.
  const Node *last = nullptr;
  std::string prefix;
  bool returns = false;
  /// Whether there is no `else`, so that the variable keeps its value.
  bool keeps = false;
};

const Node &onlyStatementOf(const Node &arm) {
  return arm.is(Kind::Block) && arm.count == 1 ? arm[0] : absent();
}

const Node &assignmentIn(const Node &statement) {
  const Node &assignment = statement[0];
  return statement.is(Kind::Statement) && statement.count == 1 && assignment.is(Kind::Assign) &&
                 !assignment.has(Declares) && assignment[0].is(Kind::Name, Kind::Attribute) &&
                 !assignment[1].is(Kind::Assign)
             ? assignment
             : absent();
}

std::optional<Alternatives> alternativesOf(FixBuilder &fix, const Node &branch) {
  if (branch.is(Kind::Conditional))
    return Alternatives{&branch[1], &branch[2], &branch};
  // An `elif` is no statement of its own.
  if (branch[3].exists() || !(branch.up().is(Kind::Block) || fix.analysis.isCxx()))
    return std::nullopt;
  const Node &first = onlyStatementOf(branch[1]);
  if (first.is(Kind::Return)) {
    const Node &other = branch[2].exists() ? onlyStatementOf(branch[2]) : neighbourOf(branch, 1);
    if (!other.is(Kind::Return))
      return std::nullopt;
    return Alternatives{&first[0], &other[0], branch[2].exists() ? &branch : &other, "return ",
                        true};
  }
  const Node &one = assignmentIn(first);
  const Node &other = assignmentIn(onlyStatementOf(branch[2]));
  // With no `else` the variable keeps its value, which must exist if the new one is made from it.
  const Node *kept = findWithin(one[1], [&](const Node &part) { return areSame(part, one[0]); });
  if (!one.exists() || !(branch[2].exists() ? areSame(one[0], other[0]) : kept != nullptr))
    return std::nullopt;
  return Alternatives{&one[1], other.exists() ? &other[1] : kept,
                      &branch, fix.text(one[0]) + " = ",
                      false,   !other.exists()};
}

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
    const Node *tensor = fix.analysis.tensorReadBy(node);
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

/// The condition as a boolean tensor with no axes; empty if it has no such form.
std::string lift(FixBuilder &fix, const Node &condition) {
  const Node *read = fix.analysis.tensorReadBy(condition);
  if (read && condition.declared != Declared::Nothing) {
    fix.settle(Precondition::ExactTest);
    return liftRead(fix, condition, *read).text +
           (condition.declared == Declared::Bool ? "" : " != 0");
  }
  if (const Node &tensor = read ? *read : condition; read || fix.guessOf(condition).isOnDevice()) {
    proveTruthTest(fix, fix.codeOf(tensor));
    const Certain &value = fix.certain(tensor);
    if (value.types != DType::Bool)
      return fix.spelled(fix.spelling.isNotZero, fix.withoutAxes(tensor));
    return value.hasNoAxes() ? fix.text(tensor) : fix.withoutAxes(tensor);
  }
  if (condition.is(Kind::Compare) && condition.count == 2 &&
      isOneOf(condition.word(), {"<", "<=", ">", ">=", "==", "!="}))
    return liftComparison(fix, condition);
  if (const StringRef name = condition.calleeName();
      isOneOf(name, {"isnan", "isinf", "isfinite"}) &&
      fix.unit.certainPathOf(condition[0]) == "math." + name.str()) {
    read = fix.analysis.tensorReadBy(condition[1]);
    fix.settle(Precondition::ExactTest,
               fix.analysis.isCxx() ? "" : "the test no longer fails on a complex number");
    return read ? fix.spelled(("$" + name + "({})").str(), liftRead(fix, condition[1], *read).text)
                : "";
  }
  const std::string left = condition.is(Kind::Not, Kind::Boolean) ? lift(fix, condition[0]) : "";
  if (left.empty() || condition.is(Kind::Not))
    return left.empty() ? "" : fix.spelled("$logical_not({})", left);
  const std::string right = lift(fix, condition[1]);
  if (right.empty())
    return "";
  fix.requirePure(condition[1]);
  fix.risk("the right side of the condition is now always evaluated");
  return fix.spelled(condition.word() == "and" ? "$logical_and({}, {})" : "$logical_or({}, {})",
                     left, right);
}

/// What it means that this arm now runs on every call.
void judgeArm(FixBuilder &fix, const Node &arm) {
  const bool isCxx = fix.analysis.isCxx();
  forEachWithin(arm, [&](const Node &part) {
    const bool isCall = part.is(Kind::Call);
    const std::optional<TensorCall> call = fix.analysis.tensorCallAt(part);
    if (isCall && fix.guessOf(part).runsModel) {
      judgeUntakenModule(fix);
    } else if (call && call->isInPlace) {
      fix.refuse(fmt::format("`{}` writes in place, and both arms would now run", call->name));
    } else if (call) {
      judgeUntakenCall(fix, call->name, isCxx ? part.text() : call->name, call->operands.size(),
                       literalNumber(call->operand(1)));
    } else if (isCall ? (isCxx ? fix.effectIn(part) == &part ||
                                     torchFunction(part.calleeName()).has(Trait::Reads)
                               : !isOneOf(part.calleeName(), {"len", "size", "dim"}))
                      : fix.effectIn(part) == &part) {
      fix.refuse(fmt::format("`{}` may have side effects, and both arms would now run",
                             (isCall ? part[0] : part).text()));
    } else if ((part.is(Kind::Subscript) && part[0].word() != "shape") ||
               (part.is(Kind::Binary) && isOneOf(part.word(), {"/", "//", "%"}) &&
                !literalNumber(part[1]) && part.declared < Declared::Float) ||
               (part.is(Kind::Convert) && part.has(Unsure) && part.declared != Declared::Model)) {
      fix.refuse(fmt::format("`{}` may be valid only under the condition", part.text()));
    }
  });
  if (const std::optional<TensorCall> last = fix.analysis.tensorCallAt(arm))
    judgeLastCall(fix, last->name);
}

void judgeArms(FixBuilder &fix, const Alternatives &arms) {
  judgeArm(fix, *arms.whenTrue);
  judgeArm(fix, *arms.whenFalse);
  const Guess one = fix.guessOf(*arms.whenTrue);
  const Guess other = fix.guessOf(*arms.whenFalse);
  if (one.place == Place::Host || other.place == Place::Host)
    fix.refuse("an arm is on the host, and the condition on the device");
  if (one.isScalar != other.isScalar)
    fix.refuse("one arm has no axes and the other may have some, and `where` would broadcast them");
}

/// A flag that is declared just before, for this test alone, goes with it.
const Node &conditionOf(FixBuilder &fix, const Node &branch) {
  const Node &before = neighbourOf(branch, -1);
  const Variable *flag = branch[0].is(Kind::Name) ? fix.unit.variableOf(branch[0]) : nullptr;
  if (!flag || flag->declared != Declared::Bool || before.count != 1 || !before[0].has(Declares) ||
      flag->first != &before[0][0] || fix.usesOf(*flag).size() != 2)
    return branch[0];
  if (!flag->exposure.empty())
    fix.risk(fmt::format("`{}` is removed, and other code may use it", flag->name));
  fix.remove(before);
  return before[0][1];
}

} // namespace

Fix selectWithWhere(const Analysis &analysis, const Occurrence &occurrence) {
  const Node &branch = *occurrence.at;
  if (!branch.is(Kind::If, Kind::Conditional))
    return {};
  FixBuilder fix(analysis, branch);
  const std::optional<Alternatives> arms = alternativesOf(fix, branch);
  auto isTensor = [&](const Node &arm) {
    return fix.guessOf(arm).mayBeTensor() && !arm.has(Unsure) && !arm.is(Kind::Constant);
  };
  if (!arms || !isTensor(*arms->whenTrue) || !isTensor(*arms->whenFalse))
    return fix.refuse("the arms do more than choose between two tensors");
  if (branch.has(ByReference) || methodCalledOn(branch).calleeName().ends_with("_"))
    return fix.refuse("the chosen tensor is used by reference");
  const Node &condition = conditionOf(fix, branch);
  const std::string test = lift(fix, condition);
  if (test.empty())
    return fix.refuse("the condition is not a plain test of a value that is read on this line");
  judgeArms(fix, *arms);
  proveSelect(fix, {fix.codeOf(branch), fix.codeOf(condition), fix.codeOf(*arms->whenTrue),
                    arms->keeps ? nullptr : &fix.codeOf(*arms->whenFalse), arms->returns});
  fix.replace(branch.start, *arms->last,
              fix.spelled("{}$where({}, {}, {}){}", arms->prefix, test, fix.text(*arms->whenTrue),
                          fix.text(*arms->whenFalse),
                          branch.is(Kind::If) ? fix.spelling.statementEnd : ""));
  return fix.finish("compute both arms and select with `where`", Claim::Select);
}

} // namespace tidy::source
