#include "driver/IdleSettings.h"

#include "driver/Console.h"
#include "lint/findings/UncheckedCode.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

namespace tidy {
namespace {

bool hasToolTable(const std::string &file) {
  static const llvm::Regex header("^[ \t]*\\[+ *tool\\.[\"']?tensor[-_]?tidy[]\"'. ]",
                                  llvm::Regex::Newline | llvm::Regex::IgnoreCase);
  auto buffer = llvm::sys::fs::is_regular_file(file) ? llvm::MemoryBuffer::getFile(file) : nullptr;
  return buffer && *buffer && header.match((*buffer)->getBuffer());
}

void findMisplacedSettings(const std::string &folder, std::set<std::string> &notes) {
  static const llvm::Regex lookAlike(R"(^\.?tensor[-_]?tidy\.toml(\.txt|\.toml)?$)",
                                     llvm::Regex::IgnoreCase);
  std::error_code failure;
  for (llvm::sys::fs::directory_iterator entry(folder, failure), end; entry != end && !failure;
       entry.increment(failure)) {
    const llvm::StringRef name = llvm::sys::path::filename(entry->path());
    if (name != settingsFileName && lookAlike.match(name))
      notes.insert(fmt::format("{} is not read; to use it as the settings, rename it to {}",
                               displayedPath(entry->path()), settingsFileName));
    else if (name == "pyproject.toml" && hasToolTable(entry->path()))
      notes.insert(fmt::format("`[tool.tensor-tidy]` in {} is not read; move its keys into a file "
                               "named {} beside it",
                               displayedPath(entry->path()), settingsFileName));
  }
}

Finding unfittingRoot(const std::string &pattern, Location place, const Verdicts &verdicts) {
  place = quotingItsLine(std::move(place));
  if (const size_t at = place.text.find(pattern); at != std::string::npos) {
    place.column = at + 1;
    place.length = pattern.size();
  }
  Finding finding{
      .rule = uncheckedCode.str(),
      .severity = Severity::Note,
      .message = fmt::format("`{}` in `roots` fits no function, so the code that it is meant for "
                             "may not be checked",
                             pattern),
      .location = std::move(place),
      .help = "correct the name or remove it; name a method with the class that defines it"};
  for (const std::string &target : llvm::make_first_range(verdicts))
    finding.impacts.push_back({target, mayHideBlocker(Target())});
  return finding;
}

} // namespace

Location quotingItsLine(Location place) {
  if (auto buffer = llvm::MemoryBuffer::getFile(place.path))
    for (llvm::line_iterator line(**buffer); !line.is_at_end(); ++line)
      if (line.line_number() == place.line)
        place.text = line->rtrim().take_front(200);
  place.path = displayedPath(place.path);
  return place;
}

void noteMisplacedSettings(llvm::StringRef path, const Options &options) {
  if (!options.config.empty() || !SettingsFile::findFor(path).empty())
    return;
  std::set<std::string> notes;
  const std::string project = findAbove(path, {"pyproject.toml"});
  for (const std::string &folder :
       {absolutePath("."), markedRootOf(path), llvm::sys::path::parent_path(project).str(),
        llvm::sys::path::parent_path(absolutePath(path)).str()})
    if (!folder.empty())
      findMisplacedSettings(folder, notes);
  for (const std::string &note : notes)
    printNote(options, note);
}

void reportUnfittingRoots(const SourceRun &sources, llvm::ArrayRef<Input> inputs,
                          const Options &options, Report &report) {
  llvm::StringMap<const Input *> inputOf;
  for (const Input &input : inputs)
    inputOf[input.path] = &input;
  // The function may be in a file that could not be read.
  std::set<const SettingsFile *> done;
  for (const FileReport &file : report.files)
    if (const Input *input = inputOf.lookup(file.path);
        input && input->isSource() && !file.error.empty())
      done.insert(input->configuration->file.get());
  for (FileReport &file : report.files) {
    const Input *input = inputOf.lookup(file.path);
    if (!input || !input->isSource() || file.verdicts.empty())
      continue;
    const SettingsFile &settings = *input->configuration->file;
    if (!done.insert(&settings).second || settings.base.roots.empty() ||
        !options.walks(settings.path))
      continue;
    for (const std::string &pattern : sources.unfitting(settings.base.roots)) {
      Finding finding = unfittingRoot(pattern, settings.rootPlaces.at(pattern), file.verdicts);
      addVerdicts(file.verdicts, verdictsFrom(file.verdicts, finding));
      if (input->configuration->rules.contains(uncheckedCode))
        file.findings.push_back(std::move(finding));
      else
        ++file.hidden;
    }
  }
}

} // namespace tidy
