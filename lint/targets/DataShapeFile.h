// Reads a `[[data-shaped]]` entry, which the files in targets/frameworks share.
#pragma once

#include "lint/targets/TomlFile.h"
#include "lint/targets/TorchFunctions.h"

namespace tidy::toml_file {

/// By the name of the function.
inline std::map<std::string, DataShape> readDataShapes(const toml::node &entry,
                                                       const Sources &sources) {
  const Fields fact(entry, {"names", "depends", "instead", "unless", "if-tensor", "arity", "source",
                            "if-given", "always", "refused"});
  sources.citedBy(fact);
  DataShape shape{fact.text("depends"), fact.text("instead"), fact.optionalText("unless"),
                  fact.optionalText("if-tensor")};
  if (fact.has("arity"))
    shape.arity = valueOf<int64_t>(fact["arity"], "an integer");
  shape.ifGiven = fact.optionalText("if-given");
  shape.isRefused = fact.flag("refused");
  std::map<std::string, DataShape> shapes;
  for (const std::string &name : fact.texts("names"))
    shapes[name] = shape;
  return shapes;
}

} // namespace tidy::toml_file
