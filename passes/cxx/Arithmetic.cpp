// Expressions on host numbers: where a number came from, and how often a condition holds.

#include "passes/cxx/Evaluator.h"

#include "clang/AST/ASTContext.h"

namespace tidy::cxx {
namespace {

/// A number with at most this many values makes a short list of sizes, which is the usual remedy.
constexpr int64_t shortList = 8;

Odds opposite(Odds odds) {
  if (odds == Odds::RarelyTrue)
    return Odds::RarelyFalse;
  return odds == Odds::RarelyFalse ? Odds::RarelyTrue : Odds::Even;
}

bool countsSteps(const Value &value) {
  return value.number.has(Origin::Counter) || value.number.has(Origin::Schedule);
}

/// A parameter or a field may be a step counter that another file advances.
bool mayCountSteps(const Value &value) {
  return !value.number.hasData() &&
         (countsSteps(value) || (!value.isSize && value.number.without(Origin::Stepped).empty()));
}

Origins withoutVarying(const Origins &origins) {
  return origins.only({Origin::Read, Origin::Count, Origin::Stepped});
}

} // namespace

Origin::Kind counterOf(LoopRole role) {
  if (takesSteps(role))
    return Origin::Counter;
  return role == LoopRole::Outer ? Origin::Schedule : Origin::InnerCounter;
}

Value Evaluator::evaluate(const Expr *expr) {
  if (const auto *reference = dyn_cast<DeclRefExpr>(expr))
    return readVariable(reference);
  if (const auto *member = dyn_cast<MemberExpr>(expr))
    return readMember(member);
  if (const auto *call = dyn_cast<CallExpr>(expr))
    return evaluateCall(call);
  if (const auto *construct = dyn_cast<CXXConstructExpr>(expr))
    return evaluateConstruction(construct);
  if (const auto *list = dyn_cast<InitListExpr>(expr))
    return evaluateList(list, list->inits());
  if (const auto *list = dyn_cast<CXXParenListInitExpr>(expr))
    return evaluateList(list, list->getInitExprs());
  if (const auto *op = dyn_cast<UnaryOperator>(expr))
    return evaluateUnary(op);
  if (const auto *op = dyn_cast<BinaryOperator>(expr))
    return evaluateBinary(op);
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(expr))
    return partOf(valueOf(subscript->getBase()), expr->getType());
  if (const auto *lambda = dyn_cast<LambdaExpr>(expr)) {
    for (const LambdaCapture &capture : lambda->captures())
      if (capture.capturesVariable()) {
        const auto *own = dyn_cast<VarDecl>(capture.getCapturedVar());
        dataflow.remember(capture.getCapturedVar(), own && own->isInitCapture()
                                                        ? valueOf(own->getInit())
                                                        : read({capture.getCapturedVar()}, state));
      }
    return {.callable = lambda->getCallOperator()};
  }
  if (const auto *truth = dyn_cast<CXXBoolLiteralExpr>(expr); truth && truth->getValue())
    return {.odds = isRarelyReached(truth) ? Odds::RarelyTrue : Odds::Even};
  return {};
}

/// For the `true` of `if (step % n == 0) log = true;`, or of `count_ = 0; return true;`.
bool Evaluator::isRarelyReached(const Expr *literal) const {
  const Stmt *statement = function.parents.getParent(literal);
  const Stmt *parent = function.parents.getParent(statement);
  if (const auto *block = dyn_cast_or_null<CompoundStmt>(parent)) {
    const auto *place = llvm::find(block->body(), statement);
    const std::optional<Assignment> reset =
        place == block->body_begin() ? std::nullopt : asAssignment(place[-1]);
    if (isa<ReturnStmt>(statement) && reset && isa_and_nonnull<FieldDecl>(namedBy(reset->target)) &&
        constantInteger(reset->source, context) == 0)
      return true;
    statement = block;
    parent = function.parents.getParent(block);
  }
  const auto *guard = dyn_cast_or_null<IfStmt>(parent);
  return guard && guard->getThen() == statement &&
         valueOf(guard->getCond()).odds == Odds::RarelyTrue;
}

Value Evaluator::evaluateUnary(const UnaryOperator *op) {
  Value value = valueOf(op->getSubExpr());
  value.odds = op->getOpcode() == UO_LNot ? opposite(value.odds) : Odds::Even;
  if (op->isIncrementDecrementOp() && op->getType()->isArithmeticType()) {
    value = stepped(op, op->getSubExpr(), value);
    assign(op->getSubExpr(), value);
  }
  return value;
}

Value Evaluator::evaluateBinary(const BinaryOperator *op) {
  if (op->getOpcode() == BO_Assign)
    return assignNumber(op);
  const Value left = valueOf(op->getLHS());
  Value right = valueOf(op->getRHS());
  if (op->getOpcode() == BO_Comma)
    return right;
  // Pointers into data are no data.
  if (op->getLHS()->getType()->isPointerType())
    return op->getType()->isPointerType() ? left : Value();

  Value result{.odds = oddsOf(op, left, right),
               .isSize = left.isSize || right.isSize,
               .number = left.number};
  result.number.add(right.number);
  dropSteadyOrigins(op, left, right, result);
  if (op->isCompoundAssignmentOp()) {
    result = stepped(op, op->getLHS(), result);
    assign(op->getLHS(), result);
  }
  return result;
}

