// Python's own functions and methods, NumPy's, and tokenizers.

#include "passes/python/Interpreter.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

const Value loopIndex{.type = Type::Number,
                      .place = Place::Unset,
                      .element = Element::Integer,
                      .number = {Origin::Index, nullptr}};

Origin numberIn(const Call &call) {
  Origin origin;
  for (const Argument &argument : call.arguments)
    origin = origin.with(argument.value.anyNumber());
  return origin;
}

bool isSurelyOnDevice(const Value &value) {
  return value.isOnDevice() || (value.is(Type::MaybeTensor) && value.place == Place::Device);
}

} // namespace

Value Interpreter::callLibrary(StringRef path, Call &call) {
  if (!path.contains('.')) {
    call.name = path;
    return callBuiltin(call);
  }
  call.name = path.rsplit('.').second;
  if (const std::optional<Value> result = callTracer(path, call))
    return *result;
  if (const std::optional<Value> result = callTorchLibrary(path, call))
    return *result;
  const StringRef package = path.split('.').first;
  if (isOneOf(package, {"jax", "tensorflow", "keras", "tf_keras", "optax", "flax"}))
    return callArrayLibrary(path, call);
  if (isOneOf(package, {"numpy", "math", "random", "scipy", "sklearn", "cv2"}))
    return callNumeric(path, call);
  if (package == "time")
    return Value::ofNumber({Origin::Clock, call.node});
  if (isOneOf(path, {"functools.partial", "functools.partialmethod"}) && !call.arguments.empty()) {
    Value partial = wrap(call.value(0), call.withoutFirst().arguments, *call.node);
    partial.path = call.name == "partial" ? "" : path;
    return partial;
  }
  if (const std::optional<Value> result =
          path == "operator.methodcaller" && call.arguments.size() == 1
              ? tensorMethodOf(call.value(0).path, {}, *call.node)
              : callCollections(path, call))
    return *result;
  if (isOneOf(path, {"copy.deepcopy", "copy.copy", "itertools.islice", "itertools.cycle"}) ||
      call.name == "tqdm")
    return call.value(0, "iterable");
  if (call.name == "trange" || path == "itertools.count")
    return store.listOf(loopIndex);
  if (package == "logging" || path == "wandb.log")
    notePrinted(call);
  if (call.name == "from_pretrained")
    return {.type = hasPart(path, {"tokenizer", "processor", "config", "extractor"}) ? Type::Object
                                                                                     : Type::Model,
            .path = path};
  return isNamedLikeModel(call.name) && !call.arguments.empty() && call.value(0).mayBeTensor()
             ? callModel({Type::Model}, call)
             : callUnknown(call);
}

/// `float`, `int` and `bool`.
Value Interpreter::convert(const Call &call) {
  Value number = Value::ofNumber(call.value(0).number);
  number.odds = call.value(0).odds;
  number.isSize = call.value(0).isSize;
  number.isIndicator = call.value(0).element == Element::Bool;
  number.element = call.name == "float" ? Element::Float : Element::Integer;
  // AutoGraph turns these into casts.
  if (isStaged())
    return call.value(0);
  if (isSurelyOnDevice(call.value(0)))
    number.number = read(Event::Read, *call.node, call.arguments[0], call.name);
  return number;
}

Value Interpreter::iterate(const Call &call) {
  llvm::SmallVector<Value, 4> items;
  if (call.name == "enumerate")
    items.push_back(loopIndex);
  Value source;
  const Generator *generator = nullptr;
  for (const Argument &argument :
       llvm::ArrayRef(call.arguments).take_front(call.name == "zip" ? SIZE_MAX : 1)) {
    if (!argument.keyword.empty())
      return store.listOf(store.listOf(store.itemOf(store.itemOf(argument.value))));
    const Value iterator = iteratorOf(argument.value, *call.node);
    items.push_back(store.nextOf(iterator));
    generator = generator ? generator : iterator.generator;
    if (!source.is(Type::Loader))
      source = argument.value;
  }
  Value result = store.listOf(store.tupleOf(items));
  result.generator = generator;
  // It stands for the loader, or for whatever else is counted.
  if (source.is(Type::Loader)) {
    source.items = result.items;
    return source;
  }
  if (source.extent.isData())
    result.extent = source.extent;
  result.place = source.is(Type::Container) ? source.place : Place::Unknown;
  return result;
}

