#include "passes/python/Interpreter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

Odds opposite(Odds odds) {
  return odds == Odds::Even ? odds
                            : (odds == Odds::RarelyTrue ? Odds::RarelyFalse : Odds::RarelyTrue);
}

/// Whether a number counts steps, so that a remainder of it is rarely zero.
bool countsSteps(const Node &node, const Value &value, const Heat &heat) {
  if (value.number.cause == Origin::Counter)
    return true;
  if (value.isSize || value.number.isData() || value.constant ||
      (value.number.cause == Origin::Index && heat.isInner))
    return false;
  return !heat.isInModel || hasPart(node.text, {"step", "iter", "count", "batch_idx"});
}

Element elementOfOperand(const Node &node, const Value &value) {
  if (!value.is(Type::Number))
    return value.element == Element::Unset ? Element::Unknown : value.element;
  if (value.element != Element::Unset)
    return value.element;
  return value.isSize || node.is(Kind::Constant) ? Element::Integer : Element::Unknown;
}

std::optional<double> fold(StringRef operation, std::optional<double> a, std::optional<double> b) {
  if (!a || !b || !isOneOf(operation, {"+", "-", "*"}))
    return std::nullopt;
  return operation == "+" ? *a + *b : operation == "-" ? *a - *b : *a * *b;
}

bool isRemainder(const Node &node) {
  return node.is(Kind::Binary) && isOneOf(node.word, {"%", "&"});
}

/// Whether a comparison such as `step < 3` sets the first few steps apart from the rest.
bool picksFirstSteps(const Node &comparison, const Value &left, const Value &right) {
  constexpr int fewSteps = 10;
  const Node &counter = comparison[0];
  if (left.number.cause != Origin::Counter || left.odds != Odds::Even ||
      left.element == Element::Float || !counter.is(Kind::Name, Kind::Attribute) ||
      !right.constant || *right.constant > fewSteps || comparison.children.size() > 2)
    return false;
  const Node &loop = *left.number.at;
  // If the test ends the loop, the first steps are all that there are.
  return (hasPart(counter.word, {"step", "iter", "batch"}) ||
          (loop.is(Kind::For) && mentions(loop[0], counter))) &&
         !findWithin(statementOf(comparison), [&](const Node &part) {
           return part.is(Kind::Break) || (part.is(Kind::Return) && loop.contains(part));
         });
}

} // namespace

Value Interpreter::evaluate(const Node &node) {
  --fuel;
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  const Value value = compute(node);
  work.usesDevice |= value.isOnDevice();
  record(node, value);
  noteUse(node, value);
  return value;
}

