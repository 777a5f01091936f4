#include "passes/source/cxx/Syntax.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"

namespace tidy::cxx {

const Expr *unwrapOnce(const Stmt *stmt) {
  if (const auto *construct = dyn_cast<CXXConstructExpr>(stmt)) {
    const bool isConversion =
        !isa<CXXTemporaryObjectExpr>(construct) && construct->getParenOrBraceRange().isInvalid() &&
        construct->getNumArgs() > 0 &&
        (construct->getNumArgs() == 1 || construct->getArg(1)->isDefaultArgument());
    return isConversion ? construct->getArg(0) : nullptr;
  }
  if (isa<ParenExpr, ImplicitCastExpr, FullExpr, MaterializeTemporaryExpr, CXXBindTemporaryExpr,
          CXXStdInitializerListExpr>(stmt))
    return cast<Expr>(*stmt->child_begin());
  return nullptr;
}

const Expr *written(const Expr *expr) {
  while (const Expr *inner = expr ? unwrapOnce(expr) : nullptr)
    expr = inner;
  return expr;
}

const Stmt *writtenParent(const Stmt *stmt, const ParentMap &parents) {
  do
    stmt = parents.getParent(stmt);
  while (stmt && unwrapOnce(stmt));
  return stmt;
}

const ValueDecl *namedBy(const Expr *expr) {
  expr = written(expr);
  if (const auto *reference = dyn_cast_or_null<DeclRefExpr>(expr))
    return reference->getDecl();
  const auto *member = dyn_cast_or_null<MemberExpr>(expr);
  return member && isa<FieldDecl>(member->getMemberDecl()) ? member->getMemberDecl() : nullptr;
}

const Expr *receiverOf(const CallExpr *call) {
  if (const auto *member = dyn_cast<CXXMemberCallExpr>(call))
    return member->getImplicitObjectArgument();
  const bool isMemberOperator =
      isa<CXXOperatorCallExpr>(call) && isa_and_nonnull<CXXMethodDecl>(call->getDirectCallee());
  return isMemberOperator ? call->getArg(0) : nullptr;
}

ArrayRef<const Expr *> argumentsOf(const CallExpr *call) {
  return ArrayRef(call->getArgs(), call->getNumArgs())
      .drop_front(isa<CXXOperatorCallExpr>(call) && receiverOf(call));
}

bool passesTensors(ArrayRef<const Expr *> arguments) {
  return llvm::any_of(arguments, [](const Expr *each) { return carriesTensors(each->getType()); });
}

Invocation asInvocation(const Stmt *stmt) {
  Invocation found;
  if (const auto *call = dyn_cast<CallExpr>(stmt))
    found = {call->getDirectCallee(), nullptr, argumentsOf(call)};
  else if (const auto *construct = dyn_cast<CXXConstructExpr>(stmt))
    found = {construct->getConstructor(), nullptr, {construct->getArgs(), construct->getNumArgs()}};
  if (const auto *method = dyn_cast_or_null<CXXMethodDecl>(found.callee))
    found.owner = method->getParent();
  return found;
}

Emplacement asEmplacement(const Stmt *stmt) {
  const auto [callee, owner, arguments] = asInvocation(stmt);
  if (!callee || !isLibrary(callee))
    return {};
  const StringRef name = identifierOf(callee);
  const StringRef container = identifierOf(owner);
  auto tagIs = [](ArrayRef<const Expr *> given, StringRef tag) {
    return !given.empty() && identifierOf(given[0]->getType()->getAsCXXRecordDecl()) == tag;
  };
  const CXXRecordDecl *record = nullptr;
  // A position, a key, an allocator or a tag comes first.
  size_t skipped = 0;
  if (isOneOf(name, {"make_shared", "make_unique", "make_optional", "make_any", "make_intrusive",
                     "allocate_shared", "construct_at"}) ||
      (name == "emplace" && isOneOf(container, {"variant", "any"}))) {
    record = classArgumentOf(callee, 0);
    skipped = isOneOf(name, {"allocate_shared", "construct_at"});
  } else if (name.starts_with("emplace") || name == "try_emplace") {
    const bool hasKey = container.ends_with("map");
    record = classArgumentOf(owner, hasKey);
    skipped =
        static_cast<size_t>(hasKey) +
        static_cast<size_t>(isOneOf(name, {"emplace_hint", "emplace_after"}) ||
                            (name == "emplace" && isOneOf(container, {"vector", "deque", "list"})));
  } else if (container == "optional" && callee->getPrimaryTemplate() && !arguments.empty() &&
             (isa<CXXConstructorDecl>(callee) || callee->getOverloadedOperator() == OO_Equal)) {
    record = classArgumentOf(owner, 0);
    skipped = tagIs(arguments, "in_place_t");
  }
  if (!record || !record->hasDefinition() || skipped > arguments.size())
    return {};
  const ArrayRef<const Expr *> own = arguments.drop_front(skipped);
  if (own.size() == 1 && declaresSameEntity(own[0]->getType()->getAsCXXRecordDecl(), record))
    return {};
  return {record->getDefinition(), own, !own.empty() && tagIs(arguments, "piecewise_construct_t")};
}

bool anyWithin(const Stmt *root, llvm::function_ref<bool(const Stmt *)> test) {
  // Not recursive: a long chain of `<<` or `+` is as deep as it is long.
  SmallVector<const Stmt *, 32> pending = {root};
  while (!pending.empty()) {
    const Stmt *stmt = pending.pop_back_val();
    if (!stmt)
      continue;
    if (test(stmt))
      return true;
    const size_t first = pending.size();
    llvm::append_range(pending, stmt->children());
    std::reverse(pending.begin() + first, pending.end());
  }
  return false;
}

void forEachWithin(const Stmt *root, llvm::function_ref<void(const Stmt *)> visit) {
  anyWithin(root, [&](const Stmt *stmt) {
    visit(stmt);
    return false;
  });
}

bool mentions(const Stmt *root, const ValueDecl *variable) {
  return variable && anyWithin(root, [&](const Stmt *stmt) {
           return isa<DeclRefExpr, MemberExpr>(stmt) && namedBy(cast<Expr>(stmt)) == variable;
         });
}

std::optional<Assignment> asAssignment(const Stmt *stmt) {
  if (const auto *expr = dyn_cast_or_null<Expr>(stmt))
    stmt = written(expr);
  if (const auto *op = dyn_cast_or_null<BinaryOperator>(stmt); op && op->getOpcode() == BO_Assign)
    return Assignment{op->getLHS(), op->getRHS()};
  if (const auto *call = dyn_cast_or_null<CXXOperatorCallExpr>(stmt);
      call && call->getOperator() == OO_Equal)
    return Assignment{call->getArg(0), call->getArg(1)};
  return std::nullopt;
}

const Expr *changedBy(const Stmt *stmt) {
  if (const auto *op = dyn_cast<BinaryOperator>(stmt))
    return op->isAssignmentOp() ? op->getLHS() : nullptr;
  if (const auto *op = dyn_cast<UnaryOperator>(stmt))
    return op->isIncrementDecrementOp() ? op->getSubExpr() : nullptr;
  const auto *call = dyn_cast<CXXOperatorCallExpr>(stmt);
  return call && call->isAssignmentOp() ? call->getArg(0) : nullptr;
}

bool isLoop(const Stmt *stmt) {
  const auto *repeat = dyn_cast<DoStmt>(stmt);
  if (!repeat)
    return isa<ForStmt, CXXForRangeStmt, WhileStmt>(stmt);
  // Macros wrap their statements in `do { } while (0)`.
  const auto *number = dyn_cast<IntegerLiteral>(written(repeat->getCond()));
  const auto *truth = dyn_cast<CXXBoolLiteralExpr>(written(repeat->getCond()));
  return !(number && number->getValue().isZero()) && !(truth && !truth->getValue());
}

std::optional<double> constantNumber(const Expr *expr, const ASTContext &context) {
  Expr::EvalResult result;
  if (!expr || expr->isValueDependent() || !written(expr)->getType()->isArithmeticType() ||
      !written(expr)->EvaluateAsRValue(result, context))
    return std::nullopt;
  if (result.Val.isInt())
    return result.Val.getInt().roundToDouble(result.Val.getInt().isSigned());
  if (!result.Val.isFloat())
    return std::nullopt;
  llvm::APFloat number = result.Val.getFloat();
  bool losesBits = false;
  number.convert(llvm::APFloat::IEEEdouble(), llvm::APFloat::rmNearestTiesToEven, &losesBits);
  return number.convertToDouble();
}

StringRef enumeratorOf(const Expr *expr) {
  const ValueDecl *named = namedBy(expr);
  if (isa_and_nonnull<EnumConstantDecl>(named))
    return named->getName();
  const auto *constant = dyn_cast_or_null<VarDecl>(named);
  if (!constant || isa<ParmVarDecl>(constant) || !constant->getType().isConstQualified() ||
      !constant->getType()->isEnumeralType() || mentions(constant->getInit(), constant))
    return "";
  return enumeratorOf(constant->getInit());
}

} // namespace tidy::cxx
