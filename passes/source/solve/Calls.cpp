// Calls of the project's own functions, and of what is not known.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

/// More alternatives than this are each followed once for the whole project, and not at each call.
/// Those of C++ are the overrides of one method, and few projects have many.
size_t widestChoiceIn(const Unit &unit) { return unit.language == Language::Cxx ? 16 : 4; }

/// `for layer in layers: x = layer(x)` is no loop of steps.
bool dependsOnLoopVariable(const Node &callee) {
  auto bindsIt = [&](const Node &loop) {
    const Node &counters = loop.is(Kind::While) ? loop[3] : loop[0];
    return loop.is(Kind::For, Kind::ForClause, Kind::While) &&
           findWithin(counters, [&](const Node &name) {
             return name.is(Kind::Name) && isTarget(name) && mentions(callee, name);
           });
  };
  return findAround(callee, [&](const Node &above) {
    return above.is(Kind::Comprehension) ? llvm::any_of(above.children(), bindsIt) : bindsIt(above);
  });
}

bool isNamedLikeModel(StringRef name) {
  return among<"models">(name) && !among<"not-models">(name);
}

bool isNamedLikeOutput(StringRef name) {
  return (name.contains("save") || name.contains("plot") || name.contains("visual")) &&
         among<"outputs">(name) && !name.contains("backward");
}

/// A call that is given nothing that bears on a device, and whose result is not kept, gains little
/// from being followed on the spot.
bool gainsByFollowing(ArrayRef<Value> parameters, const Node &call, bool isSetUp) {
  const bool isKept = !call.up().is(Kind::Statement) &&
                      !(isSetUp && call.up().is(Kind::If, Kind::Not, Kind::Boolean));
  const bool isTelling = llvm::any_of(parameters, [&](const Value &value) {
    return value.mayBeTensor() || value.holdsDeviceTensor() ||
           value.anyNumber().cause > Origin::Index ||
           value.is(Type::Function, Type::Loader, Type::Optimizer) ||
           (isSetUp && value.is(Type::Model, Type::Object));
  });
  return isKept || isTelling;
}

/// Whether a function within a decorator calls one that the decorator was given.
bool isWrapperIn(const Scope &inner, const Scope &decorator) {
  const Unit &unit = *inner.unit;
  return inner.isFunction() && &inner != &decorator && decorator.node->contains(*inner.node) &&
         findWithin((*inner.node)[1], [&](const Node &call) {
           const Variable *callee = call.is(Kind::Call) ? unit.variableOf(call[0]) : nullptr;
           return callee && callee->first && callee->first->up().is(Kind::Parameter) &&
                  &unit.scopeOf(*callee) != &inner && &unit.around(call) == &inner;
         });
}

} // namespace

bool Solver::isMeantToWait(const Scope &function) {
  if (!isNamedLikeOutput(function.name()))
    return false;
  record.use(function);
  return findWithin(*function.node, [](const Node &node) {
    return node.is(Kind::Call) && !node.calleeName().contains("backward") &&
           namesAny(node[0], among<"writes">);
  });
}

