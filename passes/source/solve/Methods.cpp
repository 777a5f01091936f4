// Methods that the project does not define: those of containers, modules, optimizers and
// tokenizers.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

/// A list of modules remembers only the project's own classes.
Value ownModel(const Value &item) {
  return (item.is(Type::Model) && item.scope) || item.is(Type::Choice) ? item : Value{Type::Model};
}

} // namespace

void Solver::noteNeeded(Origin origin) {
  if (origin.isData() && isInStep())
    emit({Event::Needed, origin.at});
}

void Solver::noteNeeded(const Value &value) {
  noteNeeded(value.number);
  for (const Value &item : value.is(Type::Container) ? value.items : ArrayRef<Value>())
    noteNeeded(item);
}

void Solver::noteEnvironment(const Call &call) {
  if (!among<"steps">(call.name) || !namesAny((*call.node)[0], among<"environments">))
    return;
  activity.stepsEnvironment = true;
  for (const Argument &argument : call.arguments)
    noteNeeded(argument.value);
  if (isInStep() && !context.pace.trains)
    round.rollouts.insert(record.spotOf(context.pace.cause));
}

void Solver::noteTraining(const Call &call) {
  const Value &receiver = call.value(0);
  const Node &owner = call.operand(0);
  if (among<"finds-gradients">(call.name) && !receiver.scope)
    activity.findsGradients = true;
  activity.showsFramework |= receiver.is(Type::Optimizer) ||
                             (call.name == "backward" && isTorch()) ||
                             (call.name == "gradient" && framework == Framework::TensorFlow);
  const bool steps =
      call.name == "step" &&
      (receiver.is(Type::Optimizer) || call.value(1).is(Type::Optimizer) ||
       derivesFrom(receiver, [](StringRef name) { return roleOf(name) == Role::Optimizer; }) ||
       (owner.declared == Declared::Nothing && namesAny(owner, among<"optimizers">) &&
        !namesAny(owner, among<"not-optimizers">)));
  if (steps || among<"updates-weights">(call.name)) {
    activity.update = call.node;
    noteUpdate(call);
    if (call.value(1).is(Type::Function) && !receiver.scope)
      callValue(call.value(1), {call.node});
  }
}

Value Solver::callContainerMethod(const Call &call) {
  const Value &container = call.value(0);
  if (among<"adds-item">(call.name)) {
    const Value &added = call.arguments.back().value;
    const bool addsMany =
        isOneOf(call.name, {"extend", "update"}) && call.arguments.back().keyword.empty();
    if (call.arguments.size() > 1)
      replace(call.operand(0),
              resized(call, store.withItem(container, addsMany ? store.itemOf(added) : added)));
    return {Type::None};
  }
  if (container.isList && isOneOf(call.name, {"pop", "remove"}))
    if (const Value shorter = resized(call, container); shorter.extent != container.extent)
      replace(call.operand(0), shorter);
  if (call.name == "sort")
    readItems(call, call.arguments.front(), call.value(-1, "key"));
  if (call.name == "items")
    return store.listOf(
        store.tupleOf({Value::unknown(), store.eachValueOf(container).orUnknown()}));
  if (call.name == "values")
    return store.listOf(store.eachValueOf(container));
  if (call.name == "copy")
    return store.withItem(container, {});
  if (isOneOf(call.name, {"pop", "popleft"}) && !call.find(1))
    return store.itemOf(container);
  if (isOneOf(call.name, {"get", "pop"}) && call.find(1)) {
    const Value item = pickItem(container, call.operand(1));
    return call.value(2).is(Type::Function) ? store.join(item, call.value(2)) : item;
  }
  if (call.name == "numel")
    return container.items.empty() ? Value::ofNumber() : container.items.front();
  return Value::unknown();
}

