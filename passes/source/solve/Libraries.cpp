// Calls of libraries, by their roles, and those of the standard libraries in full.
#include "passes/source/solve/Solver.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

const Value loopIndex{
    .type = Type::Number, .element = Element::Integer, .number = {Origin::Index, nullptr}};

bool isSurelyOnDevice(const Value &value) {
  return value.isOnDevice() || (value.is(Type::MaybeTensor) && value.place == Place::Device);
}

Place farthestPlaceIn(const Value &value) {
  Place place = value.is(Type::Tensor) ? value.place : Place::Unset;
  for (const Value &item : value.is(Type::Container) ? value.items : ArrayRef<Value>())
    place = std::max(place, farthestPlaceIn(item));
  return place;
}

} // namespace

bool drawsOneNumber(const Call &draw) {
  const size_t parameters = isOneOf(draw.name, {"randint", "uniform", "normal"}) ? 2
                            : draw.name == "choice"                              ? 1
                                                                                 : 0;
  return draw.positionalCount() <= parameters && !draw.find(-1, "size");
}

Value Solver::callLibrary(StringRef path, Call call) {
  const Role role = roleOf(path);
  call.name = lastPartOf(path);
  noteLibraryBreak(role, path, call);
  if (const std::optional<Value> result = callRegion(role, path, call))
    return *result;
  if (role != Role::Generic && role != Role::Once)
    noteOpenCall(Value::library(path), call);
  for (const auto family :
       {&Solver::callBuiltin, &Solver::callIterating, &Solver::callStandardCxx, &Solver::callXla})
    if (const std::optional<Value> result =
            role == Role::None ? std::nullopt : (this->*family)(role, call))
      return *result;
  for (const auto family : {&Solver::callTracer, &Solver::callTorch, &Solver::callArrayLibrary})
    if (const std::optional<Value> result = (this->*family)(role, path, call))
      return *result;
  if (role == Role::Partial && !call.arguments.empty()) {
    Value partial = wrap(call.value(0), call.withoutFirst().arguments, *call.node);
    partial.path = call.name == "partial" ? "" : path;
    return partial;
  }
  if (role == Role::Pretrained)
    return {.type = among<"loaded-helpers">(path) ? Type::Object : Type::Model, .path = path};
  // A name that nothing binds may be a notebook's, from a cell that is gone.
  const bool mayBeModel =
      !path.contains('.') || (among<"models">(call.name) && call.value(0).mayBeTensor());
  return mayBeModel && looksLikeModel(call) ? callModel({Type::Model}, call) : callUnknown(call);
}

