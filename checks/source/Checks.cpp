#include "checks/source/Examination.h"
#include "checks/source/Sites.h"
#include "lint/findings/UncheckedCode.h"

#include <mutex>
#include <set>

namespace tidy::source {
namespace {

/// Each proof may read its whole function.
constexpr unsigned maxFixesInScope = 500;

/// The chip's stack of this name, if it has one; else the target as it is.
Target withStack(const Target &target, StringRef stack) {
  if (!llvm::is_contained(llvm::make_first_range(target.chip.stacks), stack) ||
      !StringRef(target.name).contains(':'))
    return target;
  static std::mutex lock;
  static llvm::StringMap<std::optional<Target>> loaded;
  const std::scoped_lock guard(lock);
  const auto [entry, isNew] =
      loaded.try_emplace(fmt::format("{}:{}", StringRef(target.name).split(':').first, stack));
  if (isNew)
    entry->second = llvm::expectedToOptional(loadTarget(entry->first()));
  return entry->second ? *entry->second : target;
}

/// A program in JAX or TensorFlow reaches a chip through that framework, whichever stack was named.
/// One in PyTorch stays on its backend, if the chip has that and no stack was named.
std::vector<Target> targetsFor(Framework framework, StringRef backend, ArrayRef<Target> given) {
  std::vector<Target> targets;
  auto add = [&](const Target &target) {
    if (!llvm::is_contained(llvm::map_range(targets, std::mem_fn(&Target::name)), target.name))
      targets.push_back(target);
  };
  for (const Target &each : given) {
    const auto inUse = llvm::find_if(each.alternatives, [&](const Target &other) {
      return framework == Framework::Torch && other.stack->pythonModule == backend;
    });
    if (inUse != each.alternatives.end())
      add(*inUse);
    if (inUse == each.alternatives.end() || each.isNamedInFull)
      add(framework == Framework::Jax          ? withStack(each, "jax")
          : framework == Framework::TensorFlow ? withStack(each, "tensorflow")
                                               : each);
  }
  return targets;
}

/// The rules that read what the backend lacks.
void examineMove(Examination &file) {
  checkHardcodedDevice(file);
  if (!file.backend)
    return;
  checkUnsupportedApi(file);
  if (!file.analysis.isCxx())
    for (auto *check : {checkCudaMixedPrecision, checkCudaBackend})
      check(file);
}

/// Each backend among the targets has its own say. The fixes can move the code only to the first.
void examineMoves(Examination &file) {
  const FrameworkFacts *const first = file.backend;
  std::map<std::pair<unsigned, std::string>, Diagnosis *> known;
  for (const FrameworkFacts *backend : file.backends()) {
    file.backend = backend;
    const size_t start = file.found.size();
    examineMove(file);
    for (Diagnosis &diagnosis : llvm::drop_begin(file.found, start)) {
      diagnosis.behaviourOn = [&file, backend, first,
                               own = diagnosis.behaviourOn](const Target &target) {
        const FrameworkFacts *its = file.backendFor(target);
        return (its ? its : first) == backend ? own(target) : Behaviour();
      };
      Diagnosis *earlier =
          known.try_emplace({diagnosis.offset, diagnosis.finding.rule}, &diagnosis).first->second;
      if (backend == first)
        continue;
      diagnosis.makeFix = nullptr;
      if (earlier != &diagnosis)
        earlier->behaviourOn = [one = earlier->behaviourOn,
                                other = std::exchange(diagnosis.behaviourOn, [](const Target &) {
                                  return Behaviour();
                                })](const Target &target) {
          const Behaviour behaviour = one(target);
          return behaviour.effect == Effect::Accepts ? other(target) : behaviour;
        };
    }
  }
  file.backend = first;
}

void examine(Examination &file) {
  file.backend = file.backends().front();
  for (auto *check : {checkDataDependentControlFlow, checkBlendedSelect, checkDataDependentShape,
                      checkDynamicShape})
    check(file);
  examineMoves(file);
  for (auto *check :
       {checkOutsideStrategy, checkHostSync, checkHostUpload, checkGraphBreak, checkRecompilation,
        checkUnsafeCapture, checkUnsupportedOp, checkUnsupportedDType})
    check(file);
  if (file.analysis.isCxx())
    return;
  checkWastedTiles(file);
  if (llvm::none_of(file.backends(),
                    [](const FrameworkFacts *each) { return each && each->isXla(); }))
    return;
  const size_t start = file.found.size();
  for (auto *check : {checkSlowLoader, checkUnendedStep, checkDeviceCheckpoint, checkDeprecatedApi,
                      checkBrokenReplicas})
    check(file);
  if (!file.movesToXla())
    for (Diagnosis &diagnosis : llvm::drop_begin(file.found, start))
      diagnosis.makeFix = nullptr;
}

bool isAsGrave(ArrayRef<Finding *> findings, const Diagnosis &diagnosis, const Target &target) {
  const Effect effect = diagnosis.behaviourOn(target).effect;
  return effect == Effect::Accepts || llvm::any_of(findings, [&](const Finding *finding) {
           return (diagnosis.isRemark || finding->severity >= severityOf(effect)) &&
                  llvm::is_contained(
                      llvm::map_range(finding->impacts, std::mem_fn(&Impact::target)), target.name);
         });
}

/// Four reads of one box on one line are one thing to put right, as are the instances of a
/// template.
bool repeats(const Examination &file, const Diagnosis &diagnosis, std::vector<Finding> &earlier) {
  const Finding &finding = diagnosis.finding;
  const Location &at = *finding.location;
  // The findings of one fault, of which there is one for each severity.
  SmallVector<Finding *> same;
  for (Finding &other : llvm::reverse(earlier)) {
    if (other.location->line != at.line || other.location->cell != at.cell ||
        other.location->path != at.path)
      break;
    if (other.rule != finding.rule || other.subject != finding.subject)
      continue;
    if (!same.empty() && same.front()->location->column != other.location->column)
      same.clear();
    same.push_back(&other);
    if (!llvm::all_of(file.targets,
                      [&](const Target &target) { return isAsGrave(same, diagnosis, target); }))
      continue;
    const bool differs = finding.fix.edits != other.fix.edits;
    const bool isInstance = other.location->column == at.column;
    if (differs && isInstance && other.message == finding.message) {
      for (Finding *each : same)
        each->fix = Fix::refused("the instances of the template need different fixes");
    } else if (differs && finding.fix.isAutomatic()) {
      continue;
    }
    // A formatter may give each its own line, and a baseline must know both then.
    for (Finding *each : same)
      if (!isInstance)
        llvm::append_range(each->sites, finding.sites);
    return true;
  }
  return false;
}

class Judge {
public:
  explicit Judge(std::optional<unsigned> firstGap) : firstGap(firstGap) {}

