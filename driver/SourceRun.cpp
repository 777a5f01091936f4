#include "driver/SourceRun.h"

#include "checks/python/Checks.h"
#include "driver/Outputs.h"
#include "driver/Progress.h"
#include "lint/findings/UncheckedCode.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "passes/python/Packages.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/xxhash.h"

#include <numeric>

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;

/// One fix can uncover another, and a function with very many findings takes several rounds.
constexpr int maxRounds = 10;

llvm::Expected<SourceResult> runWorker(const SourceJob &job) {
  static const std::string worker =
      llvm::sys::path::parent_path(fs::getMainExecutable(nullptr, nullptr)).str() +
      "/tensor-tidy-cxx";
  llvm::SmallString<128> request;
  llvm::SmallString<128> answer;
  std::error_code error = fs::createTemporaryFile("tensor-tidy", "job", request);
  const llvm::FileRemover removeRequest(request);
  if (!error)
    error = fs::createTemporaryFile("tensor-tidy", "result", answer);
  const llvm::FileRemover removeAnswer(answer);
  if (error)
    return makeError("cannot make a temporary file: {}", error.message());
  if (llvm::Error failure = replaceFile(request, encode(job)))
    return failure;

  std::string problem;
  bool isMissing = false;
  const int status =
      llvm::sys::ExecuteAndWait(worker, {worker}, std::nullopt, {request.str(), answer.str(), ""},
                                0, 0, &problem, &isMissing);
  if (isMissing)
    return makeError("cannot run {}, which checks C++: {}", worker, problem);
  SourceResult result;
  auto bytes = llvm::MemoryBuffer::getFile(answer);
  if (status != 0 || !bytes || !decode((*bytes)->getBuffer(), result))
    return makeError("the C++ front end stopped ({}); the file may be nested too deeply",
                     problem.empty() ? fmt::format("status {}", status) : problem);
  return result;
}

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

} // namespace

SourceRun::SourceRun(llvm::ArrayRef<Input> inputs, const Options &options) : options(options) {
  for (const Input &input : inputs)
    if (input.isSource())
      units.push_back({&input, {.isSkipped = true}});
  std::vector<Unit *> sources;
  std::vector<Unit *> headers;
  for (Unit &unit : units)
    (unit.input->kind == Input::HeaderIfUnseen ? headers : sources).push_back(&unit);
  run(sources);
  std::set<std::string> seen;
  std::set<std::string> included;
  for (const Unit *source : sources)
    for (const auto &[file, hash] : source->result.files) {
      seen.insert(file);
      if (!isCxxHeader(source->input->path))
        included.insert(file);
    }
  std::erase_if(headers,
                [&](const Unit *header) { return seen.contains(realPath(header->input->path)); });
  run(headers);
  for (Unit *unit : sources)
    unit->isIncluded =
        isCxxHeader(unit->input->path) && included.contains(realPath(unit->input->path));
  std::erase_if(units, [](const Unit &unit) { return unit.result.isSkipped; });
}

void SourceRun::run(llvm::ArrayRef<Unit *> pending) const {
  if (pending.empty())
    return;
  Progress progress(pending.size());
  llvm::parallelForEach(pending, [&](Unit *unit) {
    progress.start("checking " + unit->input->path);
    unit->result = runOne(*unit->input);
  });
}

SourceResult SourceRun::runOne(const Input &input) const {
  SourceResult result;
  std::string &error = result.report.error;
  fs::file_status status;
  if (const std::error_code code = fs::status(input.path, status))
    error = code.message();
  else if (!fs::is_regular_file(status))
    error = "it is no regular file";
  else if (python::isPython(input.path))
    result = runPython(input);
  else if (const llvm::StringRef dialect = uncheckedDialectOf(input.path); !dialect.empty())
    error = dialect.str() + " sources are not checked; leave the file out, or name its folder";
  else if (const Settings &settings = input.configuration->settings;
           llvm::Error failure =
               runWorker({input.path, options.compilerFlags, options.buildPath,
                          input.kind == Input::OptionalSource, !options.skipsCache,
                          settings.targets, settings.padLength, overlay})
                   .moveInto(result))
    error = llvm::toString(std::move(failure));
  return result;
}

SourceResult SourceRun::runPython(const Input &input) const {
  const std::string path = realPath(input.path);
  const auto fixed = overlay.find(path);
  const auto buffer =
      llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!buffer)
    return {{.error = buffer.getError().message()}};
  const llvm::StringRef bytes =
      fixed == overlay.end() ? (*buffer)->getBuffer() : llvm::StringRef(fixed->second);
  if (input.kind == Input::OptionalSource && !python::mayUseFramework(bytes))
    return {.isSkipped = true};
  return {.report = python::checkFile(path, bytes, *input.configuration),
          .files = {{path, llvm::xxh3_64bits(bytes)}}};
}