Value Solver::callModelMethod(const Call &call) {
  Value model = call.value(0);
  const StringRef name = call.name;
  if (among<"runs-model">(name))
    return callModel(name == "forward" ? model : Value{Type::Model}, call.withoutFirst());
  // Flax takes the variables first, and passes the rest on.
  if (name == "apply" && framework == Framework::Jax) {
    Call rest = call.withoutFirst().withoutFirst();
    llvm::erase_if(rest.arguments,
                   [](const Argument &each) { return among<"flax-keywords">(each.keyword); });
    Value method = call.value(-1, "method");
    if (method.is(Type::Text))
      method = memberOf(model, method.path).value_or(Value::unknown());
    else if (method.scope && !method.isBound)
      method = boundTo(model, method, *method.scope);
    return callModel(model, rest, method.is(Type::None) ? Value() : method);
  }
  if (name == "apply" && derivesFrom(model, among<"autograd-bases">))
    return callUnknown(call);
  if (among<"registers-tensor">(name)) {
    const Value &given = call.value(2, name == "add_state" ? "default" : "tensor");
    Value buffer =
        Value::tensor(Place::Device, given.mayBeTensor() ? given.element : Element::Unknown);
    if (model.scope && call.value(1, "name").isExact)
      fieldOf(*model.scope, call.value(1, "name").path).value =
          given.is(Type::Container) ? store.listOf(buffer) : buffer;
    return buffer;
  }
  if (name == "apply" && call.value(1).is(Type::Function) && !context.pace.isRare())
    callValue(call.value(1), call.with(Value{Type::Model}));
  if (among<"adds-item">(name) && !model.items.empty()) {
    const Value &added = call.arguments.back().value;
    model.items = store
                      .listOf(store.join(model.items.front(),
                                         ownModel(name == "extend" ? store.itemOf(added) : added)))
                      .items;
    replace(call.operand(0), model);
  }
  if (isOneOf(name, {"children", "named_children"}) && !model.items.empty())
    return store.listOf(name == "children" ? store.itemOf(model)
                                           : store.tupleOf({{Type::Text}, store.itemOf(model)}));
  if (among<"gives-weights">(name))
    return store.listOf(Value::tensor(model.place == Place::Unset ? Place::Unknown : model.place));
  if (among<"gives-named-weights">(name))
    return store.listOf(store.tupleOf({{Type::Text}, Value::tensor(Place::Device)}));
  if (!among<"gives-same-model">(name))
    return callUnknown(call);
  if (isOneOf(name, {"to", "cuda", "cpu"})) {
    if (name == "cuda" || call.value(1).place > Place::Host)
      noteMoveUpload(call);
    model.place = name == "cpu" || call.value(1).place == Place::Host ? Place::Host : Place::Device;
    // A module moves in place.
    if (const Variable *variable = frame->unit.variableOf(call.operand(0));
        variable && call.operand(0).is(Kind::Name) &&
        &frame->unit.scopeOf(*variable) == &frame->scope && model.is(Type::Model))
      frame->set(*variable, model);
  }
  // It is converted once, and then computes in that type on every step.
  const llvm::SaveAndRestore always(context.pace, Pace{Frequency::PerStep});
  if (&frame->unit == &home)
    noteDType(call);
  return model;
}

Value Solver::callMethod(const Call &call) {
  const Value &receiver = call.value(0);
  const StringRef name = call.name;
  if (name == "cuda" && &frame->unit == &home)
    emit({Event::NamesGpu, call.node});
  noteMethodBreak(call);
  if (const std::optional<Value> result = callRegionMethod(call))
    return *result;
  if (call.operand(0).declared == Declared::Tensor && name != "backward")
    return callTensorFunction(call);
  noteTraining(call);
  if (const std::optional<Value> result = callTensorFlowMethod(call))
    return *result;
  if (const std::optional<Value> result = callJaxMethod(call))
    return *result;
  if (name == "map")
    collateWith(call.value(1, "function"), *call.node);
  if (name == "compile" && !isTorch())
    for (const StringRef keyword : {"loss", "metrics", "weighted_metrics"})
      addHook(call.value(-1, keyword), true);
  if (among<"prints">(name)) {
    notePrinted(call.withoutFirst());
    return {Type::Text};
  }
  if (name == "prepare" && isTorch()) {
    // Accelerate moves all that it is given to the device.
    SmallVector<Value, 4> prepared;
    for (const Argument &argument : call.withoutFirst().arguments)
      prepared.push_back(argument.value.is(Type::Loader) ? deviceLoaderOf(argument.value)
                                                         : argument.value);
    return prepared.size() == 1 ? prepared.front() : store.tupleOf(prepared);
  }
  if (name == "per_device_loader")
    return deviceLoaderOf(receiver);
  if (receiver.is(Type::Container))
    return callContainerMethod(call);
  // An autograd function is run through its class.
  if (receiver.is(Type::Class) && name == "apply" && derivesFrom(receiver, among<"autograd-bases">))
    if (const std::optional<Value> forward = memberOf(receiver, "forward");
        forward && forward->scope) {
      Call given = call;
      given.isMethod = false;
      given.arguments.front().value = Value::unknown();
      return callValue(*forward,
                       memberOf(receiver, "setup_context") ? given.withoutFirst() : given);
    }
  if (receiver.is(Type::Object) && !receiver.scope && roleOf(receiver.path) == Role::Distribution &&
      among<"samples">(name))
    return Value::tensor(receiver.place);
  const bool listsWeights = isTorch() && receiver.is(Type::Unknown) &&
                            (isOneOf(name, {"parameters", "named_parameters", "named_buffers"}) ||
                             (name == "state_dict" && namesAny(call.operand(0), among<"models">)));
  if (receiver.is(Type::Model) || listsWeights)
    return callModelMethod(call);
  if (receiver.is(Type::Array, Type::Number)) {
    const bool reads = isOneOf(name, {"item", "tolist"});
    if (reads)
      noteHostRead(*call.node, call.arguments.front(),
                   name == "item" ? "item" : "tolist-of-integers");
    return {.type = reads ? Type::Number : Type::Array,
            .place = Place::Host,
            .isMade = receiver.isMade && !reads && !name.starts_with("is_"),
            .number = namesAny(call.operand(0), among<"generators">) ? Origin() : receiver.number};
  }
  if (receiver.is(Type::Tensor, Type::MaybeTensor, Type::Unknown) && isTensorMethod(call))
    return callTensorFunction(call);
  if (looksLikeModel(call) || name == "apply_fn" ||
      (isOneOf(name, {"generate", "apply"}) && among<"models">(call.operand(0).lastName())))
    return callModel({Type::Model}, call);
  if (receiver.mayBeTensor() && isOneOf(name, {"items", "values"}))
    return callContainerMethod(
        {call.node,
         name,
         {{"", &call.operand(0),
           store.listOf(Value::maybeTensor(receiver.place == Place::Host ? Place::Host
                                                                         : Place::Unknown))}}});
  if (isOneOf(name, {"step", "reset"}) && namesAny(call.operand(0), among<"environments">))
    return {Type::Array, Place::Host};
  // A field of `self` that was not seen to be set is called as a variable would be.
  if (receiver.scope && looksLikeModel(call.withoutFirst()))
    return callModel({Type::Model}, call.withoutFirst());
  return callUnknown(call);
}

