// Calls of the file's own functions and classes, and of what is not known.

#include "passes/python/Interpreter.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

/// `train_net` and `netG` have the word `net`, but `magnetic` has not.
bool hasWord(StringRef name, std::initializer_list<StringRef> words) {
  return llvm::any_of(llvm::split(name, '_'), [&](StringRef part) {
    return isOneOf(part.take_while(llvm::isLower), words);
  });
}

/// `for layer in layers: x = layer(x)` is no loop of steps.
bool dependsOnLoopVariable(const Node &callee) {
  return findAround(callee, [&](const Node &above) {
    return above.is(Kind::For) && findWithin(above[0], [&](const Node &name) {
             return name.is(Kind::Name) && mentions(callee, name);
           });
  });
}

} // namespace

bool isNamedLikeModel(StringRef name) {
  return hasWord(name, {"model", "net", "network", "encoder", "decoder", "generator", "critic",
                        "discriminator", "classifier", "policy", "actor", "unet", "forward"}) &&
         !hasWord(name,
                  {"build", "create", "make", "get", "load", "save", "init", "cls", "class", "fn",
                   "eval", "evaluate", "train", "test", "export", "convert", "is", "to"});
}

bool isMeantToWait(StringRef function) {
  return hasWord(function, {"save", "plot", "visualize", "savez"}) &&
         !function.contains("backward");
}

Value Interpreter::evaluateCall(const Node &node) {
  if (const StringRef module = moduleLoadedBy(node); !module.empty())
    return {.type = Type::Library, .path = module};
  Call call{&node, node.calleeName()};
  const Node &callee = node[0];
  Value function;
  llvm::SmallVector<Value, 0> others;
  if (callee.is(Kind::Attribute) && !frame->find(callee.text)) {
    const Value receiver = evaluate(callee[0]);
    call.isMethod =
        !receiver.is(Type::Library) && !memberOf(receiver, callee.word) && !superMemberOf(callee);
    others = overridesOf(receiver, callee.word);
    if (call.isMethod)
      call.arguments.push_back({"", &callee[0], receiver});
    else
      record(callee, function = attributeOf(receiver, callee));
  } else {
    function = evaluate(callee);
  }
  // Writing a checkpoint is meant to wait, and so is a test's comparison.
  const llvm::SaveAndRestore once(
      context.heat, isMeantToWait(call.name) || (call.name.starts_with("assert") && isInTest())
                        ? Heat()
                        : context.heat);
  for (const Node *argument : node.children.drop_front())
    if (argument->is(Kind::Keyword, Kind::Splat))
      call.arguments.push_back({argument->word, &(*argument)[0], evaluate((*argument)[0])});
    else
      call.arguments.push_back({"", argument, evaluate(*argument)});
  if (const std::optional<Value> tokens = function.scope ? std::nullopt : tokenize(function, call))
    return *tokens;
  noteHook(call);
  if (!function.is(Type::Function, Type::Class) && !function.scope)
    noteOpenCall(function, call);
  Value result;
  for (const Value &other : others)
    result = store.join(result, callValue(other, call.isMethod ? call.withoutFirst() : call));
  result = store.join(result, call.isMethod ? callMethod(call) : callValue(function, call));
  return result.is(Type::Unset) ? Value::unknown() : result;
}

Value Interpreter::callValue(const Value &callee, Call call) {
  if (callee.wrapper)
    return callWrapper(*callee.wrapper, std::move(call));
  switch (callee.type) {
  case Type::Library:
    return callLibrary(callee.path, call);
  case Type::Function:
    return callFunction(callee, call);
  case Type::Model:
    return callModel(callee, call);
  case Type::Class: {
    Value instance = instanceOf(*callee.scope);
    instance.maker = call.node;
    constructed.insert(callee.scope);
    if (instance.is(Type::Model) && hasPart(instance.path, {"model"}))
      noteKerasObject(*call.node, callee.scope->node->word);
    // An object that is made from a step's tensors is part of the step. Any other is set-up.
    const bool takesTensor =
        instance.is(Type::Object) && llvm::any_of(call.arguments, [](const Argument &each) {
          return each.value.holdsDeviceTensor();
        });
    const llvm::SaveAndRestore once(context.heat, takesTensor ? context.heat : Heat());
    if (const std::optional<Value> constructor = memberOf(instance, "__init__"))
      callValue(*constructor, std::move(call));
    return instance;
  }
  case Type::Object:
    if (const std::optional<Value> method = memberOf(callee, "__call__");
        method && method->is(Type::Function))
      return callValue(*method, std::move(call));
    [[fallthrough]];
  default:
    return isNamedLikeModel(call.name) ? callModel({Type::Model}, call) : callUnknown(call);
  }
}

