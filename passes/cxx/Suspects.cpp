#include "passes/cxx/Suspects.h"

#include "clang/AST/DeclTemplate.h"

#include <set>

namespace tidy::cxx {
namespace {

/// How many arguments a call has, and whether a tensor is among them or is the result.
using Signature = std::pair<size_t, bool>;

Signature signatureOf(const FunctionDecl *function) {
  return {function->getNumParams(),
          carriesTensors(function->getReturnType()) ||
              llvm::any_of(function->parameters(), [](const ParmVarDecl *parameter) {
                return carriesTensors(parameter->getType());
              })};
}

const CXXRecordDecl *classOf(const Expr *expr) {
  return expr && !expr->getType().isNull() ? expr->getType()->getAsCXXRecordDecl() : nullptr;
}

/// The function that is named, or the class whose call operator stands for it.
const Decl *callableIn(const Expr *expr) {
  expr = expr->IgnoreParenImpCasts();
  if (const auto *address = dyn_cast<UnaryOperator>(expr))
    expr = address->getSubExpr()->IgnoreParenImpCasts();
  const auto *reference = dyn_cast<DeclRefExpr>(expr);
  const Decl *callable = reference && isa<FunctionDecl>(reference->getDecl())
                             ? static_cast<const Decl *>(reference->getDecl())
                             : classOf(expr);
  return callable ? callable->getCanonicalDecl() : nullptr;
}

/// Whether an object of the class may call any function of the right signature.
bool isOpen(const CXXRecordDecl *record) {
  return derivesFrom(record, "std", "function") || derivesFrom(record, "std", "packaged_task");
}

bool holdsOpenComparison(const CXXRecordDecl *container) {
  const StringRef name = identifierOf(container);
  if (!isOneOf(name, {"priority_queue", "set", "multiset", "map", "multimap"}) ||
      !isWithin(container, "std"))
    return false;
  const CXXRecordDecl *comparison = classArgumentOf(container, name.ends_with("set") ? 1 : 2);
  return !comparison || isOpen(comparison);
}

class SuspectFinder {
public:
  /// Notes each function that is kept, as a pointer or inside an object of a library.
  void scan(const Stmt *code) {
    llvm::DenseSet<const Expr *> callees;
    forEachWithin(code, [&](const Stmt *stmt) {
      if (const auto *call = dyn_cast<CallExpr>(stmt)) {
        callees.insert(call->getCallee()->IgnoreParenImpCasts());
        if (isa_and_nonnull<CXXConversionDecl>(call->getDirectCallee()) && receiverOf(call))
          kept.insert(callableIn(receiverOf(call)));
      } else if (const auto *reference = dyn_cast<DeclRefExpr>(stmt);
                 reference && isa<FunctionDecl>(reference->getDecl()) &&
                 !callees.contains(reference)) {
        kept.insert(reference->getDecl()->getCanonicalDecl());
      }
      const Invocation invocation = asInvocation(stmt);
      noteHandedOver(invocation.callee, invocation.arguments);
    });
  }

  void noteHot(const Stmt *stmt, const Functions &functions) {
    const Invocation invocation = asInvocation(stmt);
    const Emplacement built = asEmplacement(stmt);
    if (built.record)
      made.insert(built.record);
    if (const auto fitting = functions.constructorsFor(built); fitting.size() > 1)
      for (const FunctionDecl *constructor : fitting)
        reached.insert(constructor->getCanonicalDecl());
    const bool constructs = isa<CXXConstructExpr>(stmt);
    if (isThread(built.record) && !built.arguments.empty())
      noteStarted(built.arguments);
    else if (constructs && isThread(invocation.owner) && !invocation.arguments.empty())
      noteStarted(invocation.arguments);
    if (const auto *call = dyn_cast<CallExpr>(stmt))
      noteCall(call);
  }

  void noteStarted(ArrayRef<const Expr *> arguments) {
    reached.insert(callableIn(arguments.front()));
    if (isOpen(classOf(arguments.front())) || arguments.front()->getType()->isPointerType())
      open.emplace(arguments.size() - 1, passesTensors(arguments));
  }