void Solver::collateWith(const Value &function, const Node &at) {
  const Value *inner = &function;
  while (inner->wrapper && inner->wrapper->inner.is(Type::Function))
    inner = &inner->wrapper->inner;
  if (!function.is(Type::Function, Type::Object) || !inner->scope)
    return;
  // It runs on the host, even if it is a `tf.function`.
  round.traced.insert(inner->scope);
  if (framework == Framework::TensorFlow)
    return;
  const llvm::SaveAndRestore collating(context.pace, Pace{Frequency::PerBatch, inner->scope->node,
                                                          static_cast<unsigned>(sites.size() + 1)});
  const llvm::SaveAndRestore unchanged(activity);
  callValue(function, Call{&at}.with(Value{Type::Unknown, Place::Host}));
}

std::optional<Value> Solver::tokenize(const Value &function, const Call &call) {
  const bool isCollator = call.name.starts_with("DataCollator") && among<"pads-batches">(call.name);
  const Argument *padding = call.find(-1, "padding");
  const bool isMethod = among<"tokenizer-methods">(call.name);
  if (!isCollator && !padding && !isMethod && !call.find(-1, "return_tensors"))
    return std::nullopt;
  const StringRef madeBy = call.isMethod ? call.value(0).path : function.path;
  const bool isLoaded = madeBy.ends_with(".from_pretrained") && among<"tokenizers">(madeBy) &&
                        !function.is(Type::Library);
  const bool belongsToTokenizer = isLoaded || namesAny((*call.node)[0], among<"tokenizers">);
  const bool isCalledItself = among<"tokenizers">(call.name) || (isLoaded && !call.isMethod);
  if (function.is(Type::Function) || (function.is(Type::Class) && !isCollator) ||
      !(isCollator || call.find(-1, "return_tensors") ||
        (belongsToTokenizer && (isCalledItself ? padding != nullptr : isMethod))))
    return std::nullopt;
  const Node &how = call.operand(-1, "padding");
  Value tokens{.type = Type::MaybeTensor,
               .place = Place::Host,
               .element = Element::Unknown,
               .number = fresh(Origin::HostData, *call.node)};
  if (call.find(-1, "pad_to_multiple_of") || call.node->hasSplat())
    return tokens;
  if ((!padding && (isCollator || call.name == "pad")) ||
      (how.is(Kind::Constant, Kind::String) && isOneOf(how.word(), {"True", "longest"}))) {
    tokens.extent = {Origin::Longest, call.node};
    const Note note{.what = Event::PadToLongest,
                    .node = call.node,
                    .subject = &how,
                    .name = call.name,
                    .pace = isCollator ? Pace{Frequency::PerBatch} : context.pace};
    round.sizes.insert_or_assign(call.node, note);
    emit(note);
  } else if ((!padding || how.word() == "False") && (belongsToTokenizer || call.find(-1, "text"))) {
    tokens.extent = {Origin::Unpadded, call.node};
  }
  return tokens;
}

} // namespace tidy::source
