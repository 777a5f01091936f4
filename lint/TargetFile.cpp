#include "lint/TargetFile.h"

#include "lint/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"

#include <toml++/toml.h>

#include <map>
#include <stdexcept>

namespace tidy {
namespace {

constexpr int64_t formatVersion = 1;
constexpr std::array<llvm::StringRef, 5> evidenceLevels = {"measured", "vendor-code", "vendor-docs",
                                                           "secondary", "definition"};

/// toml++ reports by exception, so the checks on top of it do too; `parseFile` catches both.
[[noreturn]] void reject(const toml::node &node, const std::string &problem) {
  throw toml::parse_error(problem.c_str(), node.source());
}

template <typename T>
T valueOf(const toml::node &node, llvm::StringRef expected) {
  if (std::optional<T> value = node.value_exact<T>())
    return *value;
  reject(node, fmt::format("expected {}", expected));
}

const toml::array &arrayOf(const toml::node &node) {
  if (!node.is_array())
    reject(node, "expected an array");
  return *node.as_array();
}

const toml::table &tableOf(const toml::node &node) {
  if (!node.is_table())
    reject(node, "expected a table");
  return *node.as_table();
}

/// A table whose keys are all among the expected ones.
class Fields {
public:
  Fields(const toml::node &node, const std::vector<std::string> &keys) : table(tableOf(node)) {
    for (const auto &[key, value] : table)
      if (!llvm::is_contained(keys, key.str()))
        reject(value, llvm::toString(unknownName("key", key.str(), keys)));
  }

  bool has(std::string_view key) const { return table.contains(key); }

  const toml::node &operator[](std::string_view key) const {
    if (!has(key))
      reject(table, fmt::format("missing key `{}`", key));
    return *table.get(key);
  }

  std::string text(std::string_view key) const {
    return valueOf<std::string>((*this)[key], "a string");
  }
  std::string optionalText(std::string_view key) const { return has(key) ? text(key) : ""; }

  const toml::array &optionalArray(std::string_view key) const {
    static const toml::array none;
    return has(key) ? arrayOf((*this)[key]) : none;
  }

  std::vector<std::string> texts(std::string_view key) const {
    std::vector<std::string> result;
    for (const toml::node &item : arrayOf((*this)[key]))
      result.push_back(valueOf<std::string>(item, "a string"));
    return result;
  }

  std::pair<int64_t, int64_t> range(std::string_view key) const {
    const toml::array &ends = arrayOf((*this)[key]);
    if (ends.size() != 2)
      reject(ends, "expected [lowest, highest]");
    return {valueOf<int64_t>(ends[0], "an integer"), valueOf<int64_t>(ends[1], "an integer")};
  }

  template <typename Enum>
  Enum choice(std::string_view key, llvm::ArrayRef<llvm::StringRef> names) const {
    std::string name = text(key);
    const auto *found = llvm::find(names, name);
    if (found == names.end())
      reject((*this)[key], llvm::toString(unknownName(
                               key, name, std::vector<std::string>(names.begin(), names.end()))));
    return static_cast<Enum>(found - names.begin());
  }

private:
  const toml::table &table;
};

/// A file's `[source.KEY]` tables.
class Sources {
public:
  explicit Sources(const Fields &file) {
    for (const auto &[key, node] : tableOf(file["source"])) {
      Fields source(node, {"ref", "evidence"});
      byKey[std::string(key.str())] = {
          source.text("ref"),
          evidenceLevels[source.choice<size_t>("evidence", evidenceLevels)].str()};
    }
  }

  Source citedBy(const Fields &fact, std::string_view key = "source") const {
    auto found = byKey.find(fact.text(key));
    if (found == byKey.end())
      reject(fact[key], fmt::format("there is no [source.{}]", fact.text(key)));
    return found->second;
  }

