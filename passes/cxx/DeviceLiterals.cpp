#include "passes/cxx/DeviceLiterals.h"

#include "passes/cxx/TorchCall.h"

#include "clang/AST/ASTContext.h"

namespace tidy::cxx {
namespace {

bool namesCuda(const Stmt *stmt) {
  if (const auto *text = dyn_cast<StringLiteral>(stmt))
    return text->isOrdinary() &&
           (text->getString() == "cuda" || text->getString().starts_with("cuda:"));
  // A constant of the user's is reported where it is defined.
  const auto *reference = dyn_cast<DeclRefExpr>(stmt);
  return reference && isDevice(reference->getType()) && enumeratorOf(reference) == "CUDA" &&
         isLibrary(reference->getDecl());
}

bool testsAvailability(const Stmt *root, int depth = 3) {
  return anyWithin(root, [&](const Stmt *stmt) {
    const auto *reference = dyn_cast<DeclRefExpr>(stmt);
    const ValueDecl *named = reference ? reference->getDecl() : nullptr;
    if (const auto *variable = dyn_cast_or_null<VarDecl>(named))
      return depth > 0 && testsAvailability(variable->getInit(), depth - 1);
    return isOneOf(identifierOf(named), {"is_available", "device_count", "hasCUDA"}) &&
           isTorch(named);
  });
}

/// `if (x.is_cuda())` and the like: the code follows a device that was chosen elsewhere.
bool testsDevice(const Expr *condition) {
  return anyWithin(condition, [](const Stmt *stmt) {
    const auto *member = dyn_cast<MemberExpr>(stmt);
    return (isa<DeclRefExpr>(stmt) && namesCuda(stmt)) ||
           (member && identifierOf(member->getMemberDecl()) == "is_cuda" &&
            isTorch(member->getMemberDecl()));
  });
}

/// Follows one literal out to what uses it.
class Climb {
public:
  Climb(const Expr *literal, const ParentMap &parents, const Function *function,
        const ASTContext &context)
      : found{literal, function, literal->getSourceRange()}, parents(parents), context(context) {}

  std::optional<DeviceLiteral> run() {
    const auto *text = dyn_cast<StringLiteral>(found.literal);
    found.picksIndex = text && !isOneOf(text->getString(), {"cuda", "cuda:0"});
    if (!isa<CallExpr>(found.literal) && !placesSomething())
      return std::nullopt;
    for (const Stmt *stmt = found.literal, *parent; (parent = parents.getParent(stmt));
         stmt = parent) {
      const Expr *condition = isLoop(parent) ? nullptr : conditionOf(parent);
      if (!condition)
        continue;
      if (testsDevice(condition))
        return std::nullopt;
      found.hasFallback |= choosesDevice || testsAvailability(condition);
    }
    const bool offersXla =
        found.function && anyWithin(found.function->decl->getBody(), [](const Stmt *stmt) {
          return isa<DeclRefExpr>(stmt) && isDevice(cast<Expr>(stmt)->getType()) &&
                 enumeratorOf(cast<Expr>(stmt)) == "XLA";
        });
    return found.hasFallback && offersXla ? std::nullopt : std::optional(found);
  }

private:
  bool placesSomething() {
    const Expr *expr = found.literal;
    bool makesDevice = isDevice(expr->getType());
    const Stmt *parent = nullptr;
    for (; (parent = parents.getParent(expr)) && extendsDevice(parent, expr);
         expr = cast<Expr>(parent))
      makesDevice |= isDevice(cast<Expr>(parent)->getType());
    found.acceptsDevice &= !isTorchType(expr->getType(), "DeviceType");

    const auto *call = dyn_cast_or_null<CallExpr>(parent);
    const auto *construct = dyn_cast_or_null<CXXConstructExpr>(parent);
    if (!parent || isa<DeclStmt, ReturnStmt>(parent) || asAssignment(parent)) {
      choosesDevice = true;
      found.hasFallback |=
          isa_and_nonnull<ReturnStmt>(parent) && testsAvailability(found.function->decl->getBody());
      // Only a `forward` has an input from which to take the device that it declares.
      found.acceptsDevice &=
          found.function && isForward(found.function->decl) && isa_and_nonnull<DeclStmt>(parent);
      return makesDevice;
    }
    const FunctionDecl *callee = call        ? call->getDirectCallee()
                                 : construct ? construct->getConstructor()
                                             : nullptr;
    if (!callee || callee->isOverloadedOperator())
      return false;
    if (isTorchType(cast<Expr>(parent)->getType(), "TensorOptions")) {
      // These forward their arguments to a constructor of `Device`.
      found.acceptsDevice = true;
      takeIndex(call ? argumentsOf(call) : ArrayRef(construct->getArgs(), construct->getNumArgs()),
                expr);
      return true;
    }
    return makesDevice && (!isLibrary(callee) || TorchCall::of(parent) ||
                           isOneOf(identifierOf(callee),
                                   {"to", "load", "load_from", "make_shared", "make_unique"}));
  }

