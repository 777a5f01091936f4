#include "lint/report/Causes.h"
#include "lint/report/TextStyle.h"
#include "lint/report/TextSummary.h"
#include "lint/support/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"

namespace tidy {
namespace {

void writeLabel(llvm::raw_ostream &out, const Finding &finding) {
  paint(out, colourOf(finding.severity),
        fmt::format("{}[{}]", nameOf(finding.severity), finding.rule));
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

/// Of a long line, the part that ends with the place.
std::string excerptOf(const Location &location) {
  constexpr size_t longest = 60;
  const llvm::StringRef line = llvm::StringRef(location.text).rtrim();
  const size_t indent = line.size() - line.ltrim().size();
  const size_t end = std::min<size_t>(
      line.size(),
      std::max<size_t>(indent + longest,
                       location.column + std::min<size_t>(location.length, longest / 2)));
  const size_t begin = std::max(indent, end - std::min(end, longest));
  return fmt::format("{}{}{}", begin > indent ? "..." : "", wordsOf(line.slice(begin, end)),
                     end < line.size() ? "..." : "");
}

/// One finding in rustc's layout: a headline, then details beside a gutter.
class FindingWriter {
public:
  FindingWriter(const SharedCause &cause, llvm::raw_ostream &out)
      : finding(*cause.findings.front()), others(llvm::ArrayRef(cause.findings).drop_front()),
        out(out), gutter(std::max<size_t>(2, std::to_string(lineOf(finding)).size())) {}

  void write(llvm::StringRef path) {
    writeLabel(out, finding);
    paint(out, boldOnly, ": " + finding.message);
    if (!others.empty())
      out << " (" << others.size() + 1 << " places)";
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
    writeOtherPlaces();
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

  void writeOtherPlaces() {
    if (others.empty())
      return;
    writeMargin(" =");
    paint(out, boldOnly, " also at:");
    out << '\n';
    for (const Finding *other : others) {
      const Location &at = *other->location;
      // A finding that only shares the cause has its own words.
      const std::string what = other->message == finding.message ? excerptOf(at) : other->message;
      out.indent(gutter + 5) << asLineStart(spell(at)) << "  " << printable(what)
                             << (other->fix.isAutomatic() ? "  (" + other->fix.label() + ")" : "")
                             << '\n';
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
  llvm::ArrayRef<const Finding *> others;
  llvm::raw_ostream &out;
  size_t gutter;
};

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

} // namespace

void writeText(const Report &report, llvm::raw_ostream &out) {
  for (const SharedCause &cause : groupByCause(report))
    FindingWriter(cause, out).write(cause.file->path);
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
  out << (hasOverview(report) ? "\n" : "");
  writeSummary(report, out);
}

} // namespace tidy
