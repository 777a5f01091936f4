// Tensor functions and methods, by torch.toml. JAX and TensorFlow share most of the names.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

/// The argument that names a type, and that type; empty if none does.
std::pair<const Argument *, StringRef> dtypeGivenTo(const Call &call) {
  if (call.isMethod && call.arguments.size() == 1)
    return {nullptr, dtypeOfTorch(call.name)};
  for (const Argument &argument : call.arguments)
    if (argument.value.is(Type::Library, Type::Options))
      if (const StringRef dtype = dtypeOfTorch(lastPartOf(argument.value.path).rtrim('_'));
          !dtype.empty())
        return {&argument, dtype};
  return {};
}

/// Where options, or the variable that holds them, name this type; else the options themselves.
const Node &namingOf(StringRef dtype, const Node &options, const Unit &unit, int depth = 4) {
  const Node *found = &options;
  forEachWithin(options, [&](const Node &part) {
    const Variable *variable = unit.variableOf(part);
    const Node &named = variable && variable->first && variable->bindings == 1 &&
                                variable->declared == Declared::Options &&
                                variable->first->up().has(Declares) && depth > 0
                            ? namingOf(dtype, variable->first->up()[1], unit, depth - 1)
                            : part;
    if (named.is(Kind::Library) && dtypeOfTorch(lastPartOf(named.word())) == dtype)
      found = &named;
  });
  return *found;
}

/// The element type that a call asks for; unset if it asks for none.
Element elementAskedBy(const Call &call) {
  if (const StringRef dtype = dtypeGivenTo(call).second; !dtype.empty())
    return dtype == "bool"         ? Element::Bool
           : dtype.contains("int") ? Element::Integer
                                   : Element::Float;
  for (const Argument &argument : call.arguments)
    if (argument.value.is(Type::Options) && argument.value.element != Element::Unset)
      return argument.value.element;
  return call.value(-1, "dtype").type > Type::None ? Element::Unknown : Element::Unset;
}

/// The device that a call asks for; unset if it asks for none.
Value deviceAskedBy(const Call &call, int position) {
  for (const Argument &argument : call.arguments)
    if (argument.value.is(Type::Options) && argument.value.place != Place::Unset)
      return argument.value;
  const Value &given = call.value(position, "device");
  if (given.type <= Type::None || given.is(Type::Options, Type::Library) ||
      namesAny(call.operand(position, "device"), among<"types">))
    return {};
  if (given.mayBeTensor() && position >= 0)
    return {Type::Options, given.place};
  return {.type = Type::Options,
          .place = given.is(Type::Text) && given.path == "cpu" ? Place::Host : Place::Device,
          .isExact = true};
}

