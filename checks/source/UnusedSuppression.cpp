#include "checks/source/Examination.h"
#include "lint/findings/UncheckedCode.h"

namespace tidy::source {

std::vector<Finding> applySilencers(std::deque<Examination> &files) {
  const Unit &unit = files.front().unit;
  const SourceText &source = *unit.source;
  std::multimap<unsigned, const Diagnosis *> byLine;
  for (const Examination &file : files)
    for (const Diagnosis &diagnosis : file.found)
      byLine.emplace(source.startOfLine(diagnosis.offset), &diagnosis);
  llvm::DenseSet<const Diagnosis *> covered;
  std::vector<Finding> unused;
  for (const Silencer &silencer : unit.silencers) {
    bool isUsed = false;
    for (auto [entry, end] = byLine.equal_range(silencer.line); entry != end; ++entry)
      // A bare `noqa` is written for what someone has seen on the line. To clang-tidy, a doubt has
      // no name but the one that it is shown under.
      if (const StringRef own = entry->second->doubt && unit.language == Language::Cxx
                                    ? uncheckedCode
                                    : StringRef(entry->second->finding.rule);
          silencer.rule.empty()
              ? own != uncheckedCode
              : own == silencer.rule || (entry->second->doubt && silencer.rule == uncheckedCode)) {
        covered.insert(entry->second);
        isUsed = true;
      }
    // The solver leaves out the operators and types that no target of this run lacks.
    if (!isUsed && silencer.begin != silencer.end && !silencer.rule.starts_with("unsupported-"))
      unused.push_back(
          {.rule = "unused-suppression",
           .severity = Severity::Note,
           .message = fmt::format("no `{}` finding is suppressed here",
                                  unit.language == Language::Cxx ? checkName(silencer.rule)
                                                                 : silencer.rule),
           .location = source.locate(silencer.begin, silencer.end),
           .help = "remove it from the comment, or move the comment to the line of the finding"});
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

} // namespace tidy::source
