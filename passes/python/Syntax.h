// A plain tree, copied from tree-sitter's, in which each kind of node has its children in a fixed
// order. Parentheses and comments leave no node.
#pragma once

#include "passes/python/Magics.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Allocator.h"

namespace tidy::python {

/// With each, its children and, in quotes, its `word`.
enum class Kind : uint8_t {
  Other,
  Absent,
  Name,          // "x"
  Number,        // "1.5"; also a magic or a shell line, as "!ls"
  Constant,      // "True", "False", "None" or "..."
  String,        // interpolated values, those of a format too; "contents"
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
  Conditional,   // then, condition, else
  Lambda,        // parameters, body
  Tuple,         // items
  List,          // items, of a set too
  Dict,          // pairs
  Pair,          // key, value
  Comprehension, // item, clauses
  ForClause,     // target, iterable
  IfClause,      // condition
  Yield,         // value, if any
  As,            // value, target
  Assign,        // target, value; also `:=`
  AugAssign,     // target, value; "+="
  Block,         // statements
  Statement,     // expressions
  Return,        // value, if any
  Raise,
  Break,
  Continue,
  Assert,     // condition, message
  Import,     // names, or As
  ImportFrom, // module, then as Import
  Global,     // names; also `nonlocal`
  If,         // condition, block, and a Block or an If for `else`
  For,        // target, iterable, block, else
  While,      // condition, block, else
  With,       // items, block
  Match,      // subjects, block
  Decorated,  // decorators, definition
  Function,   // parameters, block; "name"
  Parameters, // each a Parameter
  Parameter,  // a Name or a Splat, annotation, default
  Class,      // bases, block; "name"
};

struct Node {
  Kind kind = Kind::Other;
  /// Dense, from 0.
  unsigned id = 0;
  unsigned begin = 0;
  StringRef text;
  StringRef word;
  const Node *parent = nullptr;
  llvm::ArrayRef<const Node *> children;

  unsigned end() const { return begin + text.size(); }
  bool is(auto... kinds) const { return ((kind == kinds) || ...); }
  bool exists() const { return kind != Kind::Absent; }
  /// An absent node past the end.
  const Node &operator[](size_t index) const;
  const Node &last() const { return (*this)[children.size() - 1]; }
  /// An absent node at the root.
  const Node &up() const;
  bool contains(const Node &other) const { return begin <= other.begin && other.end() <= end(); }
  bool isLoop() const { return is(Kind::For, Kind::While); }
  /// For a call, the last name of what is called.
  StringRef calleeName() const;
  /// For a call, the argument with this keyword, or else at this position (none, if negative).
  const Node &argument(int position, StringRef keyword = "") const;
  /// Whether a call has a `*` or `**` argument, which may hold any other.
  bool hasSplat() const;
};

const Node &absent();

/// The stack that parsing and analysis need, as deep as they may go.
inline constexpr unsigned stackBytes = 128 << 20;

class Tree {
public:
  /// An error names the place. In a notebook, a cell that does not parse is only a gap.
  static llvm::Expected<std::unique_ptr<Tree>> parse(const Document &document,
                                                     const Listing &listing);

  const Node *root = nullptr;
  /// By id.
  std::vector<const Node *> nodes;
  /// Where each starts.
  std::vector<unsigned> comments;
  /// The cells that it lacks.
  std::vector<Gap> gaps;
  llvm::BumpPtrAllocator memory;
};

inline bool isOneOf(StringRef word, std::initializer_list<StringRef> words) {
  return llvm::is_contained(words, word);
}
/// In any letter case.
bool hasPart(StringRef name, std::initializer_list<StringRef> parts);

/// The first node within `root` that passes, or null.
const Node *findWithin(const Node &root, llvm::function_ref<bool(const Node &)> test);
void forEachWithin(const Node &root, llvm::function_ref<void(const Node &)> visit);
/// The nearest node above that passes, within the same function; or null.
const Node *findAround(const Node &node, llvm::function_ref<bool(const Node &)> test);
/// The child of a block that holds the node.
const Node &statementOf(const Node &node);
/// The statement so many places further in the same block.
const Node &neighbourOf(const Node &statement, int distance);
bool areSame(const Node &one, const Node &other);
bool mentions(const Node &root, const Node &wanted);
/// Whether this name or attribute is assigned to, where it stands.
bool isTarget(const Node &node);
/// The value of a number that is written out, with its sign.
std::optional<double> literalNumber(const Node &node);

/// Whether a string is a t-string.
bool isTemplateString(const Node &string);

} // namespace tidy::python
