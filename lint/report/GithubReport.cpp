// GitHub Actions' workflow commands, which become annotations.

#include "lint/report/Report.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

std::string percentEscaped(llvm::StringRef text, llvm::StringRef special) {
  std::string result;
  for (char c : printable(text))
    result += special.contains(c) ? fmt::format("%{:02X}", c) : std::string(1, c);
  return result;
}

std::string property(llvm::StringRef text) { return percentEscaped(text, "%:,"); }

void writeAnnotation(llvm::raw_ostream &out, llvm::StringRef level, llvm::StringRef properties,
                     llvm::ArrayRef<std::string> lines) {
  auto escaped =
      llvm::map_range(lines, [](const std::string &line) { return percentEscaped(line, "%"); });
  out << "::" << level << ' ' << properties << "::" << llvm::join(escaped, "%0A") << '\n';
}

} // namespace

void writeGithub(const Report &report, llvm::raw_ostream &out) {
  for (const FileReport &file : report.skipped)
    writeAnnotation(out, "warning", "title=tensor-tidy,file=" + property(file.path),
                    "not checked: " + file.error);
  for (const FileReport &file : report.files) {
    if (!file.error.empty())
      writeAnnotation(out, "error", "title=tensor-tidy,file=" + property(file.path),
                      "not checked: " + file.error);
    for (const Finding &finding : file.findings) {
      std::string properties = fmt::format("title=tensor-tidy ({}),file={}", finding.rule,
                                           property(pathOf(file, finding)));
      if (const std::optional<Location> &at = finding.location; at && at->cell == 0)
        properties += fmt::format(",line={},col={},endColumn={}", at->line, characterColumn(*at, 0),
                                  characterColumn(*at, at->length));
      writeAnnotation(out, finding.severity == Severity::Note ? "notice" : nameOf(finding.severity),
                      properties, plainLinesOf(finding));
    }
  }
}

} // namespace tidy
