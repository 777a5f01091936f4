// The units of a project, and what their names mean to one another.
#pragma once

#include "passes/source/link/Interface.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <functional>
#include <mutex>
#include <set>
#include <shared_mutex>

namespace tidy::source {

/// A node, in terms that outlive its tree, and that an edit to another piece does not change.
struct Spot {
  uint64_t module = 0;
  uint32_t piece = 0;
  uint32_t ordinal = 0;

  explicit operator bool() const { return module != 0; }
  auto operator<=>(const Spot &) const = default;
};
inline void fields(Archive &a, Spot &s) { a(s.module, s.piece, s.ordinal); }

/// A unit, which is lowered when it is first needed.
class Module {
public:
  using Loader = std::function<std::shared_ptr<const Unit>()>;
  Module(std::shared_ptr<const Interface> interface, Loader loader);

  /// Only if the interface has no error.
  const Unit &unit() const;
  /// Its path without `.py` or `/__init__.py`.
  StringRef stem() const;

  const Interface &interface;
  const uint64_t id;

private:
  std::shared_ptr<const Interface> keptInterface;
  mutable Loader loader;
  mutable std::once_flag isLoaded;
  mutable std::shared_ptr<const Unit> loaded;
};

/// What a name stands for.
struct Answer {
  enum Sort : uint8_t {
    /// Nothing in the project has it. The text is the relative import that should have, if any.
    Missing,
    /// A dotted name outside the project.
    Library,
    /// A module or a folder, by its stem.
    Package,
    /// A name in one of the modules.
    Variable,
    /// Something in a module that cannot be read.
    Broken,
    /// Functions of C++, or the name of a module and its frameworks.
    Facts,
  };
  Sort sort = Missing;
  std::string text;
  uint64_t module = 0;
  /// With their symbols.
  std::vector<std::pair<Spot, std::string>> functions;
  FrameworkUse use;
};

/// The one way in which an analysis learns of other files, so that it can be asked again.
struct Query {
  enum Sort : uint8_t {
    /// A dotted name that the module at `subject` imports.
    Import,
    /// A name in the package with the stem `subject`.
    Member,
    /// The public names in that package, with spaces between, unless there are very many.
    Members,
    /// The definitions of a symbol of C++, and those that override it.
    Symbol,
    /// The dotted name of the module at `subject`, and the frameworks that it computes with.
    About,
  };
  Sort sort = Import;
  std::string subject;
  std::string name;

  uint64_t hash() const;
};
inline void fields(Archive &a, Query &q) { a(q.sort, q.subject, q.name); }
inline Query aboutOf(const Interface &module) {
  return {Query::About, module.path, std::to_string(module.index)};
}
uint64_t hashOf(const Answer &answer);

class Program {
public:
  /// `links` has the stem that each symbolic link leads to, by its own.
  Program(std::string root, std::vector<std::shared_ptr<const Module>> modules,
          std::map<std::string, std::string> links);

  const Module *find(uint64_t id) const { return byId.lookup(id); }
  const Node &nodeAt(Spot spot) const;
  /// From any thread.
  const Answer &ask(const Query &query) const;
  /// The modules of the project that this one imports from.
  std::vector<const Module *> importsOf(const Module &module) const;
  /// The stem of what `import name` means in this file; empty if it is a library.
  std::string findTopLevel(StringRef file, StringRef name) const;
  bool isPackage(StringRef folder) const;
  /// All that have been asked, with their answers, by their hashes.
  const std::unordered_map<uint64_t, std::pair<Query, Answer>> &asked() const { return answers; }

  const std::string root;
  /// Sorted by path.
  const std::vector<std::shared_ptr<const Module>> modules;
  /// While it stays the same, so do the answers.
  uint64_t linkHash = 0;
  /// The names that some file sets in a module that it imports.
  std::set<std::string> patched;

private:
  using Seen = llvm::StringSet<>;

  Answer answer(const Query &query) const;
  Answer resolveImport(StringRef file, StringRef path, Seen &seen) const;
  Answer resolveMember(StringRef stem, StringRef name, Seen &seen) const;
  std::pair<std::string, StringRef> startOf(StringRef file, StringRef path) const;
  const llvm::SetVector<const Module *> &starredBy(const Module &start) const;
  const Module *starredWith(const Module &module, StringRef name) const;
  void shareKerasBackend(Framework backend);
  Answer describe(const Module &module) const;
  std::string membersOf(StringRef stem) const;
  std::string joined(StringRef folder, StringRef name) const;
  bool exists(StringRef stem) const { return byStem.contains(stem) || folders.contains(stem); }

  const std::map<std::string, std::string> links;
  llvm::DenseMap<uint64_t, const Module *> byId;
  llvm::StringMap<const Module *> byStem;
  llvm::StringSet<> folders;
  /// The packages that lie in no other, by name.
  llvm::StringMap<std::vector<std::string>> topPackages;
  llvm::StringMap<std::vector<std::pair<Spot, std::string>>> symbols;
  llvm::DenseMap<const Module *, Framework> kerasBackends;

  mutable std::mutex starLock;
  mutable std::map<const Module *, llvm::SetVector<const Module *>> starred;
  mutable std::shared_mutex lock;
  mutable std::unordered_map<uint64_t, std::pair<Query, Answer>> answers;
};

uint64_t moduleId(StringRef path, unsigned index = 0);

} // namespace tidy::source
