#include "driver/KnownFindings.h"

#include "driver/Console.h"
#include "driver/Git.h"
#include "driver/IdleSettings.h"
#include "driver/graph/Formats.h"
#include "driver/source/Project.h"
#include "driver/source/SourceJob.h"
#include "lint/findings/Rule.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

Finding unusedAt(Location place, std::string message, std::string help) {
  place = quotingItsLine(std::move(place));
  place.length = place.text.size();
  return {.rule = unusedSuppression.str(),
          .severity = Severity::Note,
          .message = std::move(message),
          .location = std::move(place),
          .help = std::move(help)};
}

enum class Medium : uint8_t { Model, Cxx, Python };

/// Code does not move from one to another.
Medium mediumOf(llvm::StringRef path) {
  if (hasModelExtension(path))
    return Medium::Model;
  return isCompiled(path) ? Medium::Cxx : Medium::Python;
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
  accepted.inputs = inputs;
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
  auto note = [&](const std::string &path, const FileReport &file) {
    Checked &entry =
        checked.try_emplace(path, Checked{inputOf.lookup(file.path)->configuration.get()})
            .first->second;
    entry.targets.insert_range(llvm::make_first_range(file.verdicts));
    for (const Target &target : entry.configuration->targets)
      entry.targets.insert_range(target.names());
  };
  for (const FileReport &file : report.files)
    if (file.error.empty())
      note(absolutePath(file.path), file);
  // What is found in a header depends on who includes it, so only a run over all can tell.
  for (const FileReport &file : report.files)
    for (const std::string &header : file.headers)
      if (file.error.empty() && options->walks(header))
        note(header, file);
}

bool KnownFindings::isLeftOutOfCheckout(const std::string &file) const {
  const std::string top = repositoryOf(file);
  const auto [listing, isNew] = leftOutOfCheckouts.try_emplace(top);
  if (isNew && !top.empty()) {
    const std::string all =
        llvm::expectedToOptional(runGit(top, {"ls-files", "-t", "-z"})).value_or("");
    for (llvm::StringRef record : llvm::split(all, '\0'))
      if (record.consume_front("S "))
        listing->second.insert((top + "/" + record).str());
  }
  return listing->second.contains(file);
}

bool KnownFindings::wasLookedFor(const Baseline &baseline, const Baseline::Entry &entry) const {
  const std::string file = baseline.fileOf(entry);
  const auto found = checked.find(file);
  if (found == checked.end())
    return options->walks(file) && isGone(file) && !isLeftOutOfCheckout(file);
  // A rule that the settings have dropped is gone for good; one that the command line has is not.
  return found->second.targets.contains(entry.target) &&
         (found->second.configuration->rules.contains(entry.rule) ||
          (options->select.empty() && options->ignore.empty()));
}

Recognition KnownFindings::recogniseIn(const Baseline &baseline, llvm::ArrayRef<FileReport> reports,
                                       std::vector<FileReport> *caused) const {
  auto uses = [&](const Input &input) {
    return !options->baselineToWrite.empty() ||
           baselineOf(*input.configuration) == absolutePath(baseline.path);
  };
  std::vector<ReportedFile> files;
  for (const FileReport &file : reports)
    if (const Input &input = *inputOf.lookup(file.path); uses(input))
      files.push_back({&file, input.configuration->targets});
  Recognition recognition = recognise(baseline, files);
  // A hook is given only a commit's files. One that an earlier commit moved the code to has the
  // better claim to an entry. And what the commit causes elsewhere must block it, and not whoever
  // next touches that file. For both, the rest of the project has its say.
  std::set<std::string> leads = recognition.origins;
  for (const Input &input : inputs)
    if (caused && input.isSource() && uses(input))
      leads.insert(realPath(input.path));
  if (leads.empty())
    return recognition;
  std::set<std::string> folders;
  std::set<Medium> media;
  for (const std::string &lead : leads) {
    std::string root = markedRootOf(lead);
    if (root.empty())
      root = llvm::sys::path::parent_path(realPath(baseline.path));
    folders.insert(root == realPath(".") ? "." : displayedPath(root));
    media.insert(mediumOf(lead));
  }
  const SideRun rest({folders.begin(), folders.end()}, inputs, *options, [&](const Input &input) {
    return uses(input) && media.contains(mediumOf(input.path));
  });
  recognition = rest.recognise(baseline, files);
  if (caused)
    llvm::append_range(*caused, Since::causedByCommit(rest, *options, recognition.known));
  return recognition;
}

