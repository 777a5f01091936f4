#include "passes/cxx/Functions.h"

#include "passes/cxx/TorchCall.h"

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
      initialised.push_back(variable);
    return true;
  }

  bool VisitFieldDecl(FieldDecl *field) override {
    if (field->getInClassInitializer())
      initialised.push_back(field);
    return true;
  }

  llvm::SetVector<const FunctionDecl *, std::vector<const FunctionDecl *>> definitions;
  std::vector<const FunctionDecl *> patterns;
  std::vector<const FunctionDecl *> genericLambdas;
  std::vector<const DeclaratorDecl *> initialised;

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

Function::Function(const FunctionDecl *definition)
    : decl(definition), parents(definition->getBody()) {
  CFG::BuildOptions options;
  options.setAllAlwaysAdd();
  options.AddInitializers = options.AddCXXDefaultInitExprInCtors = true;
  cfg = CFG::buildCFG(decl, decl->getBody(), &decl->getASTContext(), options);
  if (!cfg)
    return;
  // The graph splits `int a, b;` into statements that the tree does not have.
  for (auto [split, original] : cfg->synthetic_stmts())
    parents.setParent(split, parents.getParent(original));
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(decl))
    for (const CXXCtorInitializer *initialiser : constructor->inits())
      parents.addStmt(initialiser->getInit());
  forEachWithin(decl->getBody(), [&](const Stmt *stmt) { collectEvidence(stmt); });
  findThrows();
  if (throws.empty() && !anyWithin(decl->getBody(), llvm::IsaPred<LabelStmt>))
    findLastUses();
}

void Function::findThrows() {
  for (const CFGBlock *dispatch : *cfg) {
    const auto *attempt = dyn_cast_or_null<CXXTryStmt>(dispatch->getTerminatorStmt());
    if (!attempt)
      continue;
    llvm::DenseSet<const Stmt *> inside;
    forEachWithin(attempt->getTryBlock(), [&](const Stmt *stmt) { inside.insert(stmt); });
    for (const CFGBlock *block : *cfg)
      if (llvm::any_of(*block, [&](const CFGElement &element) {
            const std::optional<CFGStmt> item = element.getAs<CFGStmt>();
            return item && inside.contains(item->getStmt());
          }))
        throws.emplace_back(block, dispatch);
  }
}

void Function::findLastUses() {
  llvm::DenseMap<const Stmt *, const CFGBlock *> blockOf;
  for (const CFGBlock *block : *cfg)
    for (const CFGElement &element : *block)
      if (std::optional<CFGStmt> stmt = element.getAs<CFGStmt>())
        blockOf[stmt->getStmt()] = block;
  llvm::DenseMap<const ValueDecl *, const Stmt *> loopOf;
  forEachWithin(decl->getBody(), [&](const Stmt *stmt) {
    const CFGBlock *block = blockOf.lookup(stmt);
    if (const auto *declaration = dyn_cast<DeclStmt>(stmt);
        declaration && block && isa_and_nonnull<CompoundStmt>(parents.getParent(stmt))) {
      if (const auto *variable = dyn_cast<VarDecl>(*declaration->decl_begin())) {
        lastUse[variable] = block->getBlockID();
        loopOf[variable] = enclosingLoop(stmt, parents);
      }
    }
    const auto *use = dyn_cast<DeclRefExpr>(stmt);
    const auto entry = use ? lastUse.find(use->getDecl()) : lastUse.end();
    if (entry == lastUse.end())
      return;
    // A further loop, or a lambda, may come back to it.
    if (block && enclosingLoop(stmt, parents) == loopOf[entry->first])
      entry->second = std::min(entry->second, block->getBlockID());
    else
      lastUse.erase(entry);
  });
}

