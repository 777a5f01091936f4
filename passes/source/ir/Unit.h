// One Python program or C++ translation unit, lowered. It depends on nothing but its own text.
#pragma once

#include "lint/findings/Finding.h"
#include "passes/source/ir/Node.h"

#include "llvm/Support/StringSaver.h"

#include <bitset>
#include <deque>
#include <memory>
#include <vector>

namespace tidy::source {

enum class Language : uint8_t { Python, Cxx };

/// The library whose tensors a program computes with. Those of the others are data on the host.
enum class Framework : uint8_t { None, Torch, Jax, TensorFlow };

struct FrameworkUse {
  /// It has the code that shows no sign of any one. None if there is no framework at all.
  Framework main = Framework::None;
  /// They have only the models, traced functions and loops that are plainly theirs.
  std::vector<Framework> others;
  /// Whose the layers of Keras are: TensorFlow's, unless the program brings another back end.
  Framework keras = Framework::TensorFlow;
  /// Whether only a `forward`, in a class whose base is from another file, speaks for PyTorch.
  bool isAssumed = false;
  /// The backend that the file chooses for Keras 3, as by `KERAS_BACKEND`.
  Framework chosenKeras = Framework::None;
  bool importsKeras = false;
  /// Whether TensorFlow is here only because it is Keras' default.
  bool guessesTensorFlow = false;

  /// Makes that the main framework, if the file uses Keras 3.
  void runKerasOn(Framework backend);
  bool has(Framework framework) const {
    return main == framework || llvm::is_contained(others, framework);
  }
};

/// Code that was not analysed.
struct Gap {
  /// With each, its `detail`.
  enum Cause : uint8_t {
    Syntax,         // the parser's complaint
    UnknownMagic,   // the magic, whose cell is no Python
    OtherProgram,   // the magic, whose cell uses a framework
    OtherKernel,    // its language
    OtherFramework, // its package
    OtherModel,     // the package of its base class
    CodeInText,     // the function that runs it
    Spelling,       // the name
    Template,       // its name
    GenericLambda,
    Nesting,
    BrokenFile, // its name, and why it cannot be read
    MissingModule,
    CallDepth,
    Effort,
  };

  Cause cause = Syntax;
  unsigned begin = 0;
  unsigned end = 0;
  std::string detail;
};

/// A comment that silences a rule on one line: in Python, a logical line.
struct Silencer {
  /// Where that line starts.
  unsigned line = 0;
  /// Empty if the comment is malformed.
  std::string rule;
  /// Where the comment names the rule. It is empty for a wildcard or a range, which may be idle.
  unsigned begin = 0;
  unsigned end = 0;
};

struct Span {
  unsigned begin = 0;
  unsigned end = 0;
};

/// The one that holds the offset, of spans that are in order and apart; else null.
const Span *spanAt(ArrayRef<Span> spans, unsigned offset);

/// Text that has no node, and that a rewrite must not lose.
struct Trivia {
  enum Sort : uint8_t { Comment, Directive, Macro };
  Sort sort = Comment;
  unsigned begin = 0;
  unsigned end = 0;
};

/// What the uses of a variable give away, where its value comes from outside.
struct Usage {
  bool asTensor : 1 = false;
  /// As a tensor, if it is known to be that or a plain value.
  bool likeTensor : 1 = false;
  bool asMask : 1 = false;
  bool asModel : 1 = false;
  bool asContainer : 1 = false;
  bool isMovedToDevice : 1 = false;
  /// In a condition, or handed on to a call.
  bool mayDecide : 1 = false;
  /// Code in another scope assigns to it, or has a reference to it.
  bool isShared : 1 = false;
};

struct Variable {
  StringRef name;
  unsigned scope = 0;
  Declared declared = Declared::Nothing;
  bool isConstant = false;
  Usage usage;
  /// The dotted name of what it imports, if it does. A relative one starts with dots.
  StringRef imported;
  /// Why code that its scope does not show may use it: "is a global". Empty if none can.
  StringRef exposure;

