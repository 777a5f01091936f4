// What the solver knows of a value.
#pragma once

#include "passes/source/ir/Unit.h"

#include "llvm/ADT/Hashing.h"

namespace tidy::source {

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
  /// A list, a tuple, a dict or a record.
  Container,
  /// Anything outside the project, by its dotted name.
  Library,
  /// A module or a folder of the project, by its stem.
  Package,
  /// Something from a file that is missing or cannot be read.
  Unreadable,
  Function,
  Class,
  Object,
  Model,
  /// One of its items, each a function, a class or an object.
  Choice,
  Optimizer,
  Loader,
  /// A device, an element type, or both.
  Options,
};

enum class Place : uint8_t { Unset, Host, Unknown, Device };
/// In the order of type promotion.
enum class Element : uint8_t { Unset, Bool, Integer, Unknown, Float };
/// How often a condition holds, over the steps of a run.
enum class Odds : uint8_t { Even, RarelyTrue, RarelyFalse };

/// The runs in which something happens: a bit for each kind of device in a run that is compiled,
/// the same for one that is captured or exported, and for one that is known to be eager or watched.
using Conditions = uint16_t;
inline constexpr Conditions onXlaDevices = 0b001'001'001'001;
inline constexpr Conditions onCudaDevices = 0b010'010'010'010;
inline constexpr Conditions onOtherDevices = 0b100'100'100'100;
inline constexpr Conditions whenCompiled = 0b000'000'000'111;
inline constexpr Conditions whenCaptured = 0b000'000'111'000;
inline constexpr Conditions whenExported = 0b000'111'000'000;
inline constexpr Conditions whenGuarded = 0b111'000'000'000;
inline constexpr Conditions ordinarily = whenCompiled | whenCaptured | whenExported;
inline constexpr Conditions always = ordinarily | whenGuarded;

/// What encloses some code. Those from `Compiled` on are written in the program.
enum class Region : uint8_t {
  /// Whatever encloses the caller.
  Inherited,
  /// In a step that has a region elsewhere.
  Outside,
  /// In a custom operator, which a graph holds as one node.
  Opaque,
  /// Under `torch.compiler.disable`.
  Disabled,
  /// As the next, but in a loop of a program that exports something else.
  Unexported,
  /// In a step with no region of its own, or in a `forward` with no known caller.
  Presumed,
  Compiled,
  /// Compiled as one graph, so that a break is an error.
  Whole,
  Exported,
  StrictlyExported,
  Captured,
};

/// A region, with the call or the decorator that opens it.
struct Opening {
  Region region = Region::Inherited;
  const Node *at = nullptr;
};

/// What makes a number, or a tensor's size, other than a constant or a setting. Of two, the later
/// kind counts.
struct Origin {
  enum Cause : uint8_t {
    None,
    /// The index of a loop whose role is not known yet, or that runs in full within a step.
    Index,
    Clock,
    /// Of a size: a `cat` in this step, or in an earlier one. A tensor grows if it gets there
    /// again.
    Joined,
    Carried,
    /// Of a size: a tokenizer that does not pad.
    Unpadded,
    /// Of a size: one that a call has taken from a varying number.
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
  /// Of a tensor: how many axes it has, or -1.
  int8_t rank = -1;
  /// As a condition: the runs in which it may hold, and those in which it may fail.
  Conditions holds = always;
  Conditions fails = always;
  /// A tensor's size, or a number made from one.
  bool isSize = false;
  /// Only zeros and ones, made from a mask.
  bool isIndicator = false;
  /// Whether `items` has one entry for each item; otherwise it has one for all.
  bool isItemised = false;
  /// Whether the items are a dict's values, which a loop over it does not give.
  bool isDict = false;
  /// Of a function: that its first item is given to it first.
  bool isBound = false;
  /// Of something unknown: that it is an entry of a dict.
  bool isFromTable = false;
  /// It is this constant, text or `None` on every run that gets here. Of a device: it is named.
  bool isExact = false;
  /// Of a tensor or an array on the host: that the program is seen to make it there, where it could
  /// be a batch or a guess.
  bool isMade = false;
  /// Of a container: that it is a list, which as an index stands for a tensor.
  bool isList = false;
  std::optional<float> constant;
  /// Of a number, or of the contents of a tensor on the host.
  Origin number;
  /// Of a tensor's size.
  Origin extent;
  /// A library's dotted name, that of a library's class, a type's name, or a string's contents.
  StringRef path;
  /// The expression that made an object, a loader or a dict.
  const Node *maker = nullptr;
  /// Of a function, a class or an instance that the project defines.
  const Scope *scope = nullptr;
  const Wrapper *wrapper = nullptr;
  const Generator *generator = nullptr;
  /// Of a list of modules, what holds for each. Of a `Sequential`, its last.
  ArrayRef<Value> items;
  /// One for each item, for a record or a dict of keywords; else null.
  const StringRef *keys = nullptr;
  /// Of anything that can be called: the region in which it then runs; else null.
  const Opening *opening = nullptr;

