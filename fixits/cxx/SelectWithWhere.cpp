#include "fixits/cxx/Draft.h"

#include "clang/AST/ASTContext.h"

#include <utility>

namespace tidy::cxx {
namespace {

/// The two values between which a branch chooses, and what to write around the choice.
struct Choice {
  const Expr *whenTrue = nullptr;
  const Expr *whenFalse = nullptr;
  SourceRange range;
  /// Null for `return` and for `?:`.
  const Expr *target = nullptr;
  bool returns = false;
};

const Stmt *onlyStatementOf(const Stmt *arm) {
  const auto *block = dyn_cast_or_null<CompoundStmt>(arm);
  return block ? (block->size() == 1 ? block->body_front() : nullptr) : arm;
}

const Stmt *neighbourOf(const Draft &draft, const Stmt *stmt, int step) {
  const auto *block = dyn_cast_or_null<CompoundStmt>(draft.parentOf(stmt));
  if (!block)
    return nullptr;
  const ptrdiff_t index = llvm::find(block->body(), stmt) - block->body_begin() + step;
  return index >= 0 && std::cmp_less(index, block->size()) ? block->body_begin()[index] : nullptr;
}

std::optional<Choice> choiceOf(const Draft &draft, const Stmt *stmt) {
  if (const auto *choice = dyn_cast<ConditionalOperator>(stmt))
    return Choice{choice->getTrueExpr(), choice->getFalseExpr(), choice->getSourceRange()};
  const auto *branch = dyn_cast<IfStmt>(stmt);
  const Stmt *first = branch ? onlyStatementOf(branch->getThen()) : nullptr;
  if (!first || branch->getInit() || branch->getConditionVariable())
    return std::nullopt;

  if (const auto *exit = dyn_cast<ReturnStmt>(first)) {
    const Stmt *rest = branch->getElse() ? branch->getElse() : neighbourOf(draft, branch, 1);
    const auto *other = dyn_cast_or_null<ReturnStmt>(onlyStatementOf(rest));
    if (!other || !exit->getRetValue())
      return std::nullopt;
    return Choice{exit->getRetValue(),
                  other->getRetValue(),
                  {branch->getBeginLoc(), rest->getEndLoc()},
                  nullptr,
                  true};
  }
  const std::optional<Assignment> one = asAssignment(first);
  if (!one || !namedBy(one->target))
    return std::nullopt;
  // With no `else` the variable keeps its value, which must exist if the new one is made from it.
  if (!branch->getElse())
    return mentions(one->source, namedBy(one->target))
               ? std::optional(
                     Choice{one->source, one->target, branch->getSourceRange(), one->target})
               : std::nullopt;
  const std::optional<Assignment> other = asAssignment(onlyStatementOf(branch->getElse()));
  if (!other || !areSame(one->target, other->target, draft.program.context))
    return std::nullopt;
  return Choice{one->source, other->source, branch->getSourceRange(), one->target};
}

/// What a read gives, as a tensor with no axes.
struct LiftedRead {
  std::string text;
  source::DTypes types;
};

/// The tensor is converted as the read would convert its element.
LiftedRead liftRead(Draft &draft, const ScalarRead &read) {
  using source::DType;
  const source::Code &tensor = draft.codeOf(read.tensor);
  const std::string text = draft.withoutAxes(read.tensor);
  const QualType type = read.expr->getType();
  const source::DTypes own = tensor.value.types;
  source::proveTensor(draft, tensor);
  if (type->isBooleanType()) {
    source::proveTruthTest(draft, tensor);
    return {own == DType::Bool ? text : text + ".ne(0)", DType::Bool};
  }
  if (type->isUnsignedIntegerType() && !tensor.value.counts)
    draft.settle(Precondition::ExactTest,
                 "the read wraps a negative number, and the test does not");
  auto convert = [&](DType wanted, StringRef name) {
    return LiftedRead{own == wanted ? text : fmt::format("{}.to({}{})", text, draft.torch, name),
                      wanted};
  };
  if (type->isIntegerType())
    return convert(DType::Int64, "kLong");
  if (type->isSpecificBuiltinType(BuiltinType::Float))
    return convert(DType::Float, "kFloat");
  // Not every device has float64.
  if (own.has(source::DTypes::complexes()))
    draft.settle(
        Precondition::ExactTest,
        fmt::format("the test throws if `{}` is complex, where the read took its real part",
                    tensor.text));
  // Two large integers may become one `double`.
  return {text, own.has(DType::Int64) ? own | DType::Double : own};
}

std::string liftComparison(Draft &draft, const BinaryOperator *comparison) {
  std::array<std::string, 2> sides;
  SmallVector<source::DTypes, 2> tensors;
  const Expr *number = nullptr;
  const std::array exprs = {comparison->getLHS(), comparison->getRHS()};
  for (auto [side, expr] : llvm::zip(sides, exprs)) {
    if (const std::optional<ScalarRead> read = ScalarRead::of(expr)) {
      const LiftedRead lifted = liftRead(draft, *read);
      side = lifted.text;
      tensors.push_back(lifted.types);
      if (expr->getType()->isUnsignedIntegerType() && !draft.certain(read->tensor).counts)
        draft.settle(
            Precondition::ExactTest,
            "the comparison is unsigned, and wraps a negative number where a tensor's does not");
      continue;
    }
    if (draft.valueOf(expr).number.hasData())
      return "";
    side = draft.scalar(expr);
    number = expr;
  }
  if (tensors.empty())
    return "";
  if (!number)
    source::proveComparison(draft, tensors[0], tensors[1]);
  // A signed number would be converted to the unsigned type of the read.
  else if (!number->getType()->isUnsignedIntegerType() || draft.certain(number).constant >= 0)
    source::proveComparison(draft, tensors[0], draft.codeOf(number));
  return fmt::format("{} {} {}", sides[0], comparison->getOpcodeStr(), sides[1]);
}

/// The condition as a boolean tensor with no axes; empty if it has no such form.
std::string lift(Draft &draft, const Expr *condition) {
  condition = written(condition);
  if (const std::optional<ScalarRead> read = ScalarRead::of(condition)) {
    draft.settle(Precondition::ExactTest);
    return liftRead(draft, *read).text + (condition->getType()->isBooleanType() ? "" : " != 0");
  }
  if (const auto *negation = dyn_cast<UnaryOperator>(condition);
      negation && negation->getOpcode() == UO_LNot) {
    const std::string inner = lift(draft, negation->getSubExpr());
    return inner.empty() ? "" : fmt::format("{}logical_not({})", draft.torch, inner);
  }
  if (const auto *op = dyn_cast<BinaryOperator>(condition)) {
    if (op->isComparisonOp())
      return liftComparison(draft, op);
    const std::string left = op->isLogicalOp() ? lift(draft, op->getLHS()) : "";
    const std::string right = left.empty() ? "" : lift(draft, op->getRHS());
    if (right.empty())
      return "";
    draft.requirePure(op->getRHS());
    draft.risk("the right side of the condition is now always evaluated");
    return fmt::format("{}logical_{}({}, {})", draft.torch,
                       op->getOpcode() == BO_LAnd ? "and" : "or", left, right);
  }
  const auto *call = dyn_cast<CallExpr>(condition);
  const StringRef name = call ? identifierOf(call->getDirectCallee()) : "";
  if (isOneOf(name, {"isnan", "isinf", "isfinite"}) && isLibrary(call->getDirectCallee()))
    if (const std::optional<ScalarRead> read = ScalarRead::of(call->getArg(0))) {
      draft.settle(Precondition::ExactTest);
      return fmt::format("{}{}({})", draft.torch, name, liftRead(draft, *read).text);
    }
  return "";
}

void judgeCall(Draft &draft, const TorchCall &call) {
  if (call.isInPlace || call.has(Trait::Reads) || call.name == "<<")
    draft.refuse(
        fmt::format("`{}` has a side effect, and both arms would now run", draft.text(call.expr)));
  source::judgeUntakenCall(draft, call.name == "[]" ? "index" : call.name, draft.text(call.expr),
                           call.arguments.size(),
                           constantNumber(call.argument(1), draft.program.context));
}

/// What it means that this arm now runs on every call.
void judgeArm(Draft &draft, const Expr *arm) {
  forEachWithin(arm, [&](const Stmt *stmt) {
    const auto *call = dyn_cast<CallExpr>(stmt);
    const auto *op = dyn_cast<BinaryOperator>(stmt);
    if (call && isForward(call->getDirectCallee()))
      source::judgeUntakenModule(draft);
    else if (const std::optional<TorchCall> torchCall = call ? TorchCall::of(call) : std::nullopt)
      judgeCall(draft, *torchCall);
    else if (changedBy(stmt) || isa<CXXThrowExpr>(stmt) ||
             (call && (!call->getDirectCallee() || !isLibrary(call->getDirectCallee()) ||
                       identifierOf(call->getDirectCallee()) == "move" ||
                       draft.valueOf(call).number.has({Origin::Random, call}))))
      draft.refuse(
          fmt::format("`{}` may have side effects, and both arms would now run", draft.text(stmt)));
    else if (op && op->isMultiplicativeOp() && op->getOpcode() != BO_Mul &&
             op->getType()->isIntegerType() &&
             !constantInteger(op->getRHS(), draft.program.context))
      draft.refuse(fmt::format("`{}` may be valid only under the condition", draft.text(stmt)));
  });
  if (const std::optional<TorchCall> last = TorchCall::of(arm))
    source::judgeLastCall(draft, last->name);
}

void judgeChoice(Draft &draft, const Choice &choice) {
  judgeArm(draft, choice.whenTrue);
  judgeArm(draft, choice.whenFalse);
  const Value one = draft.valueOf(choice.whenTrue);
  const Value other = draft.valueOf(choice.whenFalse);
  if (!one.mayBeOnDevice() || !other.mayBeOnDevice())
    draft.refuse("an arm is on the host, and the condition on the device");
  if (one.shape.isScalar() != other.shape.isScalar())
    draft.refuse(
        "one arm has no axes and the other may have some, and `where` would broadcast them");
}

bool isUsedByReference(const Draft &draft, const Stmt *branch) {
  const auto *value = dyn_cast<Expr>(branch);
  if (!value)
    return false;
  return draft.isChangedInPlace(value) ||
         (value->isLValue() && !value->getType().isConstQualified() &&
          !isa_and_nonnull<ImplicitCastExpr>(draft.function.parents.getParentIgnoreParens(value)));
}

} // namespace

Fix selectWithWhere(const Program &program, const Occurrence &branch) {
  if (isLoop(branch.stmt) || isa<SwitchStmt>(branch.stmt))
    return {};
  Draft draft(program, branch.function(), branch.stmt);
  const std::optional<Choice> choice = choiceOf(draft, branch.stmt);
  if (!choice || !isTensor(written(choice->whenTrue)->getType()) ||
      !isTensor(written(choice->whenFalse)->getType()))
    return draft.refuse("the arms do more than choose between two tensors");
  if (isUsedByReference(draft, branch.stmt))
    return draft.refuse("the chosen tensor is used by reference");

  // A flag that is declared just before, for this test alone, goes with it.
  const Expr *condition = branch.event.subject;
  const auto *before = dyn_cast_or_null<DeclStmt>(neighbourOf(draft, branch.stmt, -1));
  if (const auto *flag = dyn_cast_or_null<VarDecl>(namedBy(condition));
      flag && before && before->isSingleDecl() && before->getSingleDecl() == flag &&
      flag->getType()->isBooleanType() && draft.usesOf(flag).size() == 1) {
    if (const source::Variable *variable = draft.routine.codeOf(flag).variable;
        !variable || !variable->exposure.empty())
      draft.risk(fmt::format("`{}` is removed, and other code may use it", flag->getName()));
    condition = flag->getInit();
    draft.remove(before);
  }
  const std::string test = lift(draft, condition);
  if (test.empty())
    return draft.refuse("the condition is not a plain test of a value that is read on this line");
  judgeChoice(draft, *choice);
  source::proveSelect(
      draft, {draft.codeOf(branch.stmt), draft.codeOf(condition), draft.codeOf(choice->whenTrue),
              choice->whenFalse == choice->target ? nullptr : &draft.codeOf(choice->whenFalse),
              choice->returns});

  std::string replacement =
      fmt::format("{}where({}, {}, {})", draft.torch, test, draft.text(choice->whenTrue),
                  draft.text(choice->whenFalse));
  if (choice->returns || choice->target) {
    const auto *statement = cast<IfStmt>(branch.stmt);
    const Stmt *last = statement->getElse() ? statement->getElse() : statement->getThen();
    // An arm with no braces leaves its semicolon behind.
    const bool endsInBrace = isa<CompoundStmt>(last) && last->getEndLoc() == choice->range.getEnd();
    replacement = (choice->returns ? "return " : draft.text(choice->target) + " = ") + replacement +
                  (endsInBrace ? ";" : "");
  }
  draft.replace(choice->range, replacement);
  return draft.finish("compute both arms and select with `where`", Claim::Select);
}

} // namespace tidy::cxx
