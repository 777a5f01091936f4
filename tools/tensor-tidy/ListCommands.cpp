// `targets` and `rule`.

#include "lint/Rule.h"
#include "lint/Target.h"
#include "lint/Text.h"
#include "tools/tensor-tidy/Console.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace tidy {
namespace {

using llvm::json::OStream;

llvm::StringRef nameOf(Effect effect) { return effectNames[static_cast<size_t>(effect)]; }

std::string titleOf(const Target &target) {
  std::string stack =
      llvm::StringRef(target.stack.title + " " + target.stack.version).rtrim().str();
  return target.chipTitle.empty() ? stack : target.chipTitle + ", with " + stack;
}

std::vector<std::string> operatorsWith(const Stack &stack, Support support) {
  std::vector<std::string> names;
  for (const auto &entry : stack.listOf)
    if (stack.lists[entry.second].support == support)
      names.push_back(entry.first().str());
  llvm::sort(names);
  return names;
}

void writeWrapped(llvm::raw_ostream &out, llvm::ArrayRef<std::string> names) {
  constexpr size_t lineWidth = 96;
  std::string line;
  for (const std::string &name : names) {
    if (line.size() + name.size() >= lineWidth)
      out << "   " << std::exchange(line, "") << '\n';
    line += " " + name;
  }
  if (!line.empty())
    out << "   " << line << '\n';
}

void explainTarget(const Target &target, llvm::raw_ostream &out) {
  const Stack &stack = target.stack;
  auto writeBehaviour = [&](llvm::StringRef subject, const Behaviour &behaviour) {
    out << fmt::format("  {:<22} {}: {}\n", subject, nameOf(behaviour.effect), behaviour.cost);
  };
  out << target.name << ": " << titleOf(target) << "\n\nBehaviour\n";
  for (auto [name, behaviour] : llvm::zip(situationNames, stack.behaviours))
    writeBehaviour(name, behaviour);
  if (!stack.dtypes.empty())
    out << "\nElement types\n";
  for (const DTypeRule &rule : stack.dtypes)
    writeBehaviour(llvm::join(rule.names, ", "), rule.behaviour);

  if (stack.vocabulary != Vocabulary::Any) {
    out << (stack.vocabulary == Vocabulary::Aten ? "\nOperators (PyTorch's: a model stands for the "
                                                   "program that it was exported from)\n"
                                                 : "\nOperators\n");
    if (stack.opsets)
      out << fmt::format("  opsets {} to {}\n", stack.opsets->oldest, stack.opsets->newest);
    for (Support support : {Support::Supported, Support::Missing, Support::Unknown}) {
      std::vector<std::string> names = operatorsWith(stack, support);
      out << fmt::format("  {}: {}{}\n", supportNames[static_cast<size_t>(support)], names.size(),
                         support == stack.unlisted ? ", and any that is not listed" : "");
      if (support != Support::Supported)
        writeWrapped(out, names);
    }
  }
  out << "\nSources\n";
  for (const Source &source : stack.sources)
    out << fmt::format("  {:<12} {}\n", source.evidence, source.ref);
}

void writeTarget(OStream &json, const Target &target) {
  const Stack &stack = target.stack;
  json.attribute("target", target.name);
  json.attribute("title", titleOf(target));
  if (!stack.version.empty())
    json.attribute("version", stack.version);
  json.attributeObject("behaviour", [&] {
    for (auto [name, behaviour] : llvm::zip(situationNames, stack.behaviours))
      json.attribute(name, nameOf(behaviour.effect));
  });
  json.attributeArray("sources", [&] {
    for (const Source &source : stack.sources)
      json.value(llvm::json::Object{{"ref", source.ref}, {"evidence", source.evidence}});
  });
}

template <typename Item, typename Write>
void writeJsonList(llvm::raw_ostream &out, llvm::StringRef key, const std::vector<Item> &items,
                   Write write) {
  OStream json(out, 2);
  json.object([&] {
    json.attribute("schema", 1);
    json.attributeArray(key, [&] {
      for (const Item &item : items)
        json.object([&] { write(json, item); });
    });
  });
  out << '\n';
}

llvm::Expected<ExitCode> show(const Options &options,
                              llvm::function_ref<void(llvm::raw_ostream &)> write) {
  if (llvm::Error error = writeReport(options, write))
    return error;
  return ExitCode::Clean;
}

} // namespace

llvm::Expected<ExitCode> runTargets(Options &options) {
  llvm::Expected<std::vector<std::string>> names =
      options.name.empty() ? targetNames() : std::vector{options.name};
  if (!names)
    return names.takeError();
  std::vector<Target> targets;
  for (const std::string &name : *names)
    if (llvm::Error error = loadTarget(name).moveInto(targets.emplace_back()))
      return error;

  return show(options, [&](llvm::raw_ostream &out) {
    if (options.format == "json")
      return writeJsonList(out, "targets", targets, writeTarget);
    if (!options.name.empty())
      return explainTarget(targets.front(), out);
    for (const Target &target : targets)
      out << fmt::format("{:<22} {}\n", target.name, titleOf(target));
    out << "\nA chip's name alone means its first stack. `tensor-tidy targets NAME` shows one in "
           "full.\n";
  });
}

llvm::Expected<ExitCode> runRule(Options &options) {
  std::vector<Rule> rules = options.name.empty() ? allRules() : std::vector<Rule>(1);
  if (!options.name.empty())
    if (llvm::Error error = findRule(options.name).moveInto(rules.front()))
      return error;

  return show(options, [&](llvm::raw_ostream &out) {
    if (options.format == "json") {
      writeJsonList(out, "rules", rules, [](OStream &json, const Rule &rule) {
        json.attribute("rule", rule.name);
        json.attribute("summary", rule.summary);
        json.attribute("page", rule.page);
      });
    } else if (!options.name.empty()) {
      out << rules.front().page;
    } else {
      for (const Rule &rule : rules)
        out << fmt::format("{:<28} {}\n", rule.name, rule.summary);
      out << "\n`tensor-tidy rule NAME` explains one.\n";
    }
  });
}

} // namespace tidy