Odds Evaluator::oddsOf(const BinaryOperator *op, const Value &left, const Value &right) const {
  auto isRemainder = [](const Expr *expr, const Value &value) {
    return value.odds == Odds::RarelyFalse && !written(expr)->getType()->isBooleanType();
  };
  const bool leftWraps = isRemainder(op->getLHS(), left);
  const bool rightWraps = isRemainder(op->getRHS(), right);
  const std::optional<int64_t> constant = constantInteger(op->getRHS(), context);
  switch (op->getOpcode()) {
  case BO_Rem:
    return mayCountSteps(left) ? Odds::RarelyFalse : Odds::Even;
  case BO_And:
    return mayCountSteps(left) && constant > 1 && llvm::isMask_64(*constant) ? Odds::RarelyFalse
                                                                             : Odds::Even;
  case BO_EQ:
  case BO_NE: {
    const bool picksOneStep = countsSteps(left) != countsSteps(right) && !left.number.hasData() &&
                              !right.number.hasData();
    if (!leftWraps && !rightWraps && !picksOneStep)
      return Odds::Even;
    return op->getOpcode() == BO_EQ ? Odds::RarelyTrue : Odds::RarelyFalse;
  }
  case BO_LT:
  case BO_LE:
    return leftWraps && constant <= 1 && constant ? Odds::RarelyTrue : Odds::Even;
  case BO_GT:
  case BO_GE:
    return leftWraps && constant <= 1 && constant ? Odds::RarelyFalse : Odds::Even;
  default:
    return Odds::Even;
  }
}

/// Arithmetic that takes a varying number to one value, or to a few.
void Evaluator::dropSteadyOrigins(const BinaryOperator *op, const Value &left, const Value &right,
                                  Value &result) {
  auto dividesBy = [&](const Expr *quotient, const Expr *divisor) {
    const auto *division = dyn_cast<BinaryOperator>(quotient->IgnoreParenCasts());
    return division && division->getOpcode() == BO_Div && division->getType()->isIntegerType() &&
           areSame(division->getRHS(), divisor, context);
  };
  const std::optional<int64_t> constant = constantInteger(op->getRHS(), context);
  const BinaryOperatorKind code = op->getOpcode();
  const bool isBucket = (code == BO_Mul && (dividesBy(op->getLHS(), op->getRHS()) ||
                                            dividesBy(op->getRHS(), op->getLHS()))) ||
                        (code == BO_And && constant && *constant < 0) || code == BO_Shl ||
                        (code == BO_Rem && constant && *constant <= shortList);
  if (isBucket)
    result.number = withoutVarying(result.number);
  if (code != BO_Sub)
    return;
  // `end - begin` is a window's length.
  result.number = result.number.relativeTo(left.number);
  if (left.number.hasVarying() && right.number.hasVarying())
    result.number = withoutVarying(result.number);
  // `limit - x.size(1)` is the padding that makes up a fixed length.
  if (!left.number.hasVarying() && !left.number.has(Origin::Resized))
    for (Origin origin : right.number.only({Origin::Resized}))
      dataflow.padded.insert(origin.at);
}

Value Evaluator::stepped(const Expr *update, const Expr *target, Value value) const {
  if (!value.number.has({Origin::Stepped, update})) {
    value.number.add({Origin::Stepped, update});
    return value;
  }
  const Stmt *loop = enclosingLoop(update, function.parents);

  const auto *variable = dyn_cast_or_null<VarDecl>(namedBy(target));
  const bool outlivesCall = !variable || variable->hasGlobalStorage();
  if (loop)
    value.number.add({counterOf(dataflow.loops.roleOf(loop)), update});
  else if (outlivesCall)
    value.number.add({Origin::Counter, update});
  return value;
}

Value Evaluator::assignNumber(const BinaryOperator *op) {
  Value value = valueOf(op->getRHS());
  const ValueDecl *target = namedBy(op->getLHS());
  const bool buildsOnItself = mentions(op->getRHS(), target);
  if (buildsOnItself && isa<BinaryOperator>(op->getRHS()->IgnoreParenCasts()))
    value = stepped(op, op->getLHS(), value);

  if (value.isSize && enclosingLoop(op, function.parents)) {
    const Stmt *parent = function.parents.getParent(op);
    if (isa_and_nonnull<CompoundStmt>(parent))
      parent = function.parents.getParent(parent);
    const auto *guard = dyn_cast_or_null<IfStmt>(parent);
    if ((buildsOnItself && (callsStd(op->getRHS()->IgnoreParenCasts(), "max") ||
                            isa<ConditionalOperator>(written(op->getRHS())))) ||
        (guard && mentions(guard->getCond(), target) &&
         isa<BinaryOperator>(written(guard->getCond())) &&
         cast<BinaryOperator>(written(guard->getCond()))->isRelationalOp()))
      value.number.add({Origin::Longest, op});
  }
  assign(op->getLHS(), value);
  return value;
}

} // namespace tidy::cxx
