// The user's constructors and operators that the standard library calls, whose bodies are not read.

#include "passes/source/cxx/Functions.h"
#include "passes/source/cxx/TorchCall.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "llvm/ADT/StringSwitch.h"

namespace tidy::cxx {
namespace {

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
    if (argument->getType()->isArithmeticType() &&
        derivesFrom(wanted->getAsCXXRecordDecl(), "std", "basic_string"))
      return std::nullopt;
    exact +=
        constructor->getASTContext().hasSameUnqualifiedType(wanted, argument->getType()) ? 1 : 0;
  }
  return exact;
}

} // namespace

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
    found.push_back(constructor);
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

} // namespace tidy::cxx