Value Solver::evaluateCall(const Node &node) {
  Call call{&node, node.calleeName()};
  const Node &callee = node[0];
  const Value *held = callee.is(Kind::Attribute) ? heldBy(callee) : nullptr;
  const bool isOnObject = callee.is(Kind::Attribute) && !held;
  const Value first = evaluate(isOnObject ? callee[0] : callee);
  const Value function = isOnObject && first.is(Type::Library, Type::Package, Type::Unreadable)
                             ? attributeOf(first, callee)
                             : first;
  const bool isMember = isOnObject && !first.is(Type::Library, Type::Package, Type::Unreadable);

  // Writing a checkpoint is meant to wait, and so is a test's comparison.
  bool mayWait = call.name.starts_with("assert") && isInTest();
  if (!context.pace.isRare() && isNamedLikeOutput(call.name) &&
      frame->unit.language == Language::Python) {
    const Value own = isMember ? memberOf(first, call.name).value_or(Value()) : function;
    auto isBranch = [](const Node &part) { return part.is(Kind::If); };
    mayWait = !own.is(Type::Function) || !own.scope ||
              (isMeantToWait(*own.scope) &&
               (findAround(node, isBranch) || findWithin(*own.scope->node, isBranch) ||
                namesAny(*own.scope->node, among<"checkpoints">)));
  }
  const Pace outer = context.pace;
  const llvm::SaveAndRestore once(context.pace, mayWait ? Pace() : outer);
  const llvm::SaveAndRestore traced(
      context.tracedStep, mayWait && outer.isStep() && outer.isInModel && function.is(Type::Library)
                              ? &outer
                              : context.tracedStep);
  if (isMember)
    call.arguments.push_back({"", &callee[0], first});
  call.isMethod = isMember;
  for (const Node &argument : node.children().drop_front())
    if (argument.is(Kind::Keyword, Kind::Splat))
      call.arguments.push_back(
          {argument.word(), &argument[0], evaluate(argument[0]), argument.has(Positional)});
    else
      call.arguments.push_back({"", &argument, evaluate(argument)});

  if (call.name == "set_default_validate_args" && node.last().word() != "True")
    record.summary.endsValidation = true;
  if (&frame->unit == &home && among<"watched-calls">(call.name))
    noteArguments(call);
  noteEnvironment(call);
  if (isMember && first.opening && call.name == "forward")
    return callEnclosed(first, call.withoutFirst()).orUnknown();
  if (isMember)
    return callAttribute(first, call).orUnknown();
  if (function.is(Type::Library, Type::Unreadable))
    noteHook(call);
  if (const std::optional<Value> tokens = tokenize(function, call))
    return *tokens;
  return callValue(function, call).orUnknown();
}

Value Solver::callAttribute(const Value &receiver, Call &call) {
  const Node &callee = (*call.node)[0];
  if (receiver.is(Type::Choice)) {
    if (receiver.items.size() > widestChoiceIn(home))
      return callAttribute(call.arguments.front().value = Value::unknown(), call);
    Value result;
    for (const Value &each : receiver.items)
      result = store.join(result, callAttribute(call.arguments.front().value = each, call));
    return result;
  }
  noteHook(call);
  if (callee.has(Resolved)) {
    const Value methods = lookUp(callee);
    if (call.name == "forward" && receiver.is(Type::Model))
      return callModel(receiver, call.withoutFirst(), methods);
    Call unbound = call;
    unbound.isMethod = false;
    return callValue(methods, unbound);
  }
  if (receiver.scope && among<"registers-tensor">(call.name))
    return callModelMethod(call);
  if (receiver.is(Type::Class) && roleOf(("." + call.name).str()) == Role::Pretrained)
    return instanceOf(*receiver.scope);
  if (const std::optional<Value> tokens =
          receiver.scope && call.name != "pad" && !call.find(-1, "return_tensors")
              ? std::nullopt
              : tokenize({}, call))
    return *tokens;

  std::optional<Value> member = superMemberOf(callee);
  if (!member)
    member = readMember(receiver, callee, call.name);
  if (const Value *item = receiver.itemNamed(call.name); item && !receiver.isDict)
    member = *item;
  const Call plain = call.withoutFirst();
  Value result;
  if (member && receiver.is(Type::Object, Type::Model))
    noteTraining(call);
  for (const Value &other : overridesOf(receiver, call.name))
    result = store.join(result, callValue(other, plain));
  if (receiver.scope && !receiver.maker && receiver.is(Type::Object, Type::Model) &&
      !isOneOf(callee[0].word(), {"self", "this"}))
    addOpenCall({.name = call.name.str(), .base = receiver.scope->name().str()}, plain);
  if (member && call.name == "forward" && receiver.is(Type::Model))
    return store.join(result, callModel(receiver, plain, *member));
  if (member)
    return store.join(result, callValue(*member, plain));
  if (result.is(Type::Unset))
    noteOpenCall({}, call);
  return store.join(result, callMethod(call));
}