  /// Whether `parent` is still the text of the device.
  bool extendsDevice(const Stmt *parent, const Expr *inner) {
    if (const auto *choice = dyn_cast<ConditionalOperator>(parent))
      return choosesDevice = choice->getCond() != inner;
    if (isa<ParenExpr, CastExpr, FullExpr, MaterializeTemporaryExpr, CXXBindTemporaryExpr>(
            parent)) {
      if (isa<CXXFunctionalCastExpr>(parent))
        found.range = parent->getSourceRange();
      return true;
    }
    if (const auto *sum = dyn_cast<CXXOperatorCallExpr>(parent);
        sum && sum->getOperator() == OO_Plus) {
      found.range = sum->getSourceRange();
      return true;
    }
    const auto *construct = dyn_cast<CXXConstructExpr>(parent);
    const CXXRecordDecl *made = construct ? construct->getConstructor()->getParent() : nullptr;
    if (!construct ||
        !(isDevice(construct->getType()) ||
          (isWithin(made, "std") && isOneOf(identifierOf(made), {"basic_string", "optional"}))))
      return false;
    takeIndex(ArrayRef(construct->getArgs(), construct->getNumArgs()), inner);
    if (isa<CXXTemporaryObjectExpr>(construct))
      found.range = construct->getSourceRange();
    return true;
  }

  void takeIndex(ArrayRef<const Expr *> arguments, const Expr *type) {
    if (arguments.size() != 2 || arguments[0] != type || arguments[1]->isDefaultArgument())
      return;
    found.picksIndex |= constantInteger(arguments[1], context) != 0;
    found.range.setEnd(arguments[1]->getEndLoc());
  }

  DeviceLiteral found;
  const ParentMap &parents;
  const ASTContext &context;
  /// Whether the device is stored or returned, or is one of two.
  bool choosesDevice = false;
};

void collect(const Stmt *root, const ParentMap &parents, const Function *function,
             const ASTContext &context, std::vector<DeviceLiteral> &found) {
  for (SmallVector<const Stmt *, 32> pending = {root}; !pending.empty();) {
    const Stmt *stmt = pending.pop_back_val();
    // A lambda is a function of its own.
    if (!stmt || isa<LambdaExpr>(stmt))
      continue;
    const std::optional<TorchCall> call = isa<CallExpr>(stmt) ? TorchCall::of(stmt) : std::nullopt;
    if (namesCuda(stmt) || (call && call->name == "cuda"))
      if (std::optional<DeviceLiteral> literal =
              Climb(cast<Expr>(stmt), parents, function, context).run())
        found.push_back(*literal);
    const size_t first = pending.size();
    llvm::append_range(pending, stmt->children());
    std::reverse(pending.begin() + first, pending.end());
  }
}

} // namespace

std::vector<DeviceLiteral> findDeviceLiterals(const Functions &functions) {
  std::vector<DeviceLiteral> found;
  auto collectAlone = [&](const Expr *root, const ASTContext &context) {
    collect(root, ParentMap(const_cast<Expr *>(root)), nullptr, context, found);
  };
  for (const FunctionDecl *definition : functions.definitions) {
    if (!functions.usesTorch(definition))
      continue;
    const Function &function = functions.get(definition);
    collect(definition->getBody(), function.parents, &function, definition->getASTContext(), found);
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(definition))
      for (const CXXCtorInitializer *initialiser : constructor->inits())
        if (initialiser->isWritten())
          collectAlone(initialiser->getInit(), definition->getASTContext());
  }
  for (const DeclaratorDecl *decl : functions.initialised) {
    const auto *field = dyn_cast<FieldDecl>(decl);
    collectAlone(field ? field->getInClassInitializer() : cast<VarDecl>(decl)->getInit(),
                 decl->getASTContext());
  }
  return found;
}

} // namespace tidy::cxx