  FileReport judge(Examination &file) {
    llvm::stable_sort(file.found, [](const Diagnosis &a, const Diagnosis &b) {
      return std::pair(a.offset, a.doubt != nullptr) < std::pair(b.offset, b.doubt != nullptr);
    });
    const SourceText &source = *file.unit.source;
    FileReport report;
    Reporter reporter(file.targets, report);
    for (Diagnosis &diagnosis : file.found) {
      if (diagnosis.doubt)
        weakenToDoubt(file, diagnosis);
      if (!isNews(file, diagnosis))
        continue;
      Finding &finding = diagnosis.finding;
      if (diagnosis.node)
        finding.sites = {sites.siteOf(file.analysis, diagnosis)};
      if (diagnosis.makeFix && (diagnosis.fixesAnyFramework || file.uses(Framework::Torch)))
        finding.fix = ++fixesTried[&file.unit.around(*diagnosis.node)] <= maxFixesInScope
                          ? diagnosis.makeFix()
                          : Fix::refused(fmt::format(
                                "only the first {} findings in one function are tried; fix or "
                                "suppress those, or split the function",
                                maxFixesInScope));
      if (firstGap)
        distrust(finding.fix, source.placeOf(*firstGap));
      if (repeats(file, diagnosis, report.findings))
        continue;
      finding.location->text = source.lineAt(diagnosis.offset);
      finding.location->undecoded = source.undecodedLine(finding.location->line);
      reporter.report(finding, diagnosis.behaviourOn);
      if (diagnosis.isRemark)
        report.findings.back().severity = Severity::Note;
    }
    return report;
  }

private:
  bool isNews(const Examination &file, const Diagnosis &diagnosis) {
    // Two frameworks may share a helper or a loop. Code that is in doubt is named once for a
    // target.
    return llvm::count_if(file.targets,
                          [&](const Target &target) {
                            return diagnosis.behaviourOn(target).effect != Effect::Accepts &&
                                   (!diagnosis.doubt ||
                                    doubted.emplace(diagnosis.doubt, target.name).second);
                          }) > 0 &&
           finders.try_emplace({diagnosis.offset, diagnosis.finding.rule}, &file).first->second ==
               &file;
  }

