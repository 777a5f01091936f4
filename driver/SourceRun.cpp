#include "driver/SourceRun.h"

#include "driver/Outputs.h"
#include "lint/findings/Rule.h"
#include "lint/findings/UncheckedCode.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

#include <malloc.h>
#include <numeric>

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;

/// One fix can uncover another, and a function with very many findings takes several rounds.
constexpr int maxRounds = 10;
/// A function that is in doubt shows its faults one at a time.
constexpr int maxSuppressionRounds = 200;
constexpr const char *liesOutside = "the file lies outside the project; name it to fix it";

std::optional<std::string> contentsOf(const std::string &file) {
  auto buffer = llvm::MemoryBuffer::getFile(file);
  return buffer ? std::optional((*buffer)->getBuffer().str()) : std::nullopt;
}

/// What keeps code from being checked that was checked before; else empty.
std::string damageBetween(const FileReport &before, const FileReport &after) {
  auto isGap = [](const Finding &finding) { return finding.rule == uncheckedCode; };
  if (after.error != before.error)
    return after.error;
  return llvm::count_if(after.findings, isGap) > llvm::count_if(before.findings, isGap)
             ? "some of its code could no longer be checked"
             : "";
}

/// To suppress such a note would gain nothing but an all-clear for code that was not checked.
bool keepsVerdictOpen(const Finding &finding) {
  return finding.rule == uncheckedCode && finding.severity == Severity::Note;
}

} // namespace

SourceRun::SourceRun(llvm::ArrayRef<Input> inputs, const Options &options) : options(options) {
  // By default each thread's heap grows a page at a time, with a call of the kernel for each.
  mallopt(M_TOP_PAD, 16 << 20);
  for (Surroundings &surroundings : findSurroundings(inputs, options.givenPaths(), options))
    projects.emplace_back(std::move(surroundings), options);
  run();
  llvm::for_each(projects, std::mem_fn(&ProjectRun::save));
}

SourceRun::SourceRun(std::vector<Surroundings> surroundings, Overlay texts, const Options &options)
    : options(options), overlay(std::move(texts)) {
  for (Surroundings &each : surroundings)
    projects.emplace_back(std::move(each), options);
  run();
}

// Freeing a large project takes a tenth of a run, and the program is about to end.
SourceRun::~SourceRun() {
  llvm::BuryPointer(std::make_unique<std::deque<ProjectRun>>(std::move(projects)));
}

void SourceRun::run() {
  checked.clear();
  for (ProjectRun &project : projects)
    llvm::move(project.check(overlay), std::back_inserter(checked));
  std::ranges::sort(checked, {}, &CheckedFile::input);
}

std::vector<FileReport> SourceRun::merged() const {
  std::vector<FileReport> reports;
  llvm::StringSet<> paths;
  auto keyOf = [&](const Finding &finding) {
    const Location &at = *finding.location;
    return std::tuple(paths.insert(at.path).first->first(), at.cell, at.line, at.column,
                      finding.rule, finding.severity);
  };
  using Key = decltype(keyOf({}));
  // To the index of the report, and of the finding in it.
  std::map<Key, std::pair<size_t, size_t>> known;
  std::set<Key> silenced;
  const FixableArea area(options.givenPaths());
  for (const CheckedFile &file : checked) {
    const Configuration &configuration = *file.input->configuration;
    FileReport &report = reports.emplace_back(file.report);
    report.path = file.input->path;
    if (report.errorLine > 0)
      report.error = fmt::format("line {}: {}", report.errorLine, report.error);
    llvm::append_range(report.headers, llvm::make_first_range(file.files));
    // An excluded header is neither reported nor fixed, whoever includes it.
    auto isExcluded = [&](const Finding &finding) {
      const std::string &path = finding.location->path;
      return path != file.path && configuration.file->excluded.covers(path);
    };
    if (std::erase_if(report.findings, isExcluded) > 0)
      report.verdicts = verdictsFrom(report.verdicts, report.findings);
    for (const Finding &finding : file.silenced)
      report.suppressed += !isExcluded(finding) && silenced.insert(keyOf(finding)).second;
    configuration.hideOtherRules(report);
    for (Finding &finding : std::exchange(report.findings, {})) {
      const Location &at = *finding.location;
      if (finding.fix.isAutomatic() && !area.holds(at.path))
        finding.fix = Fix::refused(liesOutside);
      const auto [entry, isNew] =
          known.try_emplace(keyOf(finding), reports.size() - 1, report.findings.size());
      if (isNew) {
        report.findings.push_back(std::move(finding));
        continue;
      }
      Fix &fix = reports[entry->second.first].findings[entry->second.second].fix;
      if (fix.edits != finding.fix.edits)
        fix = Fix::refused("the files that include this header need different fixes");
      else if (finding.fix.safety > fix.safety)
        fix = finding.fix;
    }
  }
  return reports;
}

