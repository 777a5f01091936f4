#include "lint/findings/Rule.h"
#include "lint/support/Text.h"
#include "tools/tensor-tidy/Listing.h"

namespace tidy {

llvm::Expected<ExitCode> runRule(Options &options) {
  std::vector<Rule> rules = options.name.empty() ? allRules() : std::vector<Rule>(1);
  if (!options.name.empty())
    if (llvm::Error error = findRule(options.name).moveInto(rules.front()))
      return error;

  return show(options, [&](llvm::raw_ostream &out) {
    if (options.format == "json") {
      writeJsonList(out, "rules", rules, [](llvm::json::OStream &json, const Rule &rule) {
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