Origin Interpreter::readItems(const Call &call, const Argument &items, const Value &key) {
  Value compared = store.nextOf(items.value);
  if (key.type > Type::None)
    compared = key.is(Type::Function, Type::Library)
                   ? callValue(key, {call.node, "", {{"", items.node, compared}}})
                   : Value::unknown();
  return compared.isOnDevice() && !isStaged()
             ? read(Event::Read, *call.node, {"", items.node, compared}, call.name)
             : Origin();
}

/// `max` and `min`.
Value Interpreter::extremeOf(const Call &call) {
  if (call.positionalCount() == 1 &&
      readItems(call, call.arguments.front(), call.value(-1, "key")).isData())
    return store.nextOf(call.value(0));
  const Value compared = call.positionalCount() == 1 ? store.itemOf(call.value(0))
                                                     : store.join(call.value(0), call.value(1));
  for (const Argument &argument : call.arguments)
    if (argument.value.isOnDevice() && call.positionalCount() > 1 && !isStaged()) {
      read(Event::Read, *call.node, argument, call.name);
      return argument.value;
    }
  if (call.positionalCount() == 1 && compared.isSize && !context.heat.isInModel &&
      !context.heat.isTraced && call.name == "max")
    return Value::ofNumber(fresh(Origin::Longest, *call.node));
  const Origin origin = numberIn(call);
  return origin.cause == Origin::None && !compared.is(Type::Number) ? Value::unknown()
                                                                    : Value::ofNumber(origin);
}

Value Interpreter::callBuiltin(Call &call) {
  const StringRef name = call.name;
  const Value &first = call.value(0);
  if (isOneOf(name, {"float", "int", "bool"}))
    return convert(call);
  if (isOneOf(name, {"print", "str", "repr", "format"})) {
    notePrinted(call);
    return {Type::Text};
  }
  if (name == "len") {
    Value length = sizesOf(first).items.front();
    if (const std::optional<Value> own = callSpecial(first, "__len__", {call.node}))
      length.number = own->number;
    return length;
  }
  if (name == "range") {
    Value range = store.listOf(loopIndex);
    range.place = Place::Host;
    for (const Argument &bound : call.arguments)
      range.extent =
          range.extent.with(bound.value.isOnDevice() && framework != Framework::TensorFlow
                                ? read(Event::Read, *call.node, bound, name)
                                : bound.value.number);
    return range;
  }
  if (isOneOf(name, {"enumerate", "zip"}))
    return iterate(call);
  if (name == "sorted" && call.find(0))
    readItems(call, call.arguments.front(), call.value(-1, "key"));
  if (name == "filter" && call.find(1))
    readItems(call, call.arguments[1], first);
  if (const Value iterator = name == "iter" ? iteratorOf(first, *call.node) : Value();
      iterator.generator)
    return iterator;
  if (name == "next" && isInStep() && !context.heat.isTraced)
    feedSteps(first, *call.node);
  if (isOneOf(name, {"list", "tuple", "sorted", "reversed", "iter", "set"}))
    return first.is(Type::Loader) || first.isSize ? first : store.listOf(store.nextOf(first));
  if (name == "next")
    return store.itemOf(first);
  if (isOneOf(name, {"max", "min"}))
    return extremeOf(call);
  if (isOneOf(name, {"abs", "round"}))
    return first;
  if (name == "sum") {
    Value total = store.itemOf(first);
    total.constant.reset();
    return total;
  }
  if (isOneOf(name, {"any", "all"})) {
    if (const Node &items = call.operand(0); items.is(Kind::Comprehension) &&
                                             store.itemOf(first).isOnDevice() &&
                                             framework != Framework::TensorFlow)
      return Value::ofNumber(
          read(Event::Read, *call.node, {"", &items[0], store.itemOf(first)}, name));
    return Value::ofNumber(first.isOnDevice()
                               ? read(Event::Read, *call.node, call.arguments[0], name)
                               : first.anyNumber());
  }
  if (name == "map" && call.find(1))
    return store.listOf(
        callValue(first, {call.node, "", {{"", &call.operand(1), store.itemOf(call.value(1))}}}));
  if (name == "dict" && call.isAllKeywords() && call.takesDeviceTensor())
    return store.dictOf(call.arguments);
  if (name == "dict") {
    Value item;
    for (const Argument &argument : call.arguments)
      item = store.join(item, argument.value);
    return store.withItem({.type = Type::Container, .isDict = true}, item);
  }
  if (isOneOf(name, {"isinstance", "hasattr", "callable", "type", "id", "issubclass"}))
    return Value::ofNumber();
  if (name == "getattr")
    return callGetAttr(call);
  if (isOneOf(name, {"super", "slice"}))
    return Value::unknown();
  return isNamedLikeModel(name) ? callModel({Type::Model}, call) : callUnknown(call);
}