Value Solver::callChoice(const Value &choice, const Call &call) {
  Value result;
  for (const Value &each : choice.items)
    if (choice.items.size() <= widestChoiceIn(home) || !each.scope) {
      result = store.join(result, callValue(each, call));
    } else if (each.is(Type::Function)) {
      addOpenCall({.target = record.spotOf(each.scope->node)}, call);
      result = store.join(result, callUnknown(call));
    } else {
      // Any of the classes may be the one.
      result = store.join(result, !each.is(Type::Class)          ? callValue(Value{each.type}, call)
                                  : factsOf(*each.scope).isModel ? Value{Type::Model}
                                                                 : Value::unknown());
    }
  return result;
}

Value Solver::callValue(const Value &callee, const Call &call) {
  if (callee.opening)
    return callEnclosed(callee, call);
  if (callee.wrapper)
    return callWrapper(*callee.wrapper, call);
  switch (callee.type) {
  case Type::Library:
    return callee.keys ? makeTuple(callee.names(), call) : callLibrary(callee.path, call);
  case Type::Function:
    return callFunction(callee, call);
  case Type::Choice:
    return callChoice(callee, call);
  case Type::Class:
    return construct(*callee.scope, call);
  case Type::Model:
    if (!callee.scope)
      noteOpenCall(callee, call);
    return callModel(callee, call);
  case Type::Unreadable:
    if (isInStep() && (call.takesDeviceTensor() || isBrokenFile(callee.path)))
      noteGap(isBrokenFile(callee.path) ? Gap::BrokenFile : Gap::MissingModule, *call.node,
              callee.path);
    if (!call.takesDeviceTensor() && !looksLikeModel(call))
      return callee;
    break;
  case Type::Object:
    if (const std::optional<Value> method = memberOf(callee, "__call__");
        method && method->is(Type::Function, Type::Choice))
      return callValue(*method, call);
    break;
  default:
    break;
  }
  if ((*call.node)[0].has(Resolved)) {
    activity.usesDevice = true;
    emit({.what = Event::Unlinked, .node = call.node, .name = call.name});
    return callUnknown(call);
  }
  noteOpenCall(callee, call);
  Value result = looksLikeModel(call) ? callModel({Type::Model}, call) : callUnknown(call);
  // The entry may be a class.
  result.isFromTable = callee.isFromTable && result.is(Type::Unknown);
  return result;
}

bool Solver::looksLikeModel(const Call &call) const {
  if (frame->unit.language != Language::Python)
    return false;
  if (isNamedLikeModel(call.name))
    return true;
  const Node &node = *call.node;
  if (!isTorch() || !context.pace.isRare() || call.isMethod || !node.is(Kind::Call) ||
      call.arguments.empty() || among<"input-functions">(call.name) || among<"losses">(call.name) ||
      among<"not-models">(call.name))
    return false;
  const Value &input = call.arguments.front().value;
  if (!input.is(Type::Unknown, Type::MaybeTensor, Type::Tensor))
    return false;
  const Variable *holder =
      node.up().is(Kind::Assign) ? frame->unit.variableOf(node.up()[0]) : nullptr;
  const StringRef method = methodCalledOn(node).calleeName();
  return input.place == Place::Device || (context.skipsGradients && input.place != Place::Host) ||
         among<"tensor-only-methods">(method) ||
         isOneOf(method, {"argmax", "cpu", "item", "nonzero"}) ||
         (holder && holder->usage.asTensor && !holder->usage.isMovedToDevice);
}

