#include "passes/cxx/Frame.h"

namespace tidy::cxx {
namespace {

/// The operand of a node that leaves what we track as it is.
const Expr *passedThrough(const Expr *expr) {
  if (isa<ParenExpr, CastExpr, FullExpr, MaterializeTemporaryExpr, CXXBindTemporaryExpr,
          CXXStdInitializerListExpr>(expr))
    return cast<Expr>(*expr->child_begin());
  if (const auto *initialiser = dyn_cast<CXXDefaultInitExpr>(expr))
    return initialiser->getExpr();
  if (const auto *rewritten = dyn_cast<CXXRewrittenBinaryOperator>(expr))
    return rewritten->getSemanticForm();
  return nullptr;
}

/// `verbose || step % 100 == 0` counts as rare: a setting that asks for more is a choice.
Odds oddsOfLogic(BinaryOperatorKind op, const Value &left, const Value &right) {
  const Odds decisive = op == BO_LAnd ? Odds::RarelyTrue : Odds::RarelyFalse;
  const Odds other = op == BO_LAnd ? Odds::RarelyFalse : Odds::RarelyTrue;
  if (left.odds == decisive || right.odds == decisive)
    return decisive;
  const bool readsData = left.number.hasData() || right.number.hasData();
  return !readsData && (left.odds == other || right.odds == other) ? other : Odds::Even;
}

} // namespace

Value Frame::valueOf(const Expr *expr) const {
  if (!expr)
    return {};
  while (const Expr *inner = passedThrough(expr))
    expr = inner;
  // These are the edges of the control-flow graph, not its elements.
  if (const auto *choice = dyn_cast<ConditionalOperator>(expr))
    return valueOf(choice->getTrueExpr()).join(valueOf(choice->getFalseExpr()));
  if (const auto *logic = dyn_cast<BinaryOperator>(expr); logic && logic->isLogicalOp()) {
    const Value left = valueOf(logic->getLHS());
    const Value right = valueOf(logic->getRHS());
    Value result{.odds = oddsOfLogic(logic->getOpcode(), left, right), .number = left.number};
    result.number.add(right.number);
    return result;
  }
  return values.lookup(expr);
}

} // namespace tidy::cxx
