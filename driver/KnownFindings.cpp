#include "driver/KnownFindings.h"

#include "driver/Console.h"
#include "lint/findings/Rule.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

Finding unusedAt(Location place, std::string message, std::string help) {
  if (auto buffer = llvm::MemoryBuffer::getFile(place.path)) {
    llvm::StringRef text = (*buffer)->getBuffer();
    for (unsigned line = 1; line < place.line; ++line)
      text = text.split('\n').second;
    place.text = text.split('\n').first.rtrim().take_front(200);
    place.length = place.text.size();
  }
  place.path = displayedPath(place.path);
  return {.rule = unusedSuppression.str(),
          .severity = Severity::Note,
          .message = std::move(message),
          .location = std::move(place),
          .help = std::move(help)};
}

/// A file in a folder that cannot be read may still be there.
bool isGone(const std::string &file) {
  const std::error_code error = llvm::sys::fs::access(file, llvm::sys::fs::AccessMode::Exist);
  return error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
}

} // namespace

std::string KnownFindings::baselineOf(const Configuration &configuration) const {
  const std::string &path =
      options->baseline.empty() ? configuration.file->baseline : options->baseline;
  return path.empty() ? "" : absolutePath(path);
}

llvm::Expected<KnownFindings> KnownFindings::open(llvm::ArrayRef<Input> inputs,
                                                  const Options &options) {
  KnownFindings accepted(options);
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> paths;
  for (const Input &input : inputs) {
    accepted.inputOf[input.path] = &input;
    if (const std::string path = accepted.baselineOf(*input.configuration);
        !path.empty() && options.baselineToWrite.empty())
      paths.insert(path);
  }
  if (uint64_t size = 0; !llvm::sys::fs::file_size(options.baselineToWrite, size) && size > 0)
    paths.insert(absolutePath(options.baselineToWrite));
  for (const std::string &path : paths) {
    llvm::Expected<Baseline> baseline = Baseline::read(displayedPath(path));
    if (!baseline)
      return baseline.takeError();
    accepted.baselines.emplace(path, std::move(*baseline));
  }
  return accepted;
}

void KnownFindings::noteCheckedFiles(const Report &report) {
  for (const FileReport &file : report.files)
    if (file.error.empty())
      checked[absolutePath(file.path)] = inputOf.lookup(file.path)->configuration.get();
  // What is found in a header depends on who includes it, so only a run over all can tell.
  for (const FileReport &file : report.files)
    for (const std::string &header : file.headers)
      if (file.error.empty() && options->walks(header))
        checked.try_emplace(header, inputOf.lookup(file.path)->configuration.get());
}

bool KnownFindings::wasLookedFor(const Baseline &baseline, const Baseline::Entry &entry) const {
  const std::string file = baseline.fileOf(entry);
  const Configuration *configuration = checked.lookup(file);
  if (!configuration)
    return options->walks(file) && isGone(file);
  // What the settings have dropped is gone for good; what the command line has is not.
  return (configuration->rules.contains(entry.rule) ||
          (options->select.empty() && options->ignore.empty())) &&
         (options->targets.empty() ||
          llvm::any_of(configuration->targets, [&](const Target &target) {
            return llvm::is_contained(target.names(), entry.target);
          }));
}

llvm::Error KnownFindings::writeBaseline(const Report &report) {
  noteCheckedFiles(report);
  Baseline fresh(options->baselineToWrite);
  for (const FileReport &file : report.files)
    fresh.record(file);
  for (const Baseline &old : llvm::make_second_range(baselines))
    for (const auto &[entry, count] : old.counts)
      if (!wasLookedFor(old, entry))
        fresh.keep(entry, count);
  return fresh.write();
}

void KnownFindings::noteStaleEntries(const Baseline &baseline, FileReport &file) const {
  constexpr size_t maxShown = 5;
  std::set<std::string> stale;
  for (const Baseline::Entry &entry : llvm::make_first_range(baseline.counts))
    if (wasLookedFor(baseline, entry))
      stale.insert(fmt::format("{}: {}{}{}", entry.path, entry.rule,
                               entry.place.empty() ? "" : ", at ", entry.place));
  if (stale.empty())
    return;
  Finding &finding = file.findings.emplace_back(unusedAt(
      {absolutePath(baseline.path), 1, 1},
      fmt::format("the baseline holds {} that no longer {}", counted(stale.size(), "finding"),
                  stale.size() == 1 ? "occurs" : "occur"),
      fmt::format("record it again with `--write-baseline {}`, or they could return unnoticed",
                  shellWord(baseline.path))));
  for (const std::string &entry : stale)
    if (finding.chain.size() < maxShown)
      finding.chain.push_back({"gone", entry});
}

void KnownFindings::noteUnusedSuppressions(const SettingsFile &settings, const Report &report,
                                           FileReport &file) const {
  // It takes every model that the settings cover, with their own targets, to know.
  if (settings.suppressions.empty() || !options->walks(settings.path) ||
      !options->targets.empty() || !options->pins.pins.empty())
    return;
  for (const Suppression &suppression : settings.suppressions)
    if (llvm::none_of(report.files, [&](const FileReport &each) {
          return llvm::is_contained(each.usedSuppressions, &suppression) ||
                 (!each.error.empty() && suppression.appliesTo(each.path));
        }))
      file.findings.push_back(
          unusedAt(suppression.place,
                   fmt::format("no finding is suppressed by {}", listed(suppression.nodes)),
                   "remove the entry, or correct it if the nodes have other names now"));
}

void KnownFindings::preview(std::vector<FileReport> &files) const {
  std::map<std::string, Baseline> unspent = baselines;
  for (FileReport &file : files) {
    const Configuration &configuration = *inputOf.lookup(file.path)->configuration;
    if (auto found = unspent.find(baselineOf(configuration)); found != unspent.end())
      found->second.filter(file, configuration.targets);
  }
}

void KnownFindings::filter(Report &report) {
  noteCheckedFiles(report);
  for (FileReport &file : report.files) {
    const Configuration &configuration = *inputOf.lookup(file.path)->configuration;
    if (auto found = baselines.find(baselineOf(configuration)); found != baselines.end())
      found->second.filter(file, configuration.targets);
  }

  for (const Baseline &baseline : llvm::make_second_range(baselines))
    if (baseline.hasGuessed)
      printNote(
          *options,
          fmt::format(
              "{} has entries of format 1, which may hide a new finding that is like a known one; "
              "record it again with `--write-baseline {}`",
              baseline.path, shellWord(baseline.path)));

  llvm::SmallPtrSet<const void *, 4> noted;
  for (FileReport &file : report.files) {
    const Configuration &configuration = *inputOf.lookup(file.path)->configuration;
    if (!configuration.rules.contains(unusedSuppression))
      continue;
    if (auto found = baselines.find(baselineOf(configuration));
        found != baselines.end() && noted.insert(&found->second).second)
      noteStaleEntries(found->second, file);
    if (noted.insert(configuration.file.get()).second)
      noteUnusedSuppressions(*configuration.file, report, file);
  }
}

} // namespace tidy
