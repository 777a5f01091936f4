#include "fixits/cxx/Draft.h"

#include "clang/AST/ASTContext.h"

#include <cmath>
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

/// Whether every floating-point type holds the constant exactly, so that a tensor compares with it
/// as a host number does.
bool isExactThreshold(const Expr *expr, const ASTContext &context) {
  const std::optional<double> number = constantNumber(expr, context);
  auto fits = [&](const llvm::fltSemantics &format) {
    bool losesBits = false;
    llvm::APFloat(*number).convert(format, llvm::APFloat::rmTowardZero, &losesBits);
    return !losesBits;
  };
  return number && fits(llvm::APFloat::BFloat()) && fits(llvm::APFloat::IEEEhalf());
}

std::string liftComparison(Draft &draft, const BinaryOperator *comparison) {
  std::array<std::string, 2> sides;
  const std::array exprs = {comparison->getLHS(), comparison->getRHS()};
  for (auto [side, expr] : llvm::zip(sides, exprs)) {
    if (const std::optional<ScalarRead> read = ScalarRead::of(expr)) {
      side = draft.onDevice(*read);
      continue;
    }
    if (draft.valueOf(expr).number.hasData())
      return "";
    side = draft.scalar(expr);
    if (!isExactThreshold(expr, draft.program.context))
      draft.risk(fmt::format("`{}` is rounded to the tensor's type before the comparison", side));
  }
  return fmt::format("{} {} {}", sides[0], comparison->getOpcodeStr(), sides[1]);
}

/// The condition as a boolean tensor with no axes; empty if it has no such form.
std::string lift(Draft &draft, const Expr *condition) {
  condition = written(condition);
  if (const std::optional<ScalarRead> read = ScalarRead::of(condition))
    return draft.onDevice(*read) + (condition->getType()->isBooleanType() ? "" : " != 0");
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
    if (const std::optional<ScalarRead> read = ScalarRead::of(call->getArg(0)))
      return fmt::format("{}{}({})", draft.torch, name, draft.onDevice(*read));
  return "";
}

void judgeCall(Draft &draft, const TorchCall &call) {
  const Expr *second = call.argument(1);
  const bool isTame = (isOneOf(call.name, {"div", "remainder", "fmod", "floor_divide"}) &&
                       constantNumber(second, draft.program.context).value_or(0) != 0) ||
                      (call.name == "pow" && constantInteger(second, draft.program.context) > 0);
  if (call.isInPlace || call.has(Trait::Reads) || call.name == "<<")
    draft.refuse(
        fmt::format("`{}` has a side effect, and both arms would now run", draft.text(call.expr)));
  else if (!call.has(Trait::Elementwise) && !call.has(Trait::Singular) &&
           (call.has(Trait::Partial) || call.name == "[]" || call.function().dataShape) &&
           !(call.has(Trait::Reduces) && call.arguments.size() == 1))
    draft.refuse(fmt::format("`{}` may be valid only under the condition", draft.text(call.expr)));
  if (call.has(Trait::Random))
    draft.risk(fmt::format("`{}` now always draws random numbers, which shifts every later draw",
                           call.name));
  if (call.has(Trait::Partial) && call.has(Trait::Singular) && !isTame &&
      (call.name != "div" || call.argument("rounding_mode")))
    draft.risk(fmt::format(
        "`{}` now always runs, and throws if it is valid only under the condition", call.name));
  if (call.has(Trait::Singular) && !isTame)
    draft.risk(fmt::format("where `{}` gives NaN or Inf in the arm that is not taken, the gradient "
                           "is NaN, unless you clamp its input",
                           call.name));
}

/// What it means that this arm now runs on every call.
void judgeArm(Draft &draft, const Expr *arm) {
  forEachWithin(arm, [&](const Stmt *stmt) {
    const auto *call = dyn_cast<CallExpr>(stmt);
    const auto *op = dyn_cast<BinaryOperator>(stmt);
    if (call && isForward(call->getDirectCallee()))
      draft.risk("a module now runs on every call, with any side effects (batch statistics, "
                 "dropout), and its parameters get a zero gradient where they had none");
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
  const std::optional<TorchCall> last = TorchCall::of(arm);
  if (last && !last->has(Trait::Elementwise) && !last->has(Trait::KeepsShape) &&
      last->has(Trait::KeepsType))
    draft.refuse(
        fmt::format("`{}` changes the shape, and `where` would broadcast the arms", last->name));
}

/// The one tensor of which an arm is a piecewise linear function. Only there is the gradient of an
/// untaken arm zero whatever the tensor holds.
const ValueDecl *soleOperandOf(const Expr *arm, const ASTContext &context) {
  if (const ValueDecl *named = namedBy(arm))
    return named;
  const std::optional<TorchCall> call = TorchCall::of(arm);
  if (!call || !isOneOf(call->name, {"neg", "abs", "relu", "add", "sub", "mul", "div", "clamp",
                                     "clamp_min", "clamp_max"}))
    return nullptr;
  const ValueDecl *found = nullptr;
  for (const TorchCall::Argument &argument : call->arguments) {
    if (const std::optional<double> number = constantNumber(argument.expr, context);
        number && std::isfinite(*number))
      continue;
    const ValueDecl *own =
        isTensor(argument.expr->getType()) ? soleOperandOf(argument.expr, context) : nullptr;
    if (!own || (found && (own != found || !isOneOf(call->name, {"add", "sub"}))))
      return nullptr;
    found = own;
  }
  return found;
}

void judgeChoice(Draft &draft, const Choice &choice) {
  judgeArm(draft, choice.whenTrue);
  judgeArm(draft, choice.whenFalse);
  const Value one = draft.valueOf(choice.whenTrue);
  const Value other = draft.valueOf(choice.whenFalse);
  const ValueDecl *operand = soleOperandOf(choice.whenTrue, draft.program.context);
  const bool sharesOperand =
      operand && operand == soleOperandOf(choice.whenFalse, draft.program.context);
  if (!one.mayBeOnDevice() || !other.mayBeOnDevice())
    draft.refuse("an arm is on the host, and the condition on the device");
  if (one.shape.isScalar() != other.shape.isScalar())
    draft.refuse(
        "one arm has no axes and the other may have some, and `where` would broadcast them");
  if (!sharesOperand && !one.shape.provablyEquals(other.shape))
    draft.risk(
        "the arms' shapes and types may differ, and `where` would broadcast and promote them");
  else if (!sharesOperand)
    draft.risk(
        "the arms' types may differ, and what the untaken arm uses gets a zero gradient where "
        "it had none, or NaN if it holds a NaN or Inf");
  else if (one.element != other.element)
    draft.risk("for an integer input the arms' types differ, and `where` would promote them");

  const bool writesInPlace = mayWriteTensors(draft.function.decl->getBody());
  if (writesInPlace && !namedBy(choice.whenTrue) && !namedBy(choice.whenFalse))
    draft.risk("`backward` throws if a later write changes what the untaken arm has used");
  for (const Expr *arm : {choice.whenTrue, choice.whenFalse})
    if (namedBy(arm) && (!choice.target || writesInPlace))
      draft.risk(fmt::format("the result is now a copy of `{}`, so a later write to it no longer "
                             "changes the original",
                             draft.text(arm)));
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
    condition = flag->getInit();
    draft.remove(before);
  }
  const std::string test = lift(draft, condition);
  if (test.empty())
    return draft.refuse("the condition is not a plain test of a value that is read on this line");
  judgeChoice(draft, *choice);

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
  return draft.finish("compute both arms and select with `where`",
                      "both arms are pure, and have one shape and type");
}

} // namespace tidy::cxx
