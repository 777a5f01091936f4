#include "lint/TargetFile.h"

#include "lint/TomlFile.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

using namespace toml_file;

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
    stack.bridge = orReject(parseBridge(), node);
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
        {rule.texts("names"), rule.optionalTexts("except-ops"), readBehaviour(rule, sources)});
  }
  return stack;
}

} // namespace

llvm::Expected<Bridge> parseBridge() {
  return parseFile(*findEmbedded("targets/bridges", "aten"), readBridge);
}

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
