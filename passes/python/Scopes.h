// The module, its classes and its functions, with the names that each binds.
#pragma once

#include "passes/python/Packages.h"
#include "passes/python/Syntax.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <deque>

namespace tidy::python {

/// What the uses of a name give away, where its value comes from outside.
struct Usage {
  bool asTensor = false;
  bool asMask = false;
  bool asContainer = false;
  bool isMovedToDevice = false;
};

struct Variable {
  /// Where it is first bound.
  const Node *first = nullptr;
  unsigned bindings = 0;
  /// The dotted name of what it imports, if it does.
  std::string imported;
  Usage usage;
};

struct Scope {
  /// A function, a lambda, a class, or the module's block.
  const Node *node = nullptr;
  const Scope *parent = nullptr;
  llvm::StringMap<Variable> variables;
  /// Those of the variables that hold an import.
  std::vector<StringRef> importedNames;

  bool isClass() const { return node->is(Kind::Class); }
  bool isFunction() const { return node->is(Kind::Function, Kind::Lambda); }
  /// By its name, its bases or its decorator.
  bool isTest() const;
  /// The class of a method; else null.
  const Scope *owner() const { return parent && parent->isClass() ? parent : nullptr; }
  llvm::ArrayRef<const Node *> parameters() const;
  llvm::ArrayRef<const Node *> decorators() const;
  bool isDecorated(StringRef name) const;
  /// The scope in which a name that is used here is bound; null for a builtin.
  const Scope *binderOf(StringRef name) const;
  /// `Class.method`, or a function's name.
  std::string title() const;
};

struct Import {
  std::string path;
  const Node *node;
};

class Scopes {
public:
  explicit Scopes(const Tree &tree);

  const Scope &module() const { return all.front(); }
  /// The one that a function, a lambda or a class opens.
  const Scope &openedBy(const Node &definition) const { return *byNode.lookup(&definition); }
  const Scope &around(const Node &node) const;
  /// Whether anything in this package is imported, anywhere in the file.
  bool imports(StringRef package) const;

  /// In the order of the text.
  std::deque<Scope> all;
  std::vector<Import> imported;
  /// Those of its methods too.
  llvm::StringSet<> functionNames;
  bool holdsTests = false;

private:
  void visit(const Node &node, Scope &scope);
  void bindImports(const Node &statement, Scope &scope);

  llvm::DenseMap<const Node *, const Scope *> byNode;
};

/// Whether `path` is this dotted name, or lies below it.
inline bool isUnder(StringRef path, StringRef package) {
  return path.consume_front(package) && (path.empty() || path.starts_with("."));
}

/// The framework's module that a call such as `import_module("torch")` gives; else empty.
StringRef moduleLoadedBy(const Node &call);

/// The methods that torch's tensors have, and NumPy's arrays and Python's own types do not.
bool isTensorOnlyMethod(StringRef name);

} // namespace tidy::python
