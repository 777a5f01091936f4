// Rewrites that leave a value on the device, or read it less often.

#include "fixits/cxx/Draft.h"

#include "clang/AST/ASTContext.h"

namespace tidy::cxx {

Fix keepScalarOnDevice(const Program &program, const Occurrence &read) {
  const std::optional<ScalarRead> scalar = ScalarRead::around(read.stmt, read.function().parents);
  if (!scalar || !scalar->expr->getType()->isFloatingType())
    return {};
  Draft draft(program, read.function(), read.stmt);
  const Stmt *number = scalar->expr;
  while (const auto *op = dyn_cast_or_null<BinaryOperator>(draft.parentOf(number))) {
    const Expr *other = written(op->getLHS()) == number ? op->getRHS() : op->getLHS();
    if ((!op->isAdditiveOp() && !op->isMultiplicativeOp()) ||
        draft.scalar(other) != draft.operand(other))
      return {};
    number = op;
  }
  // These have an overload that takes a tensor in place of the number.
  const std::optional<TorchCall> user = draft.userOf(number);
  if (!user || user->arguments.size() != 2 ||
      !isOneOf(user->name, {"add", "sub", "mul", "div", "lt", "le", "gt", "ge"}))
    return {};
  draft.risk("the number keeps its tensor's type, so integers and halves may promote differently");
  draft.replace(scalar->expr->getSourceRange(), draft.withoutAxes(scalar->tensor) + ".detach()");
  return draft.finish("compute with the tensor itself, detached");
}

Fix readOnlyWhenUsed(const Program &program, const Occurrence &read) {
  Draft draft(program, read.function(), read.stmt);
  const auto *declaration = dyn_cast_or_null<DeclStmt>(draft.statementOf(read.stmt));
  const auto *variable = declaration && declaration->isSingleDecl()
                             ? dyn_cast<VarDecl>(declaration->getSingleDecl())
                             : nullptr;
  if (!variable || !variable->getType()->isArithmeticType())
    return {};
  const SmallVector<const DeclRefExpr *> uses = draft.usesOf(variable);
  const auto *block = cast<CompoundStmt>(draft.parentOf(declaration));
  const auto *after = llvm::find(block->body(), declaration) + 1;
  const auto *user = std::find_if(after, block->body_end(),
                                  [&](const Stmt *stmt) { return mentions(stmt, variable); });
  const auto *guard = user == block->body_end() ? nullptr : dyn_cast<IfStmt>(*user);
  const auto *arm = guard ? dyn_cast<CompoundStmt>(guard->getThen()) : nullptr;
  if (!arm || draft.valueOf(guard->getCond()).odds != Odds::RarelyTrue ||
      !llvm::all_of(uses, [&](const Stmt *use) { return contains(arm, use); }))
    return {};

  draft.requirePure(variable->getInit());
  SmallVector<const Stmt *> between(after, user);
  between.push_back(guard->getCond());
  forEachWithin(variable->getInit(), [&](const Stmt *part) {
    const ValueDecl *input =
        isa<DeclRefExpr, MemberExpr>(part) ? namedBy(cast<Expr>(part)) : nullptr;
    if (!isa_and_nonnull<VarDecl, FieldDecl>(input))
      return;
    for (const Stmt *statement : between) {
      const std::optional<TorchCall> call = TorchCall::of(statement);
      if (mentions(statement, input) && !(call && call->name == "backward"))
        draft.refuse(fmt::format("`{}` may change before the branch", identifierOf(input)));
    }
  });
  source::proveMovedRead(draft, draft.routine.codeOf(variable), draft.codeOf(guard->getCond()));
  draft.insertLineBefore(arm->body_front(), draft.text(declaration));
  draft.remove(declaration);
  return draft.finish(fmt::format("read `{}` inside the branch that uses it", variable->getName()),
                      Claim::MovedRead);
}

Fix indexOnDevice(const Program &program, const Occurrence &index) {
  const TorchCall call = *TorchCall::of(index.stmt);
  if (call.name != "[]" && (call.name != "index" || call.indices().size() != 1))
    return {};
  Draft draft(program, index.function(), index.stmt);
  const Stmt *parent = draft.parentOf(call.expr);
  if ((parent && written(changedBy(parent)) == call.expr) || draft.isChangedInPlace(call.expr))
    return draft.refuse("the result is written to, and `index_select` gives a copy");
  if (draft.valueOf(call.argument(0)).place == Place::Host)
    return draft.refuse("the indexed tensor is on the host");
  draft.risk("the result is a copy where it was a view, and a negative index now fails");
  draft.replace(call.expr->getSourceRange(),
                fmt::format("{}.index_select(0, {}.view({{1}})).squeeze(0)",
                            draft.operand(call.argument(0)), draft.operand(index.event.subject)));
  return draft.finish("index on the device with `index_select`");
}

} // namespace tidy::cxx
