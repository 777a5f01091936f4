#include "checks/python/Checks.h"

#include "checks/python/Explain.h"
#include "passes/python/Unread.h"

#include "llvm/Support/ProgramStack.h"

#include <mutex>
#include <set>

namespace tidy::python {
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
std::vector<Target> targetsFor(Framework framework, llvm::ArrayRef<Target> given) {
  std::vector<Target> targets;
  for (const Target &each : given) {
    Target target = framework == Framework::Jax          ? withStack(each, "jax")
                    : framework == Framework::TensorFlow ? withStack(each, "tensorflow")
                                                         : each;
    if (llvm::none_of(targets, [&](const Target &other) { return other.name == target.name; }))
      targets.push_back(std::move(target));
  }
  return targets;
}

/// Four reads of one box on one line are one thing to put right.
bool repeats(const Finding &finding, llvm::ArrayRef<Finding> earlier) {
  for (const Finding &other : llvm::reverse(earlier)) {
    if (other.location->line != finding.location->line ||
        other.location->cell != finding.location->cell)
      break;
    if (other.rule == finding.rule && other.subject == finding.subject &&
        (!finding.fix.isAutomatic() || finding.fix.edits == other.fix.edits))
      return true;
  }
  return false;
}

/// Checks one script, or one of the programs in a notebook.
class ListingCheck {
public:
  ListingCheck(const Document &document, const Tree &tree, const Configuration &configuration)
      : document(document), configuration(configuration), scopes(tree), use(scopes),
        programs(Program::analyse(document, tree, scopes, use)), gaps(tree.gaps),
        isEditable(document.isEditable()) {
    if (use.gap)
      gaps.push_back(*use.gap);
    llvm::append_range(gaps, findUnreadCode(programs.front()));
    for (const Program &program : programs)
      llvm::append_range(gaps, program.gaps);
  }

  void addTo(FileReport &report) {
    std::deque<Examination> files;
    for (const Program &program : programs)
      examine(files.emplace_back(program, configuration.settings,
                                 llvm::any_of(targetsOf(program), isReachedThroughXla)));
    for (const Gap &gap : gaps)
      reportGap(files.front(), gap);
    llvm::append_range(report.findings, applyNoQa(files));
    for (Examination &file : files)
      if (FileReport own = judge(file); file.program.isMain() || !own.findings.empty()) {
        addVerdicts(report.verdicts, own.verdicts);
        llvm::append_range(report.findings, own.findings);
      }
  }

private:
  std::vector<Target> targetsOf(const Program &program) const {
    return targetsFor(program.framework, configuration.targets);
  }

  static void examine(Examination &file) {
    if (!file.uses(Framework::None))
      for (auto *check :
           {checkControlFlow, checkDataDependentShape, checkDynamicShape, checkHardcodedDevice,
            checkHostSync, checkLoaders, checkMigration, checkSupport})
        check(file);
  }

  FileReport judge(Examination &file) {
    llvm::stable_sort(file.found,
                      [](const Diagnosis &a, const Diagnosis &b) { return a.offset < b.offset; });
    const std::vector<Target> targets = targetsOf(file.program);
    FileReport report;
    Reporter reporter(targets, report);
    for (Diagnosis &diagnosis : file.found) {
      if (diagnosis.suspect)
        weakenToDoubt(file.program, diagnosis);
      Finding &finding = diagnosis.finding;
      // Two frameworks may share a helper or a loop.
      if (llvm::all_of(targets,
                       [&](const Target &target) {
                         return diagnosis.behaviourOn(target).effect == Effect::Accepts;
                       }) ||
          finders.try_emplace({diagnosis.offset, finding.rule}, &file).first->second != &file)
        continue;
      if (diagnosis.suspect && llvm::count_if(targets, [&](const Target &target) {
                                 return diagnosis.behaviourOn(target).effect == Effect::Unknown &&
                                        doubted.emplace(diagnosis.suspect, target.name).second;
                               }) == 0)
        continue;
      if (diagnosis.makeFix && file.uses(Framework::Torch))
        finding.fix = ++fixesTried[diagnosis.scope] <= maxFixesInScope
                          ? withinWhatIsKnown(diagnosis.makeFix())
                          : Fix::refused(fmt::format(
                                "only the first {} findings in one function are tried; fix or "
                                "suppress those, or split the function",
                                maxFixesInScope));
      if (repeats(finding, report.findings))
        continue;
      if (finding.location->text.empty())
        finding.location->text = document.lineAt(diagnosis.offset);
      reporter.report(finding, diagnosis.behaviourOn);
    }
    return report;
  }

  Fix withinWhatIsKnown(Fix fix) const {
    if (fix.isAutomatic() && !isEditable)
      return Fix::refused(
          fmt::format("written back as `{}`, the rest of the file would not keep its bytes",
                      document.encoding.name));
    if (!gaps.empty())
      distrust(fix, document.placeOf(gaps.front().begin));
    return fix;
  }

  const Document &document;
  const Configuration &configuration;
  const Scopes scopes;
  const FrameworkUse use;
  const std::deque<Program> programs;
  std::vector<Gap> gaps;
  const bool isEditable;
  llvm::DenseMap<const Scope *, unsigned> fixesTried;
  /// A function is named once for a target.
  std::set<std::pair<const Scope *, std::string>> doubted;
  /// The first to have found a rule's fault at an offset.
  std::map<std::pair<unsigned, std::string>, const Examination *> finders;
};

llvm::Error checkDocument(const Document &document, const Configuration &configuration,
                          FileReport &report) {
  const std::vector<Listing> listings = listingsOf(document);
  for (const Listing &listing : listings) {
    // As a file in a folder is, a script in a notebook is passed over if it names no framework.
    if (&listing != &listings.front() && llvm::none_of(listing.passages, [&](const Passage &part) {
          return mayUseFramework(document.text().slice(part.begin, part.end));
        }))
      continue;
    llvm::Expected<std::unique_ptr<Tree>> tree = Tree::parse(document, listing);
    if (!tree)
      return tree.takeError();
    ListingCheck(document, **tree, configuration).addTo(report);
  }
  llvm::stable_sort(report.findings, [](const Finding &a, const Finding &b) {
    return std::tie(a.location->cell, a.location->line, a.location->column) <
           std::tie(b.location->cell, b.location->line, b.location->column);
  });
  for (Finding &finding : report.findings)
    finding.location->undecoded = document.undecodedLine(finding.location->line);
  return llvm::Error::success();
}

} // namespace

FileReport checkFile(StringRef path, StringRef bytes, const Configuration &configuration,
                     Provider provider) {
  FileReport report{path.str()};
  llvm::runOnNewStack(stackBytes, [&] {
    llvm::Expected<Document> document = Document::read(path, bytes, provider);
    if (llvm::Error error =
            document ? checkDocument(*document, configuration, report) : document.takeError())
      report = {path.str(), llvm::toString(std::move(error))};
  });
  return report;
}

} // namespace tidy::python
