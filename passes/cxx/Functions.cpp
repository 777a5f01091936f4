#include "passes/cxx/Functions.h"

#include "passes/cxx/TorchCall.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"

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

const CXXRecordDecl *classBehind(QualType type) {
  return type.getNonReferenceType()->getAsCXXRecordDecl();
}

/// Whether a template is a member or a friend of the class, or takes an instance of its template.
bool isTemplateFor(const FunctionDecl *pattern, const CXXRecordDecl *record) {
  if (const CXXRecordDecl *generic = record->getTemplateInstantiationPattern())
    record = generic;
  return declaresSameEntity(dyn_cast<CXXRecordDecl>(pattern->getLexicalDeclContext()), record) ||
         declaresSameEntity(dyn_cast<CXXRecordDecl>(pattern->getDeclContext()), record) ||
         llvm::any_of(pattern->parameters(), [&](const ParmVarDecl *parameter) {
           const auto *type =
               parameter->getType().getNonReferenceType()->getAs<TemplateSpecializationType>();
           return type && declaresSameEntity(type->getTemplateName().getAsTemplateDecl(),
                                             record->getDescribedClassTemplate());
         });
}

/// What an iterator, a pointer or a range gives; a class of the user's stands for itself.
const CXXRecordDecl *elementOf(QualType type) {
  type = type.getNonReferenceType();
  const CXXRecordDecl *record = type->getPointeeOrArrayElementType()->getAsCXXRecordDecl();
  const auto *instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(record);
  if (!instance || !isLibrary(instance) || identifierOf(instance).ends_with("_ptr") ||
      identifierOf(instance) == "pair" ||
      instance->getTemplateArgs()[0].getKind() != TemplateArgument::Type)
    return record;
  const QualType inner = instance->getTemplateArgs()[0].getAsType();
  // The elements of a `vector<T *>` are compared as addresses.
  if (inner->isPointerType() &&
      !isOneOf(identifierOf(instance), {"__normal_iterator", "__wrap_iter", "reverse_iterator"}))
    return nullptr;
  return elementOf(inner);
}

/// What a standard algorithm applies to its elements if it is given no function.
OverloadedOperatorKind defaultOperatorOf(StringRef algorithm) {
  if (algorithm.ends_with("sort") || algorithm.ends_with("_heap") ||
      algorithm.ends_with("_element") || algorithm.ends_with("_bound") ||
      algorithm.starts_with("set_") ||
      isOneOf(algorithm, {"min", "max", "minmax", "clamp", "merge", "inplace_merge", "is_sorted",
                          "partial_sort_copy", "binary_search", "equal_range", "includes",
                          "lexicographical_compare"}))
    return OO_Less;
  if (isOneOf(algorithm, {"find", "count", "remove", "replace", "unique", "equal", "mismatch",
                          "search", "adjacent_find"}))
    return OO_EqualEqual;
  return isOneOf(algorithm, {"accumulate", "reduce", "partial_sum"}) ? OO_Plus : OO_None;
}

/// What `std::less` and the like stand for.
OverloadedOperatorKind operatorOf(const CXXRecordDecl *functor) {
  return llvm::StringSwitch<OverloadedOperatorKind>(isWithin(functor, "std") ? identifierOf(functor)
                                                                             : "")
      .Case("less", OO_Less)
      .Case("greater", OO_Greater)
      .Case("equal_to", OO_EqualEqual)
      .Case("plus", OO_Plus)
      .Default(OO_None);
}

/// Whether a method of a sorted or hashed container looks at the keys.
bool comparesKeys(const Invocation &call) {
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(call.callee))
    return !constructor->isCopyOrMoveConstructor() &&
           llvm::any_of(call.arguments, [&](const Expr *argument) {
             return !argument->isDefaultArgument() &&
                    elementOf(argument->getType()) == classArgumentOf(call.owner, 0);
           });
  const StringRef name = identifierOf(call.callee);
  return call.callee->getOverloadedOperator() == OO_Subscript || name.contains("emplace") ||
         name.starts_with("insert") || name.ends_with("_bound") ||
         isOneOf(name, {"push", "pop", "at", "find", "count", "contains", "equal_range"}) ||
         (name == "erase" &&
          classBehind(call.arguments[0]->getType()) == classArgumentOf(call.owner, 0));
}

/// With those that it inherits and the instances of templates, but none that copies or moves.
SmallVector<const CXXConstructorDecl *> constructorsOf(const CXXRecordDecl *record) {
  SmallVector<const Decl *> members;
  for (const Decl *member : record->decls()) {
    if (const auto *inherited = dyn_cast<ConstructorUsingShadowDecl>(member))
      member = inherited->getTargetDecl();
    if (const auto *generic = dyn_cast<FunctionTemplateDecl>(member))
      llvm::append_range(members, generic->specializations());
    else
      members.push_back(member);
  }
  SmallVector<const CXXConstructorDecl *> found;
  for (const Decl *member : members)
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(member);
        constructor && !constructor->isCopyOrMoveConstructor() &&
        !constructor->isInheritingConstructor())
      found.push_back(constructor);
  return found;
}

/// How many arguments have just their parameter's type; nothing if one cannot be passed at all.
std::optional<size_t> fitOf(const FunctionDecl *constructor, ArrayRef<const Expr *> arguments) {
  if (arguments.size() < constructor->getMinRequiredArguments() ||
      arguments.size() > constructor->getNumParams())
    return std::nullopt;
  size_t exact = 0;
  for (auto [parameter, argument] : llvm::zip(constructor->parameters(), arguments)) {
    const QualType wanted = parameter->getType().getNonReferenceType();
    if (isTensor(argument->getType()) && !carriesTensors(wanted))
      return std::nullopt;
    if (isTensor(wanted) && argument->getType()->isScalarType())
      return std::nullopt;
    exact +=
        constructor->getASTContext().hasSameUnqualifiedType(wanted, argument->getType()) ? 1 : 0;
  }
  return exact;
}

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

