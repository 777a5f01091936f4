#include "passes/source/library/Dynamo.h"

#include "lint/targets/TomlFile.h"

#include "llvm/ADT/StringMap.h"

namespace tidy::source {
namespace {

struct ProbeTable {
  llvm::StringMap<Probe> probes;
  std::string link;
};

Probe readProbe(const toml_file::Fields &entry) {
  return {entry.optionalText("default"), entry.optionalText("fullgraph"),
          entry.optionalText("export"),  entry.optionalText("strict"),
          entry.optionalText("what"),    entry.optionalText("instead"),
          entry.optionalText("group")};
}

ProbeTable readProbes(const toml::table &file) {
  using namespace toml_file;
  const std::vector<std::string> keys = {"names",  "default", "fullgraph", "export",
                                         "strict", "what",    "instead",   "group"};
  ProbeTable table{.link = file["registry"]["url"].value_or("")};
  for (const auto &[name, entry] : tableOf(*file.get("form")))
    table.probes[name.str()] = readProbe(Fields(entry, keys));
  using List = std::pair<std::string_view, const char *>;
  for (const auto &[list, pattern] :
       {List("calls", "{}"), List("methods", ".{}"), List("layers", "{}.forward")})
    for (const toml::node &item : arrayOf(*file.get(list))) {
      const Fields entry(item, keys);
      const Probe probe = readProbe(entry);
      for (const std::string &name : entry.texts("names"))
        table.probes[fmt::format(fmt::runtime(llvm::is_contained(name, '.') || list != "calls"
                                                  ? pattern
                                                  : "builtins.{}"),
                                 name)] = probe;
    }
  return table;
}

const ProbeTable &probeTable() {
  static const ProbeTable table = llvm::cantFail(
      toml_file::parseFile(*findEmbedded("targets/frameworks", "dynamo"), readProbes));
  return table;
}

} // namespace

const Probe *probeOf(llvm::StringRef name) {
  const auto found = probeTable().probes.find(name);
  return found == probeTable().probes.end() ? nullptr : &found->second;
}

std::string linkToBreak(llvm::StringRef entry) {
  return entry.starts_with("GB") ? fmt::format(fmt::runtime(probeTable().link), entry.lower()) : "";
}

} // namespace tidy::source
