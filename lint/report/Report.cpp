// What several formats share.

#include "lint/report/Report.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {

Verdicts verdictsOf(const Report &report) {
  Verdicts worst;
  for (const FileReport &file : llvm::concat<const FileReport>(report.files, report.skipped))
    addVerdicts(worst, file.verdicts);
  return worst;
}

std::string placeOf(const Finding &finding) {
  if (finding.nodes.empty())
    return "";
  std::string place = "node " + listed({finding.nodes.front()});
  if (finding.nodes.size() > 1)
    place += fmt::format(" and {} more", finding.nodes.size() - 1);
  return finding.module.empty() ? place : fmt::format("{}, in module `{}`", place, finding.module);
}

std::vector<std::pair<const Behaviour *, std::string>> groupImpacts(const Finding &finding) {
  std::vector<std::pair<const Behaviour *, std::string>> groups;
  for (const Impact &impact : finding.impacts) {
    auto group = llvm::find_if(groups, [&](const auto &candidate) {
      return candidate.first->cost == impact.behaviour.cost &&
             candidate.first->source.ref == impact.behaviour.source.ref;
    });
    if (group == groups.end())
      groups.emplace_back(&impact.behaviour, "on " + impact.target);
    else
      group->second += ", " + impact.target;
  }
  return groups;
}

std::vector<std::string> plainLinesOf(const Finding &finding) {
  std::vector<std::string> lines = {finding.message};
  if (!finding.nodes.empty())
    lines.push_back("at " + placeOf(finding));
  if (finding.location && finding.location->cell > 0)
    lines.push_back(
        fmt::format("in cell {}, line {}", finding.location->cell, finding.location->line));
  if (finding.source)
    lines.push_back(fmt::format("exported from {}:{}", finding.source->path, finding.source->line));
  for (const ChainLink &link : finding.chain)
    if (link.location)
      lines.push_back(link.role + " " + link.text);
  for (const auto &[behaviour, targets] : groupImpacts(finding))
    lines.push_back(targets + ": " + behaviour->cost);
  if (!finding.help.empty())
    lines.push_back("help: " + finding.help);
  if (finding.fix.isAutomatic())
    lines.push_back(
        fmt::format("{}: {}", finding.fix.label(),
                    finding.fix.command.empty() ? finding.fix.title : finding.fix.command));
  return lines;
}

size_t characterColumn(const Location &location, unsigned bytesFurther) {
  llvm::StringRef before =
      llvm::StringRef(location.text).take_front(location.column - 1 + bytesFurther);
  before.consume_front("\xEF\xBB\xBF");
  return 1 + llvm::count_if(before, [](char c) { return (c & 0xC0) != 0x80; });
}

} // namespace tidy
