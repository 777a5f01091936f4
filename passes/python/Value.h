// What is known of a Python value.
#pragma once

#include "passes/python/Scopes.h"

namespace tidy::python {

enum class Type : uint8_t {
  Unset,
  None,
  Unknown,
  Number,
  Text,
  /// NumPy's, or a tensor of a library that only loads the data.
  Array,
  /// A tensor if it is used as one: what a `forward` takes, or what other code makes of a tensor.
  MaybeTensor,
  Tensor,
  /// A list, a tuple or a dict.
  Container,
  /// Anything imported, by its dotted name.
  Library,
  Function,
  Class,
  Object,
  Model,
  Optimizer,
  Loader,
  Device,
};

enum class Place : uint8_t { Unset, Host, Unknown, Device };

/// In the order of type promotion.
enum class Element : uint8_t { Unset, Bool, Integer, Unknown, Float };

/// How often a condition holds, over the steps of a run.
enum class Odds : uint8_t { Even, RarelyTrue, RarelyFalse };

/// What makes a number, or a tensor's size, other than a constant or a setting. Of two, the later
/// kind counts.
struct Origin {
  enum Cause : uint8_t {
    None,
    /// The index of a loop whose role is not known yet, or that runs in full within a step.
    Index,
    Clock,
    /// Of a size: a `cat`, which shows that a tensor grows when it comes round again.
    Joined,
    /// Of a size: a tokenizer that does not pad.
    Unpadded,
    /// Of a size: a host tensor's, which matters once it goes to the device.
    Resized,
    // Known to the host, but different from step to step.
    Schedule,
    Counter,
    Random,
    HostData,
    Longest,
    // Tensor data: the size of a selection, the contents of a copy, or a number that is read.
    Count,
    Copied,
    Read,
  };

  Cause cause = None;
  const Node *at = nullptr;

  bool isData() const { return cause >= Count; }
  bool isVarying() const { return cause >= Schedule && cause <= Longest; }
  Origin with(Origin other) const { return other.cause >= cause ? other : *this; }
  bool operator==(const Origin &) const = default;
};

struct Generator;
struct Wrapper;

struct Value {
  Type type = Type::Unset;
  Place place = Place::Unset;
  Element element = Element::Unset;
  Odds odds = Odds::Even;
  /// Of a tensor: that it has no axes.
  bool isScalar = false;
  /// A tensor's size, or a number made from one.
  bool isSize = false;
  /// Only zeros and ones, made from a mask.
  bool isIndicator = false;
  /// Whether `items` has one entry for each item; otherwise it has one for all.
  bool isItemised = false;
  /// Whether the items are a dict's values, which a loop over it does not give.
  bool isDict = false;
  /// Of a function: that its first parameter is taken.
  bool isBound = false;
  /// Of a number, or of the contents of a tensor on the host.
  Origin number;
  /// Of a tensor's size.
  Origin extent;
  std::optional<double> constant;
  /// A library's dotted name, that of an object's class, or a string's contents.
  StringRef path;
  /// The expression that made a model, a loader or a dict.
  const Node *maker = nullptr;
  /// Tensors with the same one have equal shapes. It is the expression that gave the shape.
  const Node *shape = nullptr;
  /// Of a function, a class or an instance that the file defines.
  const Scope *scope = nullptr;
  const Wrapper *wrapper = nullptr;
  const Generator *generator = nullptr;
  /// Of a list of modules, what holds for each. Of a `Sequential`, its last.
  llvm::ArrayRef<Value> items;
  /// The items' names, for a record or a dict of keywords.
  llvm::ArrayRef<StringRef> keys;

  static Value unknown() { return {Type::Unknown, Place::Unknown, Element::Unknown}; }
  static Value ofNumber(Origin origin = {}) { return {.type = Type::Number, .number = origin}; }
  static Value tensor(Place place, Element element = Element::Unknown) {
    return {Type::Tensor, place, element};
  }
  static Value maybeTensor(Place place) { return {Type::MaybeTensor, place, Element::Unknown}; }

  bool is(auto... types) const { return ((type == types) || ...); }
  bool mayBeTensor() const { return is(Type::Tensor, Type::MaybeTensor); }
  /// A tensor for certain, and on the device for all that is known.
  bool isOnDevice() const { return is(Type::Tensor) && place != Place::Host; }
  bool holdsDeviceTensor() const;
  /// Null if it is not among `keys`.
  const Value *itemNamed(StringRef key) const;
  bool hasShapeOf(const Value &other) const {
    return (isScalar && other.isScalar) || (shape && shape == other.shape);
  }
  /// The weightiest origins, with those of the items.
  Origin anyNumber() const;
  Origin anyExtent() const;
  /// Equal for values with which a function behaves alike.
  llvm::hash_code digest() const;
  /// Coarser: it leaves out names, wrappers, and where each fact was learnt.
  llvm::hash_code outline() const;
};

struct Argument {
  /// `*` or `**` for a splat.
  StringRef keyword;
  const Node *node = nullptr;
  Value value;
};

/// A function with some arguments given, or under `jit` and the like.
struct Wrapper {
  Value inner;
  llvm::ArrayRef<Argument> given;
  /// The call or decorator that traces it; else null.
  const Node *tracer = nullptr;
  /// The tracer's own arguments, which name the static parameters.
  llvm::ArrayRef<Argument> options;
};

/// Code that runs a little further each time that an item is taken.
struct Generator {
  /// Null for an expression.
  const Scope *function = nullptr;
  llvm::ArrayRef<Value> parameters;
  /// Whether it takes a step for each item.
  bool yieldsSteps = false;
};

/// Holds the items of containers.
class ValueStore {
public:
  Value tupleOf(llvm::ArrayRef<Value> items);
  Value listOf(const Value &item);
  Value recordOf(llvm::ArrayRef<Argument> fields);
  Value dictOf(llvm::ArrayRef<Argument> keywords);
  /// What holds for both.
  Value join(const Value &one, const Value &other);
  /// What holds for each item, or for each row of a tensor.
  Value itemOf(const Value &container);
  /// What a loop over it gives.
  Value nextOf(const Value &container) {
    return container.isDict ? Value::unknown() : itemOf(container);
  }
  /// The list or the dict, once it holds this too.
  Value withItem(const Value &container, const Value &item);
  /// For code that visits every value of a dict, and so meets each tensor among them.
  Value eachValueOf(const Value &container);
  /// Applies `change` to everything but containers, whose structure stays.
  Value mapLeaves(const Value &value, llvm::function_ref<Value(const Value &)> change);

  llvm::BumpPtrAllocator memory;
};

} // namespace tidy::python
