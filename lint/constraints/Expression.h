// The small language in which target files state limits. docs/target-files.md describes it.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/Error.h"

#include <array>
#include <memory>
#include <string>
#include <vector>

namespace tidy::limits {

/// Ordered, so that `and` is the minimum and `or` the maximum.
enum class Truth : uint8_t { False, Unknown, True };

/// It points into an arena, or into what outlives the evaluation.
struct Value {
  enum Kind : uint8_t { Absent, Unknown, Number, Text, List };
  Kind kind = Absent;
  /// A number lies in this range. A condition is a number from 0 to 1.
  double low = 0;
  double high = 0;
  /// For a number that is not known, the formula that gives it, if there is one.
  llvm::StringRef text;
  llvm::ArrayRef<Value> items;

  static Value unknown() { return {Unknown}; }
  static Value number(double value) { return {Number, value, value}; }
  static Value between(double low, double high) { return {Number, low, high}; }
  static Value condition(Truth truth) {
    return between(truth == Truth::True ? 1 : 0, truth == Truth::False ? 0 : 1);
  }
  static Value condition(bool holds) { return number(holds ? 1 : 0); }
  static Value string(llvm::StringRef text) { return {Text, 0, 0, text}; }
  static Value list(llvm::ArrayRef<Value> items, llvm::BumpPtrAllocator &arena) {
    return {List, 0, 0, {}, items.copy(arena)};
  }

  bool isExact() const { return kind == Number && low == high; }
  /// For a message: "3", "[1, seq]", "not known".
  std::string str() const;
};

/// What an expression can ask about a node. Those before `Op` take a name.
enum class Query : uint8_t {
  Rank,
  Shape,
  Count,
  DType,
  Kind,
  Value,
  Attr,
  Has,
  Used,
  Constant,
  Sized,
  Stored,
  Declared,
  Typed,
  Forwards,
  Static,
  Captured,
  Producer,
  Consumers,
  Op,
  Version,
  Opset
};
inline constexpr std::array<llvm::StringRef, 22> queryNames = {
    "rank",     "shape",    "count",     "dtype",  "kind",     "value", "attr",     "has",
    "used",     "constant", "sized",     "stored", "declared", "typed", "forwards", "static",
    "captured", "producer", "consumers", "op",     "version",  "opset"};

/// A node, as much of it as an expression sees.
class Subject {
public:
  virtual ~Subject() = default;
  /// For a name that stands for several operands, a list with the answer for each.
  virtual Value ask(Query query, llvm::StringRef name) = 0;

  llvm::BumpPtrAllocator arena;
};

struct Term {
  enum Kind : uint8_t {
    Literal,
    Ask,
    List,
    Index,
    Slice,
    Dim,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Equal,
    Unequal,
    Less,
    AtMost,
    In,
    NotIn,
    Not,
    And,
    Or,
    Choose,
    // The functions, in the order of `functionNames`.
    Len,
    Sum,
    Prod,
    Min,
    Max,
    All,
    Any,
    Abs,
    Floor,
    Lower
  };
  Kind kind = Literal;
  llvm::ArrayRef<const Term *> operands;
  Value literal;
  Query query = Query::Op;
  llvm::StringRef name;
  /// How `Ask` and `Dim` are written.
  llvm::StringRef spelling;
};
inline constexpr std::array<llvm::StringRef, 10> functionNames = {
    "len", "sum", "prod", "min", "max", "all", "any", "abs", "floor", "lower"};

inline constexpr size_t maxExpressionLength = 2000;
inline constexpr int maxExpressionNesting = 32;

/// The terms live in `arena`. The error says what is wrong, and at which character.
llvm::Expected<const Term *> parse(llvm::StringRef text, llvm::BumpPtrAllocator &arena);

/// For text that is known to parse. The result is kept for the thread's lifetime.
const Term &parsed(llvm::StringRef text);

/// Visits a term and then, if `visit` returns true, its operands.
void walk(const Term &term, llvm::function_ref<bool(const Term &)> visit);

/// What a comparison gives that reads something absent.
enum class IfAbsent : uint8_t { Fails, Holds };

Value evaluate(const Term &term, Subject &subject, IfAbsent ifAbsent = IfAbsent::Holds);
Truth decide(const Term &term, Subject &subject, IfAbsent ifAbsent);

} // namespace tidy::limits