Value Interpreter::compute(const Node &node) {
  switch (node.kind) {
  case Kind::Absent:
    return {Type::None};
  case Kind::Name:
    return lookUp(node.word);
  case Kind::Number:
    return {.type = Type::Number,
            .element = node.text.find_first_of(".eE") == StringRef::npos ? Element::Integer
                                                                         : Element::Float,
            .constant = literalNumber(node)};
  case Kind::Constant:
    return isOneOf(node.word, {"True", "False"}) ? Value{.type = Type::Number,
                                                         .place = Place::Unset,
                                                         .element = Element::Bool,
                                                         .constant = node.word == "True"}
                                                 : Value{Type::None};
  case Kind::String:
    return evaluateString(node);
  case Kind::Attribute:
    if (const Value *assigned = frame->find(node.text))
      return *assigned;
    return attributeOf(evaluate(node[0]), node);
  case Kind::Subscript:
    return subscript(node, false);
  case Kind::Call:
    return evaluateCall(node);
  case Kind::Binary: {
    const Value left = evaluate(node[0]);
    const Value result = combine(node, node.word, left, evaluate(node[1]));
    if (node.word == "+" && result.mayBeTensor())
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
  case Kind::Lambda:
    return {.type = Type::Function, .scope = &scopes.openedBy(node)};
  case Kind::Tuple:
  case Kind::List:
  case Kind::Dict:
    return evaluateItems(node);
  case Kind::Comprehension:
    return comprehend(node);
  case Kind::Assign:
    return assign(node);
  case Kind::AugAssign:
    augment(node);
    return {Type::None};
  case Kind::Yield:
    yield(node);
    return Value::unknown();
  case Kind::Splat:
    return store.itemOf(evaluate(node[0]));
  case Kind::Pair:
    evaluate(node[0]);
    return evaluate(node[1]);
  default:
    return Value::unknown();
  }
}

Value Interpreter::evaluateString(const Node &node) {
  // A t-string keeps its values as they are.
  const bool isTemplate = isTemplateString(node);
  for (const Node *part : node.children)
    if (const Value value = evaluate(*part);
        value.isOnDevice() && !context.heat.isTraced && !isTemplate)
      read(Event::Print, *part, {"", part, value}, "");
  return {.type = Type::Text, .path = node.word};
}

Value Interpreter::evaluateItems(const Node &node) {
  llvm::SmallVector<Value, 4> items;
  for (const Node *item : node.children)
    items.push_back(evaluate(*item));
  Value container = store.tupleOf(items);
  if (node.hasSplat())
    container = store.listOf(store.itemOf(container));
  container.isDict = node.is(Kind::Dict);
  if (container.isDict && container.isItemised)
    container.maker = &node;
  return container;
}

Value Interpreter::evaluateUnary(const Node &node) {
  if (node.is(Kind::Not)) {
    Value truth = truthOf(node[0]);
    truth.odds = opposite(truth.odds);
    return truth;
  }
  Value value = evaluate(node[0]);
  if (value.constant)
    value.constant = node.word == "-" ? std::optional(-*value.constant) : std::nullopt;
  // Nobody flips the bits of a tensor of indices.
  if (node.word == "~" && value.element == Element::Unknown)
    value.element = Element::Bool;
  value.isIndicator = false;
  return value;
}

Value Interpreter::evaluateBoolean(const Node &node) {
  const Value left = truthOf(node[0]);
  // The odds with which one side settles the whole.
  const Odds telling = node.word == "and" ? Odds::RarelyTrue : Odds::RarelyFalse;
  const llvm::SaveAndRestore seldom(context.heat, left.odds == telling ? Heat() : context.heat);
  const size_t start = frame->mark();
  narrow(node[0], node.word == "and");
  const Node *user = &node;
  while (user->up().is(Kind::Boolean))
    user = user->parent;
  const bool isTested =
      user->up().is(Kind::Not, Kind::IfClause, Kind::Assert, Kind::If, Kind::While) ||
      (user->up().is(Kind::Conditional) && &user->up()[1] == user);
  const Value right = isTested ? truthOf(node[1]) : evaluate(node[1]);
  if (const Frame::Changes changes = frame->rewind(start);
      findWithin(node[1], [](const Node &part) { return part.is(Kind::Assign); }))
    merge(changes, {});
  if (!isTested && !right.is(Type::Number))
    return right.is(Type::Model, Type::Device, Type::Optimizer) ? right : Value::unknown();
  Value truth = Value::ofNumber(left.number.with(right.number));
  // `step % 100 == 0 or is_last` is as rare as its first side.
  if (left.odds == telling || right.odds == telling)
    truth.odds = telling;
  else if (node.word == "or" && !truth.number.isData())
    truth.odds = std::max(left.odds, right.odds);
  else if (left.odds == right.odds)
    truth.odds = left.odds;
  return truth;
}

Value Interpreter::evaluateConditional(const Node &node) {
  const Value condition = truthOf(node[1]);
  auto arm = [&](const Node &value, bool holds) {
    const bool isRare = condition.odds == (holds ? Odds::RarelyTrue : Odds::RarelyFalse);
    const llvm::SaveAndRestore seldom(context.heat, isRare ? Heat() : context.heat);
    const size_t start = frame->mark();
    narrow(node[1], holds);
    const Value result = evaluate(value);
    frame->rewind(start);
    return result;
  };
  const Value one = arm(node[0], true);
  Value result = store.join(one, arm(node[2], false));
  noteBranch(node, node[1], condition.number, result.isOnDevice());
  return result;
}

Value Interpreter::evaluateCompare(const Node &node) {
  const Value left = evaluate(node[0]);
  const Value right = evaluate(node[1]);
  Origin origin = left.number.with(right.number);
  for (const Node *further : node.children.drop_front(2))
    origin = origin.with(evaluate(*further).number);
  const bool isEquality = isOneOf(node.word, {"==", "!="});
  if (node.word.starts_with("is"))
    return Value::ofNumber();
  const bool isMembership = node.word.ends_with("in");
  if (isMembership && left.constant && right.isOnDevice() && framework == Framework::Torch)
    origin = read(Event::Read, node, {"", &node[1], right}, "bool");
  // A list compares the tensor with each of its numbers. A set or a dict goes by its identity.
  if (isMembership && left.isOnDevice() && right.is(Type::Container) && !right.isDict &&
      !node[1].text.starts_with("{") && store.itemOf(right).is(Type::Number) && !isStaged())
    origin = read(Event::Read, node, {"", &node[0], left}, "in");
  // `a < b < c` tests `a < b` before it goes on.
  if (node.children.size() > 2 && !isMembership && (left.isOnDevice() || right.isOnDevice()) &&
      !isStaged())
    read(Event::Read, node, {"", &node, Value::tensor(Place::Device)}, "bool");
  // A tensor equals no string, no None and no shape, whatever it holds.
  auto isPlain = [](const Value &side) { return side.is(Type::Text, Type::None, Type::Container); };
  if (!isMembership && !isPlain(left) && !isPlain(right))
    if (Value result = combine(node, "<", left, right); !result.is(Type::Number)) {
      result.element = Element::Bool;
      result.isIndicator = true;
      if (!isEquality || !isRemainder(node[0]) || result.mayBeTensor())
        return result;
    }

  Value truth{.type = Type::Number,
              .place = Place::Unset,
              .element = Element::Bool,
              .isIndicator = origin.isData(),
              .number = origin};
  const bool isPeriodic = isRemainder(node[0]) && left.odds == Odds::RarelyFalse;
  const bool namesDevice =
      node[0].text.ends_with("device.type") && right.is(Type::Text) && right.path != "xla";
  if (isEquality || isMembership) {
    if (isPeriodic || namesDevice || origin.cause == Origin::Counter)
      truth.odds = isOneOf(node.word, {"==", "in"}) ? Odds::RarelyTrue : Odds::RarelyFalse;
  } else if (origin.cause == Origin::Clock) {
    truth.odds = node.word.starts_with(">") ? Odds::RarelyTrue : Odds::RarelyFalse;
  } else if ((isPeriodic && right.constant) || picksFirstSteps(node, left, right)) {
    truth.odds = node.word.starts_with("<") ? Odds::RarelyTrue : Odds::RarelyFalse;
  }
  return truth;
}

Value Interpreter::combineTensors(const Node &node, const Value &left, const Value &right) {
  Value result{.type = Type::MaybeTensor, .isScalar = true};
  const Value *shaped = nullptr;
  bool sharesShape = true;
  for (const Value *side : {&left, &right}) {
    result.number = result.number.with(side->number);
    result.extent = result.extent.with(side->extent);
    if (side->is(Type::Number))
      continue;
    if (side->is(Type::Tensor) || (side->is(Type::MaybeTensor) && side->place == Place::Device))
      result.type = Type::Tensor;
    // A setting from elsewhere does not move a tensor that is on the host.
    if (side->mayBeTensor())
      result.place = std::max(result.place, side->place);
    if (side->isScalar)
      continue;
    result.isScalar = false;
    sharesShape &= !shaped || shaped->hasShapeOf(*side);
    shaped = side;
  }
  result.shape = shaped && sharesShape && shaped->shape && node.word != "@" ? shaped->shape : &node;
  if (result.place != Place::Host)
    result.number = {};
  result.element = std::max(elementOfOperand(node[0], left), elementOfOperand(node[1], right));
  return result;
}

Value Interpreter::combine(const Node &node, StringRef operation, const Value &left,
                           const Value &right) {
  if (left.is(Type::Text)) {
    if (operation == "%" && !context.heat.isTraced)
      for (auto [index, item] : llvm::enumerate(right.isItemised ? right.items : right))
        if (item.isOnDevice())
          read(Event::Print, node, {"", right.isItemised ? &node[1][index] : &node[1], item}, "");
    return {Type::Text};
  }
  if (left.isDict && right.isDict)
    return store.withItem(left, store.itemOf(right));
  if (left.is(Type::Container) || right.is(Type::Container))
    return store.listOf(store.join(left.is(Type::Container) ? store.itemOf(left) : Value(),
                                   right.is(Type::Container) ? store.itemOf(right) : Value()));
  const bool isLogical = isOneOf(operation, {"&", "|", "^"}) &&
                         (left.element == Element::Bool || right.element == Element::Bool);
  Value result = Value::ofNumber(left.number.with(right.number));
  if (left.mayBeTensor() || right.mayBeTensor()) {
    result = combineTensors(node, left, right);
  } else if (left.is(Type::Array) || right.is(Type::Array)) {
    result.type = Type::Array;
    result.place = Place::Host;
  } else if (!left.is(Type::Number) || !right.is(Type::Number)) {
    // Only its origin makes it a number, and not some tensor that came from elsewhere.
    if (result.number.cause == Origin::None && !left.isSize && !right.isSize)
      result = Value::unknown();
  } else {
    result.constant = fold(operation, left.constant, right.constant);
    result.element = std::max(elementOfOperand(node[0], left), elementOfOperand(node[1], right));
  }
  result.isSize = result.is(Type::Number) && (left.isSize || right.isSize);
  if (operation == "/")
    result.element = Element::Float;
  if (isLogical)
    result.element = Element::Bool;
  // Rounding leaves a few buckets.
  if (operation == "//" && result.number.cause == Origin::Longest)
    result.number = {};
  if (isRemainder(node) && !isLogical && !result.isOnDevice() && right.constant != 1 &&
      countsSteps(node[0], left, context.heat))
    result.odds = Odds::RarelyFalse;
  return result;
}

void Interpreter::noteBlend(const Node &sum) {
  if (context.isTrial || !sum[0].is(Kind::Binary) || sum[0].word != "*" ||
      !sum[1].is(Kind::Binary) || sum[1].word != "*")
    return;
  for (const size_t side : {0, 1})
    for (const Node *weight : sum[side].children)
      for (const Node *rest : sum[1 - side].children) {
        const bool isComplement =
            (rest->is(Kind::Binary) && rest->word == "-" && literalNumber((*rest)[0]) == 1 &&
             areSame((*rest)[1], *weight)) ||
            (rest->is(Kind::Unary) && rest->word == "~" && areSame((*rest)[0], *weight));
        const Value &value = program.valueOf(*weight);
        if (isComplement && value.mayBeTensor() &&
            (value.isIndicator || value.element == Element::Bool))
          emit({Event::Blend, &sum, weight});
      }
}

/// Only the first size of a selection depends on data.
Value Interpreter::sizesOf(const Value &tensor) {
  const Value plain{
      .type = Type::Number, .place = Place::Unset, .element = Element::Integer, .isSize = true};
  Value first = plain;
  if (tensor.extent.cause == Origin::Count)
    first.number = tensor.extent;
  Value sizes = store.tupleOf({first, plain});
  sizes.isSize = true;
  return sizes;
}

Value Interpreter::attributeOf(const Value &object, const Node &node) {
  const StringRef name = node.word;
  if (object.is(Type::Library)) {
    const bool isAlias = object.path == "tensorflow.compat" && isOneOf(name, {"v1", "v2"});
    return {.type = Type::Library,
            .path = isAlias ? "tensorflow" : strings.save(object.path + "." + name)};
  }
  if (const std::optional<Value> member = readMember(object, name, node))
    return *member;
  if (const Value *field = object.itemNamed(name))
    return *field;
  if (const std::optional<Value> method =
          object.is(Type::Tensor) ? tensorMethodOf(name, Argument{"", &node[0], object}, node)
                                  : std::nullopt)
    return *method;
  suspectMembers(object, name, true);
  if (name == "global_step" && framework == Framework::Torch)
    return Value::ofNumber(fresh(Origin::Counter, node));
  // A training state's other fields may be static.
  if (name == "step" && framework == Framework::Jax && context.heat.isTraced && object.isOnDevice())
    return Value::tensor(Place::Device, Element::Integer);
  if (name == "device")
    return {Type::Device, object.is(Type::Tensor) ? object.place : Place::Unknown};
  if (name == "shape")
    return sizesOf(object);
  if (object.is(Type::Model))
    return isOneOf(name, {"weight", "bias"}) ? Value::maybeTensor(Place::Unknown)
           : name == "module"                ? object
                                             : Value::unknown();
  if (framework == Framework::Torch && object.is(Type::Unknown) && object.place != Place::Host &&
      isOneOf(name, {"grad", "weight"}))
    return Value::maybeTensor(Place::Unknown);
  if (name == "param_groups" && framework == Framework::Torch) {
    const Value parameters = store.listOf(Value::tensor(Place::Unknown));
    return store.listOf(store.dictOf(Argument{"params", &node, parameters}));
  }
  if (!object.mayBeTensor() && !object.is(Type::Array))
    return {object.place == Place::Host ? Type::Array : Type::Unknown,
            object.place == Place::Host ? Place::Host : Place::Unknown, Element::Unknown};
  if (isOneOf(name, {"ndim", "size", "itemsize", "nbytes"}))
    return sizesOf(object).items[name == "size" ? 0 : 1];
  if (isOneOf(name, {"dtype", "layout", "requires_grad", "sharding", "names"}) ||
      name.starts_with("is_"))
    return Value::unknown();
  Value part = object;
  if (isOneOf(name, {"data", "T", "mT", "at", "real", "imag", "values", "grad"})) {
    part.shape = name == "data" ? part.shape : &node;
    return part;
  }
  if (name == "indices")
    return {object.type, object.place, Element::Integer};
  if (isOneOf(name, {"loss", "logits", "last_hidden_state", "pooler_output"}) &&
      object.place != Place::Host)
    return Value::tensor(object.place, Element::Float);
  return object.place == Place::Host
             ? Value{.type = object.type, .place = Place::Host, .number = object.number}
             : Value::maybeTensor(Place::Unknown);
}

} // namespace tidy::python
