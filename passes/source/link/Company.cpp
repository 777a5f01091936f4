#include "passes/source/link/Company.h"

namespace tidy::source {
namespace {

using Edges = llvm::DenseMap<const Module *, std::vector<const Module *>>;

llvm::SetVector<const Module *> reachedFrom(ArrayRef<const Module *> starts, const Edges &edges) {
  llvm::SetVector<const Module *> reached(starts.begin(), starts.end());
  for (size_t next = 0; next < reached.size(); ++next)
    if (const auto found = edges.find(reached[next]); found != edges.end())
      reached.insert_range(found->second);
  return reached;
}

void addPassedOn(const Program &program, llvm::DenseMap<uint64_t, Company> &companies) {
  for (const auto &module : program.modules)
    for (const auto &[name, imported] : module->interface.exports) {
      if (!isUnder(imported, "torch.cuda"))
        continue;
      auto takesIt = [&](StringRef path) {
        return lastPartOf(path) == name && !isUnder(path, "torch");
      };
      if (llvm::is_contained(module->interface.offered, name) ||
          llvm::any_of(program.modules, [&](const auto &other) {
            return llvm::is_contained(other->interface.habits.borrowed, name) ||
                   (llvm::any_of(other->interface.imported, takesIt) &&
                    llvm::is_contained(program.importsOf(*other), module.get()));
          }))
        companies[module->id].passedOn.push_back(name);
    }
}

} // namespace

Company Companies::of(const Module &module) const {
  Company company = companies.lookup(module.id);
  company.scripts = common.scripts;
  company.definesCuda = common.definesCuda;
  company.ownMethods = common.ownMethods;
  return company;
}

Companies::Companies(const Program &program) {
  addPassedOn(program, companies);
  std::set<std::string> methods;
  for (const auto &module : program.modules)
    if (const Habits &habits = module->interface.habits; !module->interface.holdsTests) {
      common.scripts |= habits.scripts;
      common.definesCuda |= habits.definesCuda;
      methods.insert(habits.ownMethods.begin(), habits.ownMethods.end());
    }
  common.ownMethods.assign(methods.begin(), methods.end());
  std::vector<const Module *> moved;
  for (const auto &module : program.modules)
    if (!module->interface.habits.backend.empty())
      moved.push_back(module.get());
  // Following every import takes a while, and only a project that has begun to move needs it.
  if (moved.empty())
    return;

  // A test may try every backend, and says nothing of the code that it imports.
  Edges imports;
  Edges neighbours;
  for (const auto &module : program.modules)
    for (const Module *imported : module->interface.holdsTests ? std::vector<const Module *>()
                                                               : program.importsOf(*module)) {
      imports[module.get()].push_back(imported);
      neighbours[module.get()].push_back(imported);
      neighbours[imported].push_back(module.get());
    }
  for (const Module *module : moved)
    companies[module->id].backend = module->interface.habits.backend;
  llvm::DenseSet<const Module *> seen;
  for (const Module *start : moved)
    if (!seen.contains(start))
      for (const Module *module : reachedFrom(start, neighbours))
        if (seen.insert(module); companies[module->id].backend.empty())
          companies[module->id].backend = start->interface.habits.backend;

  Edges importers;
  for (const auto &[module, imported] : imports)
    for (const Module *other : imported)
      importers[other].push_back(module);
  for (const auto &launcher : program.modules) {
    const Habits &habits = launcher->interface.habits;
    if (!habits.replicates)
      continue;
    // A helper may start the replicas for the script that imports it.
    const auto running = reachedFrom(reachedFrom(launcher.get(), importers).getArrayRef(), imports);
    const bool reduces = llvm::any_of(
        running, [](const Module *module) { return module->interface.habits.reducesGradients; });
    for (const Module *module : running) {
      Company &company = companies[module->id];
      company.isReplicated = true;
      company.lacksReduction |= !reduces;
      company.isSpawned |= habits.spawns;
    }
  }
}

} // namespace tidy::source