std::optional<Value> Solver::callBuiltin(Role role, const Call &call) {
  const Value &first = call.value(0);
  switch (role) {
  case Role::Convert:
    return convert(call, call.name == "float" ? Element::Float : Element::Integer);
  case Role::Print:
    notePrinted(call);
    return Value{Type::Text};
  case Role::Logger:
    return Value{.type = Type::Object, .path = "logging.Logger"};
  case Role::Length: {
    Value length = sizesOf(first).items.front();
    if (first.mayBeTensor() && first.extent.cause == Origin::Count)
      noteBreak(*call.node, "length-of-selection", &call.operand(0), first.extent);
    if (first.isList && first.extent.isVarying())
      length.number = first.extent;
    if (const std::optional<Value> own = callSpecial(first, "__len__", {call.node}))
      length.number = own->number;
    return length;
  }
  case Role::Query:
    return Value::ofNumber();
  case Role::GetAttribute:
    return callGetAttribute(call);
  case Role::SetAttribute:
    if (first.scope && first.is(Type::Object, Type::Model) && call.value(1).isExact)
      setField(*first.scope, call.value(1).path, call.value(2));
    return Value{Type::None};
  case Role::Import:
    if (!first.isExact || call.arguments.size() > 1 || first.path.starts_with("."))
      return Value::unknown();
    return valueOf(
        record.ask({Query::Import, record.moduleOf(frame->unit).interface.path, first.path.str()}),
        first.path);
  case Role::Globals:
    if (call.node->up().is(Kind::Subscript) && isInStep() && &frame->unit == &home)
      for (const Scope &function : home.scopes)
        if (function.isFunction() && function.parent == &home.module() && function.name() != "main")
          round.escaped.insert(&function);
    return Value::unknown();
  case Role::Same: {
    Value same = call.value(0, "iterable");
    same.constant.reset();
    same.isExact = false;
    if (same.is(Type::Model) && isOneOf(call.name, {"script", "trace"}))
      same.path = "torch.jit";
    return same;
  }
  case Role::Second:
    return call.value(1);
  case Role::Inert:
  case Role::Exit:
    return Value::unknown();
  case Role::Clock:
    return Value::ofNumber(noteHostValue({Origin::Clock, call.node}));
  case Role::Random:
  case Role::Choose:
  case Role::Math:
  case Role::Numpy:
    return callNumeric(role, call);
  case Role::HostLibrary:
    // Outside training, an image, a sound or a score is what the program is run for.
    if (!context.pace.trains && !context.pace.isInModel)
      for (const Argument &argument : call.arguments)
        noteNeeded(argument.value);
    return callNumeric(role, call);
  case Role::MethodCaller:
    return call.arguments.size() == 1 ? tensorMethodOf(first.path, {}, *call.node) : std::nullopt;
  case Role::Namespace:
    return call.isAllKeywords() &&
                   (call.takesDeviceTensor() || frame->unit.language == Language::Cxx)
               ? store.recordOf(call.arguments)
               : callUnknown(call);
  case Role::NamedTuple: {
    const Value &given = call.value(1, "field_names");
    SmallVector<StringRef> names;
    for (const Value &part : given.isItemised ? given.items : given)
      llvm::SplitString(part.is(Type::Text) ? part.path : "", names, ", \n");
    if (names.empty())
      return Value::unknown();
    return Value{.type = Type::Library,
                 .path = "collections.namedtuple._make",
                 .items = ArrayRef(SmallVector<Value>(names.size())).copy(store.memory),
                 .keys = ArrayRef(names).copy(store.memory).data()};
  }
  default:
    return std::nullopt;
  }
}

std::optional<Value> Solver::callIterating(Role role, const Call &call) {
  const Value &first = call.value(0);
  switch (role) {
  case Role::Count:
    return store.listOf(loopIndex);
  case Role::Range: {
    Value range = store.listOf(loopIndex);
    range.place = Place::Host;
    for (const Argument &bound : call.arguments)
      noteHostRead(*call.node, bound, "range-of-tensor");
    for (const Argument &bound : call.arguments)
      range.extent =
          range.extent.with(bound.value.isOnDevice() && framework != Framework::TensorFlow
                                ? read(Event::Read, *call.node, bound, call.name)
                                : bound.value.number);
    return range;
  }
  case Role::Zip:
    return zip(call);
  case Role::Filter:
    if (call.find(1))
      readItems(call, call.arguments[1], first);
    return store.listOf(store.nextOf(call.value(1)));
  case Role::Iterate:
    if (const Value iterator = iteratorOf(first, *call.node); iterator.generator)
      return iterator;
    [[fallthrough]];
  case Role::Sort:
  case Role::Collect: {
    if (role == Role::Sort && call.find(0))
      readItems(call, call.arguments.front(), call.value(-1, "key"));
    if (first.is(Type::Loader) || first.isSize)
      return first;
    Value items = store.listOf(call.find(0) ? store.nextOf(first) : Value());
    items.isList = isOneOf(call.name, {"list", "sorted"});
    return items;
  }
  case Role::Next:
    if (isInStep() && !context.pace.isTraced)
      feedSteps(first, *call.node);
    return store.itemOf(first);
  case Role::Extreme:
    return extremeOf(call);
  case Role::Sum: {
    Value total = store.itemOf(first);
    total.constant.reset();
    return total;
  }
  case Role::TestAll: {
    const Node &items = call.operand(0);
    const Argument tested = items.is(Kind::Comprehension)
                                ? Argument{"", &items[0], store.itemOf(first)}
                                : Argument{"", &items, first};
    return Value::ofNumber(tested.value.isOnDevice() && framework != Framework::TensorFlow
                               ? read(Event::Read, *call.node, tested, call.name)
                               : first.anyNumber());
  }
  case Role::Map:
    return store.listOf(
        callValue(first, {call.node, "", {{"", &call.operand(1), store.itemOf(call.value(1))}}}));
  case Role::Dict: {
    if (call.isAllKeywords() && call.takesDeviceTensor())
      return store.dictOf(call.arguments);
    Value item;
    for (const Argument &argument : call.arguments)
      item =
          store.join(item, !argument.keyword.empty() && !argument.isSplat() ? argument.value
                           : argument.value.isDict ? store.itemOf(argument.value)
                           : argument.value.is(Type::Library, Type::Function, Type::Class) ? Value()
                           : argument.value.holdsDeviceTensor() ? Value::maybeTensor(Place::Unknown)
                                                                : Value::unknown());
    return store.withItem({.type = Type::Container, .isDict = true}, item);
  }
  default:
    return std::nullopt;
  }
}

