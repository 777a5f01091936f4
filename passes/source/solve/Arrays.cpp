// The functions and methods of JAX, TensorFlow and Keras.
#include "passes/source/library/Frameworks.h"
#include "passes/source/solve/Solver.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {

void Solver::noteKerasObject(const Node &call, StringRef name) {
  if (framework == Framework::TensorFlow && !context.isTrial)
    round.kerasObjects.try_emplace(&call, KerasObject{name, root}).first->second.isInStrategy |=
        context.isInStrategy;
}

void Solver::noteStaticArguments(const Call &call, StringRef path, Value &result) {
  if (framework != Framework::Jax || !context.pace.isTraced || !call.takesDeviceTensor() ||
      result.extent.at == call.node)
    return;
  const auto &table = jaxStaticFacts().staticParameters;
  const auto found = table.find(path);
  if (found == table.end())
    return;
  for (const auto &[name, position] : found->second)
    for (auto [index, argument] : llvm::enumerate(call.arguments)) {
      const bool isMeant = name == "rest"
                               ? argument.keyword.empty() && std::cmp_greater_equal(index, position)
                               : &argument == call.find(position, name);
      if (!isMeant || !store.leafOf(argument.value).isOnDevice())
        continue;
      if (among<"size-parameters">(name))
        noteSize(*call.node, call.name, fresh(Origin::Read, *argument.node), result);
      else
        read(Event::Read, *call.node, {"", argument.node, Value::tensor(Place::Device)}, call.name);
    }
}

std::optional<Value> Solver::callJaxMethod(const Call &call) {
  if (framework != Framework::Jax || !call.value(0).isOnDevice())
    return std::nullopt;
  const StringRef path = strings.save("jax.Array." + call.name);
  Value result = resultOf(call, call.name);
  const auto rule = jaxFacts().dataShapes.find(path);
  if (rule != jaxFacts().dataShapes.end())
    noteDataShape(call, rule->second, path, result);
  noteStaticArguments(call, path, result);
  if (context.pace.isTraced && isOneOf(call.name, {"block_until_ready", "tobytes"}))
    read(Event::Copy, *call.node, call.arguments.front(), call.name);
  return rule != jaxFacts().dataShapes.end() ? std::optional(result) : std::nullopt;
}

Value Solver::callKerasFunction(const Call &call) {
  const StringRef name = call.name;
  if (among<"array-metadata">(name) || llvm::isUpper(name.front()))
    return Value::unknown();
  activity.showsFramework = true;
  const bool isOnDevice = call.value(0).holdsDeviceTensor();
  auto readFirst = [&](auto how) {
    return read(how, *call.node, {"", &call.operand(0), Value::tensor(Place::Device)}, name);
  };
  if (name == "convert_to_numpy")
    return {.type = Type::Array,
            .place = Place::Host,
            .number = isOnDevice ? readFirst(Event::Copy) : Origin()};
  // On JAX, Keras' control flow is that of `lax`. On PyTorch, it is Python's.
  if (const StringRef own = strings.save("jax.lax." + name);
      framework == Framework::Jax && roleOf(own) == Role::TraceOperands)
    return callTracer(Role::TraceOperands, own, call).value_or(Value::unknown());
  if (isTorch() && isOneOf(name, {"cond", "switch"}) && isOnDevice)
    readFirst(Event::Read);
  if (llvm::any_of(call.arguments,
                   [](const Argument &each) { return each.value.is(Type::Function); }))
    return callUnknown(call);
  Value result = resultOf(call, name);
  // Keras moves each operand to its device.
  if (result.place != Place::Device)
    result = Value::tensor(Place::Device, result.element);
  const auto &dataShapes = kerasFacts().dataShapes;
  if (const auto rule = dataShapes.find(("keras.ops." + name).str()); rule != dataShapes.end())
    noteDataShape(call, rule->second, rule->first(), result);
  return among<"splits">(name) ? store.listOf(result) : result;
}

std::optional<Value> Solver::callArrayLibrary(Role role, StringRef path, const Call &call) {
  if (role < Role::ArrayFunction)
    return std::nullopt;
  const bool isJax = frameworkOf(path) == Framework::Jax;
  const bool isKeras = role == Role::KerasFunction || isUnder(path, "keras");
  if (framework != (isKeras ? use.keras : isJax ? Framework::Jax : Framework::TensorFlow))
    return Value{Type::Array, Place::Host};
  if (role == Role::KerasFunction)
    return callKerasFunction(call);
  // TensorFlow works out a function of constants while it traces.
  const bool isFolded =
      !call.arguments.empty() && !path.contains("random") && call.name != "print" &&
      llvm::all_of(call.arguments, [](const Argument &each) {
        return each.value.is(Type::Number, Type::Text, Type::Array, Type::Library);
      });
  if (!isJax && context.pace.isTraced && !isFolded &&
      tensorFlowXlaFacts().uncompiled.contains(path))
    emit({.what = Event::Operator, .node = call.node, .name = path});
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
    // It leaves a tracer as it is.
    if (context.pace.isTraced)
      return call.value(0);
    return Value{.type = Type::Array,
                 .place = Place::Host,
                 .number =
                     call.value(0).holdsDeviceTensor()
                         ? read(Event::Copy, *call.node,
                                {"", &call.operand(0), Value::tensor(Place::Device)}, call.name)
                         : Origin()};
  case Role::ToDevice:
    noteArrival(call.value(0));
    return Value::maybeTensor(Place::Device);
  default:
    break;
  }
  const auto &dataShapes = (isJax ? jaxFacts() : tensorFlowFacts()).dataShapes;
  const auto rule = dataShapes.find(path);
  if (among<"array-metadata">(call.name))
    return Value::unknown();
  if (role != Role::ArrayFunction && rule == dataShapes.end()) {
    Value result = Value::tensor(Place::Device);
    noteStaticArguments(call, path, result);
  }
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
  noteStaticArguments(call, path, result);
  // These take their sizes where torch's do.
  if (isOneOf(name, {"zeros", "ones", "full", "arange", "eye", "reshape"}) &&
      path.starts_with("jax.numpy"))
    noteSizes(call, name, result);
  if (among<"joins">(name))
    noteJoin(call, result);
  noteArrival(call.value(0));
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