Value Solver::callModel(const Value &model, const Call &call, const Value &forward) {
  const Framework owner = frameworkOfModel(model);
  if (owner != framework && owner != Framework::None)
    return {Type::Array, Place::Host};
  if (model.path == "torch.jit")
    noteBreak(*call.node, "scripted-module");
  activity.showsFramework |= owner == framework;
  activity.usesDevice = true;
  const Node &callee = (*call.node)[0];
  // A layer that is made on the spot only stands for a function.
  const bool isPart = dependsOnLoopVariable(callee) ||
                      (callee.is(Kind::Call) && &callee == model.maker && !model.scope);
  const bool isLoss =
      among<"loss-layers">(model.path) || (model.scope && among<"losses">(model.scope->name()) &&
                                           !isNamedLikeModel(model.scope->name()));
  activity.runsModel |= !isPart && !isLoss;
  activity.findsLoss |= isLoss;
  if (guesses && frame->scope.node->contains(*call.node))
    guesses[call.node->ordinal].runsModel = true;
  const Activity before = activity;
  for (const Argument &argument : call.arguments)
    noteArrival(argument.value);
  Value method = forward;
  if (forward.is(Type::Unset))
    for (const StringRef name : {"forward", "call", "__call__"})
      if (const std::optional<Value> found = memberOf(model, name);
          found && found->is(Type::Function) && method.is(Type::Unset))
        method = *found;
  Value result;
  if (method.is(Type::Function, Type::Choice) && !context.isTrial) {
    Call given = call;
    if (callee.has(Resolved))
      given.arguments.insert(given.arguments.begin(), {"", &callee[0], model});
    result = callValue(method, given);
    activity.runsModel = before.runsModel;
    activity.holdsSteps = before.holdsSteps;
    // A compiled part of a model is no region of the step's own.
    activity.entersRegion = before.entersRegion;
  }
  activity.entersRegion |= method.wrapper && method.wrapper->inner.wrapper &&
                           method.wrapper->inner.wrapper->inner.opening;
  if (!result.is(Type::Unknown, Type::MaybeTensor, Type::Unset) && result.place != Place::Host)
    return result;
  if (isUnder(model.path, "torch.nn") && !model.scope)
    return resultOfLayer(model, call);
  return result.is(Type::Tensor) && frame->unit.language == Language::Python
             ? result
             : Value::maybeTensor(Place::Device);
}

Value Solver::callUnknown(const Call &call) {
  if (call.takesDeviceTensor())
    return Value::maybeTensor(among<"losses">(call.name) ? Place::Device : Place::Unknown);
  // What is made only from data on the host is there too. Nothing tells a plain function of C++,
  // such as `load_image(path)`, of a device.
  Value result = Value::unknown();
  auto any = [&](auto test) {
    return llvm::any_of(call.arguments, [&](const Argument &each) { return test(each.value); });
  };
  const Node &callee = (*call.node)[0];
  if ((any([](const Value &value) {
         return value.place == Place::Host && !value.is(Type::Text);
       }) ||
       (callee.has(Resolved) && callee.is(Kind::Name))) &&
      !any([](const Value &value) {
        return value.is(Type::Model, Type::Object) ||
               (value.is(Type::Options) && value.place > Place::Host);
      }))
    result.place = Place::Host;
  if (callee.has(Resolved))
    for (const Argument &argument : call.arguments)
      if (argument.node->has(ByReference) && argument.value.is(Type::None, Type::Number))
        bind(*argument.node, result);
  return result;
}

Value Solver::callFunction(const Value &function, const Call &call) {
  const Scope &scope = *function.scope;
  // A test's helpers and a test's way of calling say nothing of the program.
  if (home.holdsTests && scope.unit != &home)
    return callUnknown(call);
  if (scope.unit->language == Language::Cxx && scope.name() == "__init__" &&
      (*call.node)[0].is(Kind::Name) &&
      (call.arguments.empty() || call.arguments.front().node != call.node)) {
    Value instance = instanceOf(*scope.owner());
    factsOf(*scope.owner()).isConstructed = true;
    Call made = call;
    made.arguments.insert(made.arguments.begin(), {"", call.node, instance});
    const bool isPartOfStep =
        !instance.is(Type::Model) && llvm::any_of(call.arguments, [](const Argument &each) {
          return each.value.mayBeTensor() || each.value.holdsDeviceTensor() ||
                 each.value.is(Type::Object);
        });
    const llvm::SaveAndRestore once(context.pace, isPartOfStep ? context.pace : Pace());
    callFunction(function, made);
    return instance;
  }
  const SmallVector<Value, 6> parameters = parametersFor(function, call);
  const Outcome outcome = enter(scope, parameters, *call.node);
  if (!context.isTrial && !isInTest() &&
      (outcome.activity.runsModel || outcome.activity.findsLoss) &&
      round.called.insert(&scope).second)
    round.summary.called.push_back(record.spotOf(scope.node));
  if (!scope.decorators().empty() && isInStep())
    runDecorators(scope, parameters, *call.node);
  for (auto [index, value] : llvm::enumerate(outcome.parameters))
    if (const Argument *given = call.find(index);
        given && scope.parameters()[index].has(ByReference) && given->node != call.node &&
        given->node->is(Kind::Name, Kind::Attribute) &&
        value.digest() != parameters[index].digest())
      bind(*given->node, value);
  return outcome.value;
}

