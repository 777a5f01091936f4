// Tensor functions and methods, by torch.toml. JAX and TensorFlow share most of the names.

#include "passes/python/Interpreter.h"

#include "llvm/ADT/StringSwitch.h"

namespace tidy::python {
namespace {

constexpr int allPositions = 99;

/// The first and last positions of the sizes, with a method's receiver as 0.
std::pair<int, int> sizePositionsOf(StringRef name) {
  return llvm::StringSwitch<std::pair<int, int>>(name)
      .Cases("zeros", "ones", "empty", "rand", "randn", "eye", {0, allPositions})
      .Cases("full", "randperm", {0, 0})
      .Case("arange", {0, 1})
      .Cases("new_zeros", "new_ones", "new_empty", "view", "reshape", "expand", "repeat", "tile",
             {1, allPositions})
      .Cases("new_full", "topk", "pad", "one_hot", "interpolate", "split", "chunk", "multinomial",
             "broadcast_to", {1, 1})
      .Cases("adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_max_pool2d", {1, 1})
      .Cases("linspace", "logspace", "randint", {2, 2})
      .Case("narrow", {3, 3})
      .Default({1, 0});
}

bool isFactory(StringRef name) {
  return name.ends_with("Tensor") ||
         isOneOf(name, {"zeros", "ones", "empty", "full", "rand", "randn", "randint", "randperm",
                        "eye", "arange", "linspace", "logspace", "tensor", "as_tensor",
                        "from_numpy", "normal", "hann_window", "tril_indices", "triu_indices"});
}

/// The name that target files have for a type of torch's, or for the method that converts to it.
StringRef dtypeOfTorch(StringRef name) {
  const bool isSized = name.find_first_of("12348") != StringRef::npos;
  const bool isPlain = name.starts_with("float") || name.starts_with("int") ||
                       name.starts_with("uint") || name.starts_with("complex") ||
                       name == "bfloat16";
  return llvm::StringSwitch<StringRef>(name)
      .Case("bool", "bool")
      .Case("byte", "uint8")
      .Case("short", "int16")
      .Case("int", "int32")
      .Case("long", "int64")
      .Case("half", "float16")
      .Case("float", "float32")
      .Case("double", "float64")
      .Case("cfloat", "complex64")
      .Case("cdouble", "complex128")
      .Default(isSized && isPlain ? name : "");
}

/// The type that a call converts to; empty if it names none.
StringRef dtypeGivenTo(const Call &call) {
  if (call.isMethod && call.arguments.size() == 1)
    return dtypeOfTorch(call.name);
  for (const Argument &argument : call.arguments)
    if (const StringRef path = argument.value.path; argument.value.is(Type::Library))
      if (const StringRef dtype = dtypeOfTorch(path.substr(path.rfind('.') + 1).rtrim('_'));
          !dtype.empty())
        return dtype;
  return "";
}

Element elementOfDType(StringRef dtype) {
  return dtype == "bool"         ? Element::Bool
         : dtype.contains("int") ? Element::Integer
                                 : Element::Float;
}

Place placeOfDevice(const Value &device) {
  if (device.is(Type::Device))
    return device.place;
  return device.is(Type::Text) && device.path == "cpu" ? Place::Host : Place::Device;
}

bool isReducedToScalar(const Call &call, StringRef name, const TorchFunction &function) {
  if (name.ends_with("_loss") || name.contains("cross_entropy"))
    return !call.find(-1, "reduction") ||
           isOneOf(call.value(-1, "reduction").path, {"mean", "sum"});
  return function.has(Trait::Reduces) && call.arguments.size() == 1;
}

/// The tensors among the arguments, taken together.
Value operandsOf(const Call &call) {
  Value all{.isScalar = true};
  bool hasShape = false;
  auto add = [&](const Value &value, auto &self) -> void {
    for (const Value &item : value.items)
      self(item, self);
    all.number = all.number.with(value.number);
    if (!value.mayBeTensor() && !value.is(Type::Array))
      return;
    all.place = std::max(all.place, value.place);
    all.extent = all.extent.with(value.extent);
    all.element = std::max(all.element, value.element);
    if (value.isScalar)
      return;
    all.isScalar = false;
    all.shape = !std::exchange(hasShape, true) || all.shape == value.shape ? value.shape : nullptr;
  };
  for (const Argument &argument : call.arguments) {
    add(argument.value, add);
    if (argument.value.is(Type::Unknown) && argument.keyword.empty())
      add(Value::maybeTensor(&argument == call.arguments.begin() ? argument.value.place
                                                                 : Place::Unset),
          add);
  }
  return all;
}

Element elementOfResult(const Call &call, StringRef name, const Value &operands) {
  const TorchFunction &function = torchFunction(name);
  if (const StringRef dtype = dtypeGivenTo(call); !dtype.empty())
    return elementOfDType(dtype);
  if (call.find(-1, "dtype"))
    return Element::Unknown;
  if (function.has(Trait::GivesBool) || name == "BoolTensor" || name == "equal")
    return Element::Bool;
  if (function.has(Trait::GivesInteger) || name == "LongTensor" || name == "randint")
    return Element::Integer;
  if (function.has(Trait::GivesFloat) || isOneOf(name, {"zeros", "ones", "empty"}))
    return Element::Float;
  const Value &first = call.value(0);
  const Element own = first.is(Type::Container) ? operands.element : first.element;
  if (name == "sum" || name == "cumsum")
    return std::max(own, Element::Integer);
  if (function.has(Trait::KeepsType) ||
      (isOneOf(name, {"max", "min"}) && call.arguments.size() == 1))
    return own == Element::Unset ? Element::Unknown : own;
  return Element::Unknown;
}

} // namespace

bool Interpreter::isTensorMethod(const Call &call) const {
  const StringRef name = call.name.rtrim('_');
  const Value &receiver = call.value(0);
  if (isTensorOnlyMethod(call.name) ||
      isOneOf(name, {"item", "cpu", "cuda", "to", "block_until_ready"}))
    return true;
  if (name == "size")
    return framework == Framework::Torch;
  if (receiver.is(Type::Unknown))
    return framework == Framework::Torch && isOneOf(name, {"float", "bool", "half", "view"}) &&
           receiver.place != Place::Host && (name != "view" || call.arguments.size() > 2);
  // Strings, lists and sets have these too.
  if (!receiver.is(Type::Tensor) && isOneOf(name, {"split", "index", "add", "log", "select", "sub",
                                                   "sort", "copy", "normalize", "step"}))
    return false;
  const TorchFunction &function = torchFunction(name);
  return function.traits.any() || function.dataShape || !function.sizeParameters.empty() ||
         !function.aten.empty() || !dtypeOfTorch(name).empty() || name.starts_with("new_") ||
         isOneOf(name,
                 {"tolist",        "numpy",    "astype",     "type",   "matmul", "mm",        "bmm",
                  "dot",           "sort",     "unbind",     "copy",   "fill",   "zero",      "set",
                  "requires_grad", "nelement", "ndimension", "stride", "mode",   "pin_memory"});
}

std::optional<Value> Interpreter::describeTensor(const Call &call) {
  const Value sizes =
      isOneOf(call.name, {"size", "numel", "nelement"}) ? sizesOf(call.value(0)) : Value();
  if (call.name == "size")
    return call.find(1, "dim") ? pickItem(sizes, call.operand(1, "dim")) : sizes;
  if (!sizes.items.empty())
    return sizes.items.front();
  if (isOneOf(call.name, {"dim", "ndimension", "stride"}) ||
      (call.name == "type" && call.arguments.size() == 1))
    return sizesOf({}).items.back();
  return std::nullopt;
}

std::optional<Value> Interpreter::readTensor(const Call &call) {
  if (call.arguments.empty())
    return std::nullopt;
  const Argument &tensor = call.arguments.front();
  if (torchFunction(call.name).has(Trait::Reads)) {
    Value number = Value::ofNumber(read(Event::Read, *call.node, tensor, call.name));
    number.element = tensor.value.element;
    return number;
  }
  if (call.name == "block_until_ready")
    return tensor.value;
  if (!isOneOf(call.name, {"tolist", "numpy"}))
    return std::nullopt;
  // Torch gives no array of a tensor on a device, so a program that works has it on the host.
  const bool mustBeOnHost =
      call.name == "numpy" && framework == Framework::Torch && tensor.value.place != Place::Device;
  return Value{.type = Type::Array,
               .place = Place::Host,
               .number = mustBeOnHost ? tensor.value.number
                                      : read(Event::Copy, *call.node, tensor, call.name)};
}

/// `to`, `cpu` and `cuda`.
Value Interpreter::moveTensor(const Call &call) {
  Value result = call.value(0);
  const Value &given = call.value(1, "device");
  const bool isOnlyType =
      call.name == "to" && (given.type <= Type::None || hasPart(call.operand(1).text, {"dtype"}) ||
                            (given.is(Type::Library) && !dtypeGivenTo(call).empty()));
  if (result.is(Type::Unknown))
    result.type = call.name == "cpu" ? Type::Tensor : Type::MaybeTensor;
  if (const StringRef dtype = dtypeGivenTo(call);
      !dtype.empty() || (isOnlyType && call.arguments.size() > 1) || given.mayBeTensor()) {
    result.isIndicator |= result.element == Element::Bool;
    result.element = dtype.empty() ? Element::Unknown : elementOfDType(dtype);
  }
  if (!isOnlyType)
    result.place = call.name == "cpu"    ? Place::Host
                   : given.mayBeTensor() ? given.place
                                         : placeOfDevice(given);
  if (result.place != Place::Host) {
    work.showsFramework |= framework == Framework::Torch;
    noteUpload(result);
    noteDType(call);
    result.number = {};
  } else if (call.value(-1, "non_blocking").constant != 1) {
    result.number = read(Event::Copy, *call.node, call.arguments.front(), call.name);
  }
  return result;
}

Value Interpreter::resultOf(const Call &call, StringRef name) const {
  const TorchFunction &function = torchFunction(name);
  const Value operands = operandsOf(call);
  const Value &first = call.value(0);
  Value result = Value::tensor(operands.place, elementOfResult(call, name, operands));
  if (framework != Framework::Torch)
    result.place = Place::Device;
  else if (const Value &device = call.value(-1, "device"); device.type > Type::None)
    result.place = placeOfDevice(device);
  else if (call.node->hasSplat() && call.arguments.back().keyword == "**")
    result.place = Place::Unknown;
  else if (isFactory(name) && !call.isMethod && !(name == "as_tensor" && first.mayBeTensor()) &&
           name != "normal")
    result.place = Place::Host;
  else if (result.place == Place::Unset)
    result.place = isFactory(name) ? Place::Host : Place::Unknown;
  if (result.place == Place::Host)
    result.number =
        function.has(Trait::Random) ? fresh(Origin::Random, *call.node) : operands.number;

  const bool converts = !dtypeOfTorch(name).empty() || isOneOf(name, {"astype", "type", "type_as"});
  const bool keepsShape = converts || function.has(Trait::KeepsShape) || name != call.name;
  result.shape = keepsShape                         ? first.shape
                 : function.has(Trait::Elementwise) ? operands.shape
                                                    : nullptr;
  if (!result.shape)
    result.shape = call.node;
  result.isScalar = isReducedToScalar(call, name, function) || (keepsShape && first.isScalar) ||
                    (function.has(Trait::Elementwise) && operands.isScalar) ||
                    (name == "tensor" && first.is(Type::Number)) ||
                    (isFactory(name) && call.operand(0).is(Kind::Tuple) && first.items.empty());
  result.isIndicator = (converts || function.has(Trait::KeepsType)) && name != "neg" &&
                       (first.isIndicator || first.element == Element::Bool) && first.mayBeTensor();
  if (keepsShape || function.has(Trait::Elementwise) ||
      isOneOf(name, {"squeeze", "flatten", "unsqueeze", "t", "transpose", "view", "reshape",
                     "from_numpy", "tensor", "stack"}))
    result.extent = keepsShape ? first.extent : operands.extent;
  return result;
}

void Interpreter::noteDataShape(const Call &call, const DataShape &rule, Value &result) {
  // Torch's `one_hot` takes its limit second.
  const Argument *limit =
      call.find(rule.unless == "num_classes" && !rule.arity ? 1 : -1, rule.unless);
  if ((rule.arity && call.positionalCount() != *rule.arity) || call.node->hasSplat() ||
      (limit && limit->value.constant != -1) ||
      (!rule.ifTensor.empty() && !call.value(1, rule.ifTensor).isOnDevice()) ||
      result.place == Place::Host)
    return;
  emit({.what = call.name == "masked_select" ? Event::MaskedRead : Event::DataShaped,
        .node = call.node,
        .subject = &call.operand(1, "mask"),
        .name = call.name,
        .dataShape = &rule});
  if (call.name != "one_hot")
    result.extent = fresh(Origin::Count, *call.node);
}

void Interpreter::noteSizes(const Call &call, StringRef name, Value &result) {
  const auto [first, last] = sizePositionsOf(name);
  const TorchFunction &function = torchFunction(name);
  Origin origin;
  for (auto [index, argument] : llvm::enumerate(call.arguments)) {
    const bool isSize =
        argument.keyword.empty()
            ? std::cmp_greater_equal(index, first) && std::cmp_less_equal(index, last)
            : function.setsSize(argument.keyword) || argument.keyword == "scale_factor";
    if (!isSize || (argument.value.isOnDevice() && function.dataShape))
      continue;
    origin = origin.with(sizeGivenBy(*argument.node, argument.value));
    // The size of a tensor on the host may not matter, but reading it does.
    if (result.place == Place::Host && argument.value.isOnDevice())
      read(Event::Read, *call.node, argument, name);
  }
  if (name == "arange" && call.positionalCount() > 1 && !context.heat.isTraced &&
      (call.value(0).number == call.value(1).number || mentions(call.operand(1), call.operand(0))))
    return;
  noteSize(*call.node, name, origin, result);
}

void Interpreter::noteJoin(const Call &call, Value &result) {
  const Origin own{Origin::Joined, call.node};
  const Value &parts = call.value(0, "tensors");
  const bool comesRound =
      llvm::any_of(parts.items, [&](const Value &part) { return part.extent == own; });
  if (comesRound && parts.isItemised && result.isOnDevice() && !context.heat.isInner &&
      context.heat.cause && context.heat.cause->isLoop())
    emit({Event::Growth, call.node});
  const Origin inherited = parts.anyExtent();
  if (inherited.cause == Origin::Longest && call.find(1, "dim") && parts.isItemised)
    paddedFurther.insert(inherited.at);
  result.extent = inherited.cause == Origin::Count ? inherited : own;
}

void Interpreter::noteDType(const Call &call) {
  if (const StringRef dtype = dtypeGivenTo(call); !dtype.empty() && framework == Framework::Torch)
    emit({.what = Event::Typed, .node = call.node, .name = dtype});
}

Value Interpreter::inParts(StringRef name, Value result) {
  if (!name.ends_with("split") &&
      !isOneOf(name, {"split_with_sizes", "chunk", "unbind", "unstack"}))
    return result;
  result.shape = nullptr;
  return store.listOf(result);
}

Value Interpreter::callTensorFunction(const Call &call) {
  if (const std::optional<Value> described = describeTensor(call))
    return *described;
  if (const std::optional<Value> number = readTensor(call))
    return *number;
  if (call.isMethod && isOneOf(call.name, {"to", "cpu", "cuda"}))
    return moveTensor(call);
  if (call.name == "backward")
    return {Type::None};

  const StringRef name = call.name.rtrim('_');
  const TorchFunction &function = torchFunction(name);
  Value result = resultOf(call, name);
  if (function.dataShape && (call.isMethod || framework == Framework::Torch))
    noteDataShape(call, *function.dataShape, result);
  noteSizes(call, name, result);
  // A list is read number by number.
  if (const Value &data = call.value(0, "data");
      framework == Framework::Torch && name.ends_with_insensitive("tensor") &&
      data.is(Type::Container) && llvm::any_of(data.items, std::mem_fn(&Value::isOnDevice)))
    read(Event::Read, *call.node, {"", &call.operand(0, "data"), Value::tensor(Place::Device)},
         name);
  if (isOneOf(name, {"cat", "concat", "concatenate", "hstack"}))
    noteJoin(call, result);
  if (name == "pad" && call.value(0).extent.cause == Origin::Longest &&
      findWithin(call.operand(1, "pad"), [](const Node &part) { return part.is(Kind::Name); }))
    paddedFurther.insert(call.value(0).extent.at);
  if (name == "pad_sequence") {
    result.extent = {Origin::Longest, call.node};
    pending[call.node] = {
        .what = Event::PadToLongest, .node = call.node, .name = name, .heat = context.heat};
    emit(pending[call.node]);
  }
  if (result.place == Place::Host || framework != Framework::Torch) {
    if (name == "copy" && call.value(1).isOnDevice() && call.value(2, "non_blocking").constant != 1)
      read(Event::Copy, *call.node, call.arguments[1], call.name);
    return inParts(name, result);
  }
  if (isFactory(name))
    noteUpload(call.value(0));
  if (function.has(Trait::ChecksErrors))
    emit({.what = Event::ErrorCheck, .node = call.node, .name = name});
  // Where the size depends on data, that is the fault to name, and the cure is the same.
  if (!function.dataShape)
    emit({.what = Event::Operator, .node = call.node, .name = call.name});
  noteDType(call);
  return inParts(name, result);
}

} // namespace tidy::python
