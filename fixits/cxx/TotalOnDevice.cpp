#include "fixits/cxx/Draft.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy::cxx {
namespace {

/// `total += term`, `total -= term` or `total = total + term`, as a whole statement.
struct Addition {
  const BinaryOperator *statement;
  const ValueDecl *total;
  const Expr *term;
  bool subtracts;
};

std::optional<Addition> asAddition(const Stmt *stmt, const Draft &draft) {
  const auto *op = dyn_cast_or_null<BinaryOperator>(stmt);
  const ValueDecl *total = op && op->isAssignmentOp() ? namedBy(op->getLHS()) : nullptr;
  if (!total || !total->getType().getNonReferenceType()->isArithmeticType() ||
      isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(draft.parentOf(op)) ||
      (draft.parentOf(op) && written(conditionOf(draft.parentOf(op))) == op))
    return std::nullopt;
  if (op->getOpcode() == BO_AddAssign || op->getOpcode() == BO_SubAssign)
    return Addition{op, total, op->getRHS(), op->getOpcode() == BO_SubAssign};
  const auto *sum = dyn_cast<BinaryOperator>(written(op->getRHS()));
  if (op->getOpcode() == BO_Assign && sum && sum->isAdditiveOp() && namedBy(sum->getLHS()) == total)
    return Addition{op, total, sum->getRHS(), sum->getOpcode() == BO_Sub};
  return std::nullopt;
}

bool hasRead(const Expr *expr) {
  return anyWithin(expr,
                   [](const Stmt *s) { return isa<Expr>(s) && ScalarRead::of(cast<Expr>(s)); });
}

/// The term as a tensor; empty if it is more than arithmetic on reads.
std::string liftTerm(Draft &draft, const Expr *term, bool isNested) {
  if (!hasRead(term))
    return draft.scalar(term);
  term = written(term);
  if (const std::optional<ScalarRead> read = ScalarRead::of(term)) {
    const std::string tensor = draft.operand(read->tensor);
    if (term->getType()->isFloatingType())
      return fmt::format("{}.detach().to({}kFloat)", tensor, draft.torch);
    if (term->getType()->isBooleanType() &&
        draft.certain(read->tensor).types != source::DType::Bool)
      return fmt::format("{}.ne(0).to({}kLong)", tensor, draft.torch);
    return fmt::format("{}.to({}kLong)", tensor, draft.torch);
  }

  if (const auto *conversion = dyn_cast<ExplicitCastExpr>(term)) {
    const Expr *inner = written(conversion->getSubExpr());
    const bool keepsValue =
        term->getType()->isFloatingType() ||
        (inner->getType()->isIntegerType() && !term->getType()->isBooleanType());
    return keepsValue ? liftTerm(draft, inner, isNested) : "";
  }
  // A tensor's `/` does not round to an integer.
  const auto *op = dyn_cast<BinaryOperator>(term);
  if (!op || !(op->isAdditiveOp() || op->getOpcode() == BO_Mul ||
               (op->getOpcode() == BO_Div && op->getType()->isFloatingType())))
    return "";
  const std::string left = liftTerm(draft, op->getLHS(), true);
  const std::string right = liftTerm(draft, op->getRHS(), true);
  if (left.empty() || right.empty())
    return "";
  const std::string text = fmt::format("{} {} {}", left, op->getOpcodeStr(), right);
  return isNested || op->isAdditiveOp() ? "(" + text + ")" : text;
}

/// The outermost block in the loop that holds the statement and runs only now and then.
const CompoundStmt *rareBlockAround(const Draft &draft, const Stmt *stmt, const Stmt *loop) {
  const CompoundStmt *found = nullptr;
  for (const Stmt *parent; stmt != loop && (parent = draft.parentOf(stmt)); stmt = parent) {
    const auto *guard = dyn_cast<IfStmt>(parent);
    if (guard && guard->getThen() == stmt && isa<CompoundStmt>(stmt) &&
        draft.valueOf(guard->getCond()).odds == Odds::RarelyTrue)
      found = cast<CompoundStmt>(stmt);
  }
  return found;
}

/// Why something may see the total too early; empty if nothing can. Blocks that log it now and then
/// go into `loggers`.
std::string observerOf(const Draft &draft, const Addition &own, const Stmt *loop,
                       llvm::SmallSetVector<const CompoundStmt *, 2> &loggers) {
  const ValueDecl *total = own.total;
  const auto *variable = dyn_cast<VarDecl>(total);
  if (!variable || !variable->hasLocalStorage() || variable->getType()->isReferenceType() ||
      variable->getDeclContext() != draft.function.decl)
    return "is no local variable, so other code may read it while the loop runs";
  for (const DeclRefExpr *use : draft.usesOf(variable)) {
    const Stmt *parent = draft.parentOf(use);
    // The second `total` of `total = total + term`.
    if (isa<BinaryOperator>(parent) && !changedBy(parent))
      parent = draft.parentOf(parent);
    const std::optional<Addition> addition = asAddition(parent, draft);
    if (contains(loop, use) &&
        (!addition || addition->total != total || contains(addition->term, use))) {
      const CompoundStmt *logger = rareBlockAround(draft, use, loop);
      if (!logger || contains(logger, own.statement))
        return "is used inside the loop";
      loggers.insert(logger);
    }
    const Stmt *direct = draft.function.parents.getParentIgnoreParens(use);
    // A function that takes a constant reference may not keep it, which makes the fix only unsafe.
    const auto *cast = dyn_cast<ImplicitCastExpr>(direct);
    const bool isPlain =
        changedBy(direct) || (cast && (cast->isPRValue() || isa<CallExpr>(draft.parentOf(use))));
    const bool isLater = draft.program.context.getSourceManager().isBeforeInTranslationUnit(
        loop->getEndLoc(), use->getBeginLoc());
    if (use->refersToEnclosingVariableOrCapture() || (!isPlain && !isLater))
      return "escapes by reference, so other code may read it while the loop runs";
  }
  return "";
}

/// Each addition to one total has a tensor of its own, so that their fixes are independent.
std::string nameFor(Draft &draft, const Addition &addition) {
  int earlier = 0;
  anyWithin(draft.function.decl->getBody(), [&](const Stmt *stmt) {
    const std::optional<Addition> other = asAddition(stmt, draft);
    earlier += stmt != addition.statement && other && hasRead(other->term) &&
               identifierOf(other->total) == identifierOf(addition.total);
    return stmt == addition.statement;
  });
  const StringRef name = identifierOf(addition.total);
  const bool isCamel = !name.contains('_') && llvm::any_of(name, llvm::isUpper);
  return draft.freshName(fmt::format("{}{}{}", name, isCamel ? "OnDevice" : "_on_device",
                                     earlier > 0 ? std::to_string(earlier + 1) : ""));
}

} // namespace

