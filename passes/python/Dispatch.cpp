// Methods that a call reaches by way of subclasses, `super()`, other names and hooks.

#include "passes/python/Interpreter.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

bool isStepHook(StringRef method) {
  return method.starts_with("register_") && method.ends_with("_hook") &&
         (hasPart(method, {"forward", "backward", "grad"}) || method == "register_hook");
}

} // namespace

void Interpreter::indexClasses() {
  for (const Scope &scope : scopes.all) {
    if (scope.isDecorated("setter"))
      setters[scope.node->word].push_back(&scope);
    if (!scope.isClass())
      continue;
    for (const auto &entry : scope.variables)
      if (entry.second.first)
        classesWith[entry.first()].push_back(&scope);
    for (const Node *base : scope.node->children.drop_back())
      if (const Scope *parent =
              definitionNamed(base->is(Kind::Subscript) ? (*base)[0] : *base, *scope.parent))
        subclasses[parent].push_back(&scope);
  }
}

const Scope *Interpreter::definitionNamed(const Node &name, const Scope &from) const {
  const Scope *binder = name.is(Kind::Name) ? from.binderOf(name.word) : nullptr;
  const Node *first = binder ? binder->variables.find(name.word)->second.first : nullptr;
  return first && first->is(Kind::Function, Kind::Class) ? &scopes.openedBy(*first) : nullptr;
}

llvm::SmallVector<Value, 0> Interpreter::overridesOf(const Value &object, StringRef name) {
  // The class of an object that was seen to be made is certain.
  if (!object.is(Type::Object, Type::Model) || object.maker || !subclasses.contains(object.scope) ||
      !classesWith.contains(name))
    return {};
  if (const auto [known, isNew] = overrides.try_emplace({object.scope, name}); !isNew)
    return known->second;
  llvm::SmallVector<Value, 0> found;
  llvm::DenseSet<const Scope *> methods;
  llvm::SetVector<const Scope *> family;
  family.insert(object.scope);
  for (size_t index = 0; index < family.size(); ++index) {
    const Scope &heir = *family[index];
    family.insert_range(subclasses.lookup(&heir));
    // With one base, it has its own method or one that has been seen.
    if (index > 0 && heir.node->children.size() <= 2 && !heir.variables.contains(name))
      continue;
    if (const std::optional<Value> method = memberOf(instanceOf(heir), name);
        method && method->is(Type::Function) &&
        (method->wrapper || methods.insert(method->scope).second) && index > 0)
      found.push_back(*method);
  }
  return overrides[{object.scope, name}] = found;
}

std::optional<Value> Interpreter::superMemberOf(const Node &attribute) {
  if (attribute[0].calleeName() != "super")
    return std::nullopt;
  const Scope *method = &frame->scope;
  while (method && !method->owner())
    method = method->parent;
  return method ? inheritedMemberOf(*method->owner(), attribute.word) : std::nullopt;
}

std::optional<Value> Interpreter::readMember(const Value &object, StringRef name, const Node &at) {
  auto isProperty = [](const Value &member) {
    return member.isBound &&
           (member.scope->isDecorated("property") || member.scope->isDecorated("cached_property"));
  };
  std::optional<Value> member = at.is(Kind::Attribute) ? superMemberOf(at) : std::nullopt;
  if (!member)
    member = memberOf(object, name);
  if (member && isProperty(*member))
    member = callFunction(*member, {&at});
  for (const Value &other : overridesOf(object, name))
    if (isProperty(other))
      member = store.join(member.value_or(Value::unknown()), callFunction(other, {&at}));
  return member && member->is(Type::Unset) ? Value::unknown() : member;
}

bool Interpreter::runSetter(const Value &object, const Node &target, const Value &value) {
  for (const Scope *setter : setters.lookup(target.word))
    if (const std::optional<Value> getter = memberOf(object, target.word);
        getter && getter->scope && getter->scope->parent == setter->parent) {
      callFunction({.type = Type::Function, .isBound = true, .scope = setter},
                   {&target, target.word, {{"", &target, value}}});
      return true;
    }
  return false;
}

