// The functions that a step may reach by a call that could not be followed. Each is run as if it
// did, and what is found there is a doubt, and no finding.

#include "passes/python/Interpreter.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

void forEachFunction(const Value &value, llvm::function_ref<void(const Scope &)> visit) {
  if (value.wrapper)
    forEachFunction(value.wrapper->inner, visit);
  else if (value.is(Type::Function) && value.scope)
    visit(*value.scope);
  for (const Value &item : value.items)
    forEachFunction(item, visit);
}

/// The call of which this is an argument, or a part of one; else null.
const Node *callGiven(const Node &node) {
  const Node &user = node.up();
  if (user.is(Kind::Call))
    return &user;
  return user.is(Kind::Keyword, Kind::Splat, Kind::Tuple, Kind::List, Kind::Dict, Kind::Pair)
             ? callGiven(user)
             : nullptr;
}

/// These run the function on the host once its values are there, or do not run it.
bool keepsOutOfStep(StringRef callee) {
  return hasPart(callee, {"closure", "callback", "py_func", "numpy_function"}) ||
         isOneOf(callee, {"partial", "isinstance", "callable", "hasattr", "getattr", "signature",
                          "print", "param", "variable", "add_weight"});
}

/// Whether the callee may keep a function for a model to call.
bool storesFunction(StringRef callee) {
  return isOneOf(callee, {"append", "extend", "insert", "add", "setattr", "setdefault", "dict",
                          "add_module", "staticmethod", "property", "MethodType"}) ||
         (!callee.empty() && llvm::isUpper(callee.front()) &&
          !hasPart(callee, {"loader", "dataset", "compose", "thread", "process", "trainer", "LR"}));
}

/// As in `torch._check(ok, lambda: f"got {n}")`, which calls it only to fail.
bool isLazyMessage(const Scope &function) {
  return function.node->is(Kind::Lambda) && function.parameters().empty() &&
         function.node->last().is(Kind::String);
}

bool isOperator(StringRef method) {
  return method.starts_with("__") &&
         !hasPart(method, {"init", "new", "repr", "str", "state", "reduce", "copy", "call", "del"});
}

} // namespace

void Interpreter::suspect(const Value &value, bool isTraced) {
  forEachFunction(value, [&](const Scope &function) { suspects.insert({&function, isTraced}); });
}

void Interpreter::suspectMembers(const Value &object, StringRef name, bool onlyProperties) {
  const bool isOpen =
      object.is(Type::Unknown, Type::MaybeTensor, Type::Class) ||
      (object.is(Type::Object, Type::Model) && !object.scope && object.path.empty());
  if (!isOpen || !isInStep())
    return;
  for (const Scope *owner : classesWith.lookup(name))
    forEachFunction(declaredValue(*owner, name), [&](const Scope &method) {
      if (!onlyProperties || method.isDecorated("property"))
        suspects.insert({&method, context.heat.isTraced});
    });
}

void Interpreter::noteUse(const Node &node, const Value &value) {
  const Node &user = node.up();
  if (value.is(Type::Function) && !callGiven(node) &&
      !user.is(Kind::Attribute, Kind::Decorated, Kind::Compare))
    forEachFunction(value, [&](const Scope &function) { escaped.insert(&function); });
  if (value.is(Type::Object) && value.scope && isInStep() &&
      user.is(Kind::Binary, Kind::Unary, Kind::AugAssign, Kind::Subscript, Kind::With, Kind::As,
              Kind::For, Kind::ForClause) &&
      !hasPart(value.path, {"dataset"}))
    for (const Node *method : value.scope->node->last().children)
      if (method->is(Kind::Function) && isOperator(method->word))
        suspects.insert({&scopes.openedBy(*method), context.heat.isTraced});
}

void Interpreter::noteCompiled(StringRef path, const Value &function) {
  if (frameworkOf(path) == framework && !isInTest() &&
      hasPart(path.rsplit('.').second, {"jit", "script", "trace", "pmap", "graphed"}) &&
      !path.starts_with("torch.fx."))
    suspect(function, framework != Framework::Torch);
}