  std::vector<Source> all() const {
    std::vector<Source> sources;
    sources.reserve(byKey.size());
    for (const auto &[key, source] : byKey)
      sources.push_back(source);
    return sources;
  }

private:
  std::map<std::string, Source> byKey;
};

template <typename Read>
auto parseFile(EmbeddedFile file, Read read) -> llvm::Expected<decltype(read(toml::table()))> {
  try {
    toml::table root = toml::parse(file.contents, file.path);
    if (root["format"].value<int64_t>() != formatVersion)
      reject(root, fmt::format("expected `format = {}`", formatVersion));
    return read(root);
  } catch (const toml::parse_error &error) {
    return makeError("{}:{}: {}", file.path, error.source().begin.line, error.description());
  }
}

Behaviour readBehaviour(const Fields &fact, const Sources &sources) {
  Behaviour behaviour{fact.choice<Effect>("effect", effectNames), fact.text("cost")};
  if (behaviour.effect != Effect::Unknown || fact.has("source"))
    behaviour.source = sources.citedBy(fact);
  return behaviour;
}

Bridge readBridge(const toml::table &root) {
  Fields file(root, {"format", "source", "operator"});
  Sources sources(file);
  Bridge bridge;
  for (const toml::node &node : arrayOf(file["operator"])) {
    Fields fact(node, {"onnx", "aten", "attr", "rank", "source"});
    sources.citedBy(fact);
    BridgeEntry entry{fact.texts("aten")};
    if (fact.has("rank"))
      entry.rank = fact.range("rank");
    if (fact.has("attr")) {
      for (const auto &[name, allowed] : tableOf(fact["attr"])) {
        auto &values = entry.attributes.emplace_back(name.str(), std::vector<std::string>()).second;
        for (const toml::node &value : arrayOf(allowed))
          values.push_back(value.is_integer() ? std::to_string(value.as_integer()->get())
                                              : valueOf<std::string>(value, "a string or integer"));
      }
    }
    bridge[fact.text("onnx")].push_back(std::move(entry));
  }
  return bridge;
}

template <typename T>
T orReject(llvm::Expected<T> result, const toml::node &place) {
  if (!result)
    reject(place, llvm::toString(result.takeError()));
  return std::move(*result);
}

void inheritOperators(const Fields &operators, Stack &stack) {
  std::string name = operators.text("inherits");
  std::optional<EmbeddedFile> file = findEmbedded("targets/stacks", name);
  if (!file)
    reject(operators["inherits"], fmt::format("there is no stack `{}`", name));
  Stack base = orReject(parseStack(*file), operators["inherits"]);
  stack.lists = std::move(base.lists);
  stack.listOf = std::move(base.listOf);
  stack.bridge = std::move(base.bridge);
}

void readOperators(const toml::node &node, const Sources &sources, Stack &stack) {
  Fields operators(node, {"vocabulary", "inherits", "opsets", "older-opset", "newer-opset",
                          "opsets-source", "unlisted", "custom", "source", "list"});
  stack.vocabulary = operators.choice<Vocabulary>("vocabulary", vocabularyNames);
  if (stack.vocabulary == Vocabulary::Any)
    return;

  if (operators.has("inherits"))
    inheritOperators(operators, stack);
  if (stack.vocabulary == Vocabulary::Aten && stack.bridge.empty())
    stack.bridge = orReject(parseFile(*findEmbedded("targets/bridges", "aten"), readBridge), node);
  stack.unlisted = operators.choice<Support>("unlisted", supportNames);
  stack.custom = operators.choice<Support>("custom", supportNames);
  stack.unlistedSource = sources.citedBy(operators);

  if (operators.has("opsets")) {
    auto effectOf = [&](std::string_view key) {
      return operators.has(key) ? operators.choice<Effect>(key, effectNames) : Effect::Unknown;
    };
    auto [oldest, newest] = operators.range("opsets");
    stack.opsets = {oldest, newest, effectOf("older-opset"), effectOf("newer-opset"),
                    sources.citedBy(operators, "opsets-source")};
  }
  for (const toml::node &item : operators.optionalArray("list")) {
    Fields list(item, {"support", "names", "note", "source"});
    for (const std::string &name : list.texts("names"))
      stack.listOf[name] = stack.lists.size();
    stack.lists.push_back({list.choice<Support>("support", supportNames), list.optionalText("note"),
                           sources.citedBy(list)});
  }
}

Stack readStack(const toml::table &root) {
  Fields file(root, {"format", "title", "version", "standalone", "source", "behaviour", "operators",
                     "dtypes"});
  Sources sources(file);
  Stack stack;
  stack.title = file.text("title");
  stack.version = file.optionalText("version");
  stack.standalone = file.has("standalone") && valueOf<bool>(file["standalone"], "true or false");
  stack.sources = sources.all();

  Fields behaviours(file["behaviour"],
                    std::vector<std::string>(situationNames.begin(), situationNames.end()));
  for (auto [behaviour, name] : llvm::zip(stack.behaviours, situationNames))
    behaviour = readBehaviour(Fields(behaviours[name], {"effect", "cost", "source"}), sources);

  readOperators(file["operators"], sources, stack);
  for (const toml::node &item : file.optionalArray("dtypes")) {
    Fields rule(item, {"names", "except-ops", "effect", "cost", "source"});
    stack.dtypes.push_back(
        {rule.texts("names"),
         rule.has("except-ops") ? rule.texts("except-ops") : std::vector<std::string>(),
         readBehaviour(rule, sources)});
  }
  return stack;
}

} // namespace

llvm::Expected<Chip> parseChip(EmbeddedFile file) {
  return parseFile(file, [](const toml::table &root) {
    Fields fields(root, {"format", "title", "stacks"});
    Chip chip{fields.text("title"), fields.texts("stacks")};
    if (chip.stacks.empty())
      reject(fields["stacks"], "a chip needs at least one stack");
    return chip;
  });
}

llvm::Expected<Stack> parseStack(EmbeddedFile file) {
  llvm::Expected<Stack> stack = parseFile(file, readStack);
  if (stack)
    stack->name = llvm::sys::path::stem(file.path);
  return stack;
}

} // namespace tidy
