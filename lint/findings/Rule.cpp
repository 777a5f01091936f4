#include "lint/findings/Rule.h"

#include "lint/support/Embedded.h"
#include "lint/support/Text.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

constexpr llvm::StringRef pageFolder = "docs/rules";

/// How much of `rule` the most specific entry spells out, or -1 if none matches.
int specificity(llvm::ArrayRef<std::string> entries, llvm::StringRef rule) {
  int best = -1;
  for (llvm::StringRef entry : entries) {
    if (entry == "ALL")
      best = std::max(best, 0);
    else if (rule == entry || rule.starts_with(entry.rtrim('-').str() + "-"))
      best = std::max(best, static_cast<int>(entry.size()));
  }
  return best;
}

} // namespace

bool isRule(llvm::StringRef name) { return findEmbedded(pageFolder, name).has_value(); }

llvm::Expected<Rule> findRule(llvm::StringRef name) {
  std::optional<EmbeddedFile> file = findEmbedded(pageFolder, name);
  if (!file)
    return unknownName("rule", name, embeddedNames(pageFolder));
  llvm::StringRef page = file->contents;
  std::string summary = page.split("\n\n").second.split("\n\n").first.str();
  llvm::replace(summary, '\n', ' ');
  return Rule{name.str(), summary, page};
}

std::vector<Rule> allRules() {
  std::vector<Rule> rules;
  for (const std::string &name : embeddedNames(pageFolder))
    rules.push_back(llvm::cantFail(findRule(name)));
  return rules;
}

llvm::Expected<llvm::StringSet<>> selectRules(llvm::ArrayRef<std::string> select,
                                              llvm::ArrayRef<std::string> ignore) {
  std::vector<std::string> names = embeddedNames(pageFolder);
  for (const std::string &entry : llvm::concat<const std::string>(select, ignore))
    if (llvm::none_of(names, [&](const auto &name) { return specificity(entry, name) >= 0; }))
      return unknownName("rule", entry, names);

  llvm::StringSet<> selected;
  for (const std::string &name : names)
    if ((select.empty() ? 0 : specificity(select, name)) > specificity(ignore, name))
      selected.insert(name);
  return selected;
}

} // namespace tidy