Value Interpreter::callModel(const Value &model, const Call &call) {
  const Framework owner = frameworkOfModel(model);
  if (owner != framework && owner != Framework::None)
    return {Type::Array, Place::Host};
  work.showsFramework |= owner == framework;
  const bool isLayer = isUnder(model.path, "torch.nn") && !model.scope;
  if (!dependsOnLoopVariable((*call.node)[0]) && !hasPart(model.path, {"loss"}))
    work.runsModel = true;
  for (const Argument &argument : call.arguments)
    noteUpload(argument.value);
  for (StringRef name : {memberOf(model, "forward") ? "forward" : "call", "__call__"})
    if (const std::optional<Value> method = memberOf(model, name);
        method && method->is(Type::Function)) {
      const Value result = callValue(*method, call);
      if (!result.is(Type::Unknown, Type::MaybeTensor, Type::Unset))
        return result;
    }
  Value result{.type = isLayer ? Type::Tensor : Type::MaybeTensor,
               .place = Place::Device,
               .element = Element::Unknown,
               .shape = call.node};
  result.isScalar = isLayer && model.path.ends_with("Loss") && model.maker &&
                    !model.maker->argument(-1, "reduction").exists();
  if (result.isScalar)
    result.element = Element::Float;
  return result;
}

Value Interpreter::callUnknown(const Call &call) {
  const bool takesTensor = llvm::any_of(
      call.arguments, [](const Argument &each) { return each.value.holdsDeviceTensor(); });
  if (takesTensor)
    return Value::maybeTensor(hasPart(call.name, {"criterion", "loss"}) ? Place::Device
                                                                        : Place::Unknown);
  // What is made only from data on the host is there too.
  Value result = Value::unknown();
  if (llvm::any_of(call.arguments,
                   [](const Argument &each) { return each.value.place == Place::Host; }) &&
      !(call.isMethod && call.value(0).is(Type::Model, Type::Object)))
    result.place = Place::Host;
  return result;
}

Value Interpreter::callFunction(const Value &function, const Call &call) {
  return enter(*function.scope, parametersFor(function, call), *call.node);
}

/// `at` is absent for a root.
Value Interpreter::enter(const Scope &function, llvm::ArrayRef<Value> parameters, const Node &at) {
  const llvm::SaveAndRestore outer(context);
  if (const Heat own = heatOnEntry(function); own.level != Heat::Cold) {
    if (context.heat.level < own.level || (own.isTraced && !context.heat.isTraced))
      context.heat = own;
    context.heat.isInModel |= own.isInModel;
  } else if (isOneOf(function.node->word, {"__getitem__", "setup", "build"})) {
    context.heat = {};
  }
  const Heat &heat = context.heat;
  llvm::hash_code key = llvm::hash_combine(&function, heat.level, heat.isTraced, heat.isInner,
                                           heat.isInModel, context.isTrial, context.isInStrategy);
  // A recursion may make ever longer names, as `x.base` does, and ever more wrappers.
  const bool isRecursive = llvm::is_contained(stack, &function);
  for (const Value &parameter : parameters)
    key = llvm::hash_combine(key, isRecursive ? parameter.outline() : parameter.digest());
  // A nested function also depends on the variables around it.
  if (function.parent->isFunction())
    key = llvm::hash_combine(key, contextCounts.lookup(function.parent));
  if (const auto known = outcomes.find(key); known != outcomes.end()) {
    work.add(known->second.work);
    return known->second.value;
  }
  if (at.exists() && !mayFollow(at))
    return Value::unknown();
  // This ends a recursion, once it brings no new values.
  outcomes[key] = {Value::unknown()};
  ++contextCounts[&function];
  if (!context.isTrial)
    reached.insert(&function);
  if (isInStep())
    heated.insert(&function);
  if (heat.isTraced && !context.isTrial)
    traced.insert(&function);

  const auto own = std::make_shared<Frame>(function);
  const std::shared_ptr<Frame> earlier = std::exchange(frames[&function], own);
  const llvm::SaveAndRestore inside(frame, own.get());
  const Work before = std::exchange(work, {});
  stack.push_back(&function);
  for (auto [parameter, given] : llvm::zip(function.parameters(), parameters)) {
    Value value = given;
    // Another file may pass other shapes.
    value.shape = parameter;
    record(*parameter, value);
    bind(nameOfParameter(*parameter), value);
  }
  if (function.node->is(Kind::Lambda))
    own->returned = evaluate(function.node->last());
  else
    execute(function.node->last());
  stack.pop_back();
  if (isRecursive)
    frames[&function] = earlier;

  Value result = own->returned;
  result.shape = nullptr;
  outcomes[key] = {result, work};
  work.add(before);
  return result;
}