/// A library of C++ gives a part of its arguments, and calls those that are functions with parts of
/// the others.
Value Solver::callGeneric(const Call &call) {
  Value data;
  for (const Argument &argument : call.arguments)
    if (const Value leaf = store.leafOf(argument.value);
        !leaf.is(Type::Function, Type::Choice, Type::Text) &&
        (leaf.mayBeTensor() || !data.mayBeTensor()))
      data = leaf.mayBeTensor() && !data.mayBeTensor() ? leaf : store.join(data, leaf);
  for (const Argument &argument : call.arguments)
    for (const Value &function : argument.value.alternatives())
      if (function.is(Type::Function) && function.scope && !call.node->has(Once)) {
        const Value part =
            data.is(Type::Object, Type::Model, Type::Unset) ? Value::unknown() : data;
        const Activity before = activity;
        callFunction(function,
                     call.with(SmallVector<Value>(function.scope->parameters().size(), part)));
        activity.runsModel = before.runsModel;
      } else if (function.is(Type::Function) && function.scope) {
        round.escaped.insert(function.scope);
      }
  data.constant.reset();
  data.isExact = false;
  data.odds = Odds::Even;
  data.holds = data.fails = always;
  const Declared result = call.node->declared;
  if (result == Declared::Bool && !(*call.node)[0].has(Unsure))
    return Value::ofNumber();
  // A container, a pair or an iterator stands for what it holds.
  const Value &first = call.value(0);
  if (first.is(Type::Loader, Type::Function) && !call.node->isDeclaredNumber())
    return first;
  if (result == Declared::Tensors || result == Declared::Container || result == Declared::Batch)
    return first.is(Type::Container) && call.arguments.size() == 1 && !first.isItemised
               ? first
               : store.listOf(data);
  return data.orUnknown();
}

std::optional<Value> Solver::callStandardCxx(Role role, const Call &call) {
  switch (role) {
  case Role::Generic:
    return callGeneric(call);
  case Role::Member:
    return call.value(0).is(Type::Container) ? pickItem(call.value(0), call.operand(1))
                                             : call.value(0);
  case Role::Once:
  case Role::Thread: {
    const llvm::SaveAndRestore once(context.pace, role == Role::Once ? Pace() : context.pace);
    return callValue(call.value(0), call.withoutFirst());
  }
  case Role::Rare:
    return Value{.type = Type::Number, .odds = Odds::RarelyTrue};
  default:
    return std::nullopt;
  }
}

/// `float`, `int` and `bool`.
Value Solver::convert(const Call &call, Element element) {
  const Value &given = call.value(0);
  // AutoGraph turns these into casts.
  if (isStaged())
    return given;
  Value number = Value::ofNumber(given.number);
  number.odds = given.odds;
  number.isSize = given.isSize;
  number.isIndicator = given.element == Element::Bool;
  number.element = element;
  if (call.find(0))
    noteHostRead(*call.node, call.arguments[0], call.name);
  if (isSurelyOnDevice(given))
    number.number = read(Event::Read, *call.node, call.arguments[0], call.name);
  return number;
}

