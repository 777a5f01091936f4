// The parts of PyTorch and PyTorch/XLA that are no tensor functions.

#include "passes/python/Interpreter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

/// Those in `torch` itself, apart from the classes.
bool givesNoTensor(StringRef name) {
  return (name != "is_nonzero" && isOneOf(name.split('_').first, {"is", "get", "set", "are", "has",
                                                                  "can", "use", "typename"})) ||
         isOneOf(name, {"autocast", "no_grad", "enable_grad", "inference_mode", "finfo", "iinfo",
                        "manual_seed", "initial_seed", "seed", "load", "save", "result_type",
                        "promote_types", "broadcast_shapes", "sym_int", "sym_max", "sym_min"}) ||
         (name.starts_with("_") && !torchFunction(name).dataShape) ||
         (llvm::isUpper(name.front()) && !name.ends_with("Tensor"));
}

bool givesPair(StringRef layer) {
  return isOneOf(layer.rsplit('.').second,
                 {"LSTM", "LSTMCell", "GRU", "RNN", "MultiheadAttention"});
}

/// A list of modules remembers only the file's own classes.
Value ownModel(const Value &item) {
  return item.is(Type::Model) && item.scope ? item : Value{Type::Model};
}

bool readsClock(const Scope &function) {
  return findWithin(*function.node, [](const Node &node) {
    return isOneOf(node.calleeName(),
                   {"time", "perf_counter", "monotonic", "elapsed_time", "timer"});
  });
}

} // namespace

Value Interpreter::makeLayer(StringRef path, const Call &call) {
  Value layer{.type = Type::Model, .path = path, .maker = call.node};
  if (call.name == "ModuleList")
    layer.items =
        store.listOf(call.find(0) ? ownModel(store.itemOf(call.value(0))) : Value()).items;
  if (call.name == "Sequential" && !call.arguments.empty()) {
    const Argument &last = call.arguments.back();
    const Value value = last.keyword == "*" ? store.itemOf(last.value) : last.value;
    if (value.is(Type::Model) && (value.scope || givesPair(value.path)))
      layer.items = store.listOf(value).items;
  }
  // It calls what it is given, as an `activation`.
  for (const Argument &argument : call.arguments)
    if (argument.value.is(Type::Function))
      suspect(argument.value, false);
  return layer;
}

Value Interpreter::resultOfLayer(const Value &layer, const Call &call) {
  if (layer.path.ends_with("Sequential") && !layer.items.empty())
    return callModel(layer.items.front(),
                     {call.node, call.name, {{"", call.node, Value::maybeTensor(Place::Device)}}});
  Value result = Value::tensor(Place::Device);
  if (givesPair(layer.path))
    return store.tupleOf(
        {result, layer.path.ends_with("LSTM") ? store.tupleOf({result, result}) : result});
  result.shape = call.node;
  result.isScalar = layer.path.ends_with("Loss") && layer.maker &&
                    !layer.maker->argument(-1, "reduction").exists();
  if (result.isScalar)
    result.element = Element::Float;
  return result;
}

Value Interpreter::makeLoader(const Call &call) {
  collateWith(call.value(-1, "collate_fn"), *call.node);
  Value loader =
      store.listOf({.type = framework == Framework::Torch ? Type::MaybeTensor : Type::Array,
                    .place = Place::Host,
                    .element = Element::Unknown,
                    .number = {Origin::HostData, call.node}});
  loader.type = Type::Loader;
  loader.place = Place::Host;
  loader.maker = call.node;
  return loader;
}

Value Interpreter::deviceLoaderOf(Value loader) {
  loader.items = store.listOf(Value::maybeTensor(Place::Device)).items;
  loader.maker = loader.is(Type::Loader) ? loader.maker : nullptr;
  loader.type = Type::Loader;
  loader.place = Place::Device;
  return loader;
}

std::optional<Value> Interpreter::callXla(StringRef path, const Call &call) {
  if (isUnder(path, "torch_neuronx") || isUnder(path, "torch_neuron") ||
      isUnder(path, "torch.neuron")) {
    if (call.name != "trace")
      return std::nullopt;
    const Origin extent = call.value(1, "example_inputs").anyExtent();
    const llvm::SaveAndRestore once(
        context.heat, Heat{.level = Heat::Step, .cause = call.node, .isInModel = true});
    if (extent.cause == Origin::Longest || extent.cause == Origin::Unpadded)
      emit({.what = Event::TracedLength,
            .node = call.node,
            .subject = &call.operand(1, "example_inputs"),
            .origin = extent});
    if (const auto padding = pending.find(extent.at); padding != pending.end())
      emit(padding->second);
    if (const Value &function = call.value(0, "func"); function.is(Type::Function)) {
      Call example{call.node};
      example.arguments.assign(4, {"", call.node, Value::tensor(Place::Device)});
      example.arguments.truncate(
          std::clamp<size_t>(call.value(1, "example_inputs").items.size(), 1, 4));
      callValue(function, example);
    }
    return Value{Type::Model};
  }
  if (!isUnder(path, "torch_xla"))
    return std::nullopt;
  if (isOneOf(call.name, {"device", "xla_device"}))
    return Value{Type::Device, Place::Device};
  if (isOneOf(call.name, {"MpDeviceLoader", "ParallelLoader"}))
    return deviceLoaderOf(call.value(0, "loader"));
  if (call.name == "optimizer_step")
    work.update = call.node;
  work.endsStep |= isOneOf(call.name, {"sync", "mark_step", "step"}) ||
                   (call.name == "optimizer_step" && call.find(1, "barrier") &&
                    call.value(1, "barrier").constant != 0);
  if (isOneOf(call.name, {"launch", "spawn"}) && call.value(0).is(Type::Function))
    callValue(call.value(0), {call.node});
  if (path.contains("syncfree"))
    return Value{Type::Optimizer};
  if (isOneOf(call.name, {"all_reduce", "all_gather", "reduce_scatter"}))
    return Value::maybeTensor(Place::Device);
  return Value::unknown();
}