std::vector<FileReport> SourceRun::reports() const {
  std::vector<FileReport> reports = merged();
  llvm::StringMap<std::string> displayed;
  for (const auto &[report, file] : llvm::zip(reports, checked)) {
    auto display = [&](std::optional<Location> &at) {
      if (!at)
        return;
      std::string &other = displayed[at->path];
      if (at->path != file.path && other.empty())
        other = displayedPath(at->path);
      at->path = at->path == file.path ? report.path : other;
    };
    for (Finding &finding : report.findings) {
      display(finding.location);
      for (ChainLink &link : finding.chain)
        display(link.location);
    }
  }
  return reports;
}

std::vector<std::string> SourceRun::roots() const {
  std::set<std::tuple<std::string, unsigned, unsigned, std::string>> places;
  for (const CheckedFile &file : checked)
    for (const auto &[at, what] : file.roots)
      places.emplace(displayedPath(at.path), at.cell, at.line, what);
  std::vector<std::string> lines;
  lines.reserve(places.size());
  for (const auto &[path, cell, line, what] : places)
    lines.push_back(fmt::format("{}{}:{}: {}", path, cell > 0 ? fmt::format(":cell {}", cell) : "",
                                line, what));
  return lines;
}

std::vector<std::string> SourceRun::unfitting(std::vector<std::string> patterns) const {
  for (const ProjectRun &project : projects)
    project.dropFittingPatterns(patterns);
  return patterns;
}

std::set<std::string> SourceRun::remarks() const {
  std::set<std::string> remarks;
  for (const CheckedFile &unit : checked)
    if (!unit.remark.empty())
      remarks.insert(unit.remark);
  for (const auto &[file, importers] : created)
    remarks.insert(fmt::format("{} is new: {} take their device from it", displayedPath(file),
                               counted(importers.size(), "file")));
  if (hasUsedAllRounds)
    remarks.insert(fmt::format("fixing stops after {} rounds, and the last one still changed "
                               "something; run `--fix` again for any fixes that are left",
                               maxRounds));
  return remarks;
}

/// Reads a file that is about to get its first fix, if it still is what was checked.
bool SourceRun::load(const std::string &file) {
  if (frozen.contains(file) || overlay.contains(file))
    return !frozen.contains(file);
  const std::optional<std::string> text = contentsOf(file);
  const bool isAsSeen =
      text && llvm::all_of(checked, [&](const CheckedFile &unit) {
        auto seen = unit.files.find(file);
        return seen == unit.files.end() || seen->second == llvm::xxh3_64bits(*text);
      });
  if (isAsSeen) {
    originals[file] = overlay[file] = *text;
  } else {
    errors.push_back(displayedPath(file) + " is not fixed: it changed while it was checked");
    frozen.insert(file);
  }
  return isAsSeen;
}

/// Returns how many fixes each file has got.
std::map<std::string, size_t> SourceRun::applyRound(llvm::ArrayRef<Finding> findings) {
  const Safety allowed = options.allowsUnsafeFixes ? Safety::Unsafe : Safety::Safe;
  std::map<std::string, EditSet> edits;
  std::map<std::string, size_t> counts;
  for (const Finding &finding : findings)
    if (const std::string &file = finding.location->path;
        finding.fix.safety <= allowed && load(file) && edits[file].add(finding.fix.edits))
      ++counts[file];
  for (const auto &[file, set] : edits)
    overlay[file] = set.applyTo(overlay[file]);
  return counts;
}

void SourceRun::fix() {
  hasUsedAllRounds = !applyRounds(maxRounds, [&] {
    std::vector<Finding> findings;
    for (FileReport &report : merged())
      llvm::move(report.findings, std::back_inserter(findings));
    return findings;
  });
  shareFunctions();
}

/// The findings of the reports, with real paths, and with suppressions in place of their fixes.
std::vector<Finding> SourceRun::withSuppressions(std::vector<FileReport> reports) const {
  std::map<std::string, std::vector<Finding>> byFile;
  for (FileReport &report : reports)
    for (Finding &finding : report.findings)
      if (finding.rule != unusedSuppression && !keepsVerdictOpen(finding)) {
        const std::string path = finding.location->path = realPath(finding.location->path);
        finding.fix = Fix::refused("it is in no statement of Python; `exclude` the file, or record "
                                   "it with `--write-baseline`");
        byFile[path].push_back(std::move(finding));
      }
  std::vector<Finding> all;
  const FixableArea area(options.givenPaths());
  for (auto &[path, findings] : byFile) {
    if (area.holds(path))
      for (const ProjectRun &project : projects)
        project.offerSuppressions(findings);
    else
      for (Finding &finding : findings)
        finding.fix = Fix::refused(liesOutside);
    llvm::move(findings, std::back_inserter(all));
  }
  return all;
}