SmallVector<const FunctionDecl *, 1> Functions::constructorsFor(const Emplacement &made) const {
  if (!made.record || isLibrary(made.record) || derivesFrom(made.record, "torch::nn"))
    return {};
  SmallVector<const FunctionDecl *, 1> found;
  size_t best = 0;
  for (const CXXConstructorDecl *constructor : constructorsOf(made.record)) {
    const std::optional<size_t> fit = made.isPacked ? 0 : fitOf(constructor, made.arguments);
    if (!fit || *fit < best)
      continue;
    if (*fit > best)
      found.clear();
    best = *fit;
    llvm::append_range(found, implementationsOf(constructor));
  }
  if (found.empty())
    llvm::copy_if(uninstantiated, std::back_inserter(found), [&](const FunctionDecl *pattern) {
      return isa<CXXConstructorDecl>(pattern) && isTemplateFor(pattern, made.record) &&
             made.arguments.size() >= pattern->getMinRequiredArguments() &&
             (made.arguments.size() <= pattern->getNumParams() ||
              llvm::any_of(pattern->parameters(), [](const ParmVarDecl *parameter) {
                return parameter->isParameterPack();
              }));
    });
  return found;
}

void Functions::addOperators(OverloadedOperatorKind op, const CXXRecordDecl *operand,
                             SmallVectorImpl<const FunctionDecl *> &found) const {
  if (!operand || !operand->hasDefinition())
    return;
  // A pair is compared by its members.
  if (op != OO_Call && op != OO_LessLess && derivesFrom(operand, "std", "pair"))
    for (const size_t index : {0, 1})
      addOperators(op, classArgumentOf(operand, index), found);
  auto takesOperand = [&](const CXXRecordDecl *taken) {
    return taken && (declaresSameEntity(taken, operand) || operand->isDerivedFrom(taken));
  };
  for (const FunctionDecl *candidate : operators) {
    const auto *method = dyn_cast<CXXMethodDecl>(candidate);
    if (candidate->getOverloadedOperator() != op || candidate->param_empty())
      continue;
    // An element is printed to a stream, and compared with or added to another.
    const bool fits =
        op == OO_Call
            ? method && takesOperand(method->getParent())
            : takesOperand(classBehind(candidate->parameters().back()->getType())) &&
                  (op == OO_LessLess ||
                   takesOperand(method ? method->getParent()
                                       : classBehind(candidate->getParamDecl(0)->getType())));
    if (candidate->isDependentContext() ? isTemplateFor(candidate, operand) : fits)
      found.push_back(candidate);
  }
  if (found.empty() && (op == OO_Less || op == OO_Greater))
    addOperators(OO_Spaceship, operand, found);
}

SmallVector<const FunctionDecl *, 1> Functions::operatorsBehind(const Stmt *call) const {
  SmallVector<const FunctionDecl *, 1> found;
  const Invocation invocation = operators.empty() ? Invocation() : asInvocation(call);
  const auto [callee, owner, arguments] = invocation;
  if (!callee || !isLibrary(callee))
    return found;
  StringRef name = identifierOf(callee);
  if (name == "str" && isTorch(callee))
    for (const Expr *argument : arguments)
      addOperators(OO_LessLess, classBehind(argument->getType()), found);
  if (!isWithin(callee, "std"))
    return found;

  if (const StringRef container = identifierOf(owner);
      container == "priority_queue" || container.ends_with("set") || container.ends_with("map")) {
    // The comparison, or the hash and the equality, follow the key and what is stored.
    const size_t first = container.ends_with("set") ? 1 : 2;
    if (!comparesKeys(invocation))
      return found;
    for (const size_t index : {first, first + 1}) {
      addOperators(operatorOf(classArgumentOf(owner, index)), classArgumentOf(owner, 0), found);
      addOperators(OO_Call, classArgumentOf(owner, index), found);
    }
    return found;
  }

  const Expr *source = arguments.empty() ? nullptr : arguments.front();
  // The algorithms of `std::ranges` are objects, and those of a list are methods.
  if (const auto *direct = dyn_cast<CallExpr>(call); direct && owner) {
    if (isWithin(owner, "std::ranges"))
      name = identifierOf(namedBy(receiverOf(direct)));
    else if (identifierOf(owner).ends_with("list"))
      source = receiverOf(direct);
    else
      return found;
  }
  OverloadedOperatorKind op = defaultOperatorOf(name);
  if (op == OO_None || !source)
    return found;
  const CXXRecordDecl *element = elementOf(source->getType());
  if (source->getType()->isPointerType() && isOneOf(name, {"min", "max", "minmax", "clamp"}))
    return found;
  // A function among the arguments takes the operator's place.
  for (const Expr *argument : arguments) {
    const QualType type = argument->getType();
    const CXXRecordDecl *functor = classBehind(type);
    if (argument->isDefaultArgument() || declaresSameEntity(functor, element))
      continue;
    if (type->isFunctionType() || type->isFunctionPointerType() || type->isMemberPointerType() ||
        operatorOf(functor) != OO_None ||
        (functor && (!isLibrary(functor) || isOneOf(identifierOf(functor), {"function", "_Bind"}))))
      op = operatorOf(functor);
  }
  addOperators(op, element, found);
  return found;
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