void Interpreter::noteOpenCall(const Value &callee, const Call &call) {
  if (call.isMethod) {
    const Value &receiver = call.value(0);
    if (!receiver.is(Type::Unknown, Type::MaybeTensor) || !isTensorMethod(call))
      suspectMembers(receiver, call.name, false);
    // A field that was not seen to be set may hold anything.
    callsUnknown |= isInStep() && receiver.is(Type::Object, Type::Model) && receiver.scope;
  } else if (callee.is(Type::Unknown, Type::MaybeTensor, Type::Model, Type::Unset)) {
    const bool isLayer = isUnder(callee.path, "torch.nn") && !callee.path.ends_with("Sequential");
    callsUnknown |= isInStep() && !isLayer;
  }
  if (call.name == "globals" && call.node->up().is(Kind::Subscript) && isInStep())
    for (const Scope &function : scopes.all)
      if (function.node->is(Kind::Function) && function.parent == &scopes.module() &&
          function.node->word != "main")
        escaped.insert(&function);
  if (keepsOutOfStep(call.name))
    return;
  for (const Argument &argument :
       llvm::ArrayRef(call.arguments).drop_front(call.isMethod ? 1 : 0)) {
    if (callee.is(Type::Library))
      noteCompiled(callee.path, argument.value);
    if (framework == Framework::Jax && isOneOf(call.name, {"defvjp", "defjvp"}))
      suspect(argument.value, true);
    else if (isInStep())
      suspect(argument.value, context.heat.isTraced);
    else if (storesFunction(call.name))
      forEachFunction(argument.value, [&](const Scope &function) { escaped.insert(&function); });
  }
}

/// What a decorator of the file's own defines may take the place of the function.
void Interpreter::suspectDecorators() {
  llvm::DenseMap<const Scope *, bool> decorators;
  for (const Scope &function : scopes.all)
    for (const Node *decorator : function.decorators())
      if (const Scope *own = definitionNamed(
              decorator->is(Kind::Call) ? (*decorator)[0] : *decorator, *function.parent)) {
        if (heated.contains(&function))
          decorators[own] |= traced.contains(&function);
        else if (function.isFunction() && !function.owner())
          escaped.insert(&function); // It may be put in a registry.
      }
  // `@convert.register` adds a case to a function that dispatches on types.
  for (const Scope &function : scopes.all)
    for (const Node *decorator : function.decorators())
      if (const Node &name = decorator->is(Kind::Call) ? (*decorator)[0] : *decorator;
          name.is(Kind::Attribute) && name.word == "register" && function.isFunction())
        if (const Scope *generic = definitionNamed(name[0], *function.parent);
            generic && heated.contains(generic))
          suspects.insert({&function, traced.contains(generic)});
  for (const Scope &inner : scopes.all)
    for (const Scope *outer = inner.parent; outer && inner.isFunction(); outer = outer->parent)
      if (const auto found = decorators.find(outer); found != decorators.end())
        suspects.insert({&inner, found->second});
}

void Interpreter::runSuspects() {
  suspectDecorators();
  for (size_t next = 0, nextEscaped = 0;; ++next) {
    for (; callsUnknown && nextEscaped < escaped.size(); ++nextEscaped)
      suspects.insert({escaped[nextEscaped], false});
    if (next == suspects.size())
      break;
    const auto [function, isTraced] = suspects.begin()[next];
    if (heated.contains(function) || traced.contains(function) || function->isTest() ||
        isLazyMessage(*function) || isMeantToWait(*function) ||
        function->node->word == "__init__" || function->isDecorated("cached_property") ||
        heatOnEntry(*function).level != Heat::Cold)
      continue;
    const llvm::SaveAndRestore doubt(suspected, function);
    runAsStep(*function, isTraced);
  }
}

} // namespace tidy::python
