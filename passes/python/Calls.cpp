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
  auto bindsIt = [&](const Node *loop) {
    return loop->is(Kind::For, Kind::ForClause) && findWithin((*loop)[0], [&](const Node &name) {
             return name.is(Kind::Name) && mentions(callee, name);
           });
  };
  return findAround(callee, [&](const Node &above) {
    return above.is(Kind::Comprehension) ? llvm::any_of(above.children, bindsIt) : bindsIt(&above);
  });
}

bool isNamedLikeOutput(StringRef function) {
  return hasWord(function, {"save", "plot", "visualize", "savez"}) &&
         !function.contains("backward");
}

/// Writing a checkpoint is meant to wait. A condition that guards it is taken to be rare.
bool mayWait(const Node &call, const Value &callee) {
  if (!callee.is(Type::Function) || !callee.scope)
    return isNamedLikeOutput(call.calleeName());
  auto isBranch = [](const Node &node) { return node.is(Kind::If); };
  return isMeantToWait(*callee.scope) &&
         (findAround(call, isBranch) || findWithin(*callee.scope->node, isBranch) ||
          hasPart(callee.scope->node->text, {"state_dict", "checkpoint"}));
}

} // namespace

bool isNamedLikeModel(StringRef name) {
  return hasWord(name, {"model", "net", "network", "encoder", "decoder", "generator", "critic",
                        "discriminator", "classifier", "policy", "actor", "unet", "forward"}) &&
         !hasWord(name,
                  {"build", "create", "make", "get", "load", "save", "init", "cls", "class", "fn",
                   "eval", "evaluate", "train", "test", "export", "convert", "is", "to"});
}

bool isMeantToWait(const Scope &function) {
  return isNamedLikeOutput(function.node->word) && findWithin(*function.node, [](const Node &node) {
           return node.is(Kind::Call) && !node.calleeName().contains("backward") &&
                  hasPart(node[0].text,
                          {"save", "dump", "write", "open", "to_csv", "state_dict", "plot", "plt.",
                           "show", "draw", "image", "figure", "visual"});
         });
}

bool isTrainerHook(StringRef method) {
  return (method.starts_with("on_") &&
          (method.ends_with("_batch_start") || method.ends_with("_batch_end"))) ||
         isOneOf(method,
                 {"on_before_backward", "on_after_backward", "on_before_optimizer_step",
                  "on_before_zero_grad", "on_after_batch_transfer", "configure_gradient_clipping",
                  "training_step_end", "validation_step_end", "test_step_end", "on_step_begin",
                  "on_step_end", "on_substep_end", "on_pre_optimizer_step", "on_optimizer_step"});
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
  // A test's comparison is meant to wait too.
  const llvm::SaveAndRestore once(
      context.heat, mayWait(node, function) || (call.name.starts_with("assert") && isInTest())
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
    return callee.keys.empty() ? callLibrary(callee.path, call) : makeTuple(callee.keys, call);
  case Type::Function:
    return callFunction(callee, call);
  case Type::Model:
    return callModel(callee, call);
  case Type::Class:
    return construct(*callee.scope, std::move(call));
  case Type::Object:
    if (const std::optional<Value> method = memberOf(callee, "__call__");
        method && method->is(Type::Function))
      return callValue(*method, std::move(call));
    [[fallthrough]];
  default:
    return isNamedLikeModel(call.name) ? callModel({Type::Model}, call) : callUnknown(call);
  }
}

Value Interpreter::construct(const Scope &definition, Call call) {
  Value instance = instanceOf(definition);
  instance.maker = call.node;
  constructed.insert(&definition);
  if (instance.is(Type::Model) && hasPart(instance.path, {"model"}))
    noteKerasObject(*call.node, definition.node->word);
  // An object that is made from a step's tensors is part of the step. Any other is set-up.
  const bool takesTensor =
      instance.is(Type::Object)
          ? call.takesDeviceTensor()
          : llvm::any_of(call.arguments, [](const auto &each) { return each.value.isOnDevice(); });
  const llvm::SaveAndRestore once(context.heat, takesTensor ? context.heat : Heat());
  if (instance.is(Type::Object) && context.heat.isStep())
    instance.place = Place::Device;
  if (const std::optional<Value> constructor = memberOf(instance, "__init__"))
    callValue(*constructor, std::move(call));
  else if (instance.is(Type::Object))
    return fillRecord(instance, call);
  return instance;
}

