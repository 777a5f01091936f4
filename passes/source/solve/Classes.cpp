// Classes: what they derive from, their members, and their objects.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

/// The names that a class's body annotates, in order.
SmallVector<StringRef> annotatedFieldsOf(const Scope &definition) {
  SmallVector<StringRef> names;
  for (const Node &statement : (*definition.node)[1].children())
    if (const Node &field = statement[0];
        field.is(Kind::Assign) && field[0].is(Kind::Name) && field[2].exists() &&
        !field[2].word().contains("ClassVar") && !field[2].word().contains("KW_ONLY") &&
        field[1].argument(-1, "init").word() != "False")
      names.push_back(field[0].word());
  return names;
}

bool isProperty(const Value &member) {
  return member.isBound && member.scope &&
         (member.scope->isDecorated("property") || member.scope->isDecorated("cached_property"));
}

} // namespace

Solver::ClassFacts &Solver::factsOf(const Scope &definition) {
  std::unique_ptr<ClassFacts> &entry = classes[&definition];
  if (entry)
    return *entry;
  ClassFacts &facts = *(entry = std::make_unique<ClassFacts>());
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  const Unit &unit = *definition.unit;
  facts.lineage = {&definition};
  facts.ancestry = {unit.language == Language::Cxx
                        ? definition.name()
                        : strings.save(record.about(unit).text + "." + definition.name())};
  // What two bases share comes after both.
  auto add = [](auto &all, const auto &item) {
    std::erase(all, item);
    all.push_back(item);
  };
  for (const Node &base : (*definition.node)[0].children()) {
    if (base.is(Kind::Keyword))
      continue;
    const Value value =
        base.declaredClass != 0
            ? Value{.type = Type::Class, .scope = &unit.scopes[base.declaredClass - 1]}
            : evaluateIn(*definition.parent, base);
    if (value.is(Type::Library, Type::Unreadable)) {
      add(facts.ancestry, value.path);
    } else if (value.is(Type::Class) && value.scope != &definition && mayFollow(base)) {
      const ClassFacts &inherited = factsOf(*value.scope);
      for (const Scope *ancestor : std::vector(inherited.lineage))
        if (ancestor != &definition)
          add(facts.lineage, ancestor);
      for (const StringRef name : std::vector(inherited.ancestry))
        add(facts.ancestry, name);
      facts.isModel |= inherited.isModel;
    }
    facts.isModel |= value.is(Type::Library, Type::Unreadable) && among<"model-bases">(value.path);
  }
  fuel -= facts.ancestry.size();
  facts.isModel |=
      definition.find("forward") || (facts.lineage.size() == 1 && definition.name() == "Module");
  return facts;
}

bool Solver::derivesFrom(const Value &object, llvm::function_ref<bool(StringRef)> test) {
  return object.scope ? llvm::any_of(factsOf(*object.scope).ancestry, test)
                      : !object.path.empty() && test(object.path);
}

Value Solver::instanceOf(const Scope &definition) {
  return {.type = factsOf(definition).isModel ? Type::Model : Type::Object, .scope = &definition};
}

Framework Solver::frameworkOfModel(const Value &model) {
  const ArrayRef<StringRef> names =
      model.scope ? ArrayRef(factsOf(*model.scope).ancestry).drop_front() : ArrayRef(model.path);
  // The class nearest to the framework says most.
  for (const StringRef base : llvm::reverse(names)) {
    const Framework owner = base.contains("keras") ? use.keras : frameworkOf(base);
    // It has models for each.
    if (!isUnder(base, "transformers") && owner != Framework::None && use.has(owner))
      return owner;
  }
  return Framework::None;
}

