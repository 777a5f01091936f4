// The tree that both front ends give. Each kind of node has its children in a fixed order.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace tidy::source {

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;

/// With each, its children and, in quotes, its `word`.
enum class Kind : uint8_t {
  Absent,
  Opaque,        // operands; the value is the last of them if ",", the "first", "none", or any
  Name,          // "x"
  Library,       // "torch.cat"; in an import, the name that it binds, if any
  Number,        // "1.5"
  Constant,      // "True", "False", "None" or "..."
  String,        // interpolated values; "contents"
  Attribute,     // object; "name"
  Subscript,     // object, indices
  Slice,         // lower, upper, step
  Call,          // callee, arguments
  Keyword,       // value; "name"
  Splat,         // value; "*" or "**"
  Binary,        // left, right; "operator"
  Unary,         // operand; "operator"
  Not,           // operand
  Boolean,       // left, right; "and" or "or"
  Compare,       // operands; "first operator"
  Conditional,   // condition, then, else
  Convert,       // operand, which becomes the declared type
  Tuple,         // items
  List,          // items; "[", or "{" for a set
  Dict,          // pairs
  Pair,          // key, value
  Comprehension, // item, clauses; "opening bracket"
  ForClause,     // target, iterable
  IfClause,      // condition
  Yield,         // value; "from" or nothing
  Assign,        // target, value
  AugAssign,     // target, value; "operator"
  Block,         // statements
  Statement,     // expressions
  Return,        // value
  Raise,         // expressions
  Break,
  Continue,
  Assert,     // condition, message
  Delete,     // targets
  Import,     // the module after `from`, the names
  Global,     // names; "global" or "nonlocal"
  If,         // condition, block, a Block or an If for `else`, what runs first
  For,        // target, iterable, block, else
  While,      // condition, block, else, what runs first, what ends each trip
  With,       // items, block. An item with `as` is an Assign
  Try,        // block, handlers, the blocks of `else` and `finally`
  Handler,    // exceptions, target, block
  Switch,     // subject, cases
  Case,       // guard, block
  Function,   // parameters, block, decorators; "name", which a lambda lacks
  Parameters, // each a Parameter
  Parameter,  // name, default, annotation; "*", "**" or nothing
  Class,      // a tuple of bases, block, decorators; "name"
};

/// What a type or an annotation says of a value.
enum class Declared : uint8_t {
  Nothing,
  Bool,
  Integer,
  Float,
  Double,
  Text,
  Array,
  Tensor,
  Mask,
  /// A container, a pointer or an aggregate with tensors inside.
  Tensors,
  /// The same, as a loader gives it.
  Batch,
  Container,
  Device,
  /// A device without its index, in whose place no `Device` may stand.
  DeviceKind,
  /// An element type, with or without a device.
  Options,
  Model,
  Optimizer,
  Object,
};

enum Flag : uint16_t {
  /// Of an assignment: a new variable begins here.
  Declares = 1 << 0,
  /// Of an assignment: it runs only the first time. Of a call: it keeps its functions for later.
  Once = 1 << 1,
  /// It has no text of its own. Of a block: it has no braces.
  Implicit = 1 << 2,
  /// Its text cannot be cut out of the file.
  InMacro = 1 << 3,
  Awaited = 1 << 4,
  /// Of a name: a reference to the variable may outlive this use. Of a parameter: it is one.
  ByReference = 1 << 5,
  /// Of a keyword: it also counts by its position.
  Positional = 1 << 6,
  /// Of a name or an attribute: it stands for one of the unit's symbols.
  Resolved = 1 << 7,
  Unsigned = 1 << 8,
  /// What it declares, or its value as a constant, is not certain enough for a proof.
  Unsure = 1 << 9,
  /// Its text is a pointer to the value.
  Pointer = 1 << 10,
  /// Of an assignment: the variable may hold a mode, such as `no_grad`, until its scope ends.
  Guard = 1 << 11,
  /// Of a number: torch has no scalar of its type.
  OddNumber = 1 << 12,
  /// Of a call or an operator: it may do more than its name says. Of a function: it is a template.
  /// Of a name: the reference to it may change it.
  Impure = 1 << 13,
  /// It is a use of a macro, or lies in an argument of one.
  FromMacro = 1 << 14,
};

/// The nodes of a unit lie in one array, with the children of each side by side.
struct Node {
  Kind kind = Kind::Absent;
  Declared declared = Declared::Nothing;
  uint16_t flags = 0;
  uint16_t wordSize = 0;
  /// One more than the index of the scope of its declared class; else 0.
  uint16_t declaredClass = 0;
  const char *wordStart = nullptr;
  const char *start = nullptr;
  uint32_t length = 0;
  /// One more than the index of its variable, its symbol or the scope that it opens; else 0.
  uint32_t link = 0;
  /// Its place within its piece of the unit.
  uint32_t ordinal = 0;
  uint32_t count = 0;
  int32_t toParent = 0;
  int32_t toChildren = 0;

