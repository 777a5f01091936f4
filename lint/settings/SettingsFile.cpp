#include "lint/findings/Rule.h"
#include "lint/settings/Settings.h"
#include "lint/support/Files.h"
#include "lint/targets/ChipFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

using namespace toml_file;

std::vector<std::string> settingKeys(std::initializer_list<const char *> more) {
  std::vector<std::string> keys = {"targets", "select", "ignore", "pad-length"};
  keys.insert(keys.end(), pinKeys.begin(), pinKeys.end());
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

/// As the option would have it.
std::string pinText(const toml::node &node, llvm::StringRef separator) {
  if (node.is_array())
    return llvm::join(
        llvm::map_range(arrayOf(node), [](const toml::node &item) { return pinText(item, ","); }),
        separator);
  if (node.is_integer())
    return std::to_string(node.as_integer()->get());
  if (node.is_floating_point())
    return fmt::format("{}", node.as_floating_point()->get());
  if (node.is_boolean())
    return node.as_boolean()->get() ? "true" : "false";
  if (node.is_table())
    reject(node, "expected a value; a name with a dot in it needs quotes");
  return valueOf<std::string>(node, "a number or a string");
}

/// A key that is added at the end of the file belongs to the last table, where it would pass for a
/// name that no model has. But a model may well have an input called `targets`.
bool isSetting(llvm::StringRef key, const toml::node &value) {
  if (key == "baseline")
    return value.value_or(std::string()).ends_with(".json");
  if (!value.is_array() || !value.is_homogeneous(toml::node_type::string))
    return key == "pad-length";
  return key == "targets" ? !llvm::errorToBool(loadTargets(textsOf(value)).takeError())
                          : isAmongWords(key, "select ignore exclude roots not-roots");
}

/// Git would take the backslash of `src\old` or `src\*.py` for an escape, and match nothing.
bool hasWindowsSeparator(llvm::StringRef pattern) {
  for (size_t at = pattern.find('\\'); at != llvm::StringRef::npos; at = pattern.find('\\', at + 2))
    if (at + 1 == pattern.size() || llvm::isAlnum(pattern[at + 1]) ||
        llvm::is_contained({'_', '*'}, pattern[at + 1]))
      return true;
  return false;
}

void rejectMisplacedTables(const toml::table &root) {
  for (const char *name : {"tool.tensor-tidy", "tool.tensor_tidy", "tensor-tidy", "tensor_tidy"})
    if (const toml::node *table = root.at_path(name).as_table())
      reject(*table, fmt::format("this file has no `[{0}]`; remove that line, and `{0}.` from the "
                                 "names of other tables",
                                 name));
  for (const char *name : {"override", "suppress"})
    if (const toml::node *table = root[name].as_table())
      reject(*table,
             fmt::format("write `[[{}]]`, with two brackets, since there can be several", name));
}

class SettingsReader {
public:
  explicit SettingsReader(llvm::StringRef path)
      : path(path), folder(llvm::sys::path::parent_path(absolutePath(path))) {}

  SettingsFile read(const toml::table &root) const {
    rejectMisplacedTables(root);
    const Fields file(root, settingKeys({"format", "exclude", "baseline", "override", "suppress",
                                         "prices", "roots", "not-roots"}));
    SettingsFile result{absolutePath(path), readSettings(file)};
    for (const auto &[key, patterns] :
         {std::pair("roots", &result.base.roots), std::pair("not-roots", &result.base.notRoots)})
      for (const std::string &pattern : *patterns = file.optionalTexts(key))
        if (pattern.empty() || pattern.find_first_of("?[]()/| ^") != std::string::npos)
          reject(file[key], "expected the name of a function, such as `Agent.act`, in which only "
                            "`*` is a wildcard");
    for (auto [pattern, node] : llvm::zip(result.base.roots, file.optionalArray("roots")))
      result.rootPlaces[pattern] = {result.path, node.source().begin.line, 1};
    if (file.has("exclude"))
      result.excluded = readPatterns(file["exclude"]);
    if (file.has("baseline"))
      result.baseline = pathBeside(path, pathIn(file["baseline"]));
    for (const toml::node &item : file.optionalArray("override")) {
      const Fields fields(item, settingKeys({"paths"}));
      result.overrides.emplace_back(readPatterns(fields["paths"]), readSettings(fields));
    }
    for (const toml::node &item : file.optionalArray("suppress"))
      result.suppressions.push_back(readSuppression(item));
    if (file.has("prices"))
      result.prices = readPrices(file["prices"], Sources(file, path.str()));
    return result;
  }

private:
  Settings readSettings(const Fields &fields) const {
    Settings settings{fields.optionalTexts("targets"), fields.optionalTexts("select"),
                      fields.optionalTexts("ignore")};
    for (auto [target, node] : llvm::zip(settings.targets, fields.optionalArray("targets")))
      if (isTargetPath(target))
        target = pathBeside(path, pathIn(node));
    if (fields.has("targets"))
      orReject(loadTargets(settings.targets), fields["targets"]);
    for (std::string_view key : {"select", "ignore"})
      if (fields.has(key))
        orReject(selectRules(fields.texts(key), {}), fields[key]);
    if (fields.has("pad-length")) {
      settings.padLength = valueOf<int64_t>(fields["pad-length"], "an integer");
      if (settings.padLength < 1)
        reject(fields["pad-length"], "expected a length of at least 1");
    }
    for (auto [key, pins] : llvm::zip(pinKeys, settings.pins))
      for (const auto &[name, value] : fields.optionalTable(key)) {
        if (isSetting(name.str(), value))
          reject(value, fmt::format("`{}` stands under `[{}]`; move it above the first table",
                                    name.str(), key));
        pins[std::string(name)] = pinText(value, key == "input-shapes" ? "x" : ",");
      }
    return settings;
  }

  static PriceList readPrices(const toml::node &node, const Sources &sources) {
    const Fields fields(node, {"plan", "discounts", "chips"});
    PriceList prices;
    if (fields.has("plan"))
      prices.plan = fields.choice<Plan>("plan", planNames);
    const Fields discounts(fields.optionalTable("discounts"),
                           std::vector<std::string>(planNames.begin(), planNames.end()));
    for (auto [plan, discount] : llvm::zip(planNames, prices.discounts)) {
      if (!discounts.has(plan))
        continue;
      discount = discounts[plan].value<double>();
      if (!(discount >= 0 && discount < 1))
        reject(discounts[plan], "expected a share, at least 0 and below 1");
    }
    const Fields chips(fields.optionalTable("chips"), builtinChipNames());
    for (const auto &[chip, price] : chips.table)
      prices.own[std::string(chip.str())] = readPrice(price, sources);
    return prices;
  }

  PathPatterns readPatterns(const toml::node &node) const {
    PathPatterns patterns(folder);
    for (const toml::node &item : arrayOf(node)) {
      const std::string text = pathIn(item, /*mayEscape=*/true);
      if (hasWindowsSeparator(text))
        reject(item, slashAdvice);
      if (text.starts_with("../"))
        reject(item, "a pattern cannot reach outside the folder of this file");
      if (llvm::Error error = patterns.add(text.starts_with("./") ? text.substr(1) : text))
        reject(item, llvm::toString(std::move(error)));
    }
    return patterns;
  }

  Suppression readSuppression(const toml::node &node) const {
    const Fields fields(node, {"nodes", "rules", "paths", "reason"});
    fields.optionalText("reason");
    Suppression suppression{orReject(selectRules(fields.optionalTexts("rules"), {}),
                                     fields.has("rules") ? fields["rules"] : node),
                            fields.texts("nodes")};
    for (const std::string &pattern : suppression.nodes)
      orReject(llvm::GlobPattern::create(pattern), fields["nodes"]);
    if (fields.has("paths"))
      suppression.paths = readPatterns(fields["paths"]);
    suppression.place = {absolutePath(path), fields["nodes"].source().begin.line, 1};
    return suppression;
  }

  llvm::StringRef path;
  std::string folder;
};

} // namespace

bool holdsToml(llvm::StringRef path) {
  return llvm::expectedToOptional(
             readFile(path, [](const toml::table &root) { return !root.empty(); }))
      .value_or(false);
}

llvm::Expected<SettingsFile> SettingsFile::read(llvm::StringRef path) {
  if (path.empty())
    return SettingsFile();
  return readFile(path, [&](const toml::table &root) { return SettingsReader(path).read(root); });
}

} // namespace tidy