std::optional<Value> Interpreter::callSpecial(const Value &object, StringRef name,
                                              const Call &call) {
  if (!object.is(Type::Object) || object.place != Place::Device)
    return std::nullopt;
  const std::optional<Value> method = memberOf(object, name);
  if (!method || !method->is(Type::Function))
    return std::nullopt;
  const Value result = callValue(*method, call);
  return result.is(Type::Unset) ? Value::unknown() : result;
}

std::optional<Value> Interpreter::tensorMethodOf(StringRef name, llvm::ArrayRef<Argument> given,
                                                 const Node &at) {
  const TorchFunction &function = torchFunction(name);
  if (framework != Framework::Torch ||
      !(function.has(Trait::Reads) || function.dataShape || isOneOf(name, {"tolist", "cpu"})))
    return std::nullopt;
  return wrap({.type = Type::Library, .path = strings.save("torch.Tensor." + name)}, given, at);
}

Value Interpreter::callGetAttr(const Call &call) {
  const Value &object = call.value(0);
  const Node &name = call.operand(1);
  if (name.is(Kind::String) && name.children.empty()) {
    const std::optional<Value> member =
        object.is(Type::Tensor) ? tensorMethodOf(name.word, call.arguments.front(), *call.node)
                                : readMember(object, name.word, *call.node);
    if (!member)
      suspectMembers(object, name.word, false);
    return member && member->is(Type::Function) ? *member : Value::unknown();
  }
  // `f"block{n}"` and `"block" + n` still say how the name starts.
  const Node &start = name.is(Kind::Binary) ? name[0] : name.is(Kind::Call) ? name[0][0] : name;
  const StringRef prefix =
      start.is(Kind::String) ? start.word.take_front(start.word.find_first_of("{%")) : "";
  if (object.scope && object.is(Type::Object, Type::Model))
    for (const Node *statement : object.scope->node->last().children)
      if (const Node &method = statement->is(Kind::Decorated) ? statement->last() : *statement;
          method.is(Kind::Function) && method.word.starts_with(prefix))
        escaped.insert(&scopes.openedBy(method));
  return Value::unknown();
}

void Interpreter::noteHook(const Call &call) {
  if (framework != Framework::Torch || !isStepHook(call.name) || isInTest())
    return;
  const Value &hook = call.value(call.isMethod ? 1 : 0, "hook");
  // One whose handle is kept may be removed, and one under a condition may be for debugging.
  const bool stays = call.node->up().is(Kind::Statement) &&
                     !findAround(*call.node, [](const Node &above) { return above.is(Kind::If); });
  if (stays && hook.scope && hook.is(Type::Function))
    hooks.insert(hook.scope);
  else if (hook.is(Type::Object))
    suspect(memberOf(hook, "__call__").value_or(Value()), false);
  else
    suspect(hook, false);
}

void Interpreter::noteForward(const Node &target, const Value &function) {
  if (framework != Framework::Torch || target.word != "forward" || isInTest())
    return;
  if (function.is(Type::Function) && function.scope)
    hooks.insert(function.scope);
  else if (const Node &assignment = target.up(); assignment.is(Kind::Assign))
    // As in `MethodType(patched, model)`.
    forEachWithin(assignment[1], [&](const Node &part) { suspect(program.valueOf(part), false); });
}

void Interpreter::runAsStep(const Scope &function, bool isTraced) {
  root = &function;
  context = {
      {.level = Heat::Step, .cause = function.node, .isTraced = isTraced, .isInModel = true}};
  llvm::SmallVector<Value> parameters;
  for (size_t index = 0; index < function.parameters().size(); ++index) {
    const Value guess = guessParameter(function, index);
    parameters.push_back(guess.is(Type::Unknown) ? Value::maybeTensor(Place::Unknown) : guess);
  }
  enter(function, parameters, absent());
}

} // namespace tidy::python
