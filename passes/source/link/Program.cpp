#include "passes/source/link/Program.h"

#include "lint/support/Files.h"
#include "passes/source/library/Libraries.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

namespace tidy::source {
namespace {

using llvm::sys::path::filename;
using llvm::sys::path::parent_path;

/// How many modules a file may look through to learn its framework.
constexpr size_t maxBorrowed = 64;

/// Of more names than this, a setting is not taken to pick any.
constexpr size_t mostMembers = 64;

/// The dotted name that one of a module's names imports, which may be empty. Null if it has none
/// such.
const std::string *exportOf(const Module &module, StringRef name) {
  const auto &exports = module.interface.exports;
  const auto found = llvm::partition_point(
      exports, [&](const auto &entry) { return StringRef(entry.first) < name; });
  return found != exports.end() && found->first == name ? &found->second : nullptr;
}

} // namespace

uint64_t moduleId(StringRef path, unsigned index) {
  // The highest numbers mark the free places of a hash table.
  return (llvm::xxh3_64bits(path) >> 2) + index + 1;
}

Module::Module(std::shared_ptr<const Interface> own, Loader loader)
    : interface(*own), id(moduleId(own->path, own->index)), keptInterface(std::move(own)),
      loader(std::move(loader)) {}

const Unit &Module::unit() const {
  std::call_once(isLoaded, [&] { loaded = std::exchange(loader, nullptr)(); });
  return *loaded;
}

StringRef Module::stem() const {
  StringRef path = interface.path;
  if (!path.consume_back("/__init__.py"))
    path.consume_back_insensitive(".py");
  return path;
}

uint64_t Query::hash() const {
  return ((llvm::xxh3_64bits(subject) * 31 + llvm::xxh3_64bits(name)) >> 2) + sort;
}

uint64_t hashOf(const Answer &answer) {
  return llvm::xxh3_64bits(
      Archive::write(std::pair(std::pair(answer.sort, answer.module), answer.text)) +
      Archive::write(answer.functions) + Archive::write(answer.use));
}

Program::Program(std::string root, std::vector<std::shared_ptr<const Module>> all,
                 std::map<std::string, std::string> links)
    : root(std::move(root)), modules(std::move(all)), links(std::move(links)) {
  auto mix = [&](StringRef text) { linkHash = (linkHash * 31) + llvm::xxh3_64bits(text); };
  mix(Archive::write(this->links));
  for (const std::shared_ptr<const Module> &module : modules) {
    const Interface &interface = module->interface;
    patched.insert(interface.patched.begin(), interface.patched.end());
    byId[module->id] = module.get();
    mix(interface.path);
    mix(interface.error);
    mix(Archive::write(interface.use));
    for (const auto &[name, imported] : interface.exports) {
      mix(name);
      mix(imported);
    }
    llvm::for_each(interface.imported, mix);
    llvm::for_each(interface.offered, mix);
    if (interface.language == Language::Python && interface.index == 0) {
      byStem[module->stem()] = module.get();
      StringRef folder = parent_path(interface.path);
      while (liesIn(folder, this->root) && folders.insert(folder).second)
        folder = parent_path(folder);
    }
    for (const Definition &definition : interface.definitions)
      if (definition.sort == Definition::Symbol) {
        mix(definition.name);
        linkHash += definition.piece;
        symbols[definition.name].emplace_back(Spot{module->id, definition.piece}, definition.owner);
      }
  }
  for (const std::shared_ptr<const Module> &module : modules)
    if (const StringRef stem = module->stem(); isPackage(stem) && !isPackage(parent_path(stem)))
      topPackages[filename(stem)].push_back(stem.str());
  // Of several that a file runs on, the one that refuses most counts.
  for (const Framework backend : {Framework::Jax, Framework::TensorFlow, Framework::Torch})
    shareKerasBackend(backend);
}

/// A choice holds for the whole process: for the files that import the one that makes it, and for
/// all that any of those import.
void Program::shareKerasBackend(Framework backend) {
  llvm::SetVector<const Module *> reached;
  for (const std::shared_ptr<const Module> &module : modules)
    if (module->interface.use.chosenKeras == backend)
      reached.insert(module.get());
  if (reached.empty())
    return;
  llvm::DenseMap<const Module *, std::vector<const Module *>> importers;
  for (const std::shared_ptr<const Module> &module : modules)
    for (const Module *imported : importsOf(*module))
      importers[imported].push_back(module.get());
  for (size_t next = 0; next < reached.size(); ++next)
    reached.insert_range(importers.lookup(reached[next]));
  for (size_t next = 0; next < reached.size(); ++next)
    reached.insert_range(importsOf(*reached[next]));
  for (const Module *module : reached)
    kerasBackends.try_emplace(module, backend);
}

std::string Program::joined(StringRef folder, StringRef name) const {
  std::string stem = (folder + "/" + name).str();
  const auto link = links.find(stem);
  return link == links.end() ? stem : link->second;
}

std::string Program::membersOf(StringRef stem) const {
  std::set<StringRef> names;
  if (const Module *start = byStem.lookup(stem))
    for (const Module *module : starredBy(*start))
      for (const auto &[name, imported] : module->interface.exports)
        // What a plain module imports is for its own use.
        if (!name.starts_with("_") && (imported.empty() || isPackage(module->stem())))
          names.insert(name);
  return names.size() > mostMembers ? "" : llvm::join(names, " ");
}

bool Program::isPackage(StringRef folder) const {
  const Module *module = byStem.lookup(folder);
  return module && StringRef(module->interface.path).ends_with("/__init__.py");
}

const Node &Program::nodeAt(Spot spot) const {
  return spot ? find(spot.module)->unit().pieces[spot.piece].at(spot.ordinal) : absent();
}

std::vector<const Module *> Program::importsOf(const Module &module) const {
  std::vector<const Module *> imported;
  for (const std::string &path : module.interface.imported) {
    auto [stem, rest] = startOf(module.interface.path, path);
    // Each package on the way runs too.
    while (!stem.empty() && exists(stem)) {
      if (const Module *found = byStem.lookup(stem))
        imported.push_back(found);
      stem = rest.empty() ? "" : joined(stem, rest.split('.').first);
      rest = rest.split('.').second;
    }
  }
  return imported;
}

const Answer &Program::ask(const Query &query) const {
  const uint64_t key = query.hash();
  {
    const std::shared_lock reading(lock);
    if (const auto known = answers.find(key); known != answers.end())
      return known->second.second;
  }
  Answer found = answer(query);
  const std::unique_lock writing(lock);
  return answers.try_emplace(key, query, std::move(found)).first->second.second;
}

Answer Program::answer(const Query &query) const {
  Seen seen;
  switch (query.sort) {
  case Query::Import:
    return resolveImport(query.subject, query.name, seen);
  case Query::Member:
    return resolveMember(query.subject, query.name, seen);
  case Query::Members:
    return {Answer::Facts, membersOf(query.subject)};
  case Query::Symbol:
    return {.sort = Answer::Facts, .functions = symbols.lookup(query.name)};
  default:
    const Module *module = find(moduleId(query.subject, std::stoul(query.name)));
    return module ? describe(*module) : Answer();
  }
}

/// The stem of what `import name` finds, as the file is usually run; empty if it is not here.
std::string Program::findTopLevel(StringRef file, StringRef name) const {
  if (among<"core-packages">(name))
    return "";
  // A package's own folder is not on the path, unless the file is run as a script.
  for (const bool isScript : {false, true}) {
    for (StringRef folder = parent_path(file); liesIn(folder, root) || folder == parent_path(root);
         folder = parent_path(folder)) {
      if (isPackage(folder) != isScript)
        continue;
      for (const std::string &stem : {joined(folder, name), joined(joined(folder, "src"), name)})
        // A plain folder that is named like a library holds examples for it.
        if (byStem.contains(stem) ? byStem.lookup(stem)->interface.path != file || isPackage(stem)
                                  : folders.contains(stem) && frameworkOf(name) == Framework::None)
          return stem;
    }
    if (const auto found = topPackages.find(name);
        found != topPackages.end() && found->second.size() == 1)
      return found->second.front();
    if (frameworkOf(name) != Framework::None)
      break;
  }
  return "";
}

/// The stem at which a dotted name starts, or nothing if that is outside, and the rest of the name.
std::pair<std::string, StringRef> Program::startOf(StringRef file, StringRef path) const {
  if (!path.starts_with(".")) {
    const auto [first, rest] = path.split('.');
    std::string start = findTopLevel(file, first);
    // The parts of a namespace package may lie in several folders.
    if (const auto parts = topPackages.find(rest.split('.').first);
        parts != topPackages.end() && !byStem.contains(start) &&
        !exists(joined(start, parts->first())) && frameworkOf(first) == Framework::None)
      for (const StringRef part : parts->second)
        start = filename(parent_path(part)) == first ? parent_path(part).str() : start;
    return {start, rest};
  }
  while (path.consume_front("."))
    file = parent_path(file);
  return {file.str(), path};
}

Answer Program::resolveImport(StringRef file, StringRef path, Seen &seen) const {
  auto [start, rest] = startOf(file, path);
  if (start.empty())
    return {Answer::Library, path.str()};
  Answer found{Answer::Package, start};
  while (!rest.empty() && found.sort == Answer::Package) {
    const auto [name, further] = rest.split('.');
    // On the way, a name is a module, whatever the package has made of it.
    const std::string stem = joined(found.text, name);
    found = !further.empty() && exists(stem) ? Answer{Answer::Package, stem}
                                             : resolveMember(found.text, name, seen);
    rest = further;
    if (found.sort == Answer::Missing && found.text.empty())
      return {path.starts_with(".") ? Answer::Missing : Answer::Library, path.str()};
  }
  if (found.sort == Answer::Library && !rest.empty())
    found.text += "." + rest.str();
  return found;
}

Answer Program::resolveMember(StringRef stem, StringRef name, Seen &seen) const {
  const std::string inner = joined(stem, name);
  const Module *module = byStem.lookup(stem);
  if (module && seen.insert(inner).second) {
    const Interface &interface = module->interface;
    if (!interface.error.empty() && !exists(inner))
      return {Answer::Broken, "", module->id};
    const Module *owner = exportOf(*module, name) ? module
                          : exists(inner)         ? nullptr
                                                  : starredWith(*module, name);
    if (owner && !owner->interface.error.empty())
      return {Answer::Broken, "", owner->id};
    if (const std::string *imported = owner ? exportOf(*owner, name) : nullptr)
      return imported->empty() ? Answer{Answer::Variable, name.str(), owner->id}
                               : resolveImport(owner->interface.path, *imported, seen);
  }
  if (exists(inner))
    return {Answer::Package, inner};
  // A module may make up its names as they are asked for.
  return {Answer::Missing, module && exportOf(*module, "__getattr__") ? "." + name.str() : ""};
}

/// The modules whose names one has through `import *`, however many lie between. Of two that have a
/// name, the first counts.
const llvm::SetVector<const Module *> &Program::starredBy(const Module &start) const {
  const std::scoped_lock guard(starLock);
  const auto [entry, isNew] = starred.try_emplace(&start);
  for (SmallVector<const Module *> open(isNew ? 1 : 0, &start); !open.empty();) {
    const Module *module = open.pop_back_val();
    if (!entry->second.insert(module))
      continue;
    for (StringRef path : module->interface.imported) {
      if (!path.consume_back("*"))
        continue;
      auto [stem, rest] = startOf(module->interface.path, path);
      for (const StringRef part : llvm::split(rest, '.'))
        stem = part.empty() ? stem : joined(stem, part);
      if (const Module *other = byStem.lookup(stem))
        open.push_back(other);
    }
  }
  return entry->second;
}

/// Failing one that has the name, it gives one that cannot be read, which may have it.
const Module *Program::starredWith(const Module &module, StringRef name) const {
  const Module *broken = nullptr;
  for (const Module *other : starredBy(module)) {
    const std::vector<std::string> &offered = other->interface.offered;
    if (offered.empty() ? name.starts_with("_") : !llvm::is_contained(offered, name))
      continue;
    if (exportOf(*other, name))
      return other;
    broken = broken || other->interface.error.empty() ? broken : other;
  }
  return broken;
}

/// A file that names no framework has that of the project's files which it imports.
Answer Program::describe(const Module &module) const {
  Answer about{.sort = Answer::Facts, .use = module.interface.use};
  StringRef top = module.stem();
  while (isPackage(parent_path(top)))
    top = parent_path(top);
  about.text = module.stem().drop_front(parent_path(top).size() + 1);
  llvm::replace(about.text, '/', '.');
  std::vector<const Module *> reached = {&module};
  for (size_t next = 0; next < std::min(reached.size(), maxBorrowed); ++next) {
    const Interface &interface = reached[next]->interface;
    if (interface.use.main != Framework::None && !interface.use.isAssumed) {
      about.use = interface.use;
      break;
    }
    for (StringRef path : interface.imported) {
      Seen seen;
      if (path.consume_back("*") && !path.ltrim('.').empty())
        path = path.drop_back();
      const Answer found = resolveImport(interface.path, path, seen);
      const Module *other =
          found.sort == Answer::Package ? byStem.lookup(found.text) : find(found.module);
      if (other && !llvm::is_contained(reached, other))
        reached.push_back(other);
    }
  }
  const Framework own = module.interface.use.chosenKeras;
  about.use.runKerasOn(own == Framework::None ? kerasBackends.lookup(&module) : own);
  return about;
}

} // namespace tidy::source