/// NumPy, `math` and `random`, which all work on the host.
Value Interpreter::callNumeric(StringRef path, const Call &call) {
  const bool givesNumber = path.starts_with("math.") || path.starts_with("random.");
  Value result{.type = givesNumber ? Type::Number : Type::Array,
               .place = givesNumber ? Place::Unset : Place::Host,
               .number = numberIn(call)};
  if (isOneOf(call.name, {"shape", "ndim", "size", "result_type", "issubdtype", "finfo", "iinfo",
                          "isscalar", "dtype"}))
    return Value::unknown();
  // A choice from a short list is the remedy for a random size.
  if (path.contains("random."))
    result.number = call.name.starts_with("choice") ? Origin() : fresh(Origin::Random, *call.node);
  if (isOneOf(call.name, {"ceil", "floor"}) && result.number.cause == Origin::Longest)
    result.number = {};
  const bool reads = path.starts_with("math.") || path.starts_with("numpy.");
  if (const Argument *first = call.find(0);
      first && reads &&
      (first->value.isOnDevice() ||
       (isSurelyOnDevice(first->value) &&
        isOneOf(call.name, {"asarray", "array", "isnan", "isfinite"}))))
    result.number = read(givesNumber ? Event::Read : Event::Copy, *call.node, *first, call.name);
  if (isOneOf(call.name, {"zeros", "ones", "full", "empty"}))
    noteSize(*call.node, call.name, sizeGivenBy(call.operand(0), call.value(0, "shape")), result);
  else if (call.value(0).extent.cause == Origin::Resized)
    result.extent = call.value(0).extent;
  return result;
}

void Interpreter::notePrinted(const Call &call) {
  // A tracer prints itself, and not its contents.
  if (context.heat.isTraced)
    return;
  for (const Argument &argument : call.arguments) {
    const bool isDict = argument.node->is(Kind::Dict) && argument.value.isItemised;
    for (auto [index, value] : llvm::enumerate(isDict ? argument.value.items : argument.value))
      if (const Node *part = isDict ? &(*argument.node)[index][1] : argument.node;
          value.isOnDevice())
        read(Event::Print, *part, {"", part, value}, "");
  }
}

void Interpreter::noteTraining(const Call &call) {
  const Value &receiver = call.value(0);
  const StringRef owner = call.operand(0).text;
  if (isOneOf(call.name, {"backward", "gradient"}))
    work.findsGradients = true;
  work.showsFramework |= receiver.is(Type::Optimizer) ||
                         (call.name == "backward" && framework == Framework::Torch) ||
                         (call.name == "gradient" && framework == Framework::TensorFlow);
  const bool isOptimizer = receiver.is(Type::Optimizer) ||
                           (hasPart(owner, {"opt", "scaler"}) && !hasPart(owner, {"sched", "lr"}));
  if ((call.name == "step" && isOptimizer) || isOneOf(call.name, {"apply_gradients", "minimize"})) {
    work.update = call.node;
    if (call.value(1).is(Type::Function))
      callValue(call.value(1), {call.node});
  }
}