Framework Interpreter::frameworkOfModel(const Value &model) const {
  for (const StringRef base : llvm::split(model.path, ' ')) {
    // It has models for each.
    if (isUnder(base, "transformers"))
      continue;
    const Framework owner = base.contains("keras") ? program.use.keras : frameworkOf(base);
    if (program.use.has(owner))
      return owner;
  }
  return Framework::None;
}

Heat Interpreter::heatOnEntry(const Scope &function) {
  const StringRef name = function.node->word;
  const Scope *owner = function.owner();
  const StringRef ownerName = owner ? owner->node->word : "";
  if (hasPart(name, {"collate"}) ||
      (hasPart(ownerName, {"collat"}) && isOneOf(name, {"__call__", "torch_call"})))
    return {Heat::Collates, function.node};
  if (!owner || !isOneOf(name, {"forward", "__call__", "call", "training_step", "validation_step",
                                "test_step", "train_step", "compute_loss", "backward"}))
    return {};
  const Value instance = instanceOf(*owner);
  if (hasPart(instance.path, {"torchvision", "dataset", "augment", "preprocess"}) ||
      hasPart(ownerName, {"augment", "preprocess"}) || ownerName.ends_with("Transform") ||
      ownerName.starts_with("Random"))
    return {};
  if (name == "backward" && !hasPart(instance.path, {"torch.autograd."}))
    return {};
  const Framework maker = frameworkOfModel(instance);
  // A class with no base may be any framework's, and is told by what it uses.
  auto isOwnName = [&](const Node &node) {
    return node.is(Kind::Name) && frameworkOf(program.pathOf(node)) == framework;
  };
  if (maker == Framework::None ? !program.isMain() && owner->node->children.size() == 1 &&
                                     !findWithin(*function.node, isOwnName)
                               : maker != framework)
    return {};
  Heat heat{.level = Heat::Step, .cause = function.node, .isInModel = true};
  const bool isKerasHook =
      hasPart(instance.path, {"keras"}) && isOneOf(name, {"call", "train_step", "test_step"});
  if (framework == Framework::Torch) {
    heat.isInModel = isOneOf(name, {"forward", "backward", "call", "__call__"});
    const bool isCalledInStep =
        hasPart(ownerName, {"loss", "criterion"}) || instance.path.contains("torch.nn.");
    return !isOneOf(name, {"call", "train_step", "__call__"}) || isKerasHook ||
                   (name == "__call__" && isCalledInStep)
               ? heat
               : Heat();
  }
  heat.isTraced = true;
  const bool isTraced =
      framework == Framework::Jax
          ? isKerasHook || (name == "__call__" && (program.isMain() || maker == framework))
          : isOneOf(name, {"call", "train_step", "test_step"});
  return isTraced && instance.is(Type::Model) ? heat : Heat();
}

Value Interpreter::functionValue(const Scope &function) {
  const Value plain{.type = Type::Function, .scope = &function};
  if (function.decorators().empty())
    return plain;
  if (const auto [known, isNew] = definitions.try_emplace(&function, plain); !isNew)
    return known->second;
  Value value = plain;
  for (const Node *decorator : llvm::reverse(function.decorators())) {
    const Value applied = evaluateIn(*function.parent, *decorator);
    const Value &base = applied.wrapper ? applied.wrapper->inner : applied;
    if (!base.is(Type::Library))
      continue;
    noteCompiled(base.path, plain);
    Call call{decorator, "", {{"", function.node, value}}};
    if (applied.wrapper)
      llvm::append_range(call.arguments, applied.wrapper->given);
    if (const std::optional<Value> wrapped = callTracer(base.path, call);
        wrapped && (wrapped->wrapper || wrapped->is(Type::Array)))
      value = *wrapped;
  }
  return definitions[&function] = value;
}

