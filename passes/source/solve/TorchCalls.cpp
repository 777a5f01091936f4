// The parts of PyTorch and PyTorch/XLA that are no tensor functions.
#include "passes/source/library/Dynamo.h"
#include "passes/source/solve/Solver.h"

namespace tidy::source {

Value Solver::makeLayer(StringRef path, const Call &call) {
  Value layer{.type = Type::Model, .path = path, .maker = call.node};
  if (call.name == "ModuleList") {
    const Value item = store.itemOf(call.value(0));
    layer.items = store
                      .listOf(!call.find(0)                         ? Value()
                              : item.scope || item.is(Type::Choice) ? item
                                                                    : Value{Type::Model})
                      .items;
  }
  if (call.name == "Sequential" && !call.arguments.empty()) {
    const Argument &last = call.arguments.back();
    const Value value = last.keyword == "*" ? store.itemOf(last.value) : last.value;
    if (value.is(Type::Model) && (value.scope || among<"layers-that-give-pairs">(value.path)))
      layer.items = store.listOf(value).items;
  }
  // It calls what it is given, as an `activation`.
  for (const Argument &argument : call.arguments)
    if (argument.value.is(Type::Function) && &frame->unit == &home)
      suspect(argument.value, false);
  return layer;
}

Value Solver::resultOfLayer(const Value &layer, const Call &call) {
  if (layer.path.ends_with("Sequential") && !layer.items.empty())
    return callModel(layer.items.front(), call.with(Value::maybeTensor(Place::Device)));
  if (const std::string name = (layer.path + ".forward").str(); isInStep() && probeOf(name))
    noteBreak(*call.node, name);
  Value result = Value::tensor(Place::Device);
  if (among<"layers-that-give-pairs">(layer.path))
    return store.tupleOf(
        {result, layer.path.ends_with("LSTM") ? store.tupleOf({result, result}) : result});
  if (among<"loss-layers">(layer.path) && layer.maker &&
      !layer.maker->argument(-1, "reduction").exists()) {
    result.rank = 0;
    result.element = Element::Float;
  }
  return result;
}

Value Solver::makeLoader(const Call &call) {
  collateWith(call.value(-1, "collate_fn"), *call.node);
  Value loader = store.listOf({.type = isTorch() ? Type::MaybeTensor : Type::Array,
                               .place = Place::Host,
                               .element = Element::Unknown,
                               .number = {Origin::HostData, call.node}});
  loader.type = Type::Loader;
  loader.place = Place::Host;
  loader.maker = call.node;
  return loader;
}

Value Solver::deviceLoaderOf(Value loader) {
  loader.items = store.listOf(Value::maybeTensor(Place::Device)).items;
  loader.maker = loader.is(Type::Loader) ? loader.maker : nullptr;
  loader.type = Type::Loader;
  loader.place = Place::Device;
  loader.scope = nullptr;
  loader.keys = nullptr;
  loader.isItemised = false;
  return loader;
}

Value Solver::traceExample(const Call &call) {
  const Value &example = call.value(1, "example_inputs");
  const Origin extent = example.anyExtent();
  const llvm::SaveAndRestore once(context.pace, stepAt(*call.node));
  context.pace.isInModel = true;
  noteRoot(*call.node, "a trace for Neuron");
  if (extent.cause == Origin::Longest || extent.cause == Origin::Unpadded)
    emit({.what = Event::TracedLength,
          .node = call.node,
          .subject = &call.operand(1, "example_inputs"),
          .origin = extent});
  if (const auto padding = round.sizes.find(extent.at); padding != round.sizes.end())
    emit(Note(padding->second));
  if (const Value &function = call.value(0, "func"); function.is(Type::Function))
    callValue(function, call.with(SmallVector<Value>(std::clamp<size_t>(example.items.size(), 1, 4),
                                                     Value::tensor(Place::Device))));
  return {Type::Model};
}

std::optional<Value> Solver::callXla(Role role, const Call &call) {
  if (!isTorch())
    return std::nullopt;
  switch (role) {
  case Role::TraceExample:
    return traceExample(call);
  case Role::Accelerator:
    return Value{Type::Options, Place::Device};
  case Role::DeviceLoader:
    return deviceLoaderOf(call.value(0, "loader"));
  case Role::XlaUpdate:
    activity.update = call.node;
    activity.endsStep |= call.find(1, "barrier") && call.value(1, "barrier").constant != 0;
    return Value::unknown();
  case Role::EndStep:
    activity.endsStep = true;
    return Value::unknown();
  case Role::Launch: {
    Call given{call.node, "", {{"", call.node, Value::ofNumber()}}};
    for (const Value &item : call.value(1, "args").items)
      given.arguments.push_back({"", call.node, item});
    if (call.value(0, "fn").is(Type::Function))
      callValue(call.value(0, "fn"), given);
    return Value::unknown();
  }
  case Role::Collective:
    return Value::maybeTensor(Place::Device);
  default:
    return std::nullopt;
  }
}

std::optional<Value> Solver::callTorch(Role role, StringRef path, const Call &call) {
  if (role == Role::Loader)
    return makeLoader(call);
  if (role == Role::DataInMemory || role == Role::Handle || role == Role::Capture)
    return Value{.type = Type::Object, .path = path};
  if (!isTorch())
    return isUnder(path, "torch") ? std::optional(Value{Type::Array, Place::Host}) : std::nullopt;
  const Value &first = call.value(0);
  switch (role) {
  case Role::Device:
  case Role::Options: {
    // Of several that name the device or the type, the last counts.
    Value options{Type::Options, role == Role::Device ? Place::Unknown : Place::Unset};
    for (const Argument &argument :
         ArrayRef(call.arguments).take_front(role == Role::Device ? 1 : SIZE_MAX)) {
      const Value &given = argument.value;
      if (given.is(Type::Text) || (given.is(Type::Options) && given.place != Place::Unset)) {
        options.place = given.is(Type::Options) ? given.place
                        : given.path == "cpu"   ? Place::Host
                                                : Place::Device;
        options.isExact = given.isExact;
      }
      if (given.is(Type::Library) || (given.is(Type::Options) && given.element != Element::Unset)) {
        options.path = given.path;
        options.element = given.is(Type::Library) ? Element::Unknown : given.element;
      }
    }
    return options;
  }
  case Role::Synchronize:
    if (record.use(frame->scope); !findWithin(*frame->scope.node, [](const Node &node) {
          return among<"clocks">(node.calleeName());
        }))
      emit({Event::Synchronize, call.node});
    return Value{Type::None};
  case Role::ClipNorm:
    return Value::ofNumber(read(Event::NormClip, *call.node,
                                {"", &call.operand(0), store.leafOf(first).orUnknown()},
                                call.name));
  case Role::Backward:
  case Role::Gradients:
    activity.findsGradients = true;
    return store.listOf(Value::tensor(Place::Unknown, Element::Float));
  case Role::Distribution:
    if (!call.takesDeviceTensor())
      return Value::unknown();
    if (torchFunction(call.name).validates && !call.find(-1, "validate_args") &&
        !call.node->hasSplat() && llvm::any_of(call.arguments, [](const Argument &each) {
          return each.value.isOnDevice() || each.value.place == Place::Device;
        }))
      emit({.what = Event::Validation, .node = call.node, .name = call.name});
    return Value{.type = Type::Object, .place = Place::Unknown, .path = path};
  case Role::Optimizer:
    return Value{.type = Type::Optimizer, .path = path, .maker = call.node};
  case Role::Scheduler:
    for (const Argument &argument : call.arguments)
      if (argument.value.is(Type::Optimizer) && argument.value.maker)
        round.schedulers[argument.value.maker] = call.node;
    return Value::unknown();
  case Role::CallFirst:
    return callValue(first, call.withoutFirst());
  case Role::Weight:
    return Value::tensor(Place::Device, call.name == "Buffer" ? first.element : Element::Float);
  case Role::WrapModel:
    return first.is(Type::Model, Type::Choice) ? first : Value{Type::Model};
  case Role::Layer:
    return makeLayer(path, call);
  case Role::Model:
    return call.takesDeviceTensor() ? callUnknown(call) : Value{Type::Model};
  case Role::Save:
    if (call.operand(0).declared == Declared::Tensor)
      read(Event::Copy, *call.node, call.arguments.front(), call.name);
    return Value::ofNumber();
  case Role::Compiling:
  case Role::UnderDynamo:
  case Role::UnderExport:
  case Role::Capturing:
  case Role::Tracing: {
    const Conditions holds = role == Role::Compiling     ? whenCompiled | whenExported
                             : role == Role::UnderDynamo ? whenCompiled
                             : role == Role::UnderExport ? whenExported
                             : role == Role::Capturing   ? whenCaptured
                                                         : ordinarily;
    return Value{.type = Type::Number,
                 .element = Element::Bool,
                 .holds = holds,
                 .fails = static_cast<Conditions>(always & ~holds)};
  }
  case Role::HasCuda:
    // What runs only with CUDA today is still to be ported.
    return Value{.type = Type::Number, .element = Element::Bool, .fails = always & ~onCudaDevices};
  case Role::Exporting:
    return Value{.type = Type::Number,
                 .element = Element::Bool,
                 .odds = Odds::RarelyTrue,
                 .holds = whenGuarded};
  case Role::DefineOperator:
    for (const Argument &argument : call.arguments)
      if (argument.value.is(Type::Function))
        addHook(enclosed(argument.value, {Region::Opaque, call.node}));
    return Value::unknown();
  default:
    break;
  }
  const std::string name = torchNameOf(path);
  if (name.empty())
    return isUnder(path, "torch") && !isUnder(path, "torch.ops") ? std::optional(Value::unknown())
                                                                 : std::nullopt;
  const TorchFunction &function = torchFunction(name);
  if ((name.starts_with("_") && !function.dataShape && !function.wait) ||
      (name.starts_with("is_") && name != "is_nonzero"))
    return name.starts_with("_") ? Value::unknown() : Value::ofNumber();
  Call own = call;
  own.name = strings.save(name);
  own.isMethod = path.starts_with("torch.Tensor.") && call.find(0);
  return callTensorFunction(own);
}

} // namespace tidy::source