std::vector<std::string>
SourceRun::suppress(llvm::function_ref<void(std::vector<FileReport> &)> takeOutKnown) {
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> left;
  const bool isDone = applyRounds(maxSuppressionRounds, [&] {
    std::vector<FileReport> shown = reports();
    takeOutKnown(shown);
    left.clear();
    for (const FileReport &report : shown)
      if (llvm::any_of(report.findings, keepsVerdictOpen))
        left.insert("notes of `unchecked-code` are not suppressed: they fail no commit, and only "
                    "say why the verdict is `unknown`");
    std::vector<Finding> findings = withSuppressions(std::move(shown));
    for (const Finding &finding : findings)
      if (const Location &at = *finding.location; !finding.fix.isAutomatic())
        left.insert(fmt::format("{}{}:{}: `{}` is not suppressed: {}", displayedPath(at.path),
                                at.cell > 0 ? fmt::format(":cell {}", at.cell) : "", at.line,
                                finding.rule, finding.fix.reason));
    return findings;
  });
  if (!isDone)
    left.insert("each comment has uncovered another finding; run `--write-suppressions` again");
  return left.takeVector();
}

void SourceRun::shareFunctions() {
  std::vector<std::string> gainers;
  for (const auto &[file, text] : overlay)
    if (source::gainsDeviceFunction(originals.at(file), text))
      gainers.push_back(file);
  if (gainers.empty())
    return;
  const FixableArea area(options.givenPaths());
  bool hasChanged = false;
  for (ProjectRun &project : projects)
    for (const source::SharedFunction &shared : project.share(gainers)) {
      if (!shared.text.empty() && !area.holds(shared.path))
        continue;
      for (const auto &[file, edits] : shared.edits) {
        EditSet set;
        set.add(edits);
        overlay[file] = set.applyTo(overlay[file]);
        std::erase(gainers, file);
      }
      hasChanged = true;
      if (shared.text.empty())
        continue;
      originals[shared.path] = "";
      overlay[shared.path] = shared.text;
      llvm::append_range(created[shared.path], llvm::make_first_range(shared.edits));
      project.add(shared.path);
    }
  if (hasChanged)
    run();
}

bool SourceRun::applyRounds(int limit, llvm::function_ref<std::vector<Finding>()> findings) {
  for (int round = 0; round < limit; ++round) {
    const std::vector<CheckedFile> checkedBefore = checked;
    const Overlay overlayBefore = overlay;
    const std::map<std::string, size_t> counts = applyRound(findings());
    if (counts.empty())
      return true;
    run();

    // A fix that does not compile or parse is our fault, and must not become the user's.
    bool isBroken = false;
    for (const CheckedFile &before : checkedBefore) {
      const auto after = std::ranges::lower_bound(checked, before.input, {}, &CheckedFile::input);
      if (after == checked.end() || after->input != before.input ||
          llvm::none_of(before.files,
                        [&](const auto &file) { return counts.contains(file.first); }))
        continue;
      const std::string damage = damageBetween(before.report, after->report);
      if (damage.empty())
        continue;
      isBroken = true;
      errors.push_back(fmt::format("{} keeps some fixable findings, since with their fixes {}",
                                   before.input->path, damage));
      for (const std::string &file : llvm::make_first_range(before.files))
        if (counts.contains(file))
          frozen.insert(file);
    }
    if (isBroken) {
      checked = checkedBefore;
      overlay = overlayBefore;
      continue;
    }
    for (const auto &[file, count] : counts)
      fixCounts[file] += count;
  }
  return false;
}

size_t SourceRun::fixCount() const {
  const auto counts = llvm::make_second_range(fixCounts);
  return std::accumulate(counts.begin(), counts.end(), size_t{0});
}

void SourceRun::writeFixes() {
  bool isComplete = true;
  // A new file comes first, since those that import it must stay as they are without it.
  for (const auto &[file, importers] : created) {
    const std::string problem =
        fs::exists(file) ? "it is there already" : llvm::toString(replaceFile(file, overlay[file]));
    overlay.erase(file);
    if (problem.empty())
      continue;
    isComplete = false;
    for (const std::string &importer : importers) {
      errors.push_back(fmt::format("{} is not fixed: it needs {}, which cannot be written: {}",
                                   displayedPath(importer), displayedPath(file), problem));
      overlay.erase(importer);
      fixCounts.erase(importer);
    }
  }
  for (const auto &[file, text] : overlay) {
    std::string problem;
    if (contentsOf(file) != originals[file])
      problem = "it changed while it was checked";
    else if (const auto permissions = fs::getPermissions(file);
             permissions && !(*permissions & fs::all_write))
      problem = "it is read-only";
    else
      problem = llvm::toString(replaceFile(file, text));
    if (problem.empty())
      continue;
    errors.push_back(fmt::format("{} is not fixed: {}", displayedPath(file), problem));
    isComplete = false;
    fixCounts.erase(file);
  }
  // The report must be about what is on disk.
  overlay.clear();
  if (!isComplete)
    run();
}

std::string SourceRun::diff() const {
  std::string text;
  for (const auto &[file, fixed] : overlay)
    text += unifiedDiff(displayedPath(file), originals.at(file), fixed);
  return text;
}

} // namespace tidy
