#include "fixits/python/Draft.h"

namespace tidy::python {
namespace {

/// The two values between which a branch chooses, and what to write before the choice.
struct Choice {
  const Node *whenTrue = nullptr;
  const Node *whenFalse = nullptr;
  /// Where the replaced code ends.
  const Node *last = nullptr;
  std::string prefix;
  /// Whether there is no `else`, so that the variable keeps its value.
  bool keeps = false;
};

const Node &onlyStatementOf(const Node &arm) {
  return arm.is(Kind::Block) && arm.children.size() == 1 ? arm[0] : absent();
}

const Node &assignmentIn(const Node &statement) {
  const Node &assignment = statement[0];
  return statement.is(Kind::Statement) && assignment.is(Kind::Assign) &&
                 assignment[0].is(Kind::Name, Kind::Attribute) && !assignment[1].is(Kind::Assign)
             ? assignment
             : absent();
}

std::optional<Choice> choiceOf(const Node &branch) {
  if (branch.is(Kind::Conditional))
    return Choice{&branch[0], &branch[2], &branch};
  // An `elif` is no statement of its own.
  if (!branch.is(Kind::If) || !branch.up().is(Kind::Block))
    return std::nullopt;
  const Node &first = onlyStatementOf(branch[1]);
  if (first.is(Kind::Return)) {
    const Node &other = branch[2].exists() ? onlyStatementOf(branch[2]) : neighbourOf(branch, 1);
    return other.is(Kind::Return) ? std::optional(Choice{&first[0], &other[0], &other, "return "})
                                  : std::nullopt;
  }
  const Node &one = assignmentIn(first);
  const Node &other = assignmentIn(onlyStatementOf(branch[2]));
  // With no `else` the variable keeps its value, which must exist if the new one is made from it.
  const Node *kept = findWithin(one[1], [&](const Node &part) { return areSame(part, one[0]); });
  if (!one.exists() || !(branch[2].exists() ? areSame(one[0], other[0]) : kept != nullptr))
    return std::nullopt;
  return Choice{&one[1], other.exists() ? &other[1] : kept, &branch, one[0].text.str() + " = ",
                !other.exists()};
}

std::string liftComparison(Draft &draft, const Node &comparison) {
  std::array<std::string, 2> sides;
  llvm::SmallVector<source::DTypes, 2> tensors;
  const Node *number = nullptr;
  for (auto [side, node] : llvm::zip(sides, comparison.children)) {
    const Node *tensor = tensorReadBy(draft.program, *node);
    if (!tensor) {
      if (const Value &value = draft.valueOf(*node); value.number.isData() || value.mayBeTensor())
        return "";
      side = literalNumber(*node) ? node->text.str() : operand(*node);
      number = node;
      continue;
    }
    source::proveTensor(draft, draft.codeOf(*tensor));
    side = draft.withoutAxes(*tensor);
    tensors.push_back(draft.certain(*tensor).types);
    if (node->calleeName() == "bool") {
      side = fmt::format("({} != 0)", side);
      tensors.back() = source::DType::Bool;
    } else if (node->calleeName() == "float" && tensors.back().has(source::DType::Int64)) {
      // Two large integers may become one `float`.
      tensors.back() = tensors.back() | source::DType::Double;
    }
  }
  if (tensors.empty())
    return "";
  if (number)
    source::proveComparison(draft, tensors[0], draft.codeOf(*number));
  else
    source::proveComparison(draft, tensors[0], tensors[1]);
  return fmt::format("{} {} {}", sides[0], comparison.word, sides[1]);
}

/// The condition as a boolean tensor with no axes; empty if it has no such form.
std::string lift(Draft &draft, const Node &condition) {
  const Node *read = tensorReadBy(draft.program, condition);
  if (const Node &tensor = read ? *read : condition;
      read || draft.valueOf(condition).isOnDevice()) {
    source::proveTruthTest(draft, draft.codeOf(tensor));
    const source::Certain &value = draft.certain(tensor);
    if (value.types != source::DType::Bool)
      return draft.withoutAxes(tensor) + " != 0";
    return value.hasNoAxes() ? tensor.text.str() : draft.withoutAxes(tensor);
  }
  if (condition.is(Kind::Compare) && condition.children.size() == 2 &&
      isOneOf(condition.word, {"<", "<=", ">", ">=", "==", "!="}))
    return liftComparison(draft, condition);
  if (!condition.is(Kind::Not, Kind::Boolean))
    return "";
  const std::string left = lift(draft, condition[0]);
  if (condition.is(Kind::Not))
    return left.empty() ? "" : fmt::format("{}({})", draft.spell("torch", "logical_not"), left);
  const std::string right = lift(draft, condition[1]);
  if (left.empty() || right.empty())
    return "";
  draft.requirePure(condition[1]);
  draft.risk("the right side of the condition is now always evaluated");
  return fmt::format("{}({}, {})", draft.spell("torch", "logical_" + condition.word.str()), left,
                     right);
}

void judgeCall(Draft &draft, const TensorCall &call) {
  if (call.isInPlace)
    draft.refuse(fmt::format("`{}` writes in place, and both arms would now run", call.name));
  source::judgeUntakenCall(draft, call.name, call.name, call.operands.size(),
                           literalNumber(call.operand(1)));
}

/// What it means that this arm now runs on every call.
void judgeArm(Draft &draft, const Node &arm) {
  forEachWithin(arm, [&](const Node &part) {
    if (part.is(Kind::Call) && draft.valueOf(part[0]).is(Type::Model))
      source::judgeUntakenModule(draft);
    else if (const std::optional<TensorCall> call = TensorCall::of(draft.program, part))
      judgeCall(draft, *call);
    else if (part.is(Kind::Assign, Kind::Yield) ||
             (part.is(Kind::Call) && !isOneOf(part.calleeName(), {"len", "size", "dim"})))
      draft.refuse(
          fmt::format("`{}` may have side effects, and both arms would now run", part[0].text));
    else if ((part.is(Kind::Subscript) && part[0].word != "shape") ||
             (part.is(Kind::Binary) && isOneOf(part.word, {"/", "//", "%"}) &&
              !literalNumber(part[1])))
      draft.refuse(fmt::format("`{}` may be valid only under the condition", part.text));
  });
  if (const std::optional<TensorCall> last = TensorCall::of(draft.program, arm))
    source::judgeLastCall(draft, last->name);
}

void judgeChoice(Draft &draft, const Choice &choice) {
  judgeArm(draft, *choice.whenTrue);
  judgeArm(draft, *choice.whenFalse);
  const Value &one = draft.valueOf(*choice.whenTrue);
  const Value &other = draft.valueOf(*choice.whenFalse);
  if (one.place == Place::Host || other.place == Place::Host)
    draft.refuse("an arm is on the host, and the condition on the device");
  if (one.isScalar != other.isScalar)
    draft.refuse(
        "one arm has no axes and the other may have some, and `where` would broadcast them");
}

/// The other factor of the product that holds `factor`.
const Node &partnerOf(const Node &factor) {
  return factor.up()[&factor.up()[0] == &factor ? 1 : 0];
}

} // namespace

Fix selectWithWhere(const Program &program, const Event &branch) {
  if (!branch.node->is(Kind::If, Kind::Conditional))
    return {};
  Draft draft(program, *branch.node);
  const std::optional<Choice> choice = choiceOf(*branch.node);
  if (!choice || !draft.valueOf(*choice->whenTrue).mayBeTensor() ||
      !draft.valueOf(*choice->whenFalse).mayBeTensor())
    return draft.refuse("the arms do more than choose between two tensors");
  const std::string test = lift(draft, *branch.subject);
  if (test.empty())
    return draft.refuse("the condition is not a plain test of a value that is read on this line");
  judgeChoice(draft, *choice);
  source::proveSelect(draft, {draft.codeOf(*branch.node), draft.codeOf(*branch.subject),
                              draft.codeOf(*choice->whenTrue),
                              choice->keeps ? nullptr : &draft.codeOf(*choice->whenFalse),
                              choice->last->is(Kind::Return)});
  draft.replace(*branch.node, *choice->last,
                fmt::format("{}{}({}, {}, {})", choice->prefix, draft.spell("torch", "where"), test,
                            choice->whenTrue->text, choice->whenFalse->text));
  return draft.finish("compute both arms and select with `where`", Claim::Select);
}

Fix unblend(const Program &program, const Event &blend) {
  const Node &sum = *blend.node;
  const Node &weight = *blend.subject;
  Draft draft(program, sum);
  const Node &rest = partnerOf(weight.up());
  const bool startsWithComplement =
      rest[0].is(Kind::Binary, Kind::Unary) && areSame(rest[0].last(), weight);
  draft.requirePure(weight);
  std::string condition = weight.text.str();
  if (const std::optional<TensorCall> cast = TensorCall::of(program, weight);
      cast && draft.valueOf(cast->operand(0)).element == Element::Bool &&
      isOneOf(cast->name, {"float", "half", "double", "long", "int", "type_as", "type"}))
    condition = cast->operand(0).text;
  else if (draft.valueOf(weight).element != Element::Bool)
    condition = operand(weight) + ".bool()";
  draft.risk(
      "a NaN or Inf on the side that is not chosen no longer shows, and the weight's type no "
      "longer promotes the result");
  draft.replace(sum, fmt::format("{}({}, {}, {})", draft.spell("torch", "where"), condition,
                                 partnerOf(weight).text, rest[startsWithComplement ? 1 : 0].text));
  return draft.finish("select with `where`");
}

} // namespace tidy::python