std::optional<Value> Interpreter::callTorchLibrary(StringRef path, Call &call) {
  if (const std::optional<Value> result =
          framework == Framework::Torch ? callXla(path, call) : std::nullopt)
    return result;
  if (!isUnder(path, "torch"))
    return std::nullopt;
  if (call.name == "DataLoader")
    return makeLoader(call);
  if (call.name == "TensorDataset")
    return Value{.type = Type::Object, .path = path};
  if (framework != Framework::Torch)
    return Value{Type::Array, Place::Host};
  if (path == "torch.device")
    return Value{Type::Device, call.value(0, "type").path == "cpu" ? Place::Host : Place::Device};
  if (path == "torch.cuda.synchronize" && !readsClock(frame->scope))
    emit({Event::Synchronize, call.node});
  if (isOneOf(path, {"torch.autograd.backward", "torch.autograd.grad"}))
    work.findsGradients = true;
  if (path == "torch.autograd.grad")
    return store.listOf(Value::tensor(Place::Unknown, Element::Float));
  if (isUnder(path, "torch.distributions") && llvm::isUpper(call.name.front()) &&
      call.takesDeviceTensor())
    return Value{.type = Type::Object, .place = Place::Unknown, .path = path};
  if (isUnder(path, "torch.optim") && !path.contains("lr_scheduler") && !path.contains("swa_utils"))
    return Value{.type = Type::Optimizer, .maker = call.node};
  if (path == "torch.utils.checkpoint.checkpoint")
    return callValue(call.value(0), call.withoutFirst());
  if (path == "torch.autograd.Variable")
    return call.value(0);
  if (isOneOf(call.name, {"Parameter", "Buffer", "clip_grad_norm_"}))
    return Value::tensor(Place::Device,
                         call.name == "Buffer" ? call.value(0).element : Element::Float);
  if (call.name.ends_with("DataParallel"))
    return call.value(0).is(Type::Model) ? call.value(0) : Value{Type::Model};
  if (isUnder(path, "torch.nn") && llvm::isUpper(call.name.front()))
    return makeLayer(path, call);
  if (path == "torch.Size")
    return call.value(0);
  call.isMethod |= path.starts_with("torch.Tensor.") && call.find(0);
  // An operator may be named with its overload, as in `aten.nonzero.default`.
  const std::string name =
      path.consume_front("torch.ops.aten.") ? path.split('.').first.str() : torchNameOf(path);
  if (name.empty() || givesNoTensor(name))
    return call.name == "save" || call.name.starts_with("is_") ? Value::ofNumber()
                                                               : Value::unknown();
  call.name = strings.save(name);
  return callTensorFunction(call);
}

Value Interpreter::callModelMethod(const Call &call) {
  Value model = call.value(0);
  const StringRef name = call.name;
  if (isOneOf(name, {"forward", "generate", "apply", "predict_on_batch", "train_on_batch"}) &&
      (name != "apply" || framework == Framework::Jax))
    return callModel(name == "forward" ? model : Value{Type::Model}, call.withoutFirst());
  if (isOneOf(name, {"register_buffer", "register_parameter"}) && model.scope &&
      call.value(1).is(Type::Text)) {
    Value buffer = Value::tensor(Place::Device, call.value(2).element);
    fields[{model.scope, call.value(1).path}] = buffer;
  }
  if (name == "apply" && call.value(1).is(Type::Function))
    callValue(call.value(1), {call.node, "", {{"", call.node, {Type::Model}}}});
  if (isOneOf(name, {"append", "extend", "insert", "add_module"}) && !model.items.empty()) {
    const Value &added = call.arguments.back().value;
    const Value item = ownModel(name == "extend" ? store.itemOf(added) : added);
    model.items = store.listOf(store.join(model.items.front(), item)).items;
    replaceReceiver(call, model);
  }
  if (isOneOf(name, {"state_dict", "parameters", "buffers"}))
    return store.listOf(Value::tensor(model.place == Place::Unset ? Place::Unknown : model.place));
  if (isOneOf(name, {"named_parameters", "named_buffers"}))
    return store.listOf(store.tupleOf({{Type::Text}, Value::tensor(Place::Device)}));
  if (!isOneOf(name, {"to", "cuda", "cpu", "train", "eval", "half", "float", "double", "bfloat16",
                      "requires_grad_", "apply"}))
    return callUnknown(call);
  if (isOneOf(name, {"to", "cuda", "cpu"})) {
    model.place = name == "cpu" || call.value(1).path == "cpu" ? Place::Host : Place::Device;
    // A module moves in place.
    if (frame->find(call.operand(0).text))
      frame->set(call.operand(0).text, model);
  }
  // It is converted once, and then computes in that type on every step.
  const llvm::SaveAndRestore always(context.heat, Heat{Heat::Step});
  noteDType(call);
  return model;
}

} // namespace tidy::python
