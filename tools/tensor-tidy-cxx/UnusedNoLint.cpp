#include "tools/tensor-tidy-cxx/UnusedNoLint.h"

#include "checks/cxx/Checks.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {

std::vector<Finding> findUnusedNoLints(const std::string &path, llvm::StringRef text,
                                       llvm::ArrayRef<Finding> suppressed) {
  std::vector<Finding> unused;
  unsigned number = 0;
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    ++number;
    llvm::StringRef rest = line.split("NOLINT").second;
    const unsigned covered = number + (rest.consume_front("NEXTLINE") ? 1 : 0);
    // In a macro's definition it covers the uses, which are on other lines.
    if (!rest.consume_front("(") || line.ltrim().starts_with("#") || line.rtrim().ends_with("\\"))
      continue;
    for (llvm::StringRef name : llvm::split(rest.split(')').first, ',')) {
      name = name.trim();
      if (!name.starts_with(cxx::checkName("")) || name.contains('*') ||
          llvm::any_of(suppressed, [&](const Finding &finding) {
            return cxx::checkName(finding.rule) == name && finding.location->path == path &&
                   finding.location->line == covered;
          }))
        continue;
      unused.push_back(
          {.rule = "unused-suppression",
           .severity = Severity::Note,
           .message = fmt::format("no `{}` finding is suppressed here", name),
           .location = Location{path, number, static_cast<unsigned>(name.data() - line.data() + 1),
                                static_cast<unsigned>(name.size()), line.rtrim('\r').str()},
           .help = "remove it from the comment, or move the comment to the line of the finding"});
    }
  }
  return unused;
}

} // namespace tidy
