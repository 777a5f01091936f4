#include "passes/python/Value.h"

namespace tidy::python {
namespace {

/// Containers that hold themselves, or many others, must not grow without end.
constexpr size_t maxLeaves = 64;

size_t weightOf(const Value &value) {
  size_t count = 1;
  for (const Value &item : value.items)
    count += weightOf(item);
  return count;
}

Place joinPlaces(Place one, Place other) {
  if (one == other || one == Place::Unset || other == Place::Unset)
    return std::max(one, other);
  return Place::Unknown;
}

Element joinElements(Element one, Element other) {
  if (one == other || one == Element::Unset || other == Element::Unset)
    return std::max(one, other);
  return Element::Unknown;
}

/// For values of different types.
Value mixtureOf(const Value &one, const Value &other) {
  // What is a model or a loader on one path is one on the other, whatever wrapped it there.
  for (const auto &[known, vague] : {std::pair(&one, &other), std::pair(&other, &one)})
    if (known->is(Type::Model, Type::Optimizer, Type::Device, Type::Array, Type::Function) &&
        vague->is(Type::Unknown, Type::MaybeTensor, Type::Text))
      return *known;
  Value mixture = Value::unknown();
  if (one.is(Type::Array) || other.is(Type::Array))
    mixture.type = Type::Array;
  else if (one.mayBeTensor() || other.mayBeTensor())
    mixture.type = Type::MaybeTensor;
  if (one.place == Place::Host || other.place == Place::Host)
    mixture.place =
        std::max(one.place, other.place) == Place::Device ? Place::Unknown : Place::Host;
  if (one.mayBeTensor() && other.mayBeTensor()) {
    mixture.place = joinPlaces(one.place, other.place);
    mixture.element = joinElements(one.element, other.element);
  }
  mixture.number = one.number.with(other.number);
  mixture.extent = one.extent.with(other.extent);
  return mixture;
}

} // namespace

bool Value::holdsDeviceTensor() const {
  return (mayBeTensor() && place != Place::Host) ||
         llvm::any_of(items, [](const Value &item) { return item.holdsDeviceTensor(); });
}

Origin Value::anyNumber() const {
  Origin origin = number;
  for (const Value &item : items)
    origin = origin.with(item.anyNumber());
  return origin;
}

Origin Value::anyExtent() const {
  Origin origin = extent;
  for (const Value &item : items)
    origin = origin.with(item.anyExtent());
  return origin;
}

const Value *Value::itemNamed(StringRef key) const {
  const auto *found = llvm::find(keys, key);
  return found == keys.end() ? nullptr : &items[found - keys.begin()];
}

llvm::hash_code Value::digest() const {
  llvm::hash_code code =
      llvm::hash_combine(type, place, element, odds, isScalar, isSize, isIndicator, number.cause,
                         number.at, extent.cause, extent.at, maker, scope, isDict);
  // Of a string, only whether it names the host matters.
  if (!is(Type::Text) || path == "cpu")
    code = llvm::hash_combine(code, path);
  if (wrapper)
    code = llvm::hash_combine(code, wrapper->tracer, wrapper->inner.digest());
  if (generator)
    code = llvm::hash_combine(code, generator->function, generator->yieldsSteps);
  for (const StringRef key : keys)
    code = llvm::hash_combine(code, key);
  for (const Value &item : items)
    code = llvm::hash_combine(code, item.digest());
  return code;
}

llvm::hash_code Value::outline() const {
  llvm::hash_code code =
      llvm::hash_combine(type, place, element, number.cause, extent.cause, scope);
  for (const Value &item : items)
    code = llvm::hash_combine(code, item.outline());
  return code;
}

Value ValueStore::tupleOf(llvm::ArrayRef<Value> items) {
  Value tuple{.type = Type::Container, .isItemised = true, .items = items};
  if (weightOf(tuple) > maxLeaves)
    return listOf(itemOf(tuple));
  tuple.items = items.copy(memory);
  return tuple;
}

Value ValueStore::listOf(const Value &item) {
  const Value kept = weightOf(item) < maxLeaves ? item
                     : item.items.size() > 1    ? listOf(itemOf(item))
                                                : Value::unknown();
  return {.type = Type::Container, .items = llvm::ArrayRef(kept).copy(memory)};
}

Value ValueStore::recordOf(llvm::ArrayRef<Argument> fields) {
  llvm::SmallVector<Value, 4> items;
  llvm::SmallVector<StringRef> keys;
  for (const Argument &field : fields) {
    items.push_back(field.value);
    keys.push_back(field.keyword);
  }
  Value record = tupleOf(items);
  if (!record.isItemised)
    return listOf(join(itemOf(record), Value::unknown()));
  record.keys = llvm::ArrayRef(keys).copy(memory);
  return record;
}

Value ValueStore::dictOf(llvm::ArrayRef<Argument> keywords) {
  Value dict = recordOf(keywords);
  dict.isDict = true;
  return dict;
}

Value ValueStore::withItem(const Value &container, const Value &item) {
  Value more = listOf(join(itemOf(container), item));
  more.isDict = container.isDict;
  return more;
}

Value ValueStore::eachValueOf(const Value &container) {
  Value each;
  for (const Value &item : container.items)
    each = join(each, item);
  if (each.is(Type::MaybeTensor) &&
      llvm::any_of(container.items, [](const Value &item) { return item.isOnDevice(); }))
    each.place = Place::Device;
  return each;
}

Value ValueStore::itemOf(const Value &container) {
  if (container.is(Type::Container, Type::Loader)) {
    // Without its name, the item may be one that only other callers give.
    Value item = container.keys.empty() ? Value() : Value::unknown();
    for (const Value &each : container.items)
      item = join(item, each);
    return item;
  }
  if (container.is(Type::Model))
    return container.path.ends_with("ModuleList") && !container.items.empty() &&
                   container.items.front().scope
               ? container.items.front()
               : Value{Type::Model};
  if (!container.mayBeTensor() && !container.is(Type::Array))
    return Value::unknown();
  return {.type = container.type,
          .place = container.place,
          .element = container.element,
          .number = container.number,
          .extent = container.extent.isData() ? Origin() : container.extent};
}

Value ValueStore::mapLeaves(const Value &value, llvm::function_ref<Value(const Value &)> change) {
  if (!value.is(Type::Container))
    return change(value);
  llvm::SmallVector<Value, 4> items;
  for (const Value &item : value.items)
    items.push_back(mapLeaves(item, change));
  Value mapped = value;
  mapped.items = llvm::ArrayRef(items).copy(memory);
  return mapped;
}

Value ValueStore::join(const Value &one, const Value &other) {
  if (one.type <= Type::None || other.type <= Type::None)
    return one.type < other.type ? other : one;
  if (one.type != other.type)
    return mixtureOf(one, other);
  if (one.is(Type::Library, Type::Function, Type::Class))
    return one.path == other.path && one.scope == other.scope ? one : Value::unknown();
  Value both = one;
  auto keepIfEqual = [&](auto member) {
    if (one.*member != other.*member)
      both.*member = {};
  };
  std::apply([&](auto... members) { (keepIfEqual(members), ...); },
             std::tuple(&Value::isScalar, &Value::isSize, &Value::isIndicator, &Value::constant,
                        &Value::path, &Value::maker, &Value::shape, &Value::scope, &Value::keys));
  // A flag that starts as false, and that a rare condition sets.
  both.odds = one.odds == other.odds || other.constant ? one.odds
              : one.constant                           ? other.odds
                                                       : Odds::Even;
  both.isDict |= other.isDict;
  both.place = joinPlaces(one.place, other.place);
  both.element = joinElements(one.element, other.element);
  both.number = one.number.with(other.number);
  both.extent = one.extent.with(other.extent);
  if (one.items.data() == other.items.data())
    return both;
  if (one.is(Type::Model)) {
    both.items = one.path == other.path && !one.items.empty() && !other.items.empty()
                     ? listOf(join(one.items.front(), other.items.front())).items
                     : llvm::ArrayRef<Value>();
    return both;
  }
  llvm::SmallVector<Value, 4> items;
  both.isItemised = one.isItemised && other.isItemised && one.items.size() == other.items.size() &&
                    one.keys == other.keys;
  if (both.isItemised)
    for (const auto &[a, b] : llvm::zip(one.items, other.items))
      items.push_back(join(a, b));
  else
    items.push_back(join(itemOf(one), itemOf(other)));
  both.items = llvm::ArrayRef(items).copy(memory);
  return both;
}

} // namespace tidy::python
