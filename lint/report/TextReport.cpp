#include "lint/report/Report.h"
#include "lint/support/Text.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"

namespace tidy {
namespace {

using Colour = llvm::raw_ostream::Colors;

constexpr Colour boldOnly = Colour::SAVEDCOLOR;
constexpr size_t lineWidth = 100;

Colour colourOf(Severity severity) {
  constexpr std::array colours = {Colour::CYAN, Colour::YELLOW, Colour::RED};
  return colours[static_cast<size_t>(severity)];
}

Colour colourOf(Verdict verdict) {
  constexpr std::array colours = {Colour::GREEN, Colour::YELLOW, Colour::YELLOW, Colour::RED};
  return colours[static_cast<size_t>(verdict)];
}

void paint(llvm::raw_ostream &out, Colour colour, llvm::StringRef text) {
  out.changeColor(colour, /*Bold=*/true) << printable(text);
  out.resetColor();
}

void writeLabel(llvm::raw_ostream &out, const Finding &finding) {
  paint(out, colourOf(finding.severity),
        fmt::format("{}[{}]", nameOf(finding.severity), finding.rule));
}

/// A line that began with "::" would be a command to GitHub Actions.
std::string asLineStart(llvm::StringRef path) {
  return (path.ltrim().starts_with("::") ? "./" : "") + printable(path);
}

unsigned lineOf(const Finding &finding) {
  if (finding.location)
    return finding.location->line;
  return finding.source ? finding.source->line : 0;
}

std::string spell(const Location &location) {
  const std::string cell = location.cell > 0 ? fmt::format(":cell {}", location.cell) : "";
  return fmt::format("{}{}:{}:{}", location.path, cell, location.line, location.column);
}

/// Source text as a terminal shows it, with tabs of a width that the underline can match.
std::string displayed(llvm::StringRef text) {
  return printable(llvm::join(llvm::split(text, '\t'), "    "));
}

size_t widthOf(llvm::StringRef text) {
  return std::max(0, llvm::sys::unicode::columnWidthUTF8(displayed(text)));
}

/// Writes each word after a space, and returns the column that it ends in. It never wraps inside
/// backticks, so that flags and names can be copied.
size_t writeWrapped(llvm::raw_ostream &out, llvm::StringRef text, size_t column, size_t indent) {
  std::string word;
  bool quoted = false;
  for (char c : printable(text) + " ") {
    quoted ^= c == '`';
    if (c != ' ' || quoted) {
      word += c;
      continue;
    }
    // A wrapped line that began with "::" would be a command to GitHub Actions.
    if (column + 1 + word.size() > lineWidth && !word.starts_with("::")) {
      column = indent;
      (out << '\n').indent(column);
    }
    out << ' ' << word;
    column += 1 + word.size();
    word.clear();
  }
  out << (word.empty() ? "" : " ") << llvm::StringRef(word).rtrim();
  return column + word.size();
}

/// One finding in rustc's layout: a headline, then details beside a gutter.
class FindingWriter {
public:
  FindingWriter(const Finding &finding, llvm::raw_ostream &out)
      : finding(finding), out(out),
        gutter(std::max<size_t>(2, std::to_string(lineOf(finding)).size())) {}

  void write(llvm::StringRef path) {
    writeLabel(out, finding);
    paint(out, boldOnly, ": " + finding.message);
    out << '\n';
    if (finding.location)
      writeLocation(*finding.location);
    else
      writePlace(path);
    writeChain();
    writeImpacts();
    for (const std::string &note : finding.notes)
      writeRemark("note", note);
    if (!finding.help.empty())
      writeRemark("help", finding.help);
    if (const Fix &fix = finding.fix; fix.isAutomatic())
      writeRemark(fix.label(), fix.title + "; " + fix.reason);
    else if (!fix.reason.empty())
      writeRemark("no automatic fix", fix.reason);
    out << '\n';
  }

private:
  void writeMargin(llvm::StringRef mark) {
    out.indent(gutter);
    paint(out, Colour::BLUE, mark);
  }

  void writeGap() {
    writeMargin(" |");
    out << '\n';
  }

  void writeLocation(const Location &location) {
    writeMargin("--> ");
    out << printable(spell(location)) << '\n';
    writeGap();
    paint(out, Colour::BLUE, fmt::format("{:>{}} | ", location.line, gutter));
    out << displayed(location.text) << '\n';
    const llvm::StringRef text = location.text;
    writeMargin(" | ");
    out.indent(widthOf(text.take_front(location.column - 1)));
    const size_t width = widthOf(text.substr(location.column - 1, location.length));
    paint(out, colourOf(finding.severity), std::string(std::max<size_t>(1, width), '^'));
    out << '\n';
  }