Fix totalOnDevice(const Program &program, const Occurrence &read) {
  const Function &function = read.function();
  Draft draft(program, function, read.stmt);
  const Stmt *top = read.stmt;
  while (isa_and_nonnull<Expr>(draft.parentOf(top)))
    top = draft.parentOf(top);
  const std::optional<Addition> addition = asAddition(top, draft);
  if (!addition || !ScalarRead::around(read.stmt, function.parents))
    return {};
  const std::string total = identifierOf(addition->total).str();
  const Stmt *loop = program.loops.stepLoopAround(top, function);
  if (!loop || declares(loop, addition->total))
    return draft.refuse(
        fmt::format("`{}` is no total over a loop of steps in this function", total));
  llvm::SmallSetVector<const CompoundStmt *, 2> loggers;
  if (const std::string observer = observerOf(draft, *addition, loop, loggers); !observer.empty())
    return draft.refuse(fmt::format("`{}` {}", total, observer));
  if (!isa<CompoundStmt>(draft.parentOf(loop)) ||
      anyWithin(loop, [](const Stmt *stmt) { return isa<GotoStmt>(stmt); }))
    return draft.refuse("there is no one place after the loop for the read");

  const QualType totalType = addition->total->getType();
  const bool isCount = written(addition->term)->getType()->isIntegerType();
  const std::string term = liftTerm(draft, addition->term, false);
  if (term.empty() || totalType->isBooleanType() || (totalType->isIntegerType() && !isCount))
    return draft.refuse("the term is more than arithmetic on the value that is read");
  source::proveTotal(draft, draft.codeOf(addition->statement), draft.codeOf(loop), isCount);

  const std::string name = nameFor(draft, *addition);
  draft.insertLineBefore(loop, fmt::format("{0}Tensor {1} = {0}zeros({{}}, {0}{2});", draft.torch,
                                           name, isCount ? "kLong" : "kFloat"));
  draft.replace(addition->statement->getSourceRange(),
                fmt::format("{0} = {0} {1} {2}", name, addition->subtracts ? "-" : "+", term));
  const bool isFloat = totalType->isSpecificBuiltinType(BuiltinType::Float);
  const std::string flush = fmt::format("{} += {}.item<{}>();", total, name,
                                        isCount   ? "int64_t"
                                        : isFloat ? "float"
                                                  : "double");
  for (const CompoundStmt *logger : loggers) {
    draft.insertLineBefore(logger->body_front(), flush);
    draft.insertLineBefore(logger->body_front(),
                           fmt::format("{0} = {1}zeros_like({0});", name, draft.torch));
  }
  draft.insertLineAfter(loop, flush);
  return draft.finish(fmt::format("keep `{}` on the device, and read it {}after the loop", total,
                                  loggers.empty() ? "once " : "when it is logged and "),
                      Claim::Total);
}

} // namespace tidy::cxx