void Solver::setPaceFor(const Scope &function, ArrayRef<Value> parameters, const Node &at) {
  Pace &pace = context.pace;
  if (const RootRule *rule = ruleFor(function)) {
    const Pace own{.frequency = rule->collates ? Frequency::PerBatch : Frequency::PerStep,
                   .cause = function.node,
                   .depth = static_cast<unsigned>(sites.size() + 1),
                   .isTraced = rule->isTraced && !isTorch()};
    if (pace.frequency < own.frequency || (own.isTraced && !pace.isTraced) || rule->collates)
      pace = own;
    pace.isInModel |= rule->isInModel;
    if (at.exists() && llvm::any_of(parameters, std::mem_fn(&Value::holdsDeviceTensor)))
      context.calledRoot = function.node;
    return;
  }
  if (pace.isRare())
    return;
  const Scope *owner = function.owner();
  if (isOneOf(function.name(), {"setup", "build"}) ||
      (function.name() == "__getitem__" && !at.is(Kind::Subscript)) ||
      isNamedIn(record.options.removedRoots, function) ||
      (owner && pace.isStep() && function.unit->language == Language::Cxx &&
       derivesFrom(instanceOf(*owner),
                   [](StringRef name) { return isUnder(name, "torch.data"); })) ||
      savesCheckpoint((*function.node)[1], *function.unit, false))
    pace = {};
}

int64_t Solver::allowanceFor(const Scope &function, ArrayRef<Value> parameters) const {
  const bool startsHere =
      root->isFunction()
          ? root->name() == "main"
          : !StringRef(record.moduleOf(home).interface.path).ends_with("/__init__.py");
  if (startsHere || home.language == Language::Cxx ||
      llvm::any_of(parameters,
                   [](const Value &value) { return value.is(Type::Loader, Type::Optimizer); }))
    return fuelForEachFile;
  auto constructs = [](const Scope *each) { return each->name() == "__init__"; };
  if (context.pace.isRare() && (constructs(&function) || llvm::any_of(stack, constructs)))
    return constructorAllowance;
  return context.pace.isRare() && !context.isTrial ? setUpAllowance : stepAllowance;
}