Value Interpreter::callModel(const Value &model, const Call &call) {
  const Framework owner = frameworkOfModel(model);
  if (owner != framework && owner != Framework::None)
    return {Type::Array, Place::Host};
  work.showsFramework |= owner == framework;
  const Node &callee = (*call.node)[0];
  // A layer that is made on the spot only stands for a function.
  const bool isPart = dependsOnLoopVariable(callee) ||
                      (callee.is(Kind::Call) && &callee == model.maker && !model.scope);
  work.runsModel |= !isPart && !hasPart(model.path, {"loss"});
  const bool ranModel = work.runsModel;
  for (const Argument &argument : call.arguments)
    noteUpload(argument.value);
  for (StringRef name : {memberOf(model, "forward") ? "forward" : "call", "__call__"})
    if (const std::optional<Value> method = memberOf(model, name);
        method && method->is(Type::Function)) {
      const Value result = callValue(*method, call);
      work.runsModel = isPart ? ranModel : work.runsModel;
      if (!result.is(Type::Unknown, Type::MaybeTensor, Type::Unset))
        return result;
    }
  if (isUnder(model.path, "torch.nn") && !model.scope)
    return resultOfLayer(model, call);
  Value result = Value::maybeTensor(Place::Device);
  result.shape = call.node;
  return result;
}

Value Interpreter::callUnknown(const Call &call) {
  if (call.takesDeviceTensor())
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
Value Interpreter::enter(const Scope &function, llvm::ArrayRef<Value> parameters, const Node &at,
                         bool feedsSteps) {
  const llvm::SaveAndRestore outer(context);
  if (const Heat own = heatOnEntry(function); own.level != Heat::Cold) {
    if (context.heat.level < own.level || (own.isTraced && !context.heat.isTraced))
      context.heat = own;
    context.heat.isInModel |= own.isInModel;
  } else if (isOneOf(function.node->word, {"setup", "build"}) ||
             (function.node->word == "__getitem__" && !at.is(Kind::Subscript))) {
    context.heat = {};
  }
  const Heat &heat = context.heat;
  llvm::hash_code key =
      llvm::hash_combine(&function, heat.level, heat.isTraced, heat.isInner, heat.isInModel,
                         context.isTrial, context.isInStrategy, feedsSteps);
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
  own->feedsSteps = feedsSteps;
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
  if (own->yields)
    result.generator =
        new (store.memory) Generator{&function, parameters.copy(store.memory), own->yieldsSteps};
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
  // Keras has hooks of the same names, which get numbers.
  if (owner && framework == Framework::Torch && isTrainerHook(name))
    return instanceOf(*owner).path.contains("keras") || owner->node->children.size() == 1
               ? Heat()
               : Heat{Heat::Step, function.node};
  if (!owner ||
      !isOneOf(name, {"forward", "predict_step", "__call__", "call", "training_step",
                      "validation_step", "test_step", "train_step", "compute_loss", "backward"}))
    return {};
  const Value instance = instanceOf(*owner);
  if (hasPart(instance.path, {"torchvision", "dataset", "augment", "preprocess"}) ||
      hasPart(ownerName, {"augment", "preprocess"}) || ownerName.ends_with("Transform") ||
      ownerName.starts_with("Random"))
    return {};
  if ((name == "backward" && !hasPart(instance.path, {"torch.autograd."})) ||
      (name == "predict_step" && !hasPart(instance.path, {"LightningModule"})))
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
    // It runs once for each object, which is often only if a step makes the object.
    if (method.isDecorated("cached_property") &&
        (!object.is(Type::Object) || object.place != Place::Device))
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
  if (const Value *partial = frameOf(definition).find(name);
      partial && partial->wrapper && partial->path == "functools.partialmethod") {
    llvm::SmallVector<Argument, 4> given = {{"", definition.node, object}};
    llvm::append_range(given, partial->wrapper->given);
    return wrap(partial->wrapper->inner, given, *definition.node);
  }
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
