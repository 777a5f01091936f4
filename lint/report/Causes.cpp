#include "lint/report/Causes.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

/// Findings are listed together if all that a list leaves out of them is the same.
std::string keyOfCause(const Finding &finding) {
  std::vector<std::string> parts = finding.notes;
  parts.insert(parts.end(), {finding.rule, nameOf(finding.severity).str(), finding.help});
  for (const Impact &impact : finding.impacts)
    parts.insert(parts.end(), {impact.target, impact.behaviour.cost});
  const bool hasOrigin = !finding.chain.empty() && finding.chain.front().role == "from" &&
                         finding.chain.front().location;
  if (hasOrigin) {
    // One value, such as a length that was read, leads to all of them.
    const Location &at = *finding.chain.front().location;
    parts.push_back(fmt::format("{}:{}:{}:{}", at.path, at.cell, at.line, at.column));
  } else {
    parts.push_back(finding.message);
    // What runs on every step is put right function by function, and a fixed device all at once.
    if (!finding.chain.empty() && !finding.sites.empty())
      parts.insert(parts.end(), {finding.location->path, finding.sites.front().function});
  }
  return llvm::join(parts, llvm::StringRef("\0", 1));
}

} // namespace

std::vector<SharedCause> groupByCause(const Report &report) {
  constexpr size_t manyPlaces = 3;
  llvm::StringMap<std::vector<const Finding *>> byKey;
  std::vector<std::pair<SharedCause, const std::vector<const Finding *> *>> all;
  for (const FileReport &file : report.files)
    for (const Finding &finding : file.findings) {
      std::vector<const Finding *> *alike =
          finding.location ? &byKey[keyOfCause(finding)] : nullptr;
      if (alike)
        alike->push_back(&finding);
      all.push_back({{&file, {&finding}}, alike});
    }
  std::vector<SharedCause> causes;
  for (auto &[own, alike] : all)
    if (!alike || alike->size() < manyPlaces)
      causes.push_back(std::move(own));
    else if (alike->front() == own.findings.front())
      causes.push_back({own.file, *alike});
  return causes;
}

} // namespace tidy