void Function::collectEvidence(const Stmt *stmt) {
  const std::optional<TorchCall> call = isa<CallExpr>(stmt) ? TorchCall::of(stmt) : std::nullopt;
  if (!call)
    return;
  for (StringRef parameter : {"mask", "condition"})
    if (const ValueDecl *mask =
            call->arguments.size() > 1 ? namedBy(call->argument(parameter)) : nullptr)
      masks.insert(mask);

  // Torch refuses these lengths on a device.
  if (call->name == "pack_padded_sequence" && namedBy(call->argument("lengths")))
    moved.insert(namedBy(call->argument("lengths")));

  const Expr *destination = written(call->argument(1));
  // `mask.to(x.device())` is a precaution, which says nothing of where the mask was.
  const bool isMove = call->name == "to" && destination && isDevice(destination->getType()) &&
                      enumeratorOf(destination) != "CPU" &&
                      (namedBy(destination) || isa<CXXOperatorCallExpr>(destination));
  if (const ValueDecl *root = isMove || call->name == "cuda" ? rootOf(call->argument(0)) : nullptr)
    moved.insert(root);
}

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
  known.insert_range(definitions);
  initialised = std::move(collector.initialised);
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

  for (const FunctionDecl *definition : definitions) {
    if (definition->isOverloadedOperator())
      operators.push_back(definition);
    SmallVector<const CXXMethodDecl *> pending;
    if (const auto *method = dyn_cast<CXXMethodDecl>(definition))
      llvm::append_range(pending, method->overridden_methods());
    while (!pending.empty()) {
      const CXXMethodDecl *base = pending.pop_back_val();
      overriders[base->getCanonicalDecl()].push_back(definition);
      llvm::append_range(pending, base->overridden_methods());
    }
  }
  linkCalls();
}

void Functions::linkCalls() {
  llvm::DenseMap<const FunctionDecl *, SmallVector<const FunctionDecl *>> callers;
  SmallVector<const FunctionDecl *> pending;
  for (const FunctionDecl *definition : definitions) {
    bool touchesTorch = false;
    auto visit = [&](const Stmt *stmt) {
      SmallVector<const FunctionDecl *, 1> callees;
      if (const auto *call = dyn_cast<CallExpr>(stmt))
        callees = reachedBy(call);
      else if (const auto *construct = dyn_cast<CXXConstructExpr>(stmt))
        callees = implementationsOf(construct->getConstructor());
      llvm::append_range(callees, operatorsBehind(stmt));
      if (const auto fitting = constructorsFor(asEmplacement(stmt)); fitting.size() == 1)
        callees.push_back(fitting.front());
      for (const FunctionDecl *callee : callees)
        callers[callee].push_back(definition);
      if (const auto *expr = dyn_cast<Expr>(stmt);
          expr && !touchesTorch && !expr->getType().isNull())
        touchesTorch = isTorch(expr->getType()->getAsTagDecl());
    };
    forEachWithin(definition->getBody(), visit);
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(definition))
      for (const CXXCtorInitializer *initialiser : constructor->inits())
        forEachWithin(initialiser->getInit(), visit);
    if (touchesTorch)
      pending.push_back(definition);
  }
  called.insert_range(llvm::make_first_range(callers));
  while (!pending.empty())
    if (const FunctionDecl *user = pending.pop_back_val(); torchUsers.insert(user).second)
      llvm::append_range(pending, callers.lookup(user));
}

const Function &Functions::get(const FunctionDecl *definition) const {
  return built.try_emplace(definition, definition).first->second;
}

SmallVector<const FunctionDecl *, 1>
Functions::implementationsOf(const FunctionDecl *callee) const {
  if (const auto *constructor = dyn_cast_or_null<CXXConstructorDecl>(callee);
      constructor && constructor->isInheritingConstructor())
    callee = constructor->getInheritedConstructor().getConstructor();
  // A library's virtual function has too many unrelated overriders to say which one runs.
  if (!callee || isLibrary(callee))
    return {};
  SmallVector<const FunctionDecl *, 1> found = overriders.lookup(callee->getCanonicalDecl());
  if (const FunctionDecl *definition = callee->getDefinition();
      known.contains(definition) && !definition->isDefaulted())
    found.push_back(definition);
  return found;
}

SmallVector<const FunctionDecl *, 1> Functions::reachedBy(const CallExpr *call) const {
  SmallVector<const FunctionDecl *, 1> found = implementationsOf(call->getDirectCallee());
  for (const Expr *argument : argumentsOf(call))
    if (const auto *lambda = dyn_cast<LambdaExpr>(written(argument)))
      llvm::append_range(found, bodiesOf(lambda->getCallOperator()));
  return found;
}

SmallVector<const FunctionDecl *, 1> Functions::bodiesOfCallable(const FunctionDecl *held) const {
  return closureOf(held) ? bodiesOf(held) : implementationsOf(held);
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