std::vector<FileReport> SourceRun::merged() const {
  std::vector<FileReport> reports;
  // To the index of the report, and of the finding in it.
  std::map<std::tuple<std::string, unsigned, unsigned, unsigned, std::string, Severity>,
           std::pair<size_t, size_t>>
      known;
  const FixableArea area(options.givenPaths());
  for (const Unit &unit : units) {
    const FileReport &own = unit.result.report;
    FileReport &report = reports.emplace_back(unit.input->path, own.error, own.verdicts);
    llvm::append_range(report.headers, llvm::make_first_range(unit.result.files));
    std::vector<Finding> findings = own.findings;
    // An excluded header is neither reported nor fixed, whoever includes it. And a header's
    // templates are checked where a source uses them.
    if (std::erase_if(findings, [&](const Finding &finding) {
          const std::string &path = finding.location->path;
          return (unit.isIncluded && finding.rule == uncheckedCode) ||
                 (path != realPath(unit.input->path) &&
                  unit.input->configuration->file->excluded.covers(path));
        }) > 0)
      report.verdicts = verdictsFrom(own.verdicts, findings);
    for (Finding &finding : findings)
      if (finding.fix.isAutomatic() && !area.holds(finding.location->path))
        finding.fix = Fix::refused("the file lies outside the project; name it to fix it");
    llvm::stable_sort(findings, [](const Finding &a, const Finding &b) {
      return std::tie(a.location->path, a.location->cell, a.location->line, a.location->column) <
             std::tie(b.location->path, b.location->cell, b.location->line, b.location->column);
    });
    for (const Finding &finding : findings) {
      const Location &at = *finding.location;
      if (!unit.input->configuration->rules.contains(finding.rule)) {
        ++report.hidden;
        continue;
      }
      const auto [entry, isNew] =
          known.try_emplace({at.path, at.cell, at.line, at.column, finding.rule, finding.severity},
                            reports.size() - 1, report.findings.size());
      if (isNew) {
        report.findings.push_back(finding);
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
  for (FileReport &report : reports)
    for (Finding &finding : report.findings)
      finding.location->path = finding.location->path == realPath(report.path)
                                   ? report.path
                                   : displayedPath(finding.location->path);
  return reports;
}

std::set<std::string> SourceRun::remarks() const {
  std::set<std::string> remarks;
  for (const Unit &unit : units)
    if (!unit.result.remark.empty())
      remarks.insert(unit.result.remark);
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
      text && llvm::all_of(units, [&](const Unit &unit) {
        auto seen = unit.result.files.find(file);
        return seen == unit.result.files.end() || seen->second == llvm::xxh3_64bits(*text);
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
std::map<std::string, size_t> SourceRun::applyRound() {
  const Safety allowed = options.allowsUnsafeFixes ? Safety::Unsafe : Safety::Safe;
  std::map<std::string, EditSet> edits;
  std::map<std::string, size_t> counts;
  for (const FileReport &report : merged())
    for (const Finding &finding : report.findings)
      if (const std::string &file = finding.location->path;
          finding.fix.safety <= allowed && load(file) && edits[file].add(finding.fix.edits))
        ++counts[file];
  for (const auto &[file, set] : edits)
    overlay[file] = set.applyTo(overlay[file]);
  return counts;
}

void SourceRun::rerun(llvm::function_ref<bool(const std::string &)> hasChanged) {
  std::vector<Unit *> affected;
  for (Unit &unit : units)
    if (llvm::any_of(llvm::make_first_range(unit.result.files), hasChanged))
      affected.push_back(&unit);
  run(affected);
}

void SourceRun::fix() {
  for (int round = 0; round < maxRounds; ++round) {
    const std::vector<Unit> unitsBefore = units;
    const std::map<std::string, std::string> overlayBefore = overlay;
    const std::map<std::string, size_t> counts = applyRound();
    if (counts.empty())
      return;
    rerun([&](const std::string &file) { return counts.contains(file); });

    // A fix that does not compile or parse is our fault, and must not become the user's.
    bool isBroken = false;
    for (const auto &[before, after] : llvm::zip(unitsBefore, units)) {
      const std::string damage = damageBetween(before.result.report, after.result.report);
      if (damage.empty())
        continue;
      isBroken = true;
      errors.push_back(fmt::format("{} keeps some fixable findings, since with their fixes {}",
                                   after.input->path, damage));
      for (const std::string &file : llvm::make_first_range(before.result.files))
        if (counts.contains(file))
          frozen.insert(file);
    }
    if (isBroken) {
      units = unitsBefore;
      overlay = overlayBefore;
      continue;
    }
    for (const auto &[file, count] : counts)
      fixCounts[file] += count;
  }
  hasUsedAllRounds = true;
}

size_t SourceRun::fixCount() const {
  const auto counts = llvm::make_second_range(fixCounts);
  return std::accumulate(counts.begin(), counts.end(), size_t{0});
}

void SourceRun::writeFixes() {
  std::set<std::string> unwritten;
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
    unwritten.insert(file);
    fixCounts.erase(file);
  }
  // The report must be about what is on disk.
  overlay.clear();
  rerun([&](const std::string &file) { return unwritten.contains(file); });
}

std::string SourceRun::diff() const {
  std::string text;
  for (const auto &[file, fixed] : overlay)
    text += unifiedDiff(displayedPath(file), originals.at(file), fixed);
  return text;
}

} // namespace tidy
