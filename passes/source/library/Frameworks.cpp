#include "passes/source/library/Frameworks.h"

#include "lint/targets/DataShapeFile.h"

namespace tidy::source {
namespace {

using namespace toml_file;

FrameworkFacts readFacts(const toml::table &root) {
  const Fields file(root, {"format", "source", "fault", "data-shaped", "renamed"});
  const Sources sources(file);
  FrameworkFacts facts;
  for (const auto &[name, node] : file.optionalTable("fault")) {
    const Fields fault(node, {"effect", "cost", "source", "chips"});
    facts.faults[name.str()] = {
        {fault.choice<Effect>("effect", effectNames), fault.text("cost"), sources.citedBy(fault)},
        fault.optionalText("chips")};
  }
  for (const toml::node &item : file.optionalArray("data-shaped"))
    for (const auto &[name, shape] : readDataShapes(item, sources))
      facts.dataShapes[name] = shape;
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

const FrameworkFacts &jaxFacts() {
  static const FrameworkFacts facts = factsNamed("jax");
  return facts;
}

const FrameworkFacts &tensorFlowFacts() {
  static const FrameworkFacts facts = factsNamed("tensorflow");
  return facts;
}

const FrameworkFacts &torchXlaFacts() {
  static const FrameworkFacts facts = factsNamed("torch-xla");
  return facts;
}

} // namespace tidy::source
