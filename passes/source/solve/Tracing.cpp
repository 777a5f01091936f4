// JAX and TensorFlow, and the functions that they and `torch.compile` trace.
#include "passes/source/library/Frameworks.h"
#include "passes/source/solve/Solver.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// Whatever reads a wrapper recurses through those within it.
constexpr unsigned maxWrappers = 1000;

/// Whether `static_argnums` or the like names this parameter, or may.
bool isStatic(ArrayRef<Argument> options, int position, StringRef name) {
  return llvm::any_of(options, [&](const Argument &option) {
    if (option.keyword == "**")
      return true;
    if (!option.keyword.starts_with("static_"))
      return false;
    const Value &given = option.value;
    return llvm::any_of(given.is(Type::Container) ? given.items : given, [&](const Value &item) {
      if (item.is(Type::Text) && !item.path.empty())
        return item.path == name;
      return !item.constant || *item.constant < 0 || *item.constant == position;
    });
  });
}

} // namespace

Value Solver::wrap(const Value &function, ArrayRef<Argument> given, const Node &at) {
  return functionOf({function, given.copy(store.memory)}, at);
}

Value Solver::functionOf(const Wrapper &wrapper, const Node &at) {
  unsigned count = 0;
  for (const Wrapper *inner = &wrapper; inner; inner = inner->inner.wrapper)
    ++count;
  if (count <= maxWrappers)
    return {.type = Type::Function, .wrapper = new (store.memory) Wrapper(wrapper)};
  noteGap(Gap::CallDepth, at);
  return Value::unknown();
}

std::optional<Value> Solver::callTracer(Role role, StringRef path, const Call &call) {
  const Value &function = call.value(0, "fun");
  const bool tracesAll = role == Role::Vectorise && call.name.empty() && call.arguments.size() == 1;
  if (role == Role::Transform || role == Role::Vectorise || role == Role::Compile) {
    if (!call.find(0, "fun"))
      return wrap(Value::library(path), call.arguments, *call.node);
    if (role != Role::Compile && !tracesAll)
      return function;
    // That framework's own analysis looks inside. To this one it gives data on the host.
    if (isForeign(path))
      return Value{Type::Array, Place::Host};
    if (function.is(Type::Model))
      return function;
    SmallVector<Argument, 4> options(call.withoutFirst().arguments);
    options.push_back({"by", call.node, Value::library(path)});
    // Equinox leaves all but the arrays as they are.
    if (call.name.starts_with("filter_") || path.contains(".filter_"))
      options.insert(options.begin(), {"filtered", call.node});
    const Value compiled =
        functionOf({function, {}, call.node, ArrayRef(options).copy(store.memory)}, *call.node);
    if (!context.isTrial && compiled.wrapper && mayFollow(*call.node))
      round.tracers.push_back(compiled.wrapper);
    return compiled;
  }
  if ((role != Role::TraceOperands && role != Role::MapTree) || isForeign(path))
    return std::nullopt;
  if (role == Role::TraceOperands) {
    for (const Argument &argument : call.arguments)
      for (const Value &each :
           argument.value.is(Type::Container) ? argument.value.items : argument.value)
        if (each.is(Type::Function))
          trace(each, {call.node}, {each, {}, call.node}, true);
    return Value::maybeTensor(Place::Device);
  }
  Call leaves = call.withoutFirst();
  for (Argument &leaf : leaves.arguments)
    leaf.value = leaf.value.is(Type::Container) ? store.itemOf(leaf.value) : leaf.value;
  const Value leaf = callValue(function, leaves);
  return leaf.mayBeTensor() ? Value::maybeTensor(leaf.place) : Value::unknown();
}

