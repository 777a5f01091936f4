// What is known of a C++ value. A container has what is known of all its elements.
#pragma once

#include "passes/cxx/Library.h"

#include <compare>

namespace tidy::cxx {

/// Where a tensor is, or where a `Device` or `TensorOptions` points.
enum class Place : uint8_t { Unset, Host, Unknown, Device };

/// In the order of type promotion.
enum class Element : uint8_t { Unset, Bool, Integer, Unknown, Float };

/// How often a condition holds, over the steps of a run.
enum class Odds : uint8_t { Unset, Even, RarelyTrue, RarelyFalse };

/// Something that makes a number, or a tensor's size, other than a constant or a setting.
struct Origin {
  enum Kind : uint8_t {
    /// Tensor data: a value read from the device, or the size of a data-shaped tensor.
    Read,
    Count,
    /// Known to the host, but different from step to step.
    Counter,
    Schedule,
    Random,
    HostData,
    Longest,
    /// A size that a call has taken from one of those.
    Resized,
    /// The counter of a loop that runs in full within each step.
    InnerCounter,
    /// A mark that shows, when it comes round again, that a sum or a `cat` builds on itself.
    Stepped,
    /// The last batch of a loader with no `drop_last`.
    PartialBatch,
    /// A device that is the CPU because the program says so.
    NamedCpu,
  };

  Kind kind;
  const Stmt *at;

  bool isData() const { return kind <= Count; }
  bool isVarying() const { return kind >= Counter && kind <= Longest; }
  auto operator<=>(const Origin &) const = default;
};

/// A small sorted set.
class Origins {
public:
  Origins() = default;
  explicit Origins(Origin origin) : items{origin} {}

  void add(Origin origin);
  void add(const Origins &others);
  bool has(Origin::Kind kind) const;
  bool has(Origin origin) const { return llvm::is_contained(items, origin); }
  bool hasData() const { return has(Origin::Read) || has(Origin::Count); }
  bool hasVarying() const;
  Origins only(std::initializer_list<Origin::Kind> kinds) const;
  Origins without(Origin::Kind kind) const;
  /// Without the counters that also move `other`, as `begin` moves `min(begin + n, total)`.
  Origins relativeTo(const Origins &other) const;

  auto begin() const { return items.begin(); }
  auto end() const { return items.end(); }
  bool empty() const { return items.empty(); }
  bool operator==(const Origins &) const = default;

private:
  SmallVector<Origin, 1> items;
};

/// Tensors with one known `Shape` have equal shapes. It is the expression or parameter that gave
/// the shape, since the sizes themselves are not tracked.
class Shape {
public:
  Shape() = default;
  explicit Shape(const void *identity) : identity(identity) {}
  static Shape scalar();
  static Shape unknown();

  bool isScalar() const { return *this == scalar(); }
  bool isKnown() const { return identity && *this != unknown(); }
  bool provablyEquals(Shape other) const { return isKnown() && *this == other; }
  /// For a value that leaves the place in which its identity means one shape.
  Shape renamed(Shape name) const { return isScalar() || !identity ? *this : name; }
  bool operator==(const Shape &) const = default;

private:
  const void *identity = nullptr;
};

struct Value {
  Place place = Place::Unset;
  Element element = Element::Unset;
  Odds odds = Odds::Unset;
  /// Whether the number is, or is computed from, the size of a tensor or a container.
  bool isSize = false;
  Shape shape;
  /// Of a number, or of a host tensor's contents.
  Origins number;
  /// Of a tensor's size.
  Origins extent;
  /// What a function object calls.
  const FunctionDecl *callable = nullptr;
  /// For a pair, a tuple or a struct: a bit for each member that is on the host.
  uint32_t hostMembers = 0;

  /// What holds for a value of this type that comes from outside.
  static Value unknown(QualType type);
  /// The device of `kCPU`, `"cpu"` or `cpu()`.
  static Value namedCpu() {
    return {.place = Place::Host, .number = Origins({Origin::NamedCpu, nullptr})};
  }

  bool mayBeOnDevice() const { return place != Place::Host; }
  /// Keeps what holds for both.
  Value &join(const Value &other);
  bool operator==(const Value &) const = default;
};

} // namespace tidy::cxx
