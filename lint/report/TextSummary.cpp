#include "lint/report/TextSummary.h"

#include "lint/report/TextStyle.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace tidy {
namespace {

void writeVerdicts(llvm::raw_ostream &out, const Verdicts &verdicts) {
  constexpr size_t maxOnOneLine = 6;
  if (verdicts.size() <= maxOnOneLine) {
    llvm::ListSeparator separator;
    for (const auto &[target, verdict] : verdicts) {
      out << separator;
      paint(out, colourOf(verdict), nameOf(verdict));
      out << " on " << printable(target);
    }
    return;
  }
  for (Verdict kind :
       {Verdict::Blocked, Verdict::Degraded, Verdict::Unknown, Verdict::NoKnownBlocker}) {
    std::vector<std::string> targets;
    for (const auto &[target, verdict] : verdicts)
      if (verdict == kind)
        targets.push_back(target);
    if (targets.empty())
      continue;
    out << "\n  ";
    paint(out, colourOf(kind), nameOf(kind));
    writeWrapped(out, "on " + llvm::join(targets, ", "), nameOf(kind).size() + 2, 3);
  }
}

std::string tally(const Report &report) {
  std::array<size_t, 3> counts{};
  size_t hidden = 0;
  size_t suppressed = 0;
  size_t known = 0;
  size_t earlier = 0;
  size_t unread = report.skipped.size();
  for (const FileReport &file : report.files) {
    for (const Finding &finding : file.findings)
      ++counts[static_cast<size_t>(finding.severity)];
    hidden += file.hidden;
    suppressed += file.suppressed;
    known += file.known;
    earlier += file.earlier;
    unread += !file.error.empty();
  }
  std::vector<std::string> parts;
  for (Severity severity : {Severity::Error, Severity::Warning, Severity::Note})
    if (size_t count = counts[static_cast<size_t>(severity)])
      parts.push_back(counted(count, nameOf(severity)));
  if (report.fixed > 0)
    parts.push_back(fmt::format("{} fixed", report.fixed));
  if (hidden > 0)
    parts.push_back(counted(hidden, "finding") + " of rules switched off");
  if (suppressed > 0)
    parts.push_back(counted(suppressed, "finding") + " suppressed");
  if (known > 0)
    parts.push_back(counted(known, "finding") + " in the baseline");
  if (earlier > 0)
    parts.push_back(
        fmt::format("{} already in {}", counted(earlier, "finding"), printable(report.since)));
  if (unread > 0)
    parts.push_back(counted(unread, "file") + " not checked");
  return parts.empty() ? "no findings" : llvm::join(parts, ", ");
}

/// A model is deployed by itself, so each has its verdict. Sources are one program.
void writeFiles(const Report &report, llvm::raw_ostream &out) {
  const size_t total = report.files.size() + report.skipped.size();
  size_t quiet = 0;
  for (const FileReport &file : llvm::concat<const FileReport>(report.files, report.skipped)) {
    if (!file.error.empty()) {
      out << asLineStart(file.path) << ": ";
      paint(out, colourOf(Verdict::Unknown), "not checked");
      out << ": " << printable(file.error) << '\n';
    } else if (file.findings.empty()) {
      ++quiet;
    } else if (total > 1 && !file.findings.front().location) {
      out << asLineStart(file.path) << ": ";
      writeVerdicts(out, file.verdicts);
      out << '\n';
    }
  }
  if (total > 1 && quiet > 0)
    out << fmt::format("{} of {} files {} nothing to report.\n", quiet, total,
                       quiet == 1 ? "has" : "have");
}

struct RuleCount {
  llvm::StringRef rule;
  /// The gravest first.
  std::array<size_t, 3> bySeverity{};
  std::set<llvm::StringRef> files;
  std::array<size_t, 3> bySafety{};
};

/// The gravest and most frequent rule comes first.
std::vector<RuleCount> countByRule(const Report &report) {
  std::map<llvm::StringRef, RuleCount> byName;
  for (const FileReport &file : report.files)
    for (const Finding &finding : file.findings) {
      RuleCount &count = byName[finding.rule];
      count.rule = finding.rule;
      ++count.bySeverity[static_cast<size_t>(Severity::Error) -
                         static_cast<size_t>(finding.severity)];
      count.files.insert(pathOf(file, finding));
      ++count.bySafety[static_cast<size_t>(finding.fix.safety)];
    }
  std::vector<RuleCount> counts;
  llvm::append_range(counts, llvm::make_second_range(byName));
  std::ranges::stable_sort(counts, std::greater(), &RuleCount::bySeverity);
  return counts;
}

void writeTable(llvm::ArrayRef<RuleCount> counts, llvm::raw_ostream &out) {
  size_t width = 0;
  for (const RuleCount &count : counts)
    width = std::max(width, count.rule.size());
  auto row = [&](llvm::StringRef rule, const auto &...cells) {
    return fmt::format("{:<{}}  {:>6}  {:>8}  {:>5}  {:>5}  {:>8}  {:>10}", rule, width, cells...);
  };
  auto cell = [](size_t count) { return count == 0 ? "-" : std::to_string(count); };
  paint(out, boldOnly,
        row("Rule", "Errors", "Warnings", "Notes", "Files", "Safe fix", "Unsafe fix"));
  out << '\n';
  for (const auto &[rule, bySeverity, files, bySafety] : counts)
    out << row(rule, cell(bySeverity[0]), cell(bySeverity[1]), cell(bySeverity[2]), files.size(),
               cell(bySafety[0]), cell(bySafety[1]))
        << '\n';
  out << '\n';
}

/// `--fix` changes only source code. A model has its command.
void writeWhatFixDoes(const Report &report, llvm::raw_ostream &out) {
  std::array<size_t, 3> bySafety{};
  std::set<llvm::StringRef> files;
  for (const FileReport &file : report.files)
    for (const Finding &finding : file.findings) {
      if (!finding.location)
        continue;
      ++bySafety[static_cast<size_t>(finding.fix.safety)];
      if (finding.fix.safety == Safety::Safe)
        files.insert(finding.location->path);
    }
  const auto [safe, unsafe, manual] = bySafety;
  if (safe + unsafe + manual == 0)
    return;
  out << "`--fix` would fix "
      << (safe == 0 ? "none of these"
                    : fmt::format("{} of these, in {}", safe, counted(files.size(), "file")));
  if (report.fixableInBaseline > 0)
    out << ", and " << report.fixableInBaseline << " in the baseline";
  if (unsafe > 0)
    out << fmt::format("; with `--unsafe-fixes`, {}{}", unsafe, safe == 0 ? "" : " more");
  out << (safe + unsafe > 0 ? ". `--diff` shows the changes.\n" : ".\n");
}

} // namespace

bool hasOverview(const Report &report) {
  // Fewer are taken in at a glance.
  constexpr size_t many = 3;
  size_t findings = 0;
  for (const FileReport &file : report.files)
    findings += file.findings.size();
  return findings > 0 && report.files.size() > 1 && std::max(findings, report.files.size()) >= many;
}

void writeSummary(const Report &report, llvm::raw_ostream &out) {
  const bool isOverview = hasOverview(report);
  if (isOverview)
    writeTable(countByRule(report), out);
  writeFiles(report, out);
  if (isOverview)
    writeWhatFixDoes(report, out);

  const Verdicts worst = verdictsOf(report);
  paint(out, boldOnly, "Verdict: ");
  if (worst.empty())
    out << "none";
  writeVerdicts(out, worst);
  out << " (" << tally(report) << ").";
  if (!report.nextCommand.empty()) {
    paint(out, boldOnly, " Next: ");
    out << printable(report.nextCommand);
  }
  out << '\n';
}

} // namespace tidy