Value Solver::zip(const Call &call) {
  SmallVector<Value, 4> items;
  if (call.name == "enumerate")
    items.push_back(loopIndex);
  Value source;
  const Generator *generator = nullptr;
  for (const Argument &argument :
       ArrayRef(call.arguments).take_front(items.empty() ? SIZE_MAX : 1)) {
    if (argument.isSplat())
      return store.listOf(store.listOf(store.itemOf(store.itemOf(argument.value))));
    if (!argument.keyword.empty())
      continue;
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

Origin Solver::readItems(const Call &call, const Argument &items, const Value &key) {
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
Value Solver::extremeOf(const Call &call) {
  const bool isOfList = call.positionalCount() == 1;
  if (isOfList && readItems(call, call.arguments.front(), call.value(-1, "key")).isData())
    return store.nextOf(call.value(0));
  for (const Argument &argument : call.arguments)
    noteSymbolBreak(*call.node, argument, "python-max-of-read");
  for (const Argument &argument : call.arguments)
    if (argument.value.isOnDevice() && !isOfList && !isStaged()) {
      read(Event::Read, *call.node, argument, call.name);
      return argument.value;
    }
  const Value compared =
      isOfList ? store.itemOf(call.value(0)) : store.join(call.value(0), call.value(1));
  const Node &user = call.node->up();
  const bool keepsLargest = user.is(Kind::Assign) && mentions(*call.node, user[0]) &&
                            (call.value(0).isSize || call.value(1).isSize) &&
                            findAround(user, std::mem_fn(&Node::isLoop));
  if (call.name == "max" && !context.pace.isTraced && !context.pace.isInModel &&
      (isOfList ? compared.isSize : keepsLargest))
    return Value::ofNumber(fresh(Origin::Longest, *call.node));
  Origin origin = call.anyNumber();
  if (origin.cause == Origin::None && !compared.is(Type::Number))
    return Value::unknown();
  // `min(batch, count - done)` differs only in the last step.
  Value extreme = Value::ofNumber(origin);
  if (call.name == "min" && origin.cause == Origin::Counter) {
    extreme.isIndicator = true;
    if (findWithin(*call.node,
                   [](const Node &part) { return part.is(Kind::Binary) && part.word() == "-"; }))
      extreme.number = {};
  }
  return extreme;
}

Value Solver::callGetAttribute(const Call &call) {
  const Value &object = call.value(0);
  const Node &name = call.operand(1);
  if (object.is(Type::Package) && !call.value(1).isExact)
    return anyMemberOf(object);
  if (const Value &text = call.value(1); text.is(Type::Text) && text.isExact) {
    if (object.is(Type::Package))
      return memberOfPackage(object, text.path);
    const std::optional<Value> member =
        object.is(Type::Tensor) ? tensorMethodOf(text.path, call.arguments.front(), *call.node)
                                : readMember(object, *call.node, text.path);
    return member && member->is(Type::Function, Type::Model, Type::Tensor, Type::Object)
               ? *member
               : Value::unknown();
  }
  const bool isCalled = call.node->up().is(Kind::Call) && &call.node->up()[0] == call.node;
  if (!object.scope || (object.scope->unit != &home && !isCalled) ||
      !object.is(Type::Object, Type::Model))
    return Value::unknown();
  // `f"block{n}"` and `"block" + n` still say how the name starts.
  const Node &start = name.is(Kind::Binary) ? name[0] : name.is(Kind::Call) ? name[0][0] : name;
  const StringRef prefix =
      start.is(Kind::String) ? start.word().take_front(start.word().find_first_of("{%")) : "";
  for (const Node &method : (*object.scope->node)[1].children())
    if (method.is(Kind::Function) && method.word().starts_with(prefix))
      round.escaped.insert(&object.scope->unit->openedBy(method));
  return Value::unknown();
}

/// NumPy, `math` and `random`, which all work on the host.
Value Solver::callNumeric(Role role, const Call &call) {
  const bool givesNumber =
      role == Role::Math || (role == Role::Random && !namesAny((*call.node)[0], [](StringRef word) {
                               return isOneOf(word, {"np", "numpy"});
                             }));
  Value result{.type = givesNumber ? Type::Number : Type::Array,
               .place = givesNumber ? Place::Unset : Place::Host,
               .number = role == Role::Random   ? noteHostValue(fresh(Origin::Random, *call.node))
                         : role == Role::Choose ? Origin()
                                                : call.anyNumber()};
  if (role == Role::Choose)
    noteHostValue(fresh(Origin::Random, *call.node));
  // These give many numbers, but none that Dynamo traces as a tensor.
  if (role == Role::Random && givesNumber &&
      isOneOf(call.name, {"sample", "getstate", "randbytes"}))
    return Value{.type = Type::Array, .place = Place::Host, .number = result.number};
  // Dynamo traces NumPy as tensors, but works out a function of plain numbers at once.
  if (!givesNumber && role != Role::HostLibrary) {
    result.rank = among<"numpy-arrays">(call.name) ? 1 : -1;
    result.isMade = result.rank > 0 || (role != Role::Numpy && !drawsOneNumber(call)) ||
                    among<"numpy-reductions">(call.name) ||
                    llvm::any_of(call.arguments,
                                 [](const Argument &each) { return each.value.isMadeOnHost(); });
  }
  if (call.find(0) && (role == Role::Math || isOneOf(call.name, {"arange", "zeros", "ones"})))
    for (const Argument &argument : call.arguments)
      for (const Value &item : argument.value.isItemised ? argument.value.items : argument.value)
        noteHostRead(*call.node, {"", argument.node, item},
                     role == Role::Math ? "math-of-tensor" : "int");
  if (role == Role::Math && call.find(0))
    noteSymbolBreak(*call.node, call.arguments.front(), "math-of-read");
  if (isOneOf(call.name, {"ceil", "floor"}) && result.number.cause == Origin::Longest)
    result.number = {};
  // NumPy takes no tensor of torch's from a device, so what is only guessed to be one is none.
  if (const Argument *first = call.find(0);
      first && (role == Role::Math || role == Role::Numpy) &&
      !(framework == Framework::Jax && role == Role::Numpy &&
        among<"numpy-dispatches">(call.name)) &&
      (first->value.isOnDevice() ||
       (isSurelyOnDevice(first->value) && (role == Role::Math || !isTorch()) &&
        isOneOf(call.name, {"asarray", "array", "isnan", "isfinite"}))))
    result.number = read(givesNumber ? Event::Read : Event::Copy, *call.node, *first, call.name);
  else if (role == Role::Numpy && context.pace.isTraced && call.value(0).is(Type::Container) &&
           store.leafOf(call.value(0)).isOnDevice())
    read(Event::Copy, *call.node, {"", &call.operand(0), Value::tensor(Place::Device)}, call.name);
  if (isOneOf(call.name, {"zeros", "ones", "full", "empty"}))
    noteSize(*call.node, call.name, sizeGivenBy(call.operand(0), call.value(0, "shape")), result);
  else if (call.value(0).extent.cause == Origin::Resized)
    result.extent = call.value(0).extent;
  return result;
}

void Solver::notePrinted(const Call &call) {
  // A tracer prints itself, and not its contents.
  if (context.pace.isTraced)
    return;
  for (const Argument &argument : call.arguments) {
    const bool isDict = argument.node->is(Kind::Dict) && argument.value.isItemised;
    const Value whole = argument.node->declared == Declared::Tensors ? store.leafOf(argument.value)
                                                                     : argument.value;
    for (auto [index, value] : llvm::enumerate(isDict ? argument.value.items : whole))
      if (const Node *part = isDict ? &(*argument.node)[index][1] : argument.node;
          value.isOnDevice())
        read(Event::Print, *part, {"", part, value}, "");
  }
}

void Solver::noteArguments(const Call &call) {
  for (const Argument &argument : ArrayRef(call.arguments).drop_front(call.isMethod ? 1 : 0))
    if (const Value &value = argument.value;
        value.constant || !value.path.empty() || farthestPlaceIn(value) > Place::Host)
      emit({.what = Event::Argument,
            .node = argument.node,
            .name = value.path,
            .place = farthestPlaceIn(value),
            .amount = value.constant.value_or(0)});
}

} // namespace tidy::source
