#include "lint/report/Report.h"
#include "lint/report/html/Parts.h"

namespace tidy::html {
namespace {

std::string whereIs(const FileReport &file, const Finding &finding) {
  if (const std::optional<Location> &at = finding.location)
    return fmt::format("{}:{}{}:{}", at->path,
                       at->cell > 0 ? fmt::format("cell {}:", at->cell) : "", at->line, at->column);
  std::string place = finding.nodes.empty() ? file.path : file.path + ": " + placeOf(finding);
  if (finding.source)
    place += fmt::format("; exported from {}:{}", finding.source->path, finding.source->line);
  return place;
}

std::string withSpaces(llvm::StringRef line) {
  std::string text;
  for (char c : line)
    text += c == '\t' ? std::string(4, ' ') : std::string(1, c);
  return escaped(text);
}

void writeSourceLine(const Finding &finding, llvm::raw_ostream &out) {
  if (const std::optional<Location> &at = finding.location; at && !at->text.empty()) {
    const llvm::StringRef text = at->text;
    const size_t start = std::max(at->column, 1U) - 1;
    put(out, "<pre>{}<mark>{}</mark>{}</pre>", withSpaces(text.take_front(start).ltrim()),
        withSpaces(text.substr(start, at->length)), withSpaces(text.substr(start + at->length)));
  } else if (finding.source && !finding.source->text.empty()) {
    put(out, "<pre>{}</pre>", withSpaces(finding.source->text));
  }
}

/// A finding that records no cause has it at its own place.
std::vector<ChainLink> pathToEffect(const Finding &finding) {
  std::vector<ChainLink> steps = finding.chain;
  if (llvm::any_of(steps, [](const ChainLink &step) { return step.role == "cause"; }))
    return steps;
  std::string cause = finding.message;
  if (finding.location)
    cause = fmt::format("{} in line {}",
                        finding.op.empty() ? "the marked code" : "`" + finding.op + "`",
                        finding.location->line);
  else if (!finding.nodes.empty())
    cause = finding.op + " at " + placeOf(finding);
  steps.insert(
      llvm::find_if(
          steps, [](const ChainLink &step) { return step.role != "from" && step.role != "via"; }),
      {"cause", cause});
  return steps;
}

void writePath(const Finding &finding, llvm::raw_ostream &out) {
  put(out, R"(<ol class="path" aria-label="From the cause to the effect">)");
  for (const ChainLink &step : pathToEffect(finding))
    put(out, R"(<li class="{}"><div><b>{}</b>{}</div></li>)",
        step.role == "cause" ? "cause" : "step", escaped(step.role), prose(step.text));
  if (!finding.impacts.empty()) {
    put(out, R"(<li class="impacts">)");
    for (const auto &[behaviour, targets] : groupImpacts(finding)) {
      put(out, "<div><b>{}</b>{}", escaped(targets), prose(behaviour->cost));
      if (!behaviour->source.ref.empty() && behaviour->source.evidence != "definition")
        put(out, "<small>source: {}</small>", escaped(behaviour->source.ref));
      put(out, "</div>");
    }
    put(out, "</li>");
  }
  put(out, "</ol>");
}

} // namespace

void writeFindingCard(const FileReport &file, const Finding &finding, llvm::raw_ostream &out) {
  put(out,
      R"(<article class="finding {}"><h3>{} <code class="rule">{}</code> {}</h3><p class="faint">{}</p>)",
      nameOf(finding.severity), badge(nameOf(finding.severity)), escaped(finding.rule),
      prose(finding.message), prose(whereIs(file, finding)));
  writeSourceLine(finding, out);
  writePath(finding, out);
  auto remark = [&](llvm::StringRef label, llvm::StringRef text) {
    if (!text.empty())
      put(out, "<p><b>{}:</b> {}</p>", label, prose(text));
  };
  for (const std::string &note : finding.notes)
    remark("note", note);
  remark("help", finding.help);
  if (const Fix &fix = finding.fix; fix.isAutomatic())
    remark(fix.label(), fix.title + "; " + fix.reason);
  else
    remark("no automatic fix", fix.reason);
  if (!finding.fix.command.empty())
    put(out, "<pre>{}</pre>", escaped(finding.fix.command));
  put(out, "</article>");
}

} // namespace tidy::html