Value Solver::construct(const Scope &definition, const Call &call) {
  Value instance = instanceOf(definition);
  instance.maker = call.node;
  factsOf(definition).isConstructed = true;
  if (framework == Framework::TensorFlow && derivesFrom(instance, [](StringRef name) {
        return name.contains("keras") && name.ends_with("Model");
      }))
    noteKerasObject(*call.node, definition.name());
  // An object that is made from a step's tensors is part of the step. Any other is set-up.
  const bool takesTensor =
      instance.is(Type::Object)
          ? call.takesDeviceTensor()
          : llvm::any_of(call.arguments, [](const auto &each) { return each.value.isOnDevice(); });
  notePart(instance);
  const Pace outer = context.pace;
  const llvm::SaveAndRestore once(context.pace, takesTensor ? outer : Pace());
  const llvm::SaveAndRestore traced(
      context.tracedStep, outer.isStep() && outer.isInModel ? &outer : context.tracedStep);
  if (instance.is(Type::Object) && context.pace.isStep())
    instance.place = Place::Device;
  if (derivesFrom(instance, [](StringRef name) { return roleOf(name) == Role::Loader; }))
    return makeLoader(call);
  if (const std::optional<Value> constructor = memberOf(instance, "__init__")) {
    const Activity before = activity;
    callValue(*constructor, call);
    activity = context.pace.isRare() ? before : activity;
    return instance;
  }
  return fillRecord(instance, call);
}

/// Fields are set in the constructor, whether or not anything is seen to call it.
void Solver::ensureConstructed(const Scope &definition) {
  if (std::exchange(factsOf(definition).isConstructed, true))
    return;
  const llvm::SaveAndRestore once(context, Context());
  const llvm::SaveAndRestore unchanged(activity);
  const Value instance = instanceOf(definition);
  Call call{definition.node, "", {{"**", definition.node, Value::unknown()}}};
  if (definition.unit->language == Language::Cxx) {
    call.arguments.insert(call.arguments.begin(), {"", definition.node, instance});
    for (const auto &[spot, id] :
         record.ask({Query::Symbol, "", constructorsOf(definition)}).functions)
      callFunction({.type = Type::Function,
                    .scope = &record.open(*record.program.find(spot.module))
                                  .openedBy(record.program.nodeAt(spot))},
                   call);
    return;
  }
  for (const StringRef name : {"__init__", "setup", "build"})
    if (const std::optional<Value> constructor = memberOf(instance, name);
        constructor && constructor->is(Type::Function) && constructor->scope)
      callFunction(*constructor, call);
}

Value Solver::makeTuple(ArrayRef<StringRef> names, const Call &call) {
  if (call.node->hasSplat() || !call.takesDeviceTensor())
    return callUnknown(call);
  SmallVector<Argument, 4> given;
  for (auto [index, name] : llvm::enumerate(names))
    given.push_back({name, call.node, call.value(index, name).orUnknown()});
  return store.recordOf(given);
}

Value Solver::fillRecord(const Value &instance, const Call &call) {
  const Scope &definition = *instance.scope;
  SmallVector<StringRef> names;
  for (const Scope *ancestor : llvm::reverse(factsOf(definition).lineage))
    for (const StringRef name : annotatedFieldsOf(*ancestor))
      if (!llvm::is_contained(names, name))
        names.push_back(name);
  const bool hasMethods = llvm::any_of(definition.variables, [&](const Variable *variable) {
    return definition.unit->definitionOf(variable) != nullptr;
  });
  if (derivesFrom(instance, among<"tuple-bases">) && !hasMethods && !call.node->hasSplat() &&
      call.takesDeviceTensor())
    return makeTuple(names, call);
  for (auto [index, name] : llvm::enumerate(names))
    if (const Value &given = call.value(index, name); given.type > Type::None)
      setField(definition, name, given.is(Type::Number, Type::Text) ? Value::unknown() : given);
  if (const std::optional<Value> finish = memberOf(instance, "__post_init__"))
    callValue(*finish, {call.node});
  if (instance.is(Type::Model))
    factsOf(definition).isConstructed =
        !memberOf(instance, "setup") && !memberOf(instance, "build");
  return instance;
}

