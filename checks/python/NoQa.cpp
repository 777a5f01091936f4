#include "checks/python/Explain.h"
#include "lint/findings/Rule.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy::python {
namespace {

bool isRule(StringRef name) {
  static const std::vector<Rule> rules = allRules();
  return llvm::any_of(rules, [&](const Rule &rule) { return rule.name == name; });
}

} // namespace

std::vector<Finding> applyNoQa(std::deque<Examination> &files) {
  const Document &document = files.front().program.document;
  std::multimap<unsigned, Diagnosis *> byLine;
  for (Examination &file : files)
    for (Diagnosis &diagnosis : file.found)
      byLine.emplace(document.startOfLine(diagnosis.offset), &diagnosis);
  llvm::DenseSet<const Diagnosis *> covered;
  std::vector<Finding> unused;
  for (const unsigned start : files.front().program.tree.comments) {
    auto cover = [&](StringRef rule) {
      bool isUsed = false;
      for (auto [entry, end] = byLine.equal_range(document.startOfLine(start)); entry != end;
           ++entry)
        // A bare `noqa` is written for what someone has seen on the line.
        if (const StringRef own = entry->second->finding.rule;
            rule.empty() ? own != uncheckedCode
                         : own == rule || (entry->second->suspect && rule == uncheckedCode)) {
          covered.insert(entry->second);
          isUsed = true;
        }
      return isUsed;
    };
    for (StringRef remark :
         llvm::split(document.text().slice(start + 1, document.endOfLine(start)), '#')) {
      if (remark = remark.ltrim(); !remark.consume_front_insensitive("noqa") ||
                                   (!remark.empty() && llvm::isAlnum(remark.front())))
        continue;
      if (remark = remark.ltrim(); !remark.consume_front(":")) {
        cover("");
        continue;
      }
      llvm::SmallVector<StringRef> names;
      llvm::SplitString(remark, names, ", \t");
      // Other linters' codes, and the words of a reason, are no rules.
      for (const StringRef name : names)
        if (const std::string rule = name.lower(); isRule(rule) && !cover(rule)) {
          const unsigned begin = name.data() - document.text().data();
          unused.push_back(
              {.rule = "unused-suppression",
               .severity = Severity::Note,
               .message = fmt::format("no `{}` finding is suppressed here", rule),
               .location = document.locate(begin, begin + name.size()),
               .help =
                   "remove it from the comment, or move the comment to the line of the finding"});
        }
    }
  }
  for (Examination &file : files) {
    std::deque<Diagnosis> kept;
    for (Diagnosis &diagnosis : file.found)
      if (!covered.contains(&diagnosis))
        kept.push_back(std::move(diagnosis));
    file.found = std::move(kept);
  }
  return unused;
}

} // namespace tidy::python