  StringRef text() const { return {start, length}; }
  StringRef word() const { return {wordStart, wordSize}; }
  void setWord(StringRef word) {
    wordStart = word.data();
    wordSize = std::min<size_t>(word.size(), UINT16_MAX);
  }
  const char *end() const { return start + length; }
  ArrayRef<Node> children() const { return {this + toChildren, count}; }

  bool is(auto... kinds) const { return ((kind == kinds) || ...); }
  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool exists() const { return kind != Kind::Absent; }
  bool isLoop() const { return is(Kind::For, Kind::While); }
  bool isDeclaredNumber() const {
    return declared >= Declared::Bool && declared <= Declared::Double;
  }
  bool isLambda() const { return is(Kind::Function) && wordSize == 0; }

  /// An absent node past the end.
  const Node &operator[](size_t index) const;
  const Node &last() const { return (*this)[count - 1]; }
  /// An absent node at the root.
  const Node &up() const;
  bool contains(const Node &other) const;

  /// Of a loop.
  const Node &body() const { return (*this)[is(Kind::For) ? 2 : 1]; }
  /// Of a function or a class.
  ArrayRef<Node> decorators() const { return children().drop_front(std::min(count, 2U)); }
  /// Of a name, an attribute or a dotted path, the last part.
  StringRef lastName() const;
  /// For a call, the last name of what is called.
  StringRef calleeName() const { return is(Kind::Call) ? (*this)[0].lastName() : ""; }
  /// For a call, the argument with this keyword, or else at this position (none, if negative).
  const Node &argument(int position, StringRef keyword = "") const;
  /// Whether a call has a `*` or `**` argument, which may hold any other.
  bool hasSplat() const;
};

inline constexpr Node absentNode;
inline const Node &absent() { return absentNode; }
inline const Node &Node::operator[](size_t index) const {
  return index < count ? this[toChildren + static_cast<int32_t>(index)] : absent();
}
inline const Node &Node::up() const { return toParent != 0 ? this[toParent] : absent(); }

/// Every walk of a tree recurses.
inline constexpr unsigned maxTreeDepth = 3000;
/// The stack that lowering and analysis need, as deep as they may go.
inline constexpr unsigned stackBytes = 256 << 20;

inline bool isOneOf(StringRef word, std::initializer_list<StringRef> words) {
  return llvm::is_contained(words, word);
}
/// Whether `path` is this dotted name, or lies below it.
inline bool isUnder(StringRef path, StringRef package) {
  return path.consume_front(package) && (path.empty() || path.starts_with("."));
}
inline StringRef lastPartOf(StringRef path) { return path.substr(path.rfind('.') + 1); }

using NodeTest = llvm::function_ref<bool(const Node &)>;

/// The first node within `root` that passes, or null.
const Node *findWithin(const Node &root, NodeTest test);
void forEachWithin(const Node &root, llvm::function_ref<void(const Node &)> visit);
/// The nearest node above that passes, within the same function; or null.
const Node *findAround(const Node &node, NodeTest test);
/// The child of a block that holds the node.
const Node &statementOf(const Node &node);
/// The statement so many places further in the same block.
const Node &neighbourOf(const Node &statement, int distance);
/// The parent, past the keyword of an argument.
inline const Node &userOf(const Node &node) {
  return node.up().is(Kind::Keyword) ? node.up().up() : node.up();
}
/// The value of an argument.
inline const Node &withoutKeyword(const Node &node) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a node lives in its unit.
  return node.is(Kind::Keyword) ? node[0] : node;
}
/// What a decorator names, without the arguments that it may be given.
inline const Node &withoutArguments(const Node &decorator) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a node lives in its unit.
  return decorator.is(Kind::Call) ? decorator[0] : decorator;
}
/// The call of which this node is the callee; else an absent node.
inline const Node &callOf(const Node &callee) {
  return callee.up().is(Kind::Call) && &callee.up()[0] == &callee ? callee.up() : absent();
}
/// The dotted name that an item of an import takes.
std::string pathImportedBy(const Node &item);
/// The call of which this node is the receiver; else an absent node.
const Node &methodCalledOn(const Node &node);

bool areSame(const Node &one, const Node &other);
bool mentions(const Node &root, const Node &wanted);
/// Whether this name or attribute is assigned to, where it stands.
bool isTarget(const Node &node);
/// The value of a number that is written out, with its sign.
std::optional<double> literalNumber(const Node &node);
/// Whether a string keeps its fields as they are, as Python's t-strings do.
inline bool isTemplateString(const Node &string) { return string.has(Unsure); }

} // namespace tidy::source