  // The rest is found by `Unit::finish`.
  /// Its place in a frame of its scope.
  unsigned slot = 0;
  unsigned bindings = 0;
  /// Where it is first bound; null for an attribute.
  const Node *first = nullptr;
};

/// A function that C++ names, which any unit may define.
struct Symbol {
  StringRef id;
  bool isVirtual = false;
};

class Unit;

/// The module, a class or a function.
struct Scope {
  /// As a baseline knows it, with all that it lies in.
  StringRef qualifiedName;
  /// Of a function of C++: its symbol, and then those that it overrides.
  std::vector<StringRef> symbols;
  /// Why a rewrite of it may not suit every build; else empty.
  StringRef doubt;

  // The rest is found by `Unit::finish`.
  const Unit *unit = nullptr;
  const Node *node = nullptr;
  const Scope *parent = nullptr;
  unsigned piece = 0;
  unsigned slots = 0;
  /// Those with a name, sorted by it.
  std::vector<const Variable *> variables;
  /// A bit for each, by which most names that it lacks are told at once.
  std::bitset<256> nameBits;

  StringRef name() const { return node->word(); }
  bool isClass() const { return node->is(Kind::Class); }
  bool isFunction() const { return node->is(Kind::Function); }
  /// The class of a method; else null.
  const Scope *owner() const { return parent && parent->isClass() ? parent : nullptr; }
  ArrayRef<Node> parameters() const {
    return isFunction() ? (*node)[0].children() : ArrayRef<Node>();
  }
  ArrayRef<Node> decorators() const { return parent ? node->decorators() : ArrayRef<Node>(); }
  bool isDecorated(StringRef decorator) const;
  /// By its name, its bases or its decorator.
  bool isTest() const;
  const Variable *find(StringRef variable) const;
  /// The same, in the scopes around it too.
  const Variable *lookUp(StringRef variable) const;
  /// `Class.method`, or a function's name.
  std::string title() const;
};

/// A function that lies in no other, or all the code outside those. An analysis says which pieces
/// it has read, so that an edit to another piece leaves its result as it is.
struct Piece {
  /// Of its structure, and not of its layout or its comments.
  uint64_t hash = 0;
  size_t size = 0;
  /// By their ordinals. A function keeps only its first, since the rest can be found from that.
  std::vector<const Node *> nodes;

  const Node &at(uint32_t ordinal) const;
};

/// The files that a unit was made from, one after the other. All offsets refer to that text.
class SourceText {
public:
  virtual ~SourceText() = default;
  virtual StringRef text() const = 0;
  /// With no text, since a line may be as long as the file.
  virtual Location positionOf(unsigned begin, unsigned length) const = 0;
  /// The way back. Empty if the place is in no line of this text.
  virtual std::optional<unsigned> offsetOf(const Location &at) const = 0;
  /// The same change to the file. It may use `\n`, whatever ends the file's lines.
  virtual Edit inFile(const Edit &edit) const = 0;
  /// A line, from 1, as the file has it. Empty unless `text` was decoded from another encoding.
  virtual StringRef undecodedLine(unsigned /*line*/) const { return ""; }
  /// Why no edit can be written back; empty if one can.
  virtual std::string whyReadOnly() const { return ""; }

  unsigned startOfLine(unsigned offset) const;
  /// Before the line end.
  unsigned endOfLine(unsigned offset) const;
  StringRef lineAt(unsigned offset) const {
    return text().slice(startOfLine(offset), endOfLine(offset));
  }
  /// The edit's text, with the line ends of the place where it goes.
  std::string withLineEnds(const Edit &edit) const;
  Location locate(unsigned begin, unsigned end) const;
  /// "line 12", or "cell 3, line 2".
  std::string placeOf(unsigned offset) const;

protected:
  /// From 0.
  size_t lineIndex(unsigned offset) const;
  /// Of a place whose lines count from the offset `first`.
  std::optional<unsigned> offsetFrom(unsigned first, const Location &at) const;
  static std::vector<unsigned> lineStartsIn(StringRef all);
  std::vector<unsigned> lineStarts;
};

class Unit {
public:
  Unit() = default;
  Unit(const Unit &) = delete;