/// `at` is absent for a root.
Solver::Outcome Solver::enter(const Scope &function, ArrayRef<Value> parameters, const Node &at,
                              bool feedsSteps) {
  const llvm::SaveAndRestore outer(context);
  if (at.exists())
    noteEntry(function);
  const Opening opening = std::exchange(context.opening, {});
  setPaceFor(function, parameters, at);
  context.isInRareArm = context.isDecidedByData = false;
  const Pace &pace = context.pace;
  uint64_t key =
      mixed(static_cast<unsigned>(pace.frequency) | pace.isTraced << 2 | pace.isInner << 3 |
                pace.isInModel << 4 | context.isTrial << 5 | context.isInStrategy << 6 |
                feedsSteps << 7 | (context.doubt != nullptr) << 8 | pace.predicts << 9 |
                context.isWhole << 10 | (context.tracedStep != nullptr) << 11 | context.when << 12,
            &function);
  // A recursion may make ever longer names, as `x.base` does, and ever more wrappers.
  const bool isRecursive = llvm::is_contained(stack, &function);
  for (const Value &parameter : parameters)
    key = mixed(key, isRecursive ? parameter.outline() : parameter.digest());
  // A nested function also depends on the variables around it.
  if (function.parent->isFunction() && !isRecursive)
    key = mixed(key, round.contextCounts.lookup(function.parent), frameOf(*function.parent).mark());
  key >>= 1;
  if (const auto known = round.outcomes.find(key); known != round.outcomes.end()) {
    activity.add(known->second.activity);
    return known->second;
  }
  if (at.exists() && !mayFollow(at))
    return {Value::unknown()};
  const bool isElsewhere = function.unit != &home && at.exists();
  const llvm::SaveAndRestore limit(
      fuelAtLimit, !isElsewhere
                       ? std::nullopt
                       : std::optional(fuelAtLimit ? *fuelAtLimit
                                                   : fuel - (allowanceFor(function, parameters) *
                                                             record.options.generosity)));
  // A model's parts are what a step runs, so its constructors always count.
  const bool buildsModel =
      function.name() == "__init__" && !parameters.empty() && parameters.front().scope &&
      (parameters.front().is(Type::Model) || parameters.front().scope->unit == &home);
  const int64_t left = fuel - fuelAtLimit.value_or(0);
  const bool gains = isElsewhere && gainsByFollowing(parameters, at, pace.isRare());
  // About half of a function's nodes are evaluated.
  const int64_t price = gains ? function.unit->pieces[function.piece].size / 2 : stepAllowance;
  if (isElsewhere && function.node->ordinal == 0 && !buildsModel && price > left) {
    record.skip(function, gains ? 2 * (left + 1) : 0);
    // It is run once for the whole project instead, with what its own file says of its parameters.
    const Call call = Call{&at}.with(parameters);
    context.opening = opening;
    if (isInStep() && !ruleFor(function))
      addOpenCall({.target = record.spotOf(function.node)}, call);
    return {conformed(callUnknown(call), *function.node, *function.unit)};
  }
  // This ends a recursion, once it brings no new values.
  round.outcomes[key] = {Value::unknown()};
  const std::shared_ptr<Frame> earlier = isRecursive ? round.frames[&function] : nullptr;
  const Outcome outcome = runBody(function, parameters, at, feedsSteps);
  if (isRecursive)
    round.frames[&function] = earlier;
  return round.outcomes[key] = outcome;
}

Solver::Outcome Solver::runBody(const Scope &function, ArrayRef<Value> parameters, const Node &at,
                                bool feedsSteps) {
  record.use(function);
  ++round.contextCounts[&function];
  if (!context.isTrial)
    round.reached.insert(&function);
  if (isInStep())
    round.stepped.insert(&function);
  if (context.pace.isTraced && !context.isTrial)
    round.traced.insert(&function);
  const auto own = round.frames[&function] = std::make_shared<Frame>(function);
  own->feedsSteps = feedsSteps;
  const llvm::SaveAndRestore inside(frame, own.get());
  const llvm::SaveAndRestore kept(guesses, function.unit == &home || !context.pace.isRare()
                                               ? record.guessesOf(function)
                                               : nullptr);
  const Activity before = std::exchange(activity, {});
  stack.push_back(&function);
  sites.push_back(&at);
  for (const auto &[parameter, value] : llvm::zip(function.parameters(), parameters)) {
    if (guesses && !context.isTrial)
      guesses[parameter.ordinal].join(Guess::of(value));
    bind(parameter[0], value);
  }
  execute((*function.node)[1]);
  stack.pop_back();
  sites.pop_back();

  Outcome outcome{own->returned, activity};
  if (outcome.value.isExact && !outcome.value.is(Type::Options)) {
    outcome.value.isExact = false;
    outcome.value.holds = outcome.value.fails = always;
  }
  if (own->yields)
    outcome.value.generator =
        new (store.memory) Generator{&function, parameters.copy(store.memory), own->yieldsSteps};
  else if (function.node->declared != Declared::Nothing &&
           outcome.value.is(Type::Unset, Type::Unknown, Type::MaybeTensor))
    outcome.value = conformed(outcome.value, *function.node, *function.unit);
  if (llvm::any_of(function.parameters(), [](const Node &each) { return each.has(ByReference); })) {
    SmallVector<Value, 6> last;
    for (const Node &parameter : function.parameters())
      last.push_back((*own)[*function.unit->variableOf(parameter[0])]);
    outcome.parameters = ArrayRef(last).copy(store.memory);
  }
  activity.add(before);
  return outcome;
}

