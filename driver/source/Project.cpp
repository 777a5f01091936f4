#include "driver/source/Project.h"

#include "checks/source/Checks.h"
#include "fixits/source/Suppress.h"
#include "lint/settings/Recognition.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "lint/support/Threads.h"
#include "lint/targets/TorchSupport.h"
#include "passes/source/ir/Storage.h"
#include "passes/source/library/Libraries.h"
#include "passes/source/python/Lower.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/xxhash.h"

#include <set>

namespace tidy {
namespace {

using source::Module;
using source::Summary;
using source::Task;

python::Lowered lowerAny(const std::string &path, SourceFile file) {
  if (!file.error.empty())
    return {.error = std::move(file.error)};
  if (file.language == source::Language::Python)
    return python::lowerFile(path, std::move(file.bytes), file.provider);
  python::Lowered lowered;
  source::Unit &unit = *lowered.units.emplace_back(source::decodeUnit(file.bytes));
  unit.finish();
  source::findUsage(unit);
  return lowered;
}

/// Remembers what it has said, since the solver asks at every call.
std::function<bool(llvm::StringRef)> memoised(std::function<bool(llvm::StringRef)> test) {
  struct Known {
    std::mutex lock;
    llvm::StringMap<bool> answers;
  };
  return [known = std::make_shared<Known>(), test = std::move(test)](llvm::StringRef name) {
    const std::scoped_lock guard(known->lock);
    const auto [answer, isNew] = known->answers.try_emplace(name);
    return isNew ? answer->second = test(name) : answer->second;
  };
}

/// For each symbolic link in a folder of Python files, the stem that an import of it leads to.
std::map<std::string, std::string> linksBeside(const auto &paths) {
  std::map<std::string, std::string> links;
  llvm::StringSet<> seen;
  auto stemOf = [](llvm::StringRef path) {
    return path.drop_back(path.ends_with(".py") ? 3 : 0).str();
  };
  for (const std::string &path : paths) {
    const llvm::StringRef folder = llvm::sys::path::parent_path(path);
    if (!path.ends_with(".py") || !seen.insert(folder).second)
      continue;
    std::error_code error;
    for (llvm::sys::fs::directory_iterator entry(folder, error, /*follow_symlinks=*/false), end;
         entry != end && !error; entry.increment(error))
      if (entry->type() == llvm::sys::fs::file_type::symlink_file)
        links[stemOf(entry->path())] = stemOf(realPath(entry->path()));
  }
  return links;
}

/// The folder of the nearest of these files, unless that is the user's home or the top of the disk.
std::string folderWith(llvm::StringRef path, llvm::ArrayRef<llvm::StringRef> names) {
  const std::string folder = llvm::sys::path::parent_path(findAbove(path, names)).str();
  return folder.size() <= 1 || folder == realPath(llvm::sys::Process::GetEnv("HOME").value_or("/"))
             ? ""
             : folder;
}

} // namespace

std::string repositoryOf(llvm::StringRef path) { return folderWith(path, {".git"}); }

std::string markedRootOf(llvm::StringRef path) {
  const std::string repository = repositoryOf(path);
  return !repository.empty() ? repository
                             : folderWith(path, {settingsFileName, "pyproject.toml", "setup.py",
                                                 "compile_commands.json", "CMakeLists.txt"});
}

Project::Project(std::string folder, llvm::ArrayRef<const Configuration *> configurations,
                 bool usesCache)
    : root(std::move(folder)), cache(usesCache ? root : "") {
  std::set<uint64_t> distinct;
  std::vector<std::shared_ptr<const Stack>> stacks;
  for (const Configuration *configuration : configurations) {
    if (!distinct.insert(configuration->digest()).second)
      continue;
    llvm::append_range(options.addedRoots, configuration->settings.roots);
    llvm::append_range(options.removedRoots, configuration->settings.notRoots);
    for (const Target &named : configuration->targets)
      for (const Target *target : named.meanings())
        stacks.push_back(target->stack);
  }
  options.asksAboutOperator = memoised([stacks](llvm::StringRef name) {
    return llvm::any_of(stacks, [&](const auto &stack) {
      return stack->onUnpublished().effect != Effect::Accepts ||
             onTorchCall(*stack, name.rtrim('_')).effect != Effect::Accepts;
    });
  });
  options.asksAboutType = memoised([stacks](llvm::StringRef name) {
    return llvm::any_of(stacks, [&](const auto &stack) {
      return onTorchDType(*stack, name).effect != Effect::Accepts;
    });
  });
  entryName =
      fmt::format("program-{:016x}",
                  llvm::xxh3_64bits(Archive::write(std::vector(distinct.begin(), distinct.end()))));
  cache.read(entryName, [&](llvm::StringRef bytes) {
    if (!Archive::read(bytes, memory))
      memory = {};
  });
}

void Project::set(const std::string &path, SourceFile file) {
  File own{llvm::xxh3_64bits(file.error.empty() ? file.bytes : file.error)};
  const uint64_t key = own.hash + static_cast<uint64_t>(file.provider);
  std::unique_lock guard(lock);
  Memory::File &known = memory.files[path];
  const bool isKnown = known.hash == key;
  if (isKnown && files.contains(path))
    return;
  news += isKnown ? 0 : 1;
  guard.unlock();

  if (isKnown) {
    const auto kept = std::make_shared<SourceFile>(std::move(file));
    for (const std::shared_ptr<source::Interface> &interface : known.interfaces)
      own.modules.push_back(std::make_shared<Module>(interface, [=, index = interface->index] {
        return std::move(lowerAny(path, *kept).units[index]);
      }));
  } else {
    known = {key, file.language == source::Language::Cxx || !file.error.empty() ||
                      python::mayUseFramework(file.bytes)};
    const source::Language language = file.language;
    python::Lowered lowered = lowerAny(path, std::move(file));
    lowered.units.resize(std::max<size_t>(lowered.units.size(), 1));
    for (const auto &[index, unit] : llvm::enumerate(lowered.units)) {
      const auto &interface = known.interfaces.emplace_back(std::make_shared<source::Interface>(
          path, index, language, key, lowered.error, lowered.errorLine));
      if (unit)
        interface->describe(*unit);
      own.modules.push_back(std::make_shared<Module>(
          interface,
          [kept = std::shared_ptr<const source::Unit>(std::move(unit))] { return kept; }));
    }
  }
  guard.lock();
  files[path] = std::move(own);
}

void Project::keepOnly(llvm::ArrayRef<std::string> paths) {
  const llvm::StringSet<> kept(llvm::from_range, paths);
  auto isGone = [&](const auto &entry) { return !kept.contains(entry.first); };
  std::erase_if(files, isGone);
  std::erase_if(memory.files, isGone);
}

void Project::forgetWhatChanged() {
  options.generosity = source::generosityFor(files.size());
  if (std::exchange(memory.generosity, options.generosity) != options.generosity)
    memory.summaries.clear();
  llvm::DenseSet<uint64_t> changed;
  if (std::exchange(memory.linkHash, program->linkHash) != program->linkHash)
    std::erase_if(memory.answers, [&](const auto &entry) {
      return source::hashOf(program->ask(entry.second.first)) != entry.second.second &&
             changed.insert(entry.first).second;
    });
  auto pieceAt = [&](source::Spot spot) {
    const Module *module = program->find(spot.module);
    return module && spot.piece < module->interface.pieces.size()
               ? module->interface.pieces[spot.piece]
               : std::pair<uint64_t, uint32_t>();
  };
  auto holds = [&](const auto &read) { return pieceAt(read.first).first == read.second; };
  auto isLarge = [&](const auto &skipped) {
    return pieceAt(skipped.first).second >= skipped.second;
  };
  std::erase_if(memory.summaries, [&](const auto &entry) {
    return !llvm::all_of(entry.second.pieces, holds) ||
           !llvm::all_of(entry.second.skipped, isLarge) ||
           (!changed.empty() && llvm::any_of(entry.second.queries, [&](uint64_t query) {
             return changed.contains(query);
           }));
  });
  std::erase_if(memory.reports, [&](const auto &entry) { return !program->find(entry.first); });
}

std::vector<const Summary *> Project::summarise(llvm::ArrayRef<Task> tasks) {
  std::vector<const Summary *> summaries;
  std::vector<std::pair<Task, Summary *>> missing;
  for (const Task &task : tasks) {
    const auto [entry, isNew] = memory.summaries.try_emplace(task);
    summaries.push_back(&entry->second);
    if (isNew)
      missing.emplace_back(task, &entry->second);
  }
  inParallel(missing.size(), source::stackBytes, [&](size_t index) {
    *missing[index].second = source::summarise(*program, options, missing[index].first);
  });
  news += missing.size();
  return summaries;
}

void Project::solve(llvm::ArrayRef<std::string> paths) {
  std::vector<std::shared_ptr<const Module>> modules;
  for (const File &file : llvm::make_second_range(files))
    llvm::append_range(modules, file.modules);
  program.emplace(root, std::move(modules), linksBeside(llvm::make_first_range(files)));
  namesHash = llvm::xxh3_64bits(llvm::join(program->patched, " ") +
                                llvm::join(llvm::make_first_range(files), " "));
  companies = source::Companies(*program);
  forgetWhatChanged();
  llvm::DenseSet<uint64_t> wanted;
  for (const std::string &path : paths)
    for (const std::shared_ptr<const Module> &module : files.at(path).modules)
      wanted.insert(module->id);
  facts = spread(*program, wanted, [&](llvm::ArrayRef<Task> tasks) { return summarise(tasks); });
  for (const auto &[hash, asked] : program->asked())
    if (!memory.answers.contains(hash))
      memory.answers[hash] = {asked.first, source::hashOf(asked.second)};
}

source::CheckedModule Project::reportOn(const Module &module, const Configuration &configuration) {
  const source::ModuleFacts &own = facts.modules.at(module.id);
  const source::Interface &interface = module.interface;
  const source::Company company = companies.of(module);
  std::set<uint64_t> named = {module.id};
  for (const source::Event &event : own.events) {
    named.insert({event.subject.module, event.origin.module, event.reach.cause.module,
                  event.reach.doubt.module});
    for (const source::Spot &call : event.reach.calls)
      named.insert(call.module);
    for (const source::Enclosure &enclosure : event.reach.enclosures)
      named.insert(enclosure.opener.module);
  }
  std::vector<uint64_t> grounds = {configuration.digest(),
                                   facts.hasRoots,
                                   namesHash,
                                   llvm::xxh3_64bits(Archive::write(own.events)),
                                   llvm::xxh3_64bits(Archive::write(company)),
                                   source::hashOf(program->ask(aboutOf(interface)))};
  for (const uint64_t id : named)
    grounds.push_back(id == 0 ? 0 : program->find(id)->interface.hash);
  for (const auto &[piece, guesses] : own.guesses)
    grounds.push_back(
        piece + llvm::xxh3_64bits(llvm::StringRef(reinterpret_cast<const char *>(guesses.data()),
                                                  guesses.size() * sizeof(source::Guess))));
  const uint64_t key = llvm::xxh3_64bits(Archive::write(grounds));

  std::unique_lock guard(lock);
  const std::string known =
      memory.reports[module.id].key == key ? memory.reports[module.id].bytes : "";
  guard.unlock();
  source::CheckedModule report;
  if (Archive::read(known, report))
    return report;
  report = checkModule(*program, module, own, company, facts.hasRoots, configuration);
  std::string bytes = Archive::write(report);
  guard.lock();
  memory.reports[module.id] = {key, std::move(bytes)};
  ++news;
  return report;
}

std::optional<FileReport> Project::reportOn(const std::string &path,
                                            const Configuration &configuration, bool isOptional,
                                            std::vector<Finding> *silenced) {
  bool hasSilenced = false;
  const bool isAside = isOptional && !memory.files.at(path).mayUseFramework;
  FileReport report{path};
  for (const std::shared_ptr<const Module> &module : files.at(path).modules) {
    if (isAside && facts.modules.at(module->id).events.empty())
      continue;
    if (const source::Interface &interface = module->interface; !interface.error.empty())
      return FileReport{.path = path, .error = interface.error, .errorLine = interface.errorLine};
    auto [own, ownSilenced] = reportOn(*module, configuration);
    hasSilenced |= !ownSilenced.empty();
    if (silenced)
      llvm::move(ownSilenced, std::back_inserter(*silenced));
    addVerdicts(report.verdicts, own.verdicts);
    llvm::append_range(report.functions, own.functions);
    llvm::move(own.findings, std::back_inserter(report.findings));
  }
  llvm::stable_sort(report.findings, [](const Finding &a, const Finding &b) {
    return std::tie(a.location->path, a.location->cell, a.location->line, a.location->column) <
           std::tie(b.location->path, b.location->cell, b.location->line, b.location->column);
  });
  return isAside && report.findings.empty() && !hasSilenced ? std::nullopt
                                                            : std::optional(std::move(report));
}

void Project::offerSuppressions(llvm::MutableArrayRef<Finding> findings) const {
  const std::string path = findings.front().location->path;
  const bool isHeader = !files.contains(path);
  inParallel(1, source::stackBytes, [&](size_t) {
    for (const auto &[name, file] : files)
      for (const std::shared_ptr<const Module> &module : file.modules)
        if (module->interface.error.empty() &&
            (isHeader ? module->interface.language == source::Language::Cxx : name == path))
          source::offerSuppressions(module->unit(), findings);
  });
}

void Project::hideKnownFindings(FileReport &report, const Baseline &baseline,
                                const Configuration &configuration,
                                std::vector<std::string> wanted) {
  std::vector<ReportedFile> reported = {{&report, configuration.targets}};
  Recognition recognition = recognise(baseline, reported);
  // Only the file that code seems to come from can show whether it was moved or copied.
  std::erase_if(recognition.origins, [&](const std::string &path) {
    return path == report.path || !files.contains(path);
  });
  std::deque<FileReport> others;
  if (!recognition.origins.empty()) {
    llvm::append_range(wanted, recognition.origins);
    solve(wanted);
    for (const std::string &path : recognition.origins)
      reported.push_back(
          {&others.emplace_back(reportOn(path, configuration).value_or(FileReport())),
           configuration.targets, /*isAsked=*/false});
    recognition = recognise(baseline, reported);
  }
  report.known += hideFindings(report, recognition.known);
}

std::vector<RootPlace> Project::rootsIn(const std::string &path) const {
  std::vector<RootPlace> places;
  for (const std::shared_ptr<const Module> &module : files.at(path).modules)
    for (const source::Root &each : facts.modules.at(module->id).roots) {
      const source::Unit &unit = module->unit();
      const source::Node &node = program->nodeAt(each.spot);
      places.push_back({unit.source->positionOf(unit.offsetOf(node.start), 0),
                        node.is(source::Kind::Function) && !node.isLambda()
                            ? fmt::format("`{}` is {}", unit.openedBy(node).title(), each.what)
                            : each.what});
    }
  return places;
}

void Project::dropFittingPatterns(std::vector<std::string> &patterns) const {
  // The cache spares most files a parse, so those that will do unless there is a typo come first.
  std::vector<std::shared_ptr<const Module>> modules = program->modules;
  std::ranges::stable_partition(modules, [&](const auto &module) {
    const auto own = facts.modules.find(module->id);
    return own != facts.modules.end() &&
           llvm::any_of(own->second.roots, [](const source::Root &each) {
             return each.what == source::namedInSettings;
           });
  });
  inParallel(1, source::stackBytes, [&](size_t) {
    for (const std::shared_ptr<const Module> &module : modules) {
      if (patterns.empty() || !module->interface.error.empty())
        continue;
      const std::string name = program->ask(aboutOf(module->interface)).text;
      for (const source::Scope &scope : module->unit().scopes)
        if (scope.isFunction() && !scope.node->isLambda())
          std::erase_if(patterns, [&](const std::string &pattern) {
            return source::namesFunction(pattern, name, scope);
          });
    }
  });
}

void Project::save() {
  // Doing a little again next time is quicker than writing it all now.
  constexpr size_t filesForEachNews = 25;
  if (!cache.isOn() || news <= files.size() / filesForEachNews)
    return;
  news = 0;
  cache.write(entryName, [&](Archive::Sink sink) { Archive::write(memory, sink); });
  ProjectCache::prune();
}

} // namespace tidy