llvm::Error KnownFindings::writeBaseline(const Report &report) {
  noteCheckedFiles(report);
  Baseline fresh(options->baselineToWrite);
  for (const FileReport &file : report.files)
    for (const Finding &finding : file.findings)
      for (const Impact &impact : finding.impacts)
        fresh.record(file, finding, impact.target);
  // What one of these files has taken from another is recorded there now, and must not stay.
  for (const Baseline &old : llvm::make_second_range(baselines))
    for (const auto &[entry, count] : recogniseIn(old, report.files).unusedByAsked)
      if (!wasLookedFor(old, entry))
        fresh.counts[entry] += count;
  return fresh.write();
}

void KnownFindings::noteWhatIsOutdated(const Baseline &baseline,
                                       const Recognition &recognition) const {
  const std::string again =
      fmt::format("record it again with `--write-baseline {}`", shellWord(baseline.path));
  if (recognition.hasGuessed)
    printNote(*options, fmt::format("{} has entries of format 1, which may hide a new finding that "
                                    "is like a known one, and do not follow a refactoring; {}",
                                    baseline.path, again));
  else if (recognition.moved > 0)
    printNote(*options, fmt::format("{} has {} of code that has been moved or renamed; {} before "
                                    "that code changes further",
                                    baseline.path, counted(recognition.moved, "finding"), again));
}

void KnownFindings::noteStaleEntries(const Baseline &baseline, const Recognition &recognition,
                                     FileReport &file) const {
  constexpr size_t maxShown = 5;
  std::set<std::string> stale;
  for (const Baseline::Entry &entry : llvm::make_first_range(recognition.unused))
    if (wasLookedFor(baseline, entry))
      stale.insert(fmt::format("{}: {}{}{}", entry.path, entry.rule,
                               entry.site.place.empty() ? "" : ", at ", entry.site.place));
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
  llvm::DenseSet<const Finding *> known;
  for (const Baseline &baseline : llvm::make_second_range(baselines))
    known.insert_range(recogniseIn(baseline, files).known);
  for (FileReport &file : files)
    hideFindings(file, known);
}

void KnownFindings::filter(Report &report, Since *since) {
  noteCheckedFiles(report);
  std::map<std::string, Recognition> recognitions;
  llvm::DenseSet<const Finding *> known;
  std::vector<FileReport> caused;
  for (const auto &[path, baseline] : baselines) {
    const Recognition &recognition = recognitions[path] =
        recogniseIn(baseline, report.files, options->forcesExclude && !since ? &caused : nullptr);
    known.insert_range(recognition.known);
    noteWhatIsOutdated(baseline, recognition);
  }
  llvm::DenseSet<const Finding *> hidden = known;
  if (since)
    hidden.insert_range(since->earlierFindings(inputs, report, known));
  for (FileReport &file : report.files) {
    for (const Finding &finding : file.findings)
      if (known.contains(&finding)) {
        ++file.known;
        report.fixableInBaseline += finding.location && finding.fix.safety == Safety::Safe;
      }
    file.earlier = hideFindings(file, hidden) - file.known;
  }
  // What is no longer needed is nothing that a change brings.
  if (since)
    return since->excuseEarlierErrors(report);

  llvm::SmallPtrSet<const void *, 4> noted;
  for (FileReport &file : report.files) {
    const Configuration &configuration = *inputOf.lookup(file.path)->configuration;
    if (!configuration.rules.contains(unusedSuppression))
      continue;
    if (auto found = baselines.find(baselineOf(configuration));
        found != baselines.end() && noted.insert(&found->second).second)
      noteStaleEntries(found->second, recognitions.at(found->first), file);
    if (noted.insert(configuration.file.get()).second)
      noteUnusedSuppressions(*configuration.file, report, file);
  }
  llvm::append_range(report.files, caused);
}

} // namespace tidy