void Interpreter::replaceReceiver(const Call &call, const Value &changed) {
  const Node &receiver = call.operand(0);
  if (receiver.is(Kind::Attribute) && receiver[0].is(Kind::Name))
    bindAttribute(receiver, changed);
  else if (frame->find(receiver.text))
    frame->set(receiver.text, changed);
}

Value Interpreter::callContainerMethod(const Call &call) {
  const Value &container = call.value(0);
  const Value item = store.itemOf(container);
  if (isOneOf(call.name, {"append", "appendleft", "add", "extend", "update", "insert"})) {
    const Value &added = call.arguments.back().value;
    const bool addsMany = isOneOf(call.name, {"extend", "update"});
    replaceReceiver(call, store.withItem(container, addsMany ? store.itemOf(added) : added));
    return {Type::None};
  }
  if (call.name == "sort")
    readItems(call, call.arguments.front(), call.value(-1, "key"));
  const Value each = store.eachValueOf(container);
  if (call.name == "items")
    return store.listOf(
        store.tupleOf({Value::unknown(), each.is(Type::Unset) ? Value::unknown() : each}));
  if (call.name == "values")
    return store.listOf(each);
  if (call.name == "copy")
    return store.withItem(container, {});
  if (isOneOf(call.name, {"pop", "popleft"}) && !call.find(1))
    return item;
  if (isOneOf(call.name, {"get", "pop"}) && call.find(1))
    return pickItem(container, call.operand(1));
  if (call.name == "numel")
    return container.items.empty() ? Value::ofNumber() : container.items.front();
  return Value::unknown();
}

Value Interpreter::callMethod(Call &call) {
  const Value &receiver = call.value(0);
  noteTraining(call);
  if (const std::optional<Value> result = callTensorFlowMethod(call))
    return *result;
  if (call.name == "map")
    collateWith(call.value(1, "function"), *call.node);
  if (isOneOf(call.name, {"format", "info", "warning", "add_scalar", "set_postfix", "write"})) {
    notePrinted(call);
    return {Type::Text};
  }
  if (call.name == "prepare" && framework == Framework::Torch) {
    // Accelerate moves all that it is given to the device.
    llvm::SmallVector<Value, 4> prepared;
    for (const Argument &argument : call.withoutFirst().arguments)
      prepared.push_back(argument.value.is(Type::Loader) ? deviceLoaderOf(argument.value)
                                                         : argument.value);
    return prepared.size() == 1 ? prepared.front() : store.tupleOf(prepared);
  }
  if (call.name == "per_device_loader")
    return deviceLoaderOf(receiver);
  if (receiver.is(Type::Container))
    return callContainerMethod(call);
  if (receiver.is(Type::Object) && isUnder(receiver.path, "torch.distributions") &&
      !receiver.scope && isOneOf(call.name, {"sample", "rsample", "log_prob", "entropy", "cdf"}))
    return Value::tensor(receiver.place);
  const bool listsWeights = framework == Framework::Torch && receiver.is(Type::Unknown) &&
                            isOneOf(call.name, {"parameters", "named_parameters", "named_buffers"});
  if (receiver.is(Type::Model) || listsWeights ||
      (call.name == "state_dict" && receiver.is(Type::Unknown) &&
       hasPart(call.operand(0).text, {"model", "net"})))
    return callModelMethod(call);
  if (receiver.is(Type::Array, Type::Number)) {
    const bool isRandom = hasPart(call.operand(0).text, {"rng", "random"});
    return {.type = isOneOf(call.name, {"item", "tolist"}) ? Type::Number : Type::Array,
            .place = Place::Host,
            .number = isRandom ? Origin() : receiver.number};
  }
  if (receiver.is(Type::Tensor, Type::MaybeTensor, Type::Unknown) && isTensorMethod(call))
    return callTensorFunction(call);
  if (isNamedLikeModel(call.name) ||
      (isOneOf(call.name, {"generate", "apply", "apply_fn"}) &&
       (call.name == "apply_fn" || isNamedLikeModel(call.operand(0).word))))
    return callModel({Type::Model}, call);
  if (receiver.mayBeTensor() && isOneOf(call.name, {"items", "values"}))
    return callContainerMethod(
        {call.node,
         call.name,
         {{"", &call.operand(0),
           store.listOf({Type::MaybeTensor,
                         receiver.place == Place::Host ? Place::Host : Place::Unknown,
                         Element::Unknown})}}});
  if (isOneOf(call.name, {"step", "reset"}) && hasPart(call.operand(0).text, {"env"}))
    return {Type::Array, Place::Host};
  return callUnknown(call);
}