  static Value unknown() { return {Type::Unknown, Place::Unknown, Element::Unknown}; }
  static Value ofNumber(Origin origin = {}) { return {.type = Type::Number, .number = origin}; }
  static Value tensor(Place place, Element element = Element::Unknown) {
    return {Type::Tensor, place, element};
  }
  static Value maybeTensor(Place place) { return {Type::MaybeTensor, place, Element::Unknown}; }
  static Value library(StringRef path) { return {.type = Type::Library, .path = path}; }

  bool is(auto... types) const { return ((type == types) || ...); }
  bool isScalar() const { return rank == 0; }
  bool mayBeTensor() const { return is(Type::Tensor, Type::MaybeTensor); }
  /// A tensor for certain, and on the device for all that is known.
  bool isOnDevice() const { return is(Type::Tensor) && place != Place::Host; }
  bool holdsDeviceTensor() const;
  /// Its contents cost no wait, but are as hidden from a compiler as those on a device.
  bool isMadeOnHost() const {
    return isMade && place == Place::Host && (mayBeTensor() || is(Type::Array));
  }
  ArrayRef<StringRef> names() const { return {keys, keys ? items.size() : 0}; }
  /// Null if it is not among `keys`.
  const Value *itemNamed(StringRef key) const;
  /// Of a choice its items, and of anything else itself.
  ArrayRef<Value> alternatives() const { return is(Type::Choice) ? items : ArrayRef(*this); }
  /// For a value that other code may change: nothing but a device stays certain.
  Value loosened() const;
  Value orUnknown() const { return is(Type::Unset) ? unknown() : *this; }

  /// The weightiest origins, with those of the items.
  Origin anyNumber() const;
  Origin anyExtent() const;
  /// Equal for values with which a function behaves alike.
  uint64_t digest() const;
  /// Coarser: it leaves out names, wrappers, and where each fact was learnt.
  uint64_t outline() const;
};

/// As much of a value as a rule or a rewrite asks about, for all the ways in which code is reached.
struct Guess {
  Type type : 5 = Type::Unset;
  Element element : 3 = Element::Unset;
  Place place : 2 = Place::Unset;
  Odds odds : 2 = Odds::Even;
  bool isScalar : 1 = false;
  /// Of a number: that it comes from a tensor's contents.
  bool isData : 1 = false;
  bool isIndicator : 1 = false;
  /// Of a call.
  bool runsModel : 1 = false;

  static Guess of(const Value &value);
  void join(Guess other);
  bool is(auto... types) const { return ((type == types) || ...); }
  bool mayBeTensor() const { return is(Type::Tensor, Type::MaybeTensor); }
  bool isOnDevice() const { return is(Type::Tensor) && place != Place::Host; }
};
static_assert(sizeof(Guess) == 2);

struct Argument {
  /// `*` or `**` for a splat.
  StringRef keyword;
  const Node *node = nullptr;
  Value value;
  /// It counts by its position, though it has a keyword.
  bool isPositional = false;

  bool hasPosition() const { return keyword.empty() || isPositional; }
  bool isSplat() const { return keyword.starts_with("*"); }
};

/// A function with some arguments given, or under `jit` and the like.
struct Wrapper {
  Value inner;
  ArrayRef<Argument> given;
  /// The call or decorator that traces it; else null.
  const Node *tracer = nullptr;
  /// The tracer's own arguments, which name the static parameters.
  ArrayRef<Argument> options;
};

/// Code that runs a little further each time that an item is taken.
struct Generator {
  /// Null for an expression.
  const Scope *function = nullptr;
  ArrayRef<Value> parameters;
  /// Whether it takes a step for each item.
  bool yieldsSteps = false;
};

/// Of what is unreadable: a broken file goes by its absolute path, and a missing one by its import.
inline bool isBrokenFile(StringRef path) { return path.starts_with("/"); }

inline uint64_t bitsOf(auto *pointer) { return reinterpret_cast<uintptr_t>(pointer); }
inline uint64_t bitsOf(auto number) { return static_cast<uint64_t>(number); }
inline uint64_t mixed(uint64_t hash, auto... more) {
  ((hash = (hash ^ bitsOf(more)) * 0x9E3779B97F4A7C15, hash ^= hash >> 29), ...);
  return hash;
}

/// Holds the items of containers.
class ValueStore {
public:
  Value tupleOf(ArrayRef<Value> items);
  Value listOf(const Value &item);
  Value recordOf(ArrayRef<Argument> fields);
  Value dictOf(ArrayRef<Argument> keywords);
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
  /// What holds for all that is in it, at any depth.
  Value leafOf(const Value &value);
  /// Applies `change` to everything but containers, whose structure stays.
  Value mapLeaves(const Value &value, llvm::function_ref<Value(const Value &)> change);

  llvm::BumpPtrAllocator memory;

private:
  Value choiceOf(const Value &one, const Value &other);
  void joinItems(const Value &one, const Value &other, Value &both);
};

} // namespace tidy::source