  /// Fills in all that follows from the tree. A front end calls it last.
  void finish();

  const Node &root() const { return nodes.back(); }
  const Scope &module() const { return scopes.front(); }
  /// The one that a function or a class opens.
  const Scope &openedBy(const Node &definition) const { return scopes[definition.link - 1]; }
  const Scope &around(const Node &node) const;
  const Scope &scopeOf(const Variable &variable) const { return scopes[variable.scope]; }
  /// Of a name, or of an attribute that its function assigns to; else null.
  const Variable *variableOf(const Node &node) const {
    return node.link != 0 && node.is(Kind::Name, Kind::Attribute) && !node.has(Resolved)
               ? &variables[node.link - 1]
               : nullptr;
  }
  /// The function or the class that a variable is first bound to; else null.
  const Scope *definitionOf(const Variable *variable) const;
  bool holds(const Node &node) const {
    return !std::less()(&node, nodes.data()) && !std::less()(&root(), &node);
  }
  unsigned offsetOf(const char *place) const { return place - source->text().data(); }

  /// The dotted name of what a node takes from an import, as this file spells it; else empty.
  std::string pathOf(const Node &node) const;
  /// The same, if the file has that name under no other meaning.
  std::string certainPathOf(const Node &node) const;
  /// Whether anything in this package is imported, anywhere in the file.
  bool imports(StringRef package) const;
  bool defines(StringRef function) const;

  Language language = Language::Python;
  std::shared_ptr<const SourceText> source;
  /// The root is the last.
  std::vector<Node> nodes;
  std::deque<Scope> scopes;
  std::deque<Variable> variables;
  std::vector<Symbol> symbols;
  /// The dotted names that it imports. Those of `import *` end in `.*`.
  std::vector<StringRef> imported;
  FrameworkUse use;
  bool holdsTests = false;
  /// How a rewrite names torch's functions in C++: "torch::", or "at::" with only ATen.
  StringRef torchPrefix;
  std::vector<Gap> gaps;
  /// In Python these are in the order of the text, as the next three always are.
  std::vector<Silencer> silencers;
  std::vector<Trivia> trivia;
  /// Python's simple statements and the headers of its compound ones, each to the end of its last
  /// line. Those that share a line are one.
  std::vector<Span> logicalLines;
  /// Where a comment would be no comment: strings that span lines, and the lines of magics.
  std::vector<Span> verbatim;
  /// The first is the code outside all functions, with their signatures.
  std::vector<Piece> pieces;

  llvm::BumpPtrAllocator memory;
  llvm::UniqueStringSaver strings{memory};
};

/// Lays out a tree from its leaves up. A new node takes as its children all since a mark.
class TreeBuilder {
public:
  size_t mark() const { return pending.size(); }
  /// The reference holds until the next node is made.
  Node &make(Kind kind, size_t mark, StringRef text, StringRef word = "");
  Node &leaf(Kind kind, StringRef text, StringRef word = "") {
    return make(kind, mark(), text, word);
  }
  /// One that has no parent yet. Its children cannot be reached from it.
  Node &at(size_t mark) { return pending[mark]; }
  Node &top() { return pending.back(); }
  /// Of the last node.
  unsigned depth() const { return depths.back(); }
  /// Moves the nodes from `middle` on before those from `first` on.
  void rotate(size_t first, size_t middle);
  /// Forgets the nodes since the mark.
  void drop(size_t mark);
  /// The one node that is left becomes the root.
  std::vector<Node> finish();

private:
  void place(const Node &node);

  std::vector<Node> placed;
  /// Their `toChildren` is an index of `placed`.
  std::vector<Node> pending;
  std::vector<unsigned> depths;
};

} // namespace tidy::source