void Interpreter::collateWith(const Value &function, const Node &at) {
  if (!function.is(Type::Function, Type::Object) || !(function.scope || function.wrapper))
    return;
  const Value *inner = &function;
  while (inner->wrapper && inner->wrapper->inner.is(Type::Function))
    inner = &inner->wrapper->inner;
  // It runs on the host, even if it is a `tf.function`.
  traced.insert(inner->scope);
  if (framework == Framework::TensorFlow || !inner->scope)
    return;
  const llvm::SaveAndRestore collating(context.heat, Heat{Heat::Collates, inner->scope->node});
  const llvm::SaveAndRestore unchanged(work);
  callValue(function, {&at, "", {{"", &at, {Type::Unknown, Place::Host}}}});
}

std::optional<Value> Interpreter::tokenize(const Value &function, const Call &call) {
  const StringRef madeBy = call.isMethod ? call.value(0).path : function.path;
  const bool isLoaded = madeBy.ends_with(".from_pretrained") && hasPart(madeBy, {"tokenizer"}) &&
                        !function.is(Type::Library);
  const bool belongsToTokenizer = isLoaded || hasPart((*call.node)[0].text, {"tokenizer"});
  const bool isCalledItself = hasPart(call.name, {"tokenizer"}) || (isLoaded && !call.isMethod);
  const bool isCollator =
      isOneOf(call.name, {"DataCollatorWithPadding", "DataCollatorForTokenClassification",
                          "DataCollatorForSeq2Seq", "DataCollatorForMultipleChoice"});
  const bool isTokenizer =
      call.find(-1, "return_tensors") ||
      (belongsToTokenizer &&
       (isCalledItself ? call.find(-1, "padding") != nullptr
                       : isOneOf(call.name, {"pad", "encode_plus", "batch_encode_plus"})));
  if (!isTokenizer && !isCollator)
    return std::nullopt;
  const Node &padding = call.operand(-1, "padding");
  Value tokens{.type = Type::MaybeTensor,
               .place = Place::Host,
               .element = Element::Unknown,
               .number = fresh(Origin::HostData, *call.node)};
  if (call.find(-1, "pad_to_multiple_of") || call.node->hasSplat())
    return tokens;
  const bool padsByDefault = !padding.exists() && (isCollator || call.name == "pad");
  if (padsByDefault ||
      (padding.is(Kind::Constant, Kind::String) && isOneOf(padding.word, {"True", "longest"}))) {
    tokens.extent = {Origin::Longest, call.node};
    Event event{.what = Event::PadToLongest,
                .node = call.node,
                .subject = &padding,
                .name = call.name,
                .heat = context.heat};
    if (isCollator)
      event.heat = {Heat::Collates};
    pending[call.node] = event;
    emit(event);
  } else if ((!padding.exists() || padding.word == "False") &&
             (belongsToTokenizer || call.find(-1, "text"))) {
    tokens.extent = {Origin::Unpadded, call.node};
  }
  return tokens;
}

} // namespace tidy::python