Value Solver::boundTo(const Value &object, Value member, const Scope &owner) {
  const Value *inner = &member;
  while (inner->wrapper)
    inner = &inner->wrapper->inner;
  if (!member.is(Type::Function) || !inner->scope || inner->scope->isDecorated("staticmethod"))
    return member;
  const bool takesClass = inner->scope->isDecorated("classmethod");
  if (object.is(Type::Class) && !takesClass)
    return member;
  const Value self = takesClass ? Value{.type = Type::Class, .scope = object.scope} : object;
  if (member.wrapper && member.path != "functools.partialmethod")
    return wrap(member, Argument{"", owner.node, self}, *owner.node);
  if (member.wrapper) {
    SmallVector<Argument, 4> given = {{"", owner.node, self}};
    llvm::append_range(given, member.wrapper->given);
    return wrap(member.wrapper->inner, given, *owner.node);
  }
  member.isBound = true;
  member.items = ArrayRef(self).copy(store.memory);
  return member;
}

std::optional<Value> Solver::memberOf(const Value &object, StringRef name, const Scope *after) {
  if (!object.scope || !object.is(Type::Object, Type::Model, Type::Class))
    return std::nullopt;
  const Scope &definition = *object.scope;
  ArrayRef<const Scope *> lineage = factsOf(definition).lineage;
  if (after)
    lineage = lineage.drop_until([&](const Scope *each) { return each == after; })
                  .drop_while([&](const Scope *each) { return each == after; });
  std::optional<Value> shared;
  // C++ names the method in each call, except where a library calls a function object.
  if (definition.unit->language == Language::Cxx && name == "__call__")
    for (const Scope *owner : lineage)
      for (const Node &method : (*owner->node)[1].children())
        if (method.is(Kind::Function) && method.word() == name)
          shared =
              store.join(shared.value_or(Value()),
                         boundTo(object, functionValue(owner->unit->openedBy(method)), *owner));
  for (const Scope *owner :
       definition.unit->language == Language::Cxx ? ArrayRef<const Scope *>() : lineage) {
    const Variable *variable = owner->find(name);
    if (!variable || !variable->first)
      continue;
    Value member = declaredValue(*variable, *owner->unit);
    // `run = _run`, a lambda or a class, in the class's body.
    if (const Node &binding = variable->first->up();
        member.is(Type::Unset) && binding.is(Kind::Assign) &&
        binding[1].is(Kind::Name, Kind::Attribute, Kind::Function, Kind::Call, Kind::Dict) &&
        mayFollow(binding) &&
        (!binding[1].is(Kind::Call) || binding[1].calleeName().starts_with("partial")) &&
        !mentions(binding[1], binding[0])) {
      const llvm::SaveAndRestore deeper(depth, depth + 1);
      member = evaluateIn(*owner, binding[1]);
    }
    // It runs once for each object, which is often only if a step makes the object.
    if (member.scope && member.is(Type::Function) && member.scope->isDecorated("cached_property") &&
        (!object.is(Type::Object) || object.place != Place::Device))
      return Value::unknown();
    if (member.is(Type::Function))
      return boundTo(object, member, *owner);
    if (member.is(Type::Class, Type::Container))
      shared = member;
    break;
  }
  if (object.is(Type::Class) || after || name.starts_with("__") || among<"constructors">(name))
    return shared;
  ensureConstructed(definition);
  Field &field = fieldOf(definition, name);
  field.isRead |= context.pace.isStep() || home.language == Language::Cxx;
  if (field.value.is(Type::Unset)) {
    // A base class that cannot be read may have it.
    const std::vector<StringRef> &ancestry = factsOf(definition).ancestry;
    const auto broken = llvm::find_if(ancestry, isBrokenFile);
    return shared || broken == ancestry.end() ? shared
                                              : Value{.type = Type::Unreadable, .path = *broken};
  }
  return field.value.is(Type::None) ? Value::unknown() : field.value;
}

