#include "passes/source/certain/Lower.h"
#include "passes/source/solve/Solver.h"

#include <cmath>

namespace tidy::source {
namespace {

/// A number with at most this many values makes a short list of sizes, which is the usual remedy.
constexpr int shortList = 8;

Element elementOfOperand(const Value &value) {
  if (value.element != Element::Unset)
    return value.element;
  return value.is(Type::Number) && value.isSize ? Element::Integer : Element::Unknown;
}

std::optional<float> fold(StringRef operation, std::optional<float> a, std::optional<float> b) {
  if (!a || !b || !isOneOf(operation, {"+", "-", "*"}))
    return std::nullopt;
  return operation == "+" ? *a + *b : operation == "-" ? *a - *b : *a * *b;
}

bool isRemainder(const Node &node) {
  return node.is(Kind::Binary) && isOneOf(node.word(), {"%", "&"});
}

/// Whether a comparison such as `step < 3` sets the first few steps apart from the rest.
bool picksFirstSteps(const Node &comparison, const Value &left, const Value &right) {
  constexpr int fewSteps = 10;
  const Node &counter = comparison[0];
  if (left.number.cause != Origin::Counter || left.odds != Odds::Even ||
      left.element == Element::Float || !counter.is(Kind::Name, Kind::Attribute) ||
      !right.constant || *right.constant > fewSteps || comparison.count > 2)
    return false;
  const Node &loop = *left.number.at;
  const Node &statement = statementOf(comparison);
  // If the test ends the loop, the first steps are all that there are.
  return (among<"first-steps">(counter.word()) ||
          (loop.isLoop() && mentions(loop[loop.is(Kind::For) ? 0 : 4], counter))) &&
         !statement.isLoop() && !findWithin(statement, [&](const Node &part) {
           return part.is(Kind::Break) || (part.is(Kind::Return) && loop.contains(part));
         });
}

/// The `True` of `count = 0; return True`, where a timer has tested that field and starts again.
bool restartsTimer(const Node &truth) {
  if (!truth.up().is(Kind::Return))
    return false;
  const Node &reset = neighbourOf(truth.up(), -1)[0];
  return reset.is(Kind::Assign) && reset[0].is(Kind::Attribute) && literalNumber(reset[1]) == 0 &&
         findAround(truth, [&](const Node &block) {
           return llvm::any_of(block.children(), [&](const Node &branch) {
             return branch.is(Kind::If) && mentions(branch[0], reset[0]);
           });
         });
}

Value combineTensors(const Node &node, const Value &left, const Value &right) {
  Value result{.type = Type::MaybeTensor, .rank = 0};
  for (const Value *side : {&left, &right}) {
    result.number = result.number.with(side->number);
    result.extent = result.extent.with(side->extent);
    result.isMade |= side->isMade;
    if (side->is(Type::Number))
      continue;
    if (side->is(Type::Tensor) || (side->is(Type::MaybeTensor) && side->place == Place::Device))
      result.type = Type::Tensor;
    // A setting from elsewhere does not move a tensor that is on the host.
    if (side->mayBeTensor())
      result.place = std::max(result.place, side->place);
    result.rank = result.rank < 0 || side->rank < 0 || node.word() == "@"
                      ? -1
                      : std::max(result.rank, side->rank);
  }
  if (result.place != Place::Host)
    result.number = {};
  result.element = std::max(elementOfOperand(left), elementOfOperand(right));
  return result;
}

/// The kinds of device that a side of a comparison names; nothing if it names none.
std::optional<Conditions> devicesNamedBy(const Node &side) {
  std::optional<Conditions> named;
  forEachWithin(side, [&](const Node &part) {
    const StringRef kind = part.word().split(':').first;
    if (part.is(Kind::String) && among<"device-kinds">(kind) && !isOneOf(kind, {"tpu", "neuron"}))
      named = named.value_or(0) | (kind == "xla"    ? onXlaDevices
                                   : kind == "cuda" ? onCudaDevices
                                                    : 0);
  });
  return named;
}

Value truthWhen(Conditions holds, bool isNegated = false) {
  const Conditions fails = always & ~holds;
  return {.type = Type::Number,
          .element = Element::Bool,
          .holds = isNegated ? fails : holds,
          .fails = isNegated ? holds : fails};
}

Value exactly(bool holds) {
  Value truth = truthWhen(holds ? always : 0);
  truth.isExact = true;
  truth.constant = holds;
  return truth;
}

} // namespace

Value Solver::evaluate(const Node &node) {
  --fuel;
  ++depth;
  Value value = compute(node);
  --depth;
  if (node.declared != Declared::Nothing && !node.is(Kind::Function))
    value = conformed(value, node, frame->unit);
  activity.usesDevice |= value.isOnDevice();
  if (guesses && !context.isTrial && !context.doubt && node.exists())
    guesses[node.ordinal].join(Guess::of(value));
  if (value.is(Type::Function, Type::Object))
    noteUse(node, value);
  return value;
}

Value Solver::compute(const Node &node) {
  switch (node.kind) {
  case Kind::Absent:
    return {Type::None};
  case Kind::Name:
    return lookUp(node);
  case Kind::Library:
    return Value::library(node.word());
  case Kind::Number:
  case Kind::Constant:
    return evaluateConstant(node);
  case Kind::String:
    return evaluateString(node);
  case Kind::Attribute:
    if (const Value *assigned = heldBy(node))
      return *assigned;
    return attributeOf(evaluate(node[0]), node);
  case Kind::Subscript:
    return subscript(node, nullptr);
  case Kind::Call:
    return evaluateCall(node);
  case Kind::Binary: {
    const Value left = evaluate(node[0]);
    const Value result = combine(node, node.word(), left, evaluate(node[1]));
    if (node.word() == "+" && result.mayBeTensor())
      noteBlend(node);
    return result;
  }
  case Kind::Unary:
  case Kind::Not:
    return evaluateUnary(node);
  case Kind::Boolean:
    return evaluateBoolean(node);
  case Kind::Compare:
    return evaluateCompare(node);
  case Kind::Conditional:
    return evaluateConditional(node);
  case Kind::Function:
    return {.type = Type::Function, .scope = &frame->unit.openedBy(node)};
  case Kind::Tuple:
  case Kind::List:
  case Kind::Dict:
    return evaluateItems(node);
  case Kind::Comprehension:
    return comprehend(node);
  case Kind::Assign:
    return assign(node);
  case Kind::AugAssign:
    return augment(node);
  case Kind::Yield:
    yield(node);
    return Value::unknown();
  case Kind::Splat:
    return store.itemOf(evaluate(node[0]));
  case Kind::Pair:
    evaluate(node[0]);
    return evaluate(node[1]);
  case Kind::Convert:
  case Kind::Keyword:
    return evaluate(node[0]);
  case Kind::Opaque:
    return evaluateOpaque(node);
  default:
    execute(node);
    return Value::unknown();
  }
}

Value Solver::evaluateOpaque(const Node &node) {
  if (isInStep() && isOneOf(node.word(), {"template", "generic lambda"}))
    noteGap(node.word() == "template" ? Gap::Template : Gap::GenericLambda, node, node.text());
  Value result;
  for (const Node &part : node.children()) {
    const Value value = evaluate(part);
    if (node.word() == "," || (node.word() == "first" && &part == &node[0]))
      result = value;
    else if (!isOneOf(node.word(), {"first", "none"}))
      result = store.join(result, value);
  }
  result.isExact &= node.word() == ",";
  return result.orUnknown();
}

Value Solver::evaluateConstant(const Node &node) const {
  if (node.is(Kind::Number)) {
    const std::optional<double> number = literalNumber(node);
    return {.type = Type::Number,
            .element = node.word().find_first_of(".eE") == StringRef::npos ? Element::Integer
                                                                           : Element::Float,
            .isExact = number && !node.has(Unsure) && std::abs(*number) < 0x1p24 &&
                       *number == std::floor(*number),
            .constant = number};
  }
  if (!isOneOf(node.word(), {"True", "False"}))
    return {.type = Type::None, .isExact = node.word() == "None"};
  const bool holds = node.word() == "True";
  return {.type = Type::Number,
          .element = Element::Bool,
          .odds =
              holds && (context.isInRareArm || restartsTimer(node)) ? Odds::RarelyTrue : Odds::Even,
          .isExact = !node.has(Unsure),
          .constant = holds};
}

Value Solver::evaluateString(const Node &node) {
  for (const Node &part : node.children())
    if (const Value value = evaluate(part);
        value.isOnDevice() && !isTemplateString(node) &&
        // A tracer prints itself, but has no digits.
        (!context.pace.isTraced || (*part.end() == ':' && part.end()[1] != '}')))
      read(Event::Print, part, {"", &part, value}, "");
  if (node.word().starts_with("cuda") && &frame->unit == &home)
    emit({Event::NamesGpu, &node});
  return {.type = Type::Text,
          .place = node.word() == "cpu" ? Place::Host : Place::Unset,
          .isExact = node.count == 0 && !node.word().empty() &&
                     node.word().find_first_of("\\\"'") == StringRef::npos,
          .path = node.word()};
}

Value Solver::evaluateItems(const Node &node) {
  SmallVector<Value, 4> items;
  for (const Node &item : node.children()) {
    items.push_back(evaluate(item));
    // A list may be changed, through any of its names.
    items.back().isExact &= node.is(Kind::Tuple);
  }
  Value container = store.tupleOf(items);
  if (node.hasSplat())
    container = store.listOf(store.itemOf(container));
  container.isDict = node.is(Kind::Dict);
  container.isList = node.is(Kind::List) && node.word() == "[";
  if (container.isDict && container.isItemised)
    container.maker = &node;
  return container;
}

Value Solver::compareNumbers(const Node &node, const Value &left, const Value &right,
                             Origin origin) {
  const StringRef operation = node.word();
  const bool isEquality = isOneOf(operation, {"==", "!=", "in", "not in"});
  const bool isNegated = isOneOf(operation, {"!=", "not in"});
  if (isOneOf(operation, {"==", "!="}) && left.isExact && right.isExact && node.count == 2 &&
      left.type == right.type && left.is(Type::Text, Type::Number))
    return exactly((left.constant == right.constant && left.path == right.path) != isNegated);
  if (isEquality && (left.is(Type::Options) || namesAny(node[0], among<"devices">)))
    if (const std::optional<Conditions> named = devicesNamedBy(node[1]))
      return truthWhen(*named, isNegated);
  Value truth{.type = Type::Number,
              .element = Element::Bool,
              .isIndicator = origin.isData(),
              .number = origin};
  const bool isPeriodic =
      (isRemainder(node[0]) || left.element != Element::Bool) &&
      (left.odds == Odds::RarelyFalse || (isRemainder(node[1]) && right.odds == Odds::RarelyFalse));
  auto counts = [](const Value &side) {
    return side.number.cause == Origin::Counter || side.number.cause == Origin::Schedule;
  };
  if (isEquality) {
    if (isPeriodic || (counts(left) != counts(right) && !origin.isData()))
      truth.odds = isNegated ? Odds::RarelyFalse : Odds::RarelyTrue;
  } else if (origin.cause == Origin::Clock) {
    truth.odds = operation.starts_with(">") ? Odds::RarelyTrue : Odds::RarelyFalse;
  } else if ((isPeriodic && right.constant && *right.constant <= 1) ||
             picksFirstSteps(node, left, right) ||
             // The path for a library's older releases is not the one that is ported.
             namesAny(node[0], among<"versions">)) {
    truth.odds = operation.starts_with("<") ? Odds::RarelyTrue : Odds::RarelyFalse;
  }
  return truth;
}

Value Solver::evaluateCompare(const Node &node) {
  const Value left = evaluate(node[0]);
  const Value right = evaluate(node[1]);
  Origin origin = left.number.with(right.number);
  for (const Node &further : node.children().drop_front(2))
    origin = origin.with(evaluate(further).number);
  if (node.word().starts_with("is"))
    return left.isExact && right.isExact && right.is(Type::None) && !left.is(Type::Options)
               ? exactly(left.is(Type::None) == (node.word() == "is"))
               : Value::ofNumber();
  const bool isMembership = node.word().ends_with("in");
  if (isMembership && left.constant && right.isOnDevice() && framework != Framework::TensorFlow)
    origin = read(Event::Read, node, {"", &node[1], right}, "bool");
  // A list compares the tensor with each of its numbers. A set or a dict goes by its identity.
  if (isMembership && left.isOnDevice() && right.is(Type::Container) && !right.isDict &&
      node[1].word() != "{" && store.itemOf(right).is(Type::Number) && !isStaged())
    origin = read(Event::Read, node, {"", &node[0], left}, "in");
  // `a < b < c` tests `a < b` before it goes on.
  if (node.count > 2 && !isMembership && (left.isOnDevice() || right.isOnDevice()) && !isStaged())
    read(Event::Read, node, {"", &node, Value::tensor(Place::Device)}, "bool");
  // A tensor equals no string, no None and no shape, whatever it holds.
  auto isPlain = [](const Value &side) {
    return side.is(Type::Text, Type::None, Type::Container, Type::Options, Type::Library);
  };
  if (!isMembership && !isPlain(left) && !isPlain(right))
    if (Value result = combine(node, "<", left, right); !result.is(Type::Number)) {
      result.element = Element::Bool;
      result.isIndicator = true;
      // A batch may hold texts, which are compared too.
      if (isOneOf(node.word(), {"==", "!="}) && left.is(Type::MaybeTensor) &&
          right.is(Type::MaybeTensor))
        result.type = Type::MaybeTensor;
      if (!isRemainder(node[0]) || result.mayBeTensor())
        return result;
    }
  return compareNumbers(node, left, right, origin);
}

Value Solver::combineNumbers(const Node &node, StringRef operation, const Value &left,
                             const Value &right) {
  Value result = Value::ofNumber(left.number.with(right.number));
  if (left.is(Type::Number) && right.is(Type::Number)) {
    result.constant = fold(operation, left.constant, right.constant);
    result.element = std::max(elementOfOperand(left), elementOfOperand(right));
  } else if (result.number.cause == Origin::None && !left.isSize && !right.isSize) {
    // Only its origin makes it a number, and not some tensor that came from elsewhere.
    return Value::unknown();
  }
  result.isSize = left.isSize || right.isSize;
  if (operation == "|" && left.element == Element::Bool) {
    result.holds = left.holds | right.holds;
    result.fails = left.fails & right.fails;
  }
  // Arithmetic that takes a varying number to one value, or to a few.
  const bool isBucket = (operation == "*" && node[0].is(Kind::Binary) && node[0].word() == "//" &&
                         areSame(node[0][1], node[1])) ||
                        (operation == "//" && result.number.cause == Origin::Longest) ||
                        (operation == "&" && right.constant < 0 && right.constant) ||
                        operation == "<<" ||
                        (operation == "%" && right.constant && *right.constant <= shortList);
  const bool isWindow = operation == "-" && left.number.isVarying() && right.number.isVarying();
  if ((isBucket || isWindow) && result.number.isVarying())
    result.number = {};
  // `limit - x.size(1)` is the padding that makes up a fixed length.
  if (operation == "-" && right.extent.at && right.isSize && !left.extent.at &&
      !left.number.isVarying())
    round.paddedFurther.insert(right.extent.at);
  return result;
}

Value Solver::combine(const Node &node, StringRef operation, const Value &left,
                      const Value &right) {
  if (left.is(Type::Text)) {
    if (operation == "%" && !context.pace.isTraced)
      for (auto [index, item] : llvm::enumerate(right.isItemised ? right.items : right))
        if (item.isOnDevice())
          read(Event::Print, node,
               {"", right.isItemised && node[1][index].exists() ? &node[1][index] : &node[1], item},
               "");
    return {Type::Text};
  }
  if (left.is(Type::Object) && left.scope && right.holdsDeviceTensor())
    for (const StringRef form : {node.is(Kind::AugAssign) ? "__i" : "__", "__"})
      if (const std::optional<Value> result = callSpecial(
              left, strings.save(form + nameOfOperator(node) + "__"), Call{&node}.with(right)))
        return *result;
  if (left.isDict && right.isDict)
    return store.withItem(left, store.itemOf(right));
  if (operation == "*" && left.isList && right.isOnDevice() && !isStaged())
    read(Event::Read, node[1], {"", &node[1], right}, "int");
  if (left.is(Type::Container) || right.is(Type::Container))
    return store.listOf(store.join(left.is(Type::Container) ? store.itemOf(left) : Value(),
                                   right.is(Type::Container) ? store.itemOf(right) : Value()));
  const bool isLogical = isOneOf(operation, {"&", "|", "^"}) &&
                         (left.element == Element::Bool || right.element == Element::Bool);
  Value result;
  if (left.mayBeTensor() || right.mayBeTensor()) {
    result = combineTensors(node, left, right);
    if (result.place == Place::Device) {
      noteArrival(left);
      noteArrival(right);
    }
    if (result.place != Place::Host && result.is(Type::Tensor)) {
      if (!node.is(Kind::AugAssign))
        noteFrozen(node, {"", &node[0], left});
      noteFrozen(node, {"", &node[1], right});
    }
  } else if (left.is(Type::Array) || right.is(Type::Array)) {
    result = {.type = Type::Array,
              .place = Place::Host,
              .rank = std::max(left.rank, right.rank),
              .isMade = left.isMade || right.isMade,
              .number = left.number.with(right.number)};
  } else {
    result = combineNumbers(node, operation, left, right);
  }
  if (operation == "/")
    result.element = Element::Float;
  if (isLogical)
    result.element = Element::Bool;
  // A remainder of a number that counts steps is rarely zero. A parameter or a field may be one.
  const Pace &pace = context.pace;
  const bool countsSteps = left.number.cause == Origin::Counter ||
                           (!left.isSize && !left.number.isData() && !left.constant &&
                            !(left.number.cause == Origin::Index && pace.isInner) &&
                            (!pace.isInModel || namesAny(node[0], among<"counters">)));
  if (isRemainder(node) && !isLogical && !result.isOnDevice() && right.constant != 1 && countsSteps)
    result.odds = Odds::RarelyFalse;
  return result;
}

void Solver::noteBlend(const Node &sum) {
  auto isProduct = [](const Node &node) { return node.is(Kind::Binary) && node.word() == "*"; };
  if (!isInStep() || !guesses || !isProduct(sum[0]) || !isProduct(sum[1]))
    return;
  for (const size_t side : {0, 1})
    for (const Node &weight : sum[side].children())
      for (const Node &rest : sum[1 - side].children()) {
        const bool isComplement =
            (rest.is(Kind::Binary) && rest.word() == "-" && literalNumber(rest[0]) == 1 &&
             areSame(rest[1], weight)) ||
            (rest.is(Kind::Unary) && rest.word() == "~" && areSame(rest[0], weight));
        const Guess value = guesses[weight.ordinal];
        if (isComplement && value.mayBeTensor() &&
            (value.isIndicator || value.element == Element::Bool))
          emit({Event::Blend, &sum, &weight});
      }
}

/// Only the first size of a selection depends on data.
Value Solver::sizesOf(const Value &tensor) {
  Value plain{.type = Type::Number, .element = Element::Integer, .isSize = true};
  if (tensor.extent.cause == Origin::Resized || tensor.extent.cause == Origin::Longest)
    plain.extent = {Origin::Index, tensor.extent.at};
  Value first = plain;
  if (tensor.extent.cause == Origin::Count)
    first.number = tensor.extent;
  Value sizes = store.tupleOf({first, plain});
  sizes.isSize = true;
  return sizes;
}

Value Solver::attributeOfTensor(const Value &tensor, StringRef name) {
  if (among<"size-attributes">(name))
    return sizesOf(tensor).items[name == "size" ? 0 : 1];
  if (name == "dtype" || name == "options")
    return {Type::Options, name == "dtype" ? Place::Unset : tensor.place, tensor.element};
  if (among<"plain-attributes">(name))
    return Value::unknown();
  if (among<"tensor-attributes">(name))
    return tensor;
  if (name == "indices")
    return {tensor.type, tensor.place, Element::Integer};
  if (among<"output-attributes">(name) && tensor.place != Place::Host)
    return Value::tensor(tensor.place, Element::Float);
  return tensor.place == Place::Host
             ? Value{.type = tensor.type, .place = Place::Host, .number = tensor.number}
             : Value::maybeTensor(Place::Unknown);
}

Value Solver::attributeOf(const Value &object, const Node &node) {
  const StringRef name = node.word();
  if (object.is(Type::Library)) {
    const bool isAlias = object.path == "tensorflow.compat" && isOneOf(name, {"v1", "v2"});
    return Value::library(isAlias ? "tensorflow" : strings.save(object.path + "." + name));
  }
  if (object.is(Type::Package)) {
    if (name == "__dict__")
      return store.withItem({.type = Type::Container, .isDict = true}, anyMemberOf(object));
    const Answer &answer = record.ask({Query::Member, object.path.str(), name.str()});
    return answer.sort == Answer::Missing && answer.text.empty() ? Value::unknown()
                                                                 : valueOf(answer, name);
  }
  if (object.is(Type::Unreadable))
    return object;
  if (node.has(Resolved))
    return lookUp(node);
  if (const Value *field = object.itemNamed(name))
    return *field;
  if (const std::optional<Value> member = readMember(object, node, name))
    return *member;
  if (const std::optional<Value> method =
          object.is(Type::Tensor) ? tensorMethodOf(name, Argument{"", &node[0], object}, node)
                                  : std::nullopt)
    return *method;
  if (isOneOf(name, {"is_cuda", "is_xla", "is_cpu", "is_mps", "is_meta"}))
    return truthWhen(name == "is_cuda" ? onCudaDevices : name == "is_xla" ? onXlaDevices : 0);
  if (node[0].calleeName().ends_with("info") && isOneOf(name, {"min", "max", "eps", "tiny"}))
    return Value::ofNumber();
  if (isTorch() && among<"counter-attributes">(name))
    return Value::ofNumber(fresh(Origin::Counter, node));
  // A training state's other fields may be static.
  if (name == "step" && framework == Framework::Jax && context.pace.isTraced && object.isOnDevice())
    return Value::tensor(Place::Device, Element::Integer);
  noteAttributeBreak(node, object);
  if (name == "device")
    return {Type::Options, object.is(Type::Tensor) ? object.place : Place::Unknown};
  if (name == "shape")
    return sizesOf(object);
  if (object.is(Type::Model))
    return among<"weight-attributes">(name) ? Value::maybeTensor(Place::Unknown)
           : name == "module"               ? object
                                            : Value::unknown();
  if (isTorch() && object.is(Type::Unknown) && object.place != Place::Host && name != "bias" &&
      among<"weight-attributes">(name))
    return Value::maybeTensor(Place::Unknown);
  if (name == "saved_tensors" && isTorch())
    return store.listOf(Value::tensor(Place::Device));
  if (name == "param_groups" && isTorch())
    return store.listOf(
        store.dictOf(Argument{"params", &node, store.listOf(Value::tensor(Place::Unknown))}));
  if (object.mayBeTensor() || object.is(Type::Array))
    return attributeOfTensor(object, name);
  // A member of a pair or of a library's record, in C++.
  if (object.is(Type::Container) && node.declared != Declared::Nothing)
    return object.isItemised && object.items.size() == 2 && isOneOf(name, {"first", "second"})
               ? object.items[name == "second"]
               : store.leafOf(object).orUnknown();
  return object.place == Place::Host && !object.is(Type::Text)
             ? Value{Type::Array, Place::Host, Element::Unknown}
             : Value::unknown();
}

} // namespace tidy::source
