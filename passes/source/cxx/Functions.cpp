#include "passes/source/cxx/Functions.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/SetVector.h"

namespace tidy::cxx {
namespace {

class Collector : public DynamicRecursiveASTVisitor {
public:
  Collector() { ShouldVisitTemplateInstantiations = true; }

  bool TraverseDecl(Decl *decl) override {
    return !decl || isLibrary(decl) || DynamicRecursiveASTVisitor::TraverseDecl(decl);
  }

  bool VisitFunctionDecl(FunctionDecl *function) override {
    add(function);
    if (function->isDependentContext() && function->doesThisDeclarationHaveABody() &&
        function->getBody())
      patterns.push_back(function);
    return true;
  }

  bool VisitCXXRecordDecl(CXXRecordDecl *record) override {
    // An implicit constructor runs the fields' initialisers.
    if (record->isThisDeclarationADefinition())
      for (const CXXConstructorDecl *constructor : record->ctors())
        if (constructor->isImplicit() && constructor->isDefaultConstructor())
          add(constructor);
    return true;
  }

  bool VisitLambdaExpr(LambdaExpr *lambda) override {
    for (const FunctionDecl *body : bodiesOf(lambda->getCallOperator()))
      add(body);
    if (bodiesOf(lambda->getCallOperator()).empty())
      genericLambdas.push_back(lambda->getCallOperator());
    return true;
  }

  bool VisitVarDecl(VarDecl *variable) override {
    if (variable->getInit() && !variable->isLocalVarDeclOrParm())
      globals.push_back(variable);
    return true;
  }

  bool VisitFieldDecl(FieldDecl *field) override {
    if (field->getInClassInitializer() && !field->isTemplated())
      fields.push_back(field);
    return true;
  }

  llvm::SetVector<const FunctionDecl *, std::vector<const FunctionDecl *>> definitions;
  std::vector<const FunctionDecl *> patterns;
  std::vector<const FunctionDecl *> genericLambdas;
  std::vector<const VarDecl *> globals;
  std::vector<const FieldDecl *> fields;

private:
  void add(const FunctionDecl *function) {
    if (function->doesThisDeclarationHaveABody() && function->getBody() &&
        !function->isDependentContext() && !function->isInvalidDecl() &&
        // An editor asks about code that is half written.
        !anyWithin(function->getBody(), [](const Stmt *stmt) {
          return isa<Expr>(stmt) && cast<Expr>(stmt)->containsErrors();
        }))
      definitions.insert(function);
  }
};

} // namespace

Functions::Functions(ASTContext &context) {
  Collector collector;
  for (Decl *scope : context.getTraversalScope()) {
    // Walking the whole unit would load every declaration of a precompiled header.
    if (const auto *unit = dyn_cast<TranslationUnitDecl>(scope))
      for (Decl *decl : unit->noload_decls())
        collector.TraverseDecl(decl);
    else
      collector.TraverseDecl(scope);
  }
  definitions = collector.definitions.takeVector();
  globals = std::move(collector.globals);
  fields = std::move(collector.fields);
  // An instance has the place of its template's body.
  llvm::DenseSet<SourceLocation> bodies;
  for (const FunctionDecl *definition : definitions)
    bodies.insert(definition->getBody()->getBeginLoc());
  llvm::copy_if(collector.patterns, std::back_inserter(uninstantiated),
                [&](const FunctionDecl *pattern) {
                  return !bodies.contains(pattern->getBody()->getBeginLoc());
                });
  operators = std::move(collector.genericLambdas);
  llvm::copy_if(uninstantiated, std::back_inserter(operators),
                [](const FunctionDecl *pattern) { return pattern->isOverloadedOperator(); });

  llvm::copy_if(definitions, std::back_inserter(operators),
                [](const FunctionDecl *definition) { return definition->isOverloadedOperator(); });
}

const CXXRecordDecl *closureOf(const FunctionDecl *function) {
  const auto *method = dyn_cast<CXXMethodDecl>(function);
  return method && method->getParent()->isLambda() ? method->getParent() : nullptr;
}

SmallVector<const FunctionDecl *, 1> bodiesOf(const FunctionDecl *callOperator) {
  SmallVector<const FunctionDecl *, 1> bodies = {callOperator};
  if (const FunctionTemplateDecl *generic = callOperator->getDescribedFunctionTemplate())
    bodies.assign(generic->spec_begin(), generic->spec_end());
  llvm::erase_if(bodies, [](const FunctionDecl *body) {
    return !body->getBody() || body->isDependentContext();
  });
  return bodies;
}

} // namespace tidy::cxx