  void noteCall(const CallExpr *call) {
    const FunctionDecl *callee = call->getDirectCallee();
    if (callee && !isLibrary(callee))
      return;
    const ArrayRef<const Expr *> arguments = argumentsOf(call);
    if (!callee || isOpen(classOf(receiverOf(call))))
      open.emplace(arguments.size(), carriesTensors(call->getType()) || passesTensors(arguments));
    if (!callee)
      return;
    reached.insert(callee->getCanonicalDecl());
    // `std::transform` and the like call what they are given.
    if (!receiverOf(call))
      for (const Expr *argument : arguments)
        reached.insert(callableIn(argument));
    // A sorted container may hold its comparison as a pointer.
    if (const CXXRecordDecl *container = classOf(receiverOf(call));
        holdsOpenComparison(container) && !cast<CXXMethodDecl>(callee)->isConst())
      open.emplace(
          2,
          carriesTensors(
              cast<ClassTemplateSpecializationDecl>(container)->getTemplateArgs()[0].getAsType()));
  }

  bool mayReach(const FunctionDecl *function) const {
    const auto *method = dyn_cast<CXXMethodDecl>(function);
    if (method && (isa<CXXDestructorDecl>(method) ? made.contains(method->getParent())
                                                  : overridesReached(method)))
      return true;
    const Decl *callable = method && method->getOverloadedOperator() == OO_Call
                               ? static_cast<const Decl *>(method->getParent()->getCanonicalDecl())
                               : function->getCanonicalDecl();
    return reached.contains(callable) || (bound.contains(callable) && !open.empty()) ||
           (kept.contains(callable) && open.contains(signatureOf(function)));
  }

private:
  void noteHandedOver(const FunctionDecl *callee, ArrayRef<const Expr *> arguments) {
    if (!callee || !isLibrary(callee) || isWithin(callee, "torch::data"))
      return;
    const StringRef name = identifierOf(callee);
    for (const Expr *argument : arguments) {
      // A `Functional` module or a hook runs when its model does.
      if (isTorch(callee) && (isa<CXXConstructorDecl>(callee) || name == "register_hook"))
        reached.insert(callableIn(argument));
      else if (name.starts_with("bind"))
        bound.insert(callableIn(argument));
      else if (isa<CXXMethodDecl>(callee))
        kept.insert(callableIn(argument));
      if (isa<CXXConstructorDecl>(callee) && isTorch(callee) &&
          derivesFrom(classOf(argument), "std", "function"))
        open.emplace(1, true);
    }
  }

  bool overridesReached(const CXXMethodDecl *method) const {
    return llvm::any_of(method->overridden_methods(), [&](const CXXMethodDecl *base) {
      return reached.contains(base->getCanonicalDecl()) || overridesReached(base);
    });
  }

  llvm::DenseSet<const Decl *> kept;
  /// Kept with some arguments given, so that it fits any call.
  llvm::DenseSet<const Decl *> bound;
  llvm::DenseSet<const Decl *> reached;
  /// Made by a library, which also destroys them.
  llvm::DenseSet<const CXXRecordDecl *> made;
  /// Of the calls through a pointer or a `std::function`.
  std::set<Signature> open;
};

} // namespace

std::vector<const FunctionDecl *> findSuspects(const Functions &functions, ArrayRef<Site> hot) {
  SuspectFinder finder;
  for (const FunctionDecl *definition : functions.definitions) {
    finder.scan(definition->getBody());
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(definition))
      for (const CXXCtorInitializer *initialiser : constructor->inits())
        finder.scan(initialiser->getInit());
  }
  for (const DeclaratorDecl *decl : functions.initialised)
    finder.scan(isa<FieldDecl>(decl) ? cast<FieldDecl>(decl)->getInClassInitializer()
                                     : cast<VarDecl>(decl)->getInit());
  for (const Site &site : hot)
    if (!site.heat.onlyCollates)
      finder.noteHot(site.stmt, functions);
  std::vector<const FunctionDecl *> suspects;
  llvm::copy_if(functions.definitions, std::back_inserter(suspects),
                [&](const FunctionDecl *function) { return finder.mayReach(function); });
  return suspects;
}

} // namespace tidy::cxx