Value Solver::callWrapper(const Wrapper &wrapper, Call call) {
  if (wrapper.tracer) {
    activity.showsFramework = true;
    activity.runsModel |= !among<"whole-runs">(call.name);
    activity.endsStep |=
        !wrapper.options.empty() && isUnder(wrapper.options.back().value.path, "torch_xla");
    for (const Argument &argument : call.arguments)
      noteUpload(argument.value);
    const Value result = trace(wrapper.inner, std::move(call), wrapper, false);
    if (isTorch())
      return result;
    return store.mapLeaves(result, [](const Value &leaf) {
      return leaf.is(Type::Tensor) ? Value{.type = Type::Tensor,
                                           .place = Place::Device,
                                           .element = leaf.element,
                                           .rank = leaf.rank}
                                   : Value::maybeTensor(Place::Device);
    });
  }
  auto *place = call.arguments.begin();
  for (const Argument &given : wrapper.given)
    if (given.keyword.empty())
      place = call.arguments.insert(place, given) + 1;
  for (const Argument &given : wrapper.given)
    if (!given.keyword.empty())
      call.arguments.push_back(given);
  if (!mayFollow(*call.node))
    return Value::unknown();
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  return callValue(wrapper.inner, call);
}

Value Solver::trace(const Value &function, Call call, const Wrapper &how, bool inventsArguments) {
  // The parameters that `partial` has left.
  const Value *inner = &function;
  size_t taken = 0;
  SmallVector<StringRef> named;
  for (; inner->wrapper; inner = &inner->wrapper->inner)
    for (const Argument &given : inner->wrapper->given) {
      taken += given.keyword.empty() ? 1 : 0;
      named.push_back(given.keyword);
    }
  if (!inner->is(Type::Function) || !mayFollow(*call.node) ||
      (inventsArguments && !how.options.empty() && round.traced.contains(inner->scope)))
    return Value::unknown();
  const ArrayRef<Node> all = inner->scope->parameters();
  const ArrayRef<Node> parameters =
      all.drop_front(std::min(all.size(), taken + (inner->isBound ? 1 : 0)));
  for (const Node &parameter : inventsArguments ? parameters : ArrayRef<Node>()) {
    if (!parameter.word().empty() || parameter[1].exists() ||
        llvm::is_contained(named, parameter[0].word()))
      break;
    const bool isSelf = parameter[0].word() == "self" && inner->scope->owner();
    call.arguments.push_back(
        {"", call.node, isSelf ? instanceOf(*inner->scope->owner()) : Value::unknown()});
  }
  if (inventsArguments)
    call.arguments.push_back({"**", call.node, {Type::Text}});
  const bool isFiltered = !how.options.empty() && how.options.front().keyword == "filtered";
  for (auto [index, argument] : llvm::enumerate(call.arguments)) {
    const auto *parameter = llvm::find_if(
        parameters, [&](const Node &each) { return each[0].word() == argument.keyword; });
    const size_t position = argument.keyword.empty() ? index : parameter - parameters.begin();
    if (isStatic(how.options, position,
                 position < parameters.size() ? parameters[position][0].word() : ""))
      argument.value =
          argument.value.is(Type::Number) ? Value::ofNumber() : Value{Type::Unknown, Place::Host};
    else
      argument.value = store.mapLeaves(argument.value, [&](const Value &leaf) {
        if (framework != Framework::Jax || isFiltered)
          return leaf.is(Type::Unknown) ? Value::maybeTensor(Place::Unknown) : leaf;
        return leaf.is(Type::Unknown, Type::Number, Type::Array, Type::MaybeTensor, Type::Tensor)
                   ? Value::tensor(Place::Device,
                                   leaf.element == Element::Bool ? Element::Bool : Element::Unknown)
                   : leaf;
      });
  }
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  const llvm::SaveAndRestore hot(context.pace);
  if (!context.pace.isTraced) {
    context.pace = {.frequency = Frequency::PerStep,
                    .cause = inner->scope->node,
                    .depth = static_cast<unsigned>(sites.size() + 1),
                    .isTraced = !isTorch(),
                    .isInModel = true};
    if (isNamedIn(record.options.removedRoots, *inner->scope))
      return Value::unknown();
    noteRoot(*inner->scope->node, "a function that is compiled");
  }
  const Activity before = activity;
  const Value result = callValue(function, call);
  if (!isTorch()) {
    const bool trains = activity.trains();
    activity = before;
    activity.runsModel |= trains && !inventsArguments && !among<"whole-runs">(inner->scope->name());
  }
  return result;
}

void Solver::noteKerasObject(const Node &call, StringRef name) {
  if (framework == Framework::TensorFlow && !context.isTrial)
    round.kerasObjects.try_emplace(&call, KerasObject{name, root}).first->second.isInStrategy |=
        context.isInStrategy;
}

