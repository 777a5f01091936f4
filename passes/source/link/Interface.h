// All that the rest of a program may ask of a unit without its tree.
#pragma once

#include "lint/support/Archive.h"
#include "passes/source/link/Habits.h"

namespace tidy::source {

/// A function that a call may reach without naming its file.
struct Definition {
  enum Sort : uint8_t {
    /// Of C++. The name is its symbol, one that it overrides, or that of its class's constructors.
    Symbol,
    Method,
    /// A configuration may pick it. The name is that of a decorator which must prove to be a
    /// registrar, if any.
    Registered,
  };
  Sort sort = Symbol;
  std::string name;
  /// Of a method, its class; of a symbol, its own; else the start of the word for what its registry
  /// holds: `los` for `register_loss`.
  std::string owner;
  unsigned piece = 0;
  /// How many arguments it takes.
  unsigned least = 0;
  unsigned most = 0;
};

struct Interface {
  /// Real and absolute.
  std::string path;
  /// Among the programs of a notebook.
  unsigned index = 0;
  Language language = Language::Python;
  /// Of the text that it was made from.
  uint64_t hash = 0;
  /// Why it has no tree; else empty.
  std::string error;
  unsigned errorLine = 0;

  FrameworkUse use;
  bool holdsTests = false;
  Habits habits;
  /// The hash and the size of each.
  std::vector<std::pair<uint64_t, uint32_t>> pieces;
  std::vector<std::string> imported;
  /// Each of the module's names, sorted, with the dotted name that it imports, if any.
  std::vector<std::pair<std::string, std::string>> exports;
  /// What `__all__` lists, where that is written out; else empty, and `import *` takes all.
  std::vector<std::string> offered;
  /// The functions that put an argument in a table, as a decorator of a registry does.
  std::vector<std::string> registrars;
  /// The names that it sets in modules that it imports; `*` for any.
  std::vector<std::string> patched;
  std::vector<Definition> definitions;
  /// The name of a class, and that of one of its bases.
  std::vector<std::pair<std::string, std::string>> bases;

  void describe(const Unit &unit);
};

/// What the constructors of a class of C++ are linked by.
inline std::string constructorsOf(const Scope &owner) { return owner.qualifiedName.str() + "()"; }

void fields(Archive &a, FrameworkUse &u);
void fields(Archive &a, Definition &d);
void fields(Archive &a, Interface &i);

} // namespace tidy::source
