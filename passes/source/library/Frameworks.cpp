#include "passes/source/library/Frameworks.h"

#include "lint/targets/DataShapeFile.h"

namespace tidy::source {
namespace {

using namespace toml_file;

Fault readFault(const Fields &fault, const Sources &sources) {
  const auto effect = fault.choice<Effect>("effect", effectNames);
  return {
      {effect, effect == Effect::Accepts ? "" : fault.text("cost"), sources.citedBy(fault, effect)},
      fault.optionalText("chips")};
}

Limit readLimit(const toml::node &item, const Sources &sources) {
  const Fields entry(item, {"names", "arguments", "values", "if-absent", "unless", "effect", "cost",
                            "source", "chips", "message", "help", "instead", "on-xla",
                            "new-argument", "needs-device", "without-device", "elsewhere"});
  return {.names = WordList(entry.texts("names")),
          .arguments = WordList(entry.optionalTexts("arguments")),
          .values = WordList(entry.optionalTexts("values")),
          .ifAbsent = entry.flag("if-absent"),
          .unless = entry.optionalText("unless"),
          .fault = readFault(entry, sources),
          .message = entry.optionalText("message"),
          .help = entry.optionalText("help"),
          .instead = entry.optionalText("instead"),
          .onXla = entry.optionalText("on-xla"),
          .newArgument = entry.optionalText("new-argument"),
          .needsDevice = entry.flag("needs-device"),
          .withoutDevice = entry.optionalText("without-device"),
          .elsewhere = entry.optionalText("elsewhere")};
}

FrameworkFacts readFacts(const toml::table &root) {
  const Fields file(root, {"format", "device", "one-device", "source", "fault", "limit",
                           "data-shaped", "renamed", "static", "not-compiled"});
  const Sources sources(file);
  FrameworkFacts facts{file.optionalText("device"), file.flag("one-device")};
  for (const auto &[name, node] : file.optionalTable("fault"))
    facts.faults[name.str()] =
        readFault(Fields(node, {"effect", "cost", "source", "chips"}), sources);
  for (const toml::node &item : file.optionalArray("limit"))
    facts.limits.push_back(readLimit(item, sources));
  for (const toml::node &item : file.optionalArray("data-shaped"))
    for (const auto &[name, shape] : readDataShapes(item, sources))
      facts.dataShapes[name] = shape;
  for (const auto &[name, parameters] : file.optionalTable("static"))
    for (const auto &[parameter, position] : tableOf(parameters))
      facts.staticParameters[name.str()].emplace_back(parameter.str(),
                                                      valueOf<int64_t>(position, "a position"));
  for (const toml::node &item : file.optionalArray("not-compiled")) {
    const Fields entry(item, {"names", "what", "instead", "source"});
    for (const std::string &name : entry.texts("names"))
      facts.uncompiled[name] = {entry.text("what"), entry.text("instead")};
  }
  for (const toml::node &item : file.optionalArray("renamed")) {
    const Fields entry(item, {"old", "new", "fault", "same-arguments", "source"});
    entry.choice<size_t>("fault", {"deprecated", "removed"});
    Renaming &renaming = facts.renamings[entry.text("old")];
    renaming = {entry.optionalText("new"), entry.text("fault"), entry.flag("same-arguments"),
                facts.faults.at(entry.text("fault"))};
    renaming.effect.behaviour.source = sources.citedBy(entry);
  }
  return facts;
}

FrameworkFacts factsNamed(llvm::StringRef name) {
  llvm::Expected<FrameworkFacts> facts =
      parseFile(*findEmbedded("targets/frameworks", name), readFacts);
  if (!facts)
    llvm::reportFatalInternalError(facts.takeError());
  return std::move(*facts);
}

} // namespace

const Limit *limitOn(const FrameworkFacts &facts, llvm::StringRef path) {
  const auto found = llvm::find_if(facts.limits, [&](const Limit &limit) {
    return limit.arguments.empty() && limit.names.has(path);
  });
  return found == facts.limits.end() ? nullptr : &*found;
}

const FrameworkFacts &jaxFacts() {
  static const FrameworkFacts facts = factsNamed("jax");
  return facts;
}

const FrameworkFacts &tensorFlowFacts() {
  static const FrameworkFacts facts = factsNamed("tensorflow");
  return facts;
}

const FrameworkFacts &kerasFacts() {
  static const FrameworkFacts facts = factsNamed("keras");
  return facts;
}

const FrameworkFacts &jaxStaticFacts() {
  static const FrameworkFacts facts = factsNamed("jax-static");
  return facts;
}

const FrameworkFacts &tensorFlowXlaFacts() {
  static const FrameworkFacts facts = factsNamed("tensorflow-xla");
  return facts;
}

const FrameworkFacts &torchXlaFacts() {
  static const FrameworkFacts facts = factsNamed("torch-xla");
  return facts;
}

const FrameworkFacts &regionFacts() {
  static const FrameworkFacts facts = factsNamed("torch-regions");
  return facts;
}

const FrameworkFacts &cudaFacts() {
  static const FrameworkFacts facts = factsNamed("cuda");
  return facts;
}

const FrameworkFacts *backendFacts(llvm::StringRef package) {
  if (package == "torch_tpu") {
    static const FrameworkFacts facts = factsNamed("torch-tpu");
    return &facts;
  }
  if (package == "torch_neuronx") {
    static const FrameworkFacts facts = factsNamed("torch-neuron");
    return &facts;
  }
  return package == "torch_xla" ? &torchXlaFacts() : nullptr;
}

} // namespace tidy::source