/// The tensors among the arguments, taken together.
Value operandsOf(const Call &call) {
  Value all{.rank = 0};
  auto add = [&](const Value &value, auto &self) -> void {
    for (const Value &item :
         value.is(Type::Container, Type::Loader) ? value.items : ArrayRef<Value>())
      self(item, self);
    all.number = all.number.with(value.number);
    if (!value.mayBeTensor() && !value.is(Type::Array))
      return;
    all.place = std::max(all.place, value.place);
    all.isMade |= value.isMade;
    all.extent = all.extent.with(value.extent);
    all.element = std::max(all.element, value.element);
    all.rank = all.rank < 0 || value.rank < 0 ? -1 : std::max(all.rank, value.rank);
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

/// The widest type among the operands, numbers included.
Element promotedElement(ArrayRef<Argument> operands) {
  Element widest = Element::Unset;
  for (const Argument &operand : operands)
    widest = std::max(widest, operand.value.element == Element::Unset ? Element::Unknown
                                                                      : operand.value.element);
  return widest == Element::Unset ? Element::Unknown : widest;
}

Element elementOfResult(const Call &call, StringRef name, const Value &operands) {
  const TorchFunction &function = torchFunction(name);
  if (const Element asked = elementAskedBy(call); asked != Element::Unset)
    return asked;
  if (function.has(Trait::GivesBool) || name == "BoolTensor")
    return Element::Bool;
  if (function.has(Trait::GivesInteger) || isOneOf(name, {"LongTensor", "randint"}) ||
      (name == "where" && call.arguments.size() == 1))
    return Element::Integer;
  if (function.has(Trait::GivesFloat) || isOneOf(name, {"zeros", "ones", "empty"}))
    return Element::Float;
  const Value &first = call.value(0);
  Element own = first.is(Type::Container) ? operands.element : first.element;
  own = own == Element::Unset ? Element::Unknown : own;
  if (name == "sum" || name == "cumsum")
    return std::max(own, Element::Integer);
  // Bits are combined with those of their own kind.
  if (name.starts_with("bitwise_") &&
      (own == Element::Bool || call.value(1).element == Element::Bool))
    return Element::Bool;
  if (function.has(Trait::Promotes) && call.arguments.size() > 1)
    return promotedElement(
        ArrayRef(call.arguments).drop_front(name == "where" && !call.isMethod ? 1 : 0));
  if (name == "arange")
    return llvm::all_of(call.arguments,
                        [](const Argument &each) { return each.value.element != Element::Float; })
               ? Element::Integer
               : Element::Float;
  return function.has(Trait::KeepsType) || isOneOf(name, {"new", "new_tensor", "unique"}) ||
                 (isOneOf(name, {"max", "min"}) && call.arguments.size() == 1)
             ? own
             : Element::Unknown;
}

int8_t rankOfResult(const Call &call, StringRef name, const Value &operands, bool keepsShape) {
  const TorchFunction &function = torchFunction(name);
  const Value &first = call.value(0);
  if (among<"loss-functions">(name))
    return !call.find(-1, "reduction") || isOneOf(call.value(-1, "reduction").path, {"mean", "sum"})
               ? 0
               : -1;
  if ((function.has(Trait::Reduces) && call.arguments.size() == 1) || name == "scalar_tensor" ||
      (name == "tensor" && first.is(Type::Number)) ||
      (among<"factories">(name) && call.operand(0).is(Kind::Tuple, Kind::List) &&
       call.operand(0).count == 0 && name != "tensor"))
    return 0;
  if (keepsShape)
    return first.rank;
  if (isOneOf(name, {"nonzero", "argwhere"}))
    return call.find(-1, "as_tuple") && call.value(-1, "as_tuple").constant != 0 ? 1 : 2;
  if (isOneOf(name, {"arange", "randperm", "masked_select", "bincount"}) ||
      (isOneOf(name, {"where", "flatten", "unique"}) && call.arguments.size() == 1))
    return 1;
  return function.has(Trait::Elementwise) ? operands.rank : -1;
}

} // namespace

bool Solver::isTensorMethod(const Call &call) const {
  const StringRef name = call.name.rtrim('_');
  const Value &receiver = call.value(0);
  if (among<"tensor-only-methods">(call.name) ||
      isOneOf(name, {"item", "cpu", "cuda", "to", "block_until_ready"}))
    return true;
  if (name == "size")
    return isTorch();
  if (receiver.is(Type::Unknown))
    return isTorch() && receiver.place != Place::Host &&
           (isOneOf(name, {"float", "bool", "half", "eq", "ne", "gt", "lt"}) ||
            (name == "view" && call.arguments.size() > 2));
  if (!receiver.is(Type::Tensor) && among<"ambiguous-methods">(name))
    return false;
  const TorchFunction &function = torchFunction(name);
  return function.traits.any() || function.dataShape || function.wait ||
         !function.sizeParameters.empty() || !function.aten.empty() ||
         !dtypeOfTorch(name).empty() || among<"other-tensor-methods">(name);
}

std::optional<Value> Solver::tensorMethodOf(StringRef name, ArrayRef<Argument> given,
                                            const Node &at) {
  const TorchFunction &function = torchFunction(name);
  if (!isTorch() ||
      !(function.has(Trait::Reads) || function.dataShape || isOneOf(name, {"tolist", "cpu"})))
    return std::nullopt;
  return wrap(Value::library(strings.save("torch.Tensor." + name)), given, at);
}

std::optional<Value> Solver::describeTensor(const Call &call) {
  if (isOneOf(call.name, {"size", "numel", "nelement"})) {
    const Value sizes = sizesOf(call.value(0));
    return call.name != "size"   ? sizes.items.front()
           : call.find(1, "dim") ? pickItem(sizes, call.operand(1, "dim"))
                                 : sizes;
  }
  if (isOneOf(call.name, {"dim", "ndimension", "stride"}) ||
      (call.name == "type" && call.arguments.size() == 1))
    return sizesOf({}).items.back();
  if (among<"element-access">(call.name) && call.node->declared != Declared::Tensor)
    return store.listOf(Value::ofNumber(call.value(0).number));
  return std::nullopt;
}

std::optional<Value> Solver::readTensor(const Call &call) {
  if (call.arguments.empty())
    return std::nullopt;
  const Argument &tensor =
      call.arguments.size() > 1 && call.value(0).place == Place::Host && call.value(1).isOnDevice()
          ? call.arguments[1]
          : call.arguments.front();
  if (torchFunction(call.name).has(Trait::Reads)) {
    noteHostRead(*call.node, tensor, call.name == "is_nonzero" ? "bool" : call.name);
    Value number = Value::ofNumber(read(Event::Read, *call.node, tensor, call.name));
    number.element = call.name == "item" ? tensor.value.element : Element::Bool;
    return number;
  }
  if (call.name == "block_until_ready")
    return tensor.value;
  if (!among<"copies-to-host">(call.name))
    return std::nullopt;
  // Torch gives no array of a tensor on a device, so a program that works has it on the host.
  const bool mustBeOnHost =
      call.name == "numpy" && isTorch() && tensor.value.place != Place::Device;
  if (call.name == "tolist" && tensor.value.extent.cause == Origin::Count)
    noteBreak(*call.node, "loop-over-selection", tensor.node, tensor.value.extent);
  if (call.name == "numpy")
    noteBreak(*call.node, "numpy", tensor.node);
  if (call.name == "tolist")
    noteHostRead(*call.node, tensor,
                 tensor.value.element == Element::Float ? "tolist-of-floats"
                                                        : "tolist-of-integers");
  return Value{.type = Type::Array,
               .place = Place::Host,
               .isMade = call.name == "numpy" && isTorch(),
               .number = mustBeOnHost ? tensor.value.number
                                      : read(Event::Copy, *call.node, tensor, call.name)};
}

/// `to`, `cpu` and `cuda`.
Value Solver::moveTensor(const Call &call) {
  Value result = call.value(0);
  const Value device = call.name == "to"
                           ? deviceAskedBy(call.withoutFirst(), 0)
                           : Value{.type = Type::Options,
                                   .place = call.name == "cpu" ? Place::Host : Place::Device,
                                   .isExact = true};
  if (result.is(Type::Unknown))
    result.type = call.name == "cpu" ? Type::Tensor : Type::MaybeTensor;
  const Element asked = elementAskedBy(call);
  if (asked != Element::Unset || call.value(1).mayBeTensor() ||
      (call.name == "to" && device.is(Type::Unset))) {
    result.isIndicator |= result.element == Element::Bool;
    result.element = asked != Element::Unset ? asked : Element::Unknown;
  }
  if (!device.is(Type::Unset))
    result.place = device.place == Place::Host ? Place::Host
                   : device.place == Place::Unknown && !call.value(1).is(Type::Options)
                       ? Place::Unknown
                       : Place::Device;
  if (result.place != Place::Host) {
    activity.showsFramework |= isTorch();
    noteMoveUpload(call);
    noteArrival(result);
    noteDType(call);
    result.number = {};
  } else if (const Value &later = call.value(-1, "non_blocking");
             device.isExact && (later.is(Type::Unset) || later.constant == 0 ||
                                (!later.constant && frame->unit.language == Language::Python))) {
    result.number = read(Event::Copy, *call.node, call.arguments.front(), call.name);
    result.isMade |= result.number.isData();
  }
  return result;
}

Value Solver::resultOf(const Call &call, StringRef name) const {
  const TorchFunction &function = torchFunction(name);
  const Value operands = operandsOf(call);
  const Value &first = call.value(0);
  const bool isFactory = !call.isMethod && among<"factories">(name);
  Value result = Value::tensor(operands.place, elementOfResult(call, name, operands));
  if (!isTorch())
    result.place = Place::Device;
  else if (const Value device = deviceAskedBy(call, -1); !device.is(Type::Unset))
    result.place = device.place;
  else if (call.node->hasSplat() && call.arguments.back().keyword == "**")
    result.place = Place::Unknown;
  else if (isFactory && !(name == "as_tensor" && first.mayBeTensor()))
    result.place = Place::Host;
  else if (result.place == Place::Unset)
    result.place =
        frame->unit.language == Language::Cxx || name == "normal" ? Place::Host : Place::Unknown;
  result.isMade = result.place == Place::Host && (isFactory || operands.isMade);
  if (result.place == Place::Host)
    result.number =
        function.has(Trait::Random) ? fresh(Origin::Random, *call.node)
        : isFactory && !isOneOf(name, {"tensor", "as_tensor", "from_numpy", "from_blob", "full"}) &&
                !name.ends_with("Tensor")
            ? Origin()
            : operands.number;
  const bool converts = !dtypeOfTorch(name).empty() || among<"conversions">(name);
  const bool keepsShape = converts || function.has(Trait::KeepsShape) || name != call.name;
  result.rank = rankOfResult(call, name, operands, keepsShape);
  result.isIndicator = (converts || function.has(Trait::KeepsType)) && name != "neg" &&
                       (first.isIndicator || first.element == Element::Bool) && first.mayBeTensor();
  if (keepsShape || function.has(Trait::Elementwise) || among<"keeps-length">(name))
    result.extent = keepsShape ? first.extent : operands.extent;
  else if (operands.extent.cause == Origin::Resized && !result.isScalar())
    result.extent = operands.extent;
  return result;
}

void Solver::noteDataShape(const Call &call, const DataShape &rule, StringRef key, Value &result) {
  // Torch's `one_hot` takes its limit second.
  const Argument *limit =
      call.find(rule.unless == "num_classes" && !rule.arity ? 1 : -1, rule.unless);
  const Value &decider = call.value(call.arguments.size() == 1 ? 0 : 1, rule.ifTensor);
  const size_t operands = llvm::count_if(call.arguments, [](const Argument &each) {
    return each.hasPosition() || among<"operand-keywords">(each.keyword);
  });
  const Value &option = call.value(-1, rule.ifGiven);
  if ((rule.arity && operands != *rule.arity) || call.node->hasSplat() ||
      (!rule.ifGiven.empty() && (option.type <= Type::None || option.constant == 0)) ||
      (limit && limit->value.constant != -1 &&
       !(limit->value.is(Type::None) && limit->value.isExact)) ||
      (!rule.ifTensor.empty() && !decider.isOnDevice() && !decider.isMadeOnHost()))
    return;
  if (result.isMadeOnHost() || (result.place == Place::Host && context.pace.isInModel))
    noteBreak(*call.node, ("shaped-" + key).str());
  if (result.place == Place::Host || (!rule.ifTensor.empty() && !decider.isOnDevice()))
    return;
  emit({.what = call.name == "masked_select" ? Event::MaskedRead : Event::DataShaped,
        .node = call.node,
        .subject = &call.operand(1, "mask"),
        .name = key});
  if (!among<"varies-on-other-axis">(call.name))
    result.extent = fresh(Origin::Count, *call.node);
}

void Solver::noteSizes(const Call &call, StringRef name, Value &result) {
  const TorchFunction &function = torchFunction(name);
  if (const Argument *stop = call.find(name == "slice" ? 3 : 1, "end"),
      *start = call.find(name == "slice" ? 2 : 0, "start");
      (name == "slice" || name == "arange") && start && start != stop &&
      (stop || name == "slice") && !context.pace.isTraced) {
    const Argument none{"", &absent()};
    return noteSize(*call.node, name, lengthBetween(*start, stop ? *stop : none), result);
  }
  Origin origin;
  for (auto [index, argument] : llvm::enumerate(call.arguments)) {
    const bool isSize =
        argument.keyword.empty()
            ? std::cmp_greater_equal(index, function.sizePositions.first) &&
                  std::cmp_less_equal(index, function.sizePositions.second) &&
                  !(name.ends_with("Tensor") && !argument.value.is(Type::Number))
            : function.setsSize(argument.keyword) || (name == "slice" && argument.keyword == "end");
    if (!isSize || (argument.value.isOnDevice() && (function.dataShape || argument.isPositional)))
      continue;
    origin = origin.with(sizeGivenBy(*argument.node, argument.value));
    // The size of a tensor on the host may not matter, but reading it does.
    if (result.place == Place::Host && argument.value.isOnDevice())
      read(Event::Read, *call.node, argument, name);
  }
  noteSize(*call.node, name, origin, result);
}

void Solver::noteJoin(const Call &call, Value &result) {
  const Origin own{Origin::Joined, call.node};
  const Value &parts = call.value(0, "tensors");
  const bool comesRound = llvm::any_of(parts.items, [&](const Value &part) {
    return part.extent == Origin{Origin::Carried, call.node};
  });
  if (comesRound && parts.isItemised && !context.pace.isInner) {
    const Note note{.what = Event::Growth, .node = call.node, .pace = context.pace};
    round.sizes.insert_or_assign(call.node, note);
    if (result.isOnDevice())
      emit(note);
  }
  const Origin inherited = parts.anyExtent();
  if (inherited.cause == Origin::Longest && call.find(1, "dim") && parts.isItemised)
    round.paddedFurther.insert(inherited.at);
  result.extent =
      inherited.cause == Origin::Count || inherited.cause == Origin::Resized ? inherited : own;
}

void Solver::notePadding(const Call &call, StringRef name, Value &result) {
  if (name == "pad" && call.value(0).extent.cause == Origin::Longest &&
      findWithin(call.operand(1, "pad"), [](const Node &part) { return part.is(Kind::Name); }))
    round.paddedFurther.insert(call.value(0).extent.at);
  if (name != "pad_sequence")
    return;
  result.extent = {Origin::Longest, call.node};
  const Note note{
      .what = Event::PadToLongest, .node = call.node, .name = name, .pace = context.pace};
  round.sizes.insert_or_assign(call.node, note);
  if (result.place != Place::Host || !context.pace.isStep() ||
      frame->unit.language == Language::Python)
    emit(note);
}

void Solver::noteHiddenReads(const Call &call, StringRef name, const Value &result) {
  // A list is read number by number.
  if (const Value &data = call.value(0, "data");
      name.ends_with_insensitive("tensor") && data.is(Type::Container) &&
      llvm::any_of(data.items, std::mem_fn(&Value::isOnDevice)))
    read(Event::Read, *call.node, {"", &call.operand(0, "data"), Value::tensor(Place::Device)},
         name);
  if (const Argument *filler = name == "new_full" ? call.find(2, "fill_value") : nullptr;
      filler && filler->value.isOnDevice() && frame->unit.language == Language::Python)
    read(Event::Read, *call.node, *filler, name);
  if (name == "copy" && call.value(0).place == Place::Host && call.value(1).isOnDevice() &&
      call.value(2, "non_blocking").constant != 1)
    read(Event::Copy, *call.node, call.arguments[1], call.name);
  const std::optional<HiddenWait> &wait = torchFunction(name).wait;
  if (wait &&
      (wait->ifTensor.empty() ? result.place != Place::Host
                              : call.value(wait->position, wait->ifTensor).holdsDeviceTensor() &&
                                    (call.value(wait->position, wait->ifTensor).is(Type::Tensor) ||
                                     name == "ctc_loss")))
    emit({.what = Event::HiddenWait, .node = call.node, .name = name});
}

void Solver::noteDType(const Call &call) {
  if (const auto [argument, dtype] = dtypeGivenTo(call);
      !dtype.empty() && isTorch() && context.pace.isStep() && record.options.asksAboutType(dtype))
    emit({.what = Event::Typed,
          .node = call.node,
          .subject = argument ? &namingOf(dtype, *argument->node, frame->unit) : nullptr,
          .name = dtype});
}

Value Solver::inParts(const Call &call, StringRef name, Value result) {
  const bool givesSeveral =
      (isOneOf(name, {"where", "nonzero"}) && result.rank == 1 && result.extent.isData()) ||
      (name == "unique" && (call.find(-1, "return_inverse") || call.find(-1, "return_counts")));
  if (name == "unique" && givesSeveral)
    return store.tupleOf({result, Value::tensor(result.place, Element::Integer),
                          Value::tensor(result.place, Element::Integer)});
  return givesSeveral || (name.size() >= 5 && among<"splits">(name)) ? store.listOf(result)
                                                                     : result;
}

Value Solver::callTensorFunction(const Call &call) {
  if (const std::optional<Value> described = describeTensor(call))
    return *described;
  if (const std::optional<Value> number = readTensor(call))
    return *number;
  if (call.isMethod && isOneOf(call.name, {"to", "cpu", "cuda"}))
    return moveTensor(call);
  const Declared declared = call.node->declared;
  if (call.name == "backward" || (frame->unit.language == Language::Cxx &&
                                  declared != Declared::Tensor && declared != Declared::Tensors))
    return Value::unknown();
  const StringRef name = call.name.ends_with("__") ? call.name : call.name.rtrim('_');
  const TorchFunction &function = torchFunction(name);
  Value result = resultOf(call, name);
  activity.findsLoss |= !call.isMethod && among<"loss-functions">(name);
  if (function.dataShape && (call.isMethod || isTorch()))
    noteDataShape(call, *function.dataShape, name, result);
  noteSizes(call, name, result);
  if (among<"joins">(name))
    noteJoin(call, result);
  notePadding(call, name, result);
  if (isTorch()) {
    noteHiddenReads(call, name, result);
    noteDataUpload(call, name, result);
    noteOptionBreak(call);
    if (result.place == Place::Host && function.has(Trait::Random))
      noteHostValue(fresh(Origin::Random, *call.node));
  }
  if (name != call.name && call.value(0).is(Type::Tensor))
    result.place = call.value(0).place;
  if (result.place == Place::Host || !isTorch())
    return inParts(call, name, result);
  for (const Argument &argument : call.arguments) {
    if (argument.value.anyExtent().at)
      noteArrival(argument.value);
    if (isOneOf(name, {"narrow", "select"}))
      notePosition(*call.node, argument, call.value(0));
    else if (argument.value.is(Type::Number, Type::Array))
      noteFrozen(*call.node, argument);
  }
  // Where the size depends on data, that is the fault to name, and the cure is the same.
  if (!function.dataShape && isInStep() && record.options.asksAboutOperator(call.name))
    emit({.what = Event::Operator, .node = call.node, .name = call.name});
  noteDType(call);
  return inParts(call, name, result);
}

} // namespace tidy::source