std::string Interpreter::ancestryOf(const Scope &definition) {
  llvm::SmallSetVector<StringRef, 4> names;
  for (const Node *base : definition.node->children.drop_back()) {
    const Value value = evaluateIn(*definition.parent, *base);
    if (value.is(Type::Library))
      names.insert(value.path);
    else if (value.is(Type::Class) && value.scope != &definition && mayFollow(*base))
      names.insert_range(llvm::split(instanceOf(*value.scope).path, ' '));
  }
  names.remove("");
  fuel -= names.size();
  return llvm::join(names, " ") + (names.empty() ? "" : " ");
}

Value Interpreter::instanceOf(const Scope &definition) {
  Value instance{.type = Type::Object, .scope = &definition};
  if (const auto [known, isNew] = definitions.try_emplace(&definition, instance); !isNew)
    return known->second;
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  instance.path = strings.save(ancestryOf(definition));
  if (definition.variables.contains("forward") ||
      hasPart(instance.path, {"Module ", "Model ", ".Layer ", "Sequential "}))
    instance.type = Type::Model;
  return definitions[&definition] = instance;
}

std::optional<Value> Interpreter::memberOf(const Value &object, StringRef name) {
  if (!object.scope || !object.is(Type::Object, Type::Model, Type::Class))
    return std::nullopt;
  if (std::optional<Value> own = ownMemberOf(object, name); own || object.is(Type::Class))
    return own;
  return inheritedMemberOf(*object.scope, name);
}

std::optional<Value> Interpreter::inheritedMemberOf(const Scope &heir, StringRef name) {
  llvm::SmallPtrSet<const Scope *, 8> seen;
  for (llvm::SmallVector<const Scope *> pending = {&heir}; !pending.empty();) {
    const Scope &definition = *pending.pop_back_val();
    if (!seen.insert(&definition).second)
      continue;
    if (&definition != &heir)
      if (std::optional<Value> inherited = ownMemberOf(instanceOf(definition), name))
        return inherited;
    for (const Node *base : llvm::reverse(definition.node->children.drop_back())) {
      const Node &named = base->is(Kind::Subscript) ? (*base)[0] : *base;
      if (const Value parent =
              named.is(Kind::Name) ? evaluateIn(*definition.parent, named) : Value();
          parent.is(Type::Class) && mayFollow(*base))
        pending.push_back(parent.scope);
    }
  }
  return std::nullopt;
}

std::optional<Value> Interpreter::ownMemberOf(const Value &object, StringRef name) {
  const Scope &definition = *object.scope;
  if (Value member = declaredValue(definition, name); member.is(Type::Function)) {
    const Scope &method = scopes.openedBy(*definition.variables.lookup(name).first);
    if (method.isDecorated("cached_property"))
      return Value::unknown();
    const bool takesSelf = !object.is(Type::Class) && !method.isDecorated("staticmethod");
    if (member.wrapper && takesSelf)
      return wrap(member, Argument{"", definition.node, object}, *method.node);
    member.isBound = takesSelf || method.isDecorated("classmethod");
    return member;
  }
  // `run = _run`, or a lambda, in the class's body.
  if (const Value *alias = frameOf(definition).find(name);
      alias && alias->is(Type::Function) && alias->scope) {
    Value member = *alias;
    member.isBound = !object.is(Type::Class) && !alias->scope->isDecorated("staticmethod");
    return member;
  }
  if (object.is(Type::Class))
    return std::nullopt;
  // Fields are set in the constructor, whether or not this file calls it.
  if (constructed.insert(&definition).second)
    for (StringRef setUp : {"__init__", "setup", "build"})
      if (const Value constructor = declaredValue(definition, setUp);
          constructor.scope && constructor.is(Type::Function)) {
        const llvm::SaveAndRestore once(context, Context());
        const llvm::SaveAndRestore unchanged(work);
        callFunction(constructor, {definition.node});
      }
  if (const auto field = fields.find({&definition, name}); field != fields.end())
    return field->second.type <= Type::None ? Value::unknown() : field->second;
  return std::nullopt;
}

} // namespace tidy::python
