#include "lint/settings/Baseline.h"

#include "lint/support/Files.h"
#include "lint/support/JsonFile.h"
#include "lint/support/Text.h"

#include "llvm/Support/FileSystem.h"

#include <filesystem>

namespace tidy {
namespace {

namespace json = llvm::json;

constexpr int64_t baselineFormat = 2;

struct Row {
  Baseline::Entry entry;
  std::vector<std::string> targets;
  uint64_t count = 0;
};

// NOLINTNEXTLINE(readability-identifier-naming): LLVM looks for this name.
bool fromJSON(const json::Value &value, Row &row, json::Path path) {
  json::ObjectMapper fields(value, path);
  std::optional<std::string> severity;
  if (!fields || !fields.map("path", row.entry.path) || !fields.map("rule", row.entry.rule) ||
      !fields.map("place", row.entry.place) || !fields.map("severity", severity) ||
      !fields.map("targets", row.targets) || !fields.map("count", row.count))
    return false;
  for (Severity each : {Severity::Note, Severity::Warning, Severity::Error})
    if (severity == nameOf(each).str())
      row.entry.severity = each;
  if (severity.has_value() == row.entry.severity.has_value())
    return true;
  path.field("severity").report("expected note, warning or error");
  return false;
}

llvm::Expected<std::vector<Row>> readRows(llvm::StringRef path) {
  llvm::Expected<json::Value> root = readJsonFile(path);
  if (!root)
    return root.takeError();
  const json::Object *object = root->getAsObject();
  const int64_t format = object ? object->getInteger("format").value_or(0) : 0;
  if (format < 1 || format > baselineFormat)
    return makeError("this release reads only baselines with a `\"format\"` from 1 to {}",
                     baselineFormat);
  std::vector<Row> rows;
  json::Path::Root errors;
  if (!json::ObjectMapper(*root, errors).map("findings", rows))
    return errors.getError();
  return rows;
}

} // namespace

llvm::Expected<Baseline> Baseline::read(const std::string &path) {
  if (!llvm::sys::fs::is_regular_file(path))
    return makeError("there is no baseline at {}; `--write-baseline {}` records one", path,
                     shellWord(path));
  llvm::Expected<std::vector<Row>> rows = readRows(path);
  if (!rows)
    return makeError("cannot read the baseline {}: {}", path, llvm::toString(rows.takeError()));
  Baseline baseline(path);
  for (Row &row : *rows)
    for (const std::string &target : row.targets) {
      row.entry.target = target;
      if (row.count > 0)
        baseline.counts[row.entry] += row.count;
    }
  return baseline;
}

llvm::Error Baseline::write() const {
  std::map<std::pair<Entry, size_t>, std::vector<std::string>> rows;
  for (const auto &[entry, count] : counts)
    rows[{{entry.path, entry.rule, entry.place, "", entry.severity}, count}].push_back(
        entry.target);

  // One line for each, so that a diff of the file reads well.
  std::string text = fmt::format("{{\n  \"format\": {},\n  \"findings\": [", baselineFormat);
  llvm::raw_string_ostream out(text);
  llvm::StringRef separator = "\n    ";
  for (const auto &[key, targets] : rows) {
    out << std::exchange(separator, ",\n    ");
    json::OStream row(out);
    row.object([&] {
      const Entry &entry = key.first;
      row.attribute("path", entry.path);
      row.attribute("rule", entry.rule);
      row.attribute("place", entry.place);
      if (entry.severity)
        row.attribute("severity", nameOf(*entry.severity));
      row.attribute("targets", targets);
      row.attribute("count", key.second);
    });
  }
  out << "\n  ]\n}\n";
  if (llvm::Error error = replaceFile(path, text))
    return makeError("cannot write {}: {}", path, llvm::toString(std::move(error)));
  return llvm::Error::success();
}

std::string Baseline::fileOf(const Entry &entry) const {
  return absolutePath(pathBeside(path, entry.path));
}

/// One for each place. With no severity, they are what format 1 would have held.
std::vector<Baseline::Entry> Baseline::entriesOf(const FileReport &file, const Finding &finding,
                                                 llvm::StringRef target,
                                                 std::optional<Severity> severity) const {
  const std::string relative =
      std::filesystem::path(absolutePath(pathOf(file, finding)))
          .lexically_relative(std::filesystem::path(absolutePath(path)).parent_path());
  std::vector<Entry> entries;
  for (const std::string &place : severity ? exactPlacesOf(finding) : stablePlacesOf(finding))
    entries.push_back(
        {validUtf8(relative), finding.rule, validUtf8(place), validUtf8(target), severity});
  return entries;
}

void Baseline::record(const FileReport &file) {
  for (const Finding &finding : file.findings)
    for (const Impact &impact : finding.impacts) {
      for (const Entry &entry : entriesOf(file, finding, impact.target, finding.severity))
        ++counts[entry];
      for (const Entry &entry : entriesOf(file, finding, impact.target, std::nullopt))
        ++superseded[entry];
    }
}

void Baseline::keep(const Entry &entry, size_t count) {
  if (const auto found = superseded.find(entry); found != superseded.end())
    count -= std::min(count, found->second);
  if (count > 0)
    counts[entry] = std::max(counts[entry], count);
}

/// Returns whether all were there, each with its own severity or a higher one.
bool Baseline::useUp(llvm::ArrayRef<Entry> entries) {
  bool areAllThere = true;
  for (const Entry &wanted : entries) {
    const auto found = counts.lower_bound(wanted);
    const bool isThere = found != counts.end() &&
                         wanted == Entry{found->first.path, found->first.rule, found->first.place,
                                         found->first.target, wanted.severity} &&
                         wanted.severity.has_value() == found->first.severity.has_value();
    if (isThere && --found->second == 0)
      counts.erase(found);
    areAllThere &= isThere;
  }
  return areAllThere;
}

void Baseline::filter(FileReport &file, llvm::ArrayRef<Target> named) {
  std::vector<Finding> &findings = file.findings;
  std::vector<std::vector<llvm::StringRef>> newOn(findings.size());
  // The gravest go first, since fewer entries can hide them.
  for (Severity severity : {Severity::Error, Severity::Warning, Severity::Note})
    for (auto [finding, targets] : llvm::zip(findings, newOn))
      for (const Impact &impact : finding.impacts)
        if (finding.severity == severity &&
            !useUp(entriesOf(file, finding, impact.target, severity)))
          targets.emplace_back(impact.target);
  // An entry with no severity may be any of them, so the gravest is the one that is left to show.
  for (Severity severity : {Severity::Note, Severity::Warning, Severity::Error})
    for (auto [finding, targets] : llvm::zip(findings, newOn))
      if (finding.severity == severity)
        hasGuessed |= std::erase_if(targets,
                                    [&](llvm::StringRef target) {
                                      return useUp(entriesOf(file, finding, target, std::nullopt));
                                    }) > 0 &&
                      exactPlacesOf(finding) != stablePlacesOf(finding);
  // How grave a fault is depends on the stack, so an entry for another one hides it at any
  // severity.
  for (const Target &target : named)
    for (const std::vector<std::string> names = target.names(); const std::string &other : names)
      for (auto [finding, targets] : llvm::zip(findings, newOn))
        std::erase_if(targets, [&](llvm::StringRef judged) {
          // A file of the user's has one name for all its meanings.
          return llvm::count(names, judged) > (judged == other ? 1 : 0) &&
                 (useUp(entriesOf(file, finding, other, Severity::Note)) ||
                  useUp(entriesOf(file, finding, other, std::nullopt)));
        });

  std::vector<Finding> left;
  for (auto [finding, targets] : llvm::zip(findings, newOn))
    if (finding.impacts.empty() || !targets.empty())
      left.push_back(std::move(finding));
  file.known += findings.size() - left.size();
  findings = std::move(left);
}

} // namespace tidy
