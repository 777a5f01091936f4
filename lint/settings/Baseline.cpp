#include "lint/settings/Baseline.h"

#include "lint/support/Files.h"
#include "lint/support/JsonFile.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <filesystem>
#include <fmt/ranges.h>

namespace tidy {
namespace {

namespace json = llvm::json;

constexpr int64_t baselineFormat = 2;

bool readHashes(llvm::StringRef text, std::vector<uint16_t> &hashes) {
  constexpr size_t digits = 4;
  for (; !text.empty() && hashes.size() < statementsInContext; text = text.substr(digits))
    if (!llvm::to_integer(text.take_front(digits), hashes.emplace_back(), 16))
      return false;
  return text.empty();
}

void writeHashes(json::OStream &row, llvm::StringRef key, llvm::ArrayRef<uint16_t> hashes) {
  if (!hashes.empty())
    row.attribute(key, fmt::format("{:04x}", fmt::join(hashes, "")));
}

struct Row {
  Baseline::Entry entry;
  std::vector<std::string> targets;
  uint64_t count = 0;
};

// NOLINTNEXTLINE(readability-identifier-naming): LLVM looks for this name.
bool fromJSON(const json::Value &value, Row &row, json::Path path) {
  json::ObjectMapper fields(value, path);
  std::optional<std::string> severity;
  std::string shape;
  std::string context;
  std::string operands;
  FaultSite &site = row.entry.site;
  if (!fields || !fields.map("path", row.entry.path) || !fields.map("rule", row.entry.rule) ||
      !fields.map("place", site.place) || !fields.mapOptional("function", site.function) ||
      !fields.mapOptional("shape", shape) || !fields.mapOptional("context", context) ||
      !fields.mapOptional("operands", operands) || !fields.map("severity", severity) ||
      !fields.map("targets", row.targets) || !fields.map("count", row.count))
    return false;
  if ((!shape.empty() && !llvm::to_integer(shape, site.shape, 16)) ||
      !readHashes(context, site.context) || !readHashes(operands, site.operands)) {
    path.report("`shape`, `context` or `operands` has been edited");
    return false;
  }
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
    rows[{{entry.path, entry.rule, entry.site, "", entry.severity}, count}].push_back(entry.target);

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
      row.attribute("place", entry.site.place);
      if (entry.severity)
        row.attribute("severity", nameOf(*entry.severity));
      row.attribute("targets", targets);
      row.attribute("count", key.second);
      if (!entry.site.function.empty())
        row.attribute("function", entry.site.function);
      if (entry.site.shape != 0)
        row.attribute("shape", fmt::format("{:08x}", entry.site.shape));
      writeHashes(row, "context", entry.site.context);
      writeHashes(row, "operands", entry.site.operands);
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

void Baseline::record(const FileReport &file, const Finding &finding, llvm::StringRef target) {
  const std::string relative =
      std::filesystem::path(absolutePath(pathOf(file, finding)))
          .lexically_relative(std::filesystem::path(absolutePath(path)).parent_path());
  for (FaultSite &site : sitesOf(file, finding)) {
    site.callers.clear();
    ++counts[{validUtf8(relative), finding.rule, std::move(site), validUtf8(target),
              finding.severity}];
  }
}

} // namespace tidy
