#include "passes/source/solve/Value.h"

#include "llvm/Support/xxhash.h"

namespace tidy::source {
namespace {

/// Containers that hold themselves, or many others, must not grow without end.
constexpr size_t maxLeaves = 64;

size_t weightOf(const Value &value) {
  size_t count = 1;
  for (const Value &item : value.is(Type::Choice) ? ArrayRef<Value>() : value.items)
    count += weightOf(item);
  return count;
}

template <typename Flat>
Flat joinFlat(Flat one, Flat other) {
  return one == other || one == Flat::Unset || other == Flat::Unset ? std::max(one, other)
                                                                    : Flat::Unknown;
}

bool isChoosable(const Value &value) {
  return value.is(Type::Function, Type::Class, Type::Choice, Type::Library) ||
         (value.is(Type::Object, Type::Model) && value.scope);
}

/// For values of different types.
Value mixtureOf(const Value &one, const Value &other) {
  // A helper for both tensors and arrays gives a step its tensor back.
  for (const auto &[tensor, array] : {std::pair(&one, &other), std::pair(&other, &one)})
    if (tensor->isOnDevice() && array->is(Type::Array) && !array->number.isData())
      return Value::maybeTensor(Place::Unknown);
  // What is a model or a loader on one path is one on the other, whatever wrapped it there.
  for (const auto &[known, vague] : {std::pair(&one, &other), std::pair(&other, &one)})
    if (known->is(Type::Model, Type::Optimizer, Type::Options, Type::Array, Type::Function,
                  Type::Choice, Type::Object, Type::Class) &&
        vague->is(Type::Unknown, Type::MaybeTensor, Type::Text)) {
      Value value = *known;
      value.isExact = false;
      if (value.is(Type::Object, Type::Model))
        value.maker = nullptr;
      if (value.is(Type::Options) && vague->place != Place::Host)
        value.place = joinFlat(value.place, Place::Unknown);
      return value;
    }
  Value mixture = Value::unknown();
  if (one.is(Type::Array) || other.is(Type::Array))
    mixture.type = Type::Array;
  else if (one.mayBeTensor() || other.mayBeTensor())
    mixture.type = Type::MaybeTensor;
  if (one.place == Place::Host || other.place == Place::Host)
    mixture.place =
        std::max(one.place, other.place) == Place::Device ? Place::Unknown : Place::Host;
  if (one.mayBeTensor() && other.mayBeTensor()) {
    mixture.place = joinFlat(one.place, other.place);
    mixture.element = joinFlat(one.element, other.element);
  }
  // A number that a step may replace by a tensor is then a tensor.
  if ((one.is(Type::Number) && other.isOnDevice()) || (other.is(Type::Number) && one.isOnDevice()))
    mixture.place = Place::Device;
  mixture.isMade =
      (one.isMade && other.is(Type::Unknown)) || (other.isMade && one.is(Type::Unknown));
  mixture.number = one.number.with(other.number);
  mixture.extent = one.extent.with(other.extent);
  return mixture;
}

/// A flag that starts as false, and that a rare condition sets, is rarely true.
Odds joinOdds(const Value &one, const Value &other) {
  if (one.odds == other.odds || other.constant == 0)
    return one.odds;
  return one.constant == 0 ? other.odds : Odds::Even;
}

} // namespace

bool Value::holdsDeviceTensor() const {
  return (mayBeTensor() && place != Place::Host) ||
         (is(Type::Container, Type::Loader) &&
          llvm::any_of(items, [](const Value &item) { return item.holdsDeviceTensor(); }));
}

Value Value::loosened() const {
  Value value = *this;
  value.isExact &= is(Type::Options);
  if (holds == 0 || fails == 0)
    value.holds = value.fails = always;
  return value;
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
  const auto *found = llvm::find(names(), key);
  return found == names().end() ? nullptr : &items[found - keys];
}

uint64_t Value::digest() const {
  uint64_t code =
      mixed(outline(), odds, rank, holds, fails,
            isSize | isIndicator << 1 | isDict << 2 | isFromTable << 3 | isMade << 4 | isList << 5,
            opening ? opening->region : Region::Inherited, number.at, extent.at, maker != nullptr,
            is(Type::Object, Type::Model) ? nullptr : maker);
  if (isExact)
    code = mixed(code, 1, std::bit_cast<uint32_t>(constant.value_or(0)));
  if (!path.empty() && (!is(Type::Text) || isExact))
    code = mixed(code, llvm::xxh3_64bits(path));
  if (wrapper)
    code = mixed(code, wrapper->tracer, wrapper->inner.digest());
  if (generator)
    code = mixed(code, generator->function, generator->yieldsSteps);
  for (const StringRef key : names())
    code = mixed(code, llvm::xxh3_64bits(key));
  for (const Value &item : items)
    code = mixed(code, item.digest());
  return code;
}

uint64_t Value::outline() const {
  uint64_t code =
      mixed(static_cast<unsigned>(type) | static_cast<unsigned>(place) << 5 |
                static_cast<unsigned>(element) << 8 | number.cause << 12 | extent.cause << 16,
            scope);
  for (const Value &item : items)
    code = mixed(code, item.outline());
  return code;
}

Guess Guess::of(const Value &value) {
  return {value.type,       value.element,         value.place,      value.odds,
          value.isScalar(), value.number.isData(), value.isIndicator};
}

void Guess::join(Guess other) {
  other.runsModel = runsModel |= other.runsModel;
  if (type <= Type::None || other.type <= Type::None) {
    *this = type < other.type ? other : *this;
    return;
  }
  if (type != other.type)
    type = mayBeTensor() || other.mayBeTensor() ? Type::MaybeTensor : Type::Unknown;
  element = joinFlat<Element>(element, other.element);
  place = joinFlat<Place>(place, other.place);
  odds = odds == other.odds ? odds : Odds::Even;
  isScalar &= other.isScalar;
  isData |= other.isData;
  isIndicator &= other.isIndicator;
}

Value ValueStore::tupleOf(ArrayRef<Value> items) {
  Value tuple{.type = Type::Container, .isItemised = true, .items = items};
  if (weightOf(tuple) > maxLeaves)
    return listOf(itemOf(tuple));
  tuple.items = items.copy(memory);
  return tuple;
}

Value ValueStore::listOf(const Value &item) {
  Value kept = weightOf(item) < maxLeaves ? item
               : item.items.size() > 1    ? listOf(itemOf(item))
                                          : Value::unknown();
  kept.isExact = false;
  return {.type = Type::Container, .items = ArrayRef(kept).copy(memory)};
}

Value ValueStore::recordOf(ArrayRef<Argument> fields) {
  SmallVector<Value, 4> items;
  SmallVector<StringRef> keys;
  for (const Argument &field : fields) {
    items.push_back(field.value);
    keys.push_back(field.keyword);
  }
  Value record = tupleOf(items);
  if (!record.isItemised)
    return listOf(join(itemOf(record), Value::unknown()));
  record.keys = keys.empty() ? nullptr : ArrayRef(keys).copy(memory).data();
  return record;
}

Value ValueStore::dictOf(ArrayRef<Argument> keywords) {
  Value dict = recordOf(keywords);
  dict.isDict = true;
  return dict;
}

Value ValueStore::withItem(const Value &container, const Value &item) {
  Value more = listOf(join(itemOf(container), item));
  more.isDict = container.isDict;
  more.isList = container.isList;
  if (container.extent.isVarying())
    more.extent = container.extent;
  return more;
}

Value ValueStore::eachValueOf(const Value &container) {
  Value each;
  for (const Value &item : container.items)
    each = join(each, item);
  if (each.is(Type::MaybeTensor) && llvm::any_of(container.items, std::mem_fn(&Value::isOnDevice)))
    each.place = Place::Device;
  return each;
}

Value ValueStore::leafOf(const Value &value) {
  if (!value.is(Type::Container, Type::Loader))
    return value;
  Value tensors;
  Value others;
  for (const Value &item : value.items) {
    const Value leaf = leafOf(item);
    Value &total = leaf.mayBeTensor() ? tensors : others;
    total = join(total, leaf);
  }
  return tensors.mayBeTensor() ? tensors : others;
}

Value ValueStore::itemOf(const Value &container) {
  if (container.is(Type::Container, Type::Loader)) {
    // Without its name, the item may be one that only other callers give.
    Value item = container.keys ? Value::unknown() : Value();
    for (const Value &each : container.items)
      item = join(item, each);
    item.isExact = false;
    return item;
  }
  if (container.is(Type::Model))
    return !container.items.empty() && isChoosable(container.items.front())
               ? container.items.front()
               : Value{Type::Model};
  // A row of an accessor, in C++.
  if (container.is(Type::Number))
    return Value::ofNumber(container.number);
  if (!container.mayBeTensor() && !container.is(Type::Array))
    return Value::unknown();
  return {.type = container.type,
          .place = container.place,
          .element = container.element,
          .rank = static_cast<int8_t>(container.rank > 0 ? container.rank - 1 : -1),
          .isMade = container.isMade,
          .number = container.number,
          .extent = container.extent.isData() ? Origin() : container.extent};
}

Value ValueStore::mapLeaves(const Value &value, llvm::function_ref<Value(const Value &)> change) {
  if (!value.is(Type::Container))
    return change(value);
  SmallVector<Value, 4> items;
  for (const Value &item : value.items)
    items.push_back(mapLeaves(item, change));
  Value mapped = value;
  mapped.items = ArrayRef(items).copy(memory);
  return mapped;
}

Value ValueStore::choiceOf(const Value &one, const Value &other) {
  SmallVector<Value, 4> all(one.alternatives());
  for (const Value &item : other.alternatives())
    if (llvm::none_of(all, [&](const Value &known) {
          return known.type == item.type && known.scope == item.scope && known.path == item.path &&
                 (known.scope || known.outline() == item.outline()) &&
                 (!known.wrapper ||
                  (item.wrapper && known.wrapper->inner.scope == item.wrapper->inner.scope));
        }))
      all.push_back(item);
  if (all.size() == one.alternatives().size())
    return one;
  if (all.size() > maxLeaves ||
      llvm::all_of(all, [](const Value &each) { return each.is(Type::Library); }))
    return Value::unknown();
  return {.type = Type::Choice, .items = ArrayRef(all).copy(memory)};
}

void ValueStore::joinItems(const Value &one, const Value &other, Value &both) {
  if (one.is(Type::Model)) {
    both.items = one.path == other.path && !one.items.empty() && !other.items.empty()
                     ? listOf(join(one.items.front(), other.items.front())).items
                     : ArrayRef<Value>();
    return;
  }
  SmallVector<Value, 4> items;
  both.isItemised = one.isItemised && other.isItemised && one.items.size() == other.items.size() &&
                    one.names() == other.names();
  if (both.isItemised)
    for (const auto &[a, b] : llvm::zip(one.items, other.items))
      items.push_back(join(a, b));
  else
    items.push_back(join(itemOf(one), itemOf(other)));
  both.items = ArrayRef(items).copy(memory);
  both.keys = both.isItemised ? one.keys : nullptr;
}

Value ValueStore::join(const Value &one, const Value &other) {
  if (one.type <= Type::None || other.type <= Type::None) {
    Value known = one.type < other.type ? other : one;
    known.isExact &= one.is(Type::Unset) || other.is(Type::Unset) ||
                     (one.type == other.type && one.isExact && other.isExact);
    return known;
  }
  if (isChoosable(one) && isChoosable(other) &&
      (one.type != other.type || one.scope != other.scope || !one.is(Type::Object, Type::Model)))
    return choiceOf(one, other);
  if (one.type != other.type)
    return mixtureOf(one, other);
  if (one.is(Type::Package, Type::Unreadable))
    return one.path == other.path ? one : Value::unknown();
  Value both = one;
  both.isExact &= other.isExact && one.constant == other.constant && one.path == other.path;
  auto keepIfEqual = [&](auto... members) {
    ((both.*members = one.*members == other.*members ? one.*members : Value().*members), ...);
  };
  keepIfEqual(&Value::rank, &Value::isIndicator, &Value::constant, &Value::path, &Value::scope,
              &Value::isList);
  // The longest of some sizes starts as 0.
  both.isSize = (one.isSize || one.constant) && (other.isSize || other.constant) &&
                (one.isSize || other.isSize);
  if (one.maker != other.maker && !(one.is(Type::Object, Type::Model) && both.scope && other.maker))
    both.maker = nullptr;
  both.odds = joinOdds(one, other);
  both.holds |= other.holds;
  both.fails |= other.fails;
  both.isDict |= other.isDict;
  both.isMade &= other.isMade;
  // A model that a setting may have compiled counts as compiled.
  both.opening = one.opening ? one.opening : other.opening;
  both.isFromTable |= other.isFromTable;
  both.place = joinFlat(one.place, other.place);
  both.element = joinFlat(one.element, other.element);
  both.number = one.number.with(other.number);
  both.extent = one.extent.with(other.extent);
  if (one.items.data() != other.items.data() && !(one.items.empty() && other.items.empty()))
    joinItems(one, other, both);
  return both;
}

} // namespace tidy::source