std::optional<Value> Solver::callArrayLibrary(Role role, StringRef path, const Call &call) {
  if (role < Role::ArrayFunction)
    return std::nullopt;
  const bool isJax = frameworkOf(path) == Framework::Jax;
  if (framework != (isJax ? Framework::Jax : Framework::TensorFlow))
    return Value{Type::Array, Place::Host};
  switch (role) {
  case Role::Strategy:
    round.rootsWithStrategy.insert(root);
    return Value::unknown();
  case Role::KerasOptimizer:
  case Role::KerasModel:
    noteKerasObject(*call.node, call.name);
    return Value{.type = role == Role::KerasModel ? Type::Model : Type::Optimizer,
                 .path = "keras",
                 .maker = call.node};
  case Role::ToHost:
    return Value{.type = Type::Array,
                 .place = Place::Host,
                 .number =
                     call.value(0).holdsDeviceTensor()
                         ? read(Event::Copy, *call.node,
                                {"", &call.operand(0), Value::tensor(Place::Device)}, call.name)
                         : Origin()};
  case Role::ToDevice:
    noteUpload(call.value(0));
    return Value::maybeTensor(Place::Device);
  default:
    break;
  }
  const auto &dataShapes = (isJax ? jaxFacts() : tensorFlowFacts()).dataShapes;
  const auto rule = dataShapes.find(path);
  if (among<"array-metadata">(call.name))
    return Value::unknown();
  // `psum(1, axis)` is the number of devices.
  if (rule == dataShapes.end() &&
      (role != Role::ArrayFunction || llvm::isUpper(call.name.front()) ||
       (call.name == "psum" && call.value(0).is(Type::Number))))
    return callUnknown(call);
  activity.showsFramework = true;
  StringRef name = call.name;
  name.consume_front("reduce_");
  const Call plain{call.node, name, call.arguments};
  Value result = resultOf(plain, name);
  if (isOneOf(name, {"cast", "asarray", "array"}))
    result.isIndicator = call.value(0).element == Element::Bool;
  if (rule != dataShapes.end())
    noteDataShape(call, rule->second, path, result);
  // These take their sizes where torch's do.
  if (isOneOf(name, {"zeros", "ones", "full", "arange", "eye", "reshape"}) &&
      path.starts_with("jax.numpy"))
    noteSizes(call, name, result);
  if (among<"joins">(name))
    noteJoin(call, result);
  noteUpload(call.value(0));
  return among<"splits">(name) ? store.listOf(result) : result;
}

std::optional<Value> Solver::callTensorFlowMethod(const Call &call) {
  if (framework != Framework::TensorFlow)
    return std::nullopt;
  if (isOneOf(call.name, {"run", "experimental_run_v2"}) &&
      call.value(1, "fn").is(Type::Function)) {
    activity.runsModel = activity.showsFramework = true;
    trace(call.value(1, "fn"), call.with(call.value(2, "args").items), {{}, {}, call.node}, false);
    return Value::maybeTensor(Place::Device);
  }
  if (isOneOf(call.name, {"compile", "fit", "apply_gradients"}))
    if (auto *found = round.kerasObjects.find(call.value(0).maker);
        found != round.kerasObjects.end())
      found->second.isTrained = true;
  if (call.name == "result" ||
      (call.name == "reduce" && namesAny(call.operand(0), among<"strategies">)))
    return Value::tensor(Place::Device);
  return std::nullopt;
}

void Solver::finishStrategies() {
  const bool hasModelInside =
      llvm::any_of(round.kerasObjects, [](const auto &entry) { return entry.second.isInStrategy; });
  const bool isGlobal = round.rootsWithStrategy.contains(&home.module());
  context = {};
  for (const auto &[call, object] : round.kerasObjects) {
    // Another file may call a function from within the scope, and a copy for export belongs
    // outside.
    const bool knowsCaller =
        round.rootsWithStrategy.contains(object.root) || (isGlobal && object.isTrained);
    if (!object.isInStrategy && knowsCaller && (object.isTrained || !hasModelInside))
      emit({.what = Event::OutsideStrategy, .node = call, .name = object.name});
  }
}

} // namespace tidy::source