Value Solver::functionValue(const Scope &function) {
  const Value plain{.type = Type::Function, .scope = &function};
  if (function.decorators().empty())
    return plain;
  if (const auto [known, isNew] = decorated.try_emplace(&function, plain); !isNew)
    return known->second;
  Value value = plain;
  for (const Node &decorator : llvm::reverse(function.decorators())) {
    // One of the project's own is not run: `runDecorators` looks at what it puts around the call.
    const Node &name = withoutArguments(decorator);
    const Value kind = name.is(Kind::Name, Kind::Attribute) &&
                               function.unit->pathOf(name).empty() && name.is(Kind::Attribute)
                           ? Value()
                           : evaluateIn(*function.parent, name);
    if (!kind.is(Type::Library) && !kind.wrapper)
      continue;
    if (kind.is(Type::Library) && roleOf(kind.path) == Role::DefineOperator) {
      addHook(value = enclosed(plain, {Region::Opaque, &decorator}));
      continue;
    }
    const Value applied = decorator.is(Kind::Call) ? evaluateIn(*function.parent, decorator) : kind;
    const Value &base = applied.wrapper ? applied.wrapper->inner : applied;
    if (!base.is(Type::Library))
      continue;
    if (function.unit == &home)
      noteCompiled(base.path, plain);
    Call call{&decorator, "", {{"", function.node, value}}};
    if (applied.wrapper)
      llvm::append_range(call.arguments, applied.wrapper->given);
    const llvm::SaveAndRestore always(context, Context{.isTrial = function.unit != &home});
    std::optional<Value> wrapped = callRegion(roleOf(base.path), base.path, call);
    if (!wrapped)
      wrapped = callTracer(roleOf(base.path), base.path, call);
    if (wrapped && (wrapped->wrapper || wrapped->opening || wrapped->is(Type::Array)))
      value = *wrapped;
  }
  return decorated[&function] = value;
}

ArrayRef<const Scope *> Solver::wrappersIn(const Scope &decorator) {
  const auto [entry, isNew] = wrappers.try_emplace(&decorator);
  if (!isNew)
    return entry->second;
  const std::deque<Scope> &scopes = decorator.unit->scopes;
  for (size_t index = decorator.node->link;
       index < scopes.size() && scopes[index].piece == decorator.piece; ++index)
    if (isWrapperIn(scopes[index], decorator))
      entry->second.push_back(&scopes[index]);
  return entry->second;
}

void Solver::runDecorators(const Scope &function, ArrayRef<Value> parameters, const Node &at) {
  for (const Node &decorator : function.decorators()) {
    const Node &name = withoutArguments(decorator);
    const Value own = name.is(Kind::Name) || !function.unit->pathOf(name).empty()
                          ? evaluateIn(*function.parent, name)
                          : Value();
    if (!own.is(Type::Function, Type::Class) || !own.scope)
      continue;
    record.use(*own.scope);
    Call call{at.exists() ? &at : &decorator};
    for (const Value &value :
         parameters.take_front(llvm::count_if(function.parameters(), [](const Node &parameter) {
           return parameter.word().empty();
         })))
      call.arguments.push_back({"", call.node, value});
    const llvm::SaveAndRestore unchanged(activity);
    const llvm::SaveAndRestore known(round.callsUnknown);
    if (own.is(Type::Class)) {
      if (!decorator.is(Kind::Call))
        callSpecial(instanceOf(*own.scope), "__call__", call);
      continue;
    }
    // In a large project, one decorator may be around thousands of functions.
    const bool runsOnce = own.scope->unit != &home && record.options.generosity == 1;
    for (const Scope *inner : wrappersIn(*own.scope)) {
      const uint64_t way = mixed(call.takesDeviceTensor(), inner, context.when, context.doubt) >> 1;
      if (!runsOnce || round.wrapped.insert(way).second)
        enter(*inner, parametersFor({.type = Type::Function, .scope = inner}, call), *call.node);
    }
  }
}

} // namespace tidy::source