  const std::optional<unsigned> firstGap;
  SiteFinder sites;
  llvm::DenseMap<const Scope *, unsigned> fixesTried;
  std::set<std::pair<const Node *, std::string>> doubted;
  /// The first to have found a rule's fault at an offset.
  std::map<std::pair<unsigned, std::string>, const Examination *> finders;
};

/// Judged like the rest, since a comment may cover a fault that no target minds, or one twice.
std::vector<Finding> judgeSilenced(std::deque<Examination> &files) {
  Judge judge(std::nullopt);
  std::vector<Finding> findings;
  for (Examination &file : files) {
    file.found = std::move(file.silenced);
    for (Diagnosis &diagnosis : file.found)
      diagnosis.makeFix = nullptr;
    for (const Finding &each : judge.judge(file).findings)
      findings.push_back({.rule = each.rule, .severity = each.severity, .location = each.location});
  }
  return findings;
}

} // namespace

ArrayRef<StringRef> cxxRules() {
  static constexpr std::array<StringRef, 12> rules = {
      "blended-select",       "data-dependent-control-flow",
      "data-dependent-shape", "dynamic-shape",
      "hardcoded-device",     "host-sync",
      "host-upload",          uncheckedCode,
      "unsafe-capture",       "unsupported-api",
      "unsupported-dtype",    "unsupported-op"};
  return rules;
}

CheckedModule checkModule(const Program &program, const Module &module, const ModuleFacts &facts,
                          const Company &company, bool hasRoots,
                          const Configuration &configuration) {
  const Analysis analysis(program, module, facts, company);
  FrameworkUse use = program.ask(aboutOf(module.interface)).use;
  // A helper that names no framework has that of its callers.
  for (const Event &event : facts.events)
    if (use.main == Framework::None)
      use.main = event.framework;
    else if (!use.has(event.framework))
      use.others.push_back(event.framework);
  std::deque<Examination> files;
  for (const Framework framework : llvm::concat<const Framework>(ArrayRef(use.main), use.others)) {
    files.push_back({analysis, analysis.unit, use, framework, configuration.settings,
                     targetsFor(framework, company.backend, configuration.targets)});
    if (framework != Framework::None)
      examine(files.back());
  }
  Judge judge(checkUncheckedCode(files.front(), hasRoots));
  FileReport report{.findings = applySilencers(files)};
  for (const Scope &scope : analysis.unit.scopes)
    report.functions.push_back(hashOfName(scope.qualifiedName));
  for (Examination &file : files)
    if (FileReport own = judge.judge(file); file.isMain() || !own.findings.empty()) {
      addVerdicts(report.verdicts, own.verdicts);
      llvm::append_range(report.findings, own.findings);
    }
  pointOutNoQas(analysis.unit, report.findings);
  return {std::move(report), judgeSilenced(files)};
}

} // namespace tidy::source