  void writePlace(llvm::StringRef path) {
    std::string place = placeOf(finding);
    writeMargin("--> ");
    out << printable(path) << (place.empty() ? "" : ": ") << printable(place) << '\n';
    if (!finding.source)
      return;
    writeMargin("::: ");
    out << printable(finding.source->path) << ':' << finding.source->line << '\n';
    if (finding.source->text.empty())
      return;
    writeGap();
    paint(out, Colour::BLUE, fmt::format("{:>{}} | ", finding.source->line, gutter));
    out << printable(finding.source->text) << '\n';
  }

  void writeChain() {
    if (!finding.location)
      writeGap();
    for (const ChainLink &step : finding.chain) {
      writeMargin(" | ");
      paint(out, step.role == "cause" ? colourOf(finding.severity) : Colour::BLUE,
            fmt::format("{:<7}", step.role));
      out << printable(step.text) << '\n';
    }
    if (!finding.chain.empty())
      writeGap();
  }

  void writeImpacts() {
    for (const auto &[behaviour, targets] : groupImpacts(finding)) {
      writeRemark(targets, behaviour->cost);
      if (!behaviour->source.ref.empty() && behaviour->source.evidence != "definition")
        out.indent(gutter + 5) << "source: " << printable(behaviour->source.ref) << '\n';
    }
  }

  void writeRemark(llvm::StringRef label, llvm::StringRef text) {
    writeMargin(" =");
    out.changeColor(boldOnly, /*Bold=*/true);
    const size_t column = writeWrapped(out, label.str() + ":", gutter + 2, gutter + 4);
    out.resetColor();
    writeWrapped(out, text, column, gutter + 4);
    out << '\n';
  }

  const Finding &finding;
  llvm::raw_ostream &out;
  size_t gutter;
};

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
  size_t unread = report.skipped.size();
  for (const FileReport &file : report.files) {
    for (const Finding &finding : file.findings)
      ++counts[static_cast<size_t>(finding.severity)];
    hidden += file.hidden;
    suppressed += file.suppressed;
    known += file.known;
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
  if (unread > 0)
    parts.push_back(counted(unread, "file") + " not checked");
  return parts.empty() ? "no findings" : llvm::join(parts, ", ");
}

/// Each once, on one line so that it can be copied. The last line of the report has the next one.
void writeFixCommands(const Report &report, llvm::raw_ostream &out) {
  for (const FileReport &file : report.files)
    for (const auto &[safety, command] : file.fixCommands) {
      const auto finding = llvm::find_if(
          file.findings, [&](const Finding &each) { return each.fix.command == command; });
      if (finding == file.findings.end() || command == report.nextCommand)
        continue;
      paint(out, boldOnly, fmt::format("To apply each {}: ", finding->fix.label()));
      out << printable(command) << '\n';
    }
}

/// Ends with one line that holds the verdict and the next command.
void writeSummary(const Report &report, llvm::raw_ostream &out) {
  for (const FileReport &file : llvm::concat<const FileReport>(report.files, report.skipped)) {
    if (file.error.empty() && report.files.size() + report.skipped.size() == 1)
      continue;
    out << asLineStart(file.path) << ": ";
    if (file.error.empty())
      writeVerdicts(out, file.verdicts);
    else
      paint(out, colourOf(Verdict::Unknown), "not checked");
    out << (file.error.empty() ? "" : ": ") << printable(file.error) << '\n';
  }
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

} // namespace

void writeText(const Report &report, llvm::raw_ostream &out) {
  for (const FileReport &file : report.files)
    for (const Finding &finding : file.findings)
      FindingWriter(finding, out).write(file.path);
  writeFixCommands(report, out);
  writeSummary(report, out);
}

void writeConcise(const Report &report, llvm::raw_ostream &out) {
  for (const FileReport &file : report.files) {
    for (const Finding &finding : file.findings) {
      paint(out, boldOnly,
            asLineStart(finding.location ? spell(*finding.location) : file.path) + ": ");
      writeLabel(out, finding);
      std::vector<std::string> details;
      if (!finding.nodes.empty())
        details.push_back(placeOf(finding));
      if (finding.source)
        details.push_back(fmt::format("{}:{}", finding.source->path, finding.source->line));
      if (finding.affected)
        details.push_back("affects " + counted(*finding.affected, "tensor"));
      if (finding.fix.isAutomatic())
        details.push_back(finding.fix.label());
      auto targets = llvm::map_range(finding.impacts, [](const Impact &i) { return i.target; });
      if (!targets.empty())
        details.push_back("on " + llvm::join(targets, ", "));
      out << ' '
          << printable(finding.message +
                       (details.empty() ? "" : " (" + llvm::join(details, "; ") + ")"))
          << '\n';
    }
  }
  writeSummary(report, out);
}

} // namespace tidy