std::optional<Value> Solver::superMemberOf(const Node &attribute) {
  if (attribute[0].calleeName() != "super")
    return std::nullopt;
  const Scope *method = &frame->scope;
  while (method && !method->owner())
    method = method->parent;
  if (!method || method->parameters().empty())
    return std::nullopt;
  const Value self =
      valueOf(*method->unit->variableOf(method->parameters().front()[0]), *method->unit);
  const bool isHeir = self.scope && self.is(Type::Object, Type::Model, Type::Class) &&
                      llvm::is_contained(factsOf(*self.scope).lineage, method->owner());
  return memberOf(isHeir ? self : instanceOf(*method->owner()), attribute.word(), method->owner());
}

SmallVector<Value, 0> Solver::overridesOf(const Value &object, StringRef name) {
  // The class of an object that was seen to be made is certain.
  SmallVector<Value, 0> found;
  if (!object.is(Type::Object, Type::Model) || object.maker || !object.scope ||
      object.scope->unit != &home || home.language != Language::Python || context.pace.isRare())
    return found;
  for (const Scope &heir : llvm::make_pointee_range(heirs))
    if (&heir != object.scope && (heir.find(name) || (*heir.node)[0].count > 1) &&
        llvm::is_contained(factsOf(heir).lineage, object.scope))
      if (const std::optional<Value> method = memberOf(instanceOf(heir), name);
          method && method->is(Type::Function))
        found.push_back(*method);
  return found;
}

std::optional<Value> Solver::readMember(const Value &object, const Node &at, StringRef name) {
  if (object.is(Type::Choice)) {
    Value all;
    for (const Value &each : object.items.take_front(4))
      all = store.join(all, readMember(each, at, name).value_or(Value::unknown()));
    return object.items.size() > 4 ? Value::unknown() : all;
  }
  // In C++, a field belongs to the class that declares it, whatever the object.
  if (at.is(Kind::Attribute) && at[0].declaredClass != 0) {
    Value field = memberOf(instanceOf(frame->unit.scopes[at[0].declaredClass - 1]), name)
                      .value_or(Value::unknown());
    if (object.place == Place::Host && field.is(Type::Unknown, Type::Tensor))
      field.place = Place::Host;
    return field;
  }
  std::optional<Value> member = at.is(Kind::Attribute) ? superMemberOf(at) : std::nullopt;
  if (!member)
    member = memberOf(object, name);
  if (member && isProperty(*member))
    member = callFunction(*member, {&at}).orUnknown();
  if (member || object.scope)
    for (const Value &other : overridesOf(object, name))
      if (isProperty(other))
        member = store.join(member.value_or(Value::unknown()), callFunction(other, {&at}));
  return member;
}

bool Solver::runSetter(const Value &object, const Node &target, const Value &value) {
  for (const Scope *owner : factsOf(*object.scope).lineage) {
    const Variable *variable = owner->find(target.word());
    if (!variable || variable->bindings < 2)
      continue;
    for (const Node &method : (*owner->node)[1].children())
      if (method.is(Kind::Function) && method.word() == target.word() &&
          owner->unit->openedBy(method).isDecorated("setter")) {
        callFunction({.type = Type::Function, .scope = &owner->unit->openedBy(method)},
                     Call{&target}.with({object, value}));
        return true;
      }
  }
  return false;
}

std::optional<Value> Solver::callSpecial(const Value &object, StringRef name, const Call &call) {
  if (!object.is(Type::Object) || (object.place != Place::Device && !call.takesDeviceTensor()))
    return std::nullopt;
  const std::optional<Value> method = memberOf(object, name);
  if (!method || !method->is(Type::Function))
    return std::nullopt;
  return callValue(*method, call).orUnknown();
}

} // namespace tidy::source
