// Comments that suppress findings, and those that fail to.
#include "checks/source/Examination.h"
#include "lint/findings/Rule.h"
#include "lint/findings/UncheckedCode.h"
#include "passes/source/ir/Comments.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace tidy::source {
namespace {

Finding idleAt(const Unit &unit, unsigned begin, unsigned end, std::string message,
               std::string help) {
  return {.rule = unusedSuppression.str(),
          .severity = Severity::Note,
          .message = std::move(message),
          .location = unit.source->locate(begin, end),
          .help = std::move(help)};
}

/// Of a silencer that covers nothing. Empty if that says nothing against it.
std::optional<Finding> explainIdle(const Unit &unit, const Silencer &silencer) {
  const bool isCxx = unit.language == Language::Cxx;
  auto note = [&](std::string message, std::string help) {
    return idleAt(unit, silencer.begin, silencer.end, std::move(message), std::move(help));
  };
  if (silencer.begin == silencer.end)
    return std::nullopt;
  if (!isCxx && silencer.rule.empty())
    return note(
        "this comment is malformed, so it suppresses nothing",
        fmt::format("write `{}`, with commas between several rules", ignoreComment({"RULE"})));
  if (!isRule(silencer.rule))
    return note(llvm::toString(findRule(silencer.rule).takeError()),
                "correct the name; `tensor-tidy rule` lists them all");
  if (!isCxx && !spanAt(unit.logicalLines, silencer.begin))
    return note("this comment is on no statement, so it suppresses nothing",
                "move it to the end of a line of the finding's statement");
  // The solver leaves out the operators and types that no target of this run lacks.
  if (silencer.rule.starts_with("unsupported-"))
    return std::nullopt;
  return note(
      fmt::format("no `{}` finding is suppressed here",
                  isCxx ? checkName(silencer.rule) : silencer.rule),
      fmt::format("remove it from the comment, or move the comment to the {} of the finding",
                  isCxx ? "line" : "statement"));
}

bool silences(const Unit &unit, const Silencer &silencer, const Diagnosis &diagnosis) {
  // To clang-tidy, a doubt has no name but the one that it is shown under.
  if (diagnosis.doubt && (unit.language == Language::Cxx || silencer.rule == uncheckedCode))
    return silencer.rule == uncheckedCode;
  return silencer.rule == diagnosis.finding.rule;
}

/// Whether the finding is one that the `# noqa` was written for. If so, it says what to write.
bool pointOutNoQa(const NoQa &noQa, Finding &finding) {
  // A fault in doubt is shown as `unchecked-code`, whatever its own rule is.
  if (!noQa.speaksOf(finding.rule) && (finding.rule != uncheckedCode || noQa.rules.empty()))
    return false;
  auto rules = llvm::map_to_vector(noQa.rules, std::mem_fn(&StringRef::lower));
  if (!llvm::is_contained(rules, finding.rule))
    rules.push_back(finding.rule);
  finding.message += fmt::format(" (to suppress it, write `{}`; `# noqa` has no effect on it)",
                                 ignoreComment(rules));
  return true;
}

} // namespace

std::vector<Finding> applySilencers(std::deque<Examination> &files) {
  const Unit &unit = files.front().unit;
  std::multimap<unsigned, const Diagnosis *> byLine;
  for (const Examination &file : files)
    for (const Diagnosis &diagnosis : file.found)
      if (unit.language == Language::Cxx)
        byLine.emplace(unit.source->startOfLine(diagnosis.offset), &diagnosis);
      else if (const Span *statement = spanAt(unit.logicalLines, diagnosis.offset))
        byLine.emplace(statement->begin, &diagnosis);
  llvm::DenseSet<const Diagnosis *> covered;
  std::vector<Finding> unused;
  for (const Silencer &silencer : unit.silencers) {
    bool isUsed = false;
    for (auto [entry, end] = byLine.equal_range(silencer.line); entry != end; ++entry)
      if (silences(unit, silencer, *entry->second)) {
        covered.insert(entry->second);
        isUsed = true;
      }
    if (std::optional<Finding> note = isUsed ? std::nullopt : explainIdle(unit, silencer))
      unused.push_back(std::move(*note));
  }
  for (Examination &file : files) {
    std::deque<Diagnosis> kept;
    for (Diagnosis &diagnosis : file.found)
      (covered.contains(&diagnosis) ? file.silenced : kept).push_back(std::move(diagnosis));
    file.found = std::move(kept);
  }
  return unused;
}

void pointOutNoQas(const Unit &unit, std::vector<Finding> &findings) {
  if (unit.language != Language::Python)
    return;
  std::multimap<std::pair<unsigned, unsigned>, size_t> byLine;
  for (const auto &[index, finding] : llvm::enumerate(findings))
    if (finding.rule != unusedSuppression)
      byLine.emplace(std::pair(finding.location->cell, finding.location->line), index);
  for (const StringRef comment : commentsIn(unit, 0, unit.source->text().size()))
    for (const StringRef remark : remarksIn(comment)) {
      const std::optional<NoQa> noQa = NoQa::read(remark);
      if (!noQa)
        continue;
      const Location at = unit.source->positionOf(unit.offsetOf(remark.begin()), 0);
      bool isShown = false;
      for (auto [entry, end] = byLine.equal_range({at.cell, at.line}); entry != end; ++entry)
        isShown |= pointOutNoQa(*noQa, findings[entry->second]);
      for (const StringRef rule : isShown ? ArrayRef<StringRef>() : ArrayRef(noQa->rules))
        findings.push_back(
            idleAt(unit, unit.offsetOf(rule.begin()), unit.offsetOf(rule.end()),
                   fmt::format("`# noqa` has no effect on `{}`", rule.lower()),
                   fmt::format("remove the name; if another target needs it, write `{}`",
                               ignoreComment({rule.lower()}))));
    }
}

} // namespace tidy::source
