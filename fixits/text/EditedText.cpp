#include "fixits/text/EditedText.h"

#include "lint/support/Text.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

constexpr size_t contextLines = 3;

struct DiffLine {
  char mark;
  llvm::StringRef text;
};

/// Each line keeps its end.
std::vector<llvm::StringRef> linesOf(llvm::StringRef text) {
  std::vector<llvm::StringRef> lines;
  for (; !text.empty(); text = text.drop_front(lines.back().size()))
    lines.push_back(text.take_front(std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

/// Fixes change a few lines at a time, so after each change the nearest pair of equal lines is
/// where the texts meet again.
std::vector<DiffLine> align(llvm::ArrayRef<llvm::StringRef> before,
                            llvm::ArrayRef<llvm::StringRef> after) {
  std::vector<DiffLine> lines;
  auto take = [&](llvm::ArrayRef<llvm::StringRef> &from, size_t count, char mark) {
    for (llvm::StringRef text : from.take_front(count))
      lines.push_back({mark, text});
    from = from.drop_front(count);
  };
  auto meeting = [&]() -> std::pair<size_t, size_t> {
    for (size_t distance = 0; distance < before.size() + after.size(); ++distance)
      for (size_t removed = 0; removed <= distance && removed < before.size(); ++removed)
        if (const size_t added = distance - removed;
            added < after.size() && before[removed] == after[added])
          return {removed, added};
    return {before.size(), after.size()};
  };
  while (!before.empty() || !after.empty()) {
    const auto [removed, added] = meeting();
    take(before, removed, '-');
    take(after, added, '+');
    if (!before.empty()) {
      take(before, 1, ' ');
      after = after.drop_front();
    }
  }
  return lines;
}

} // namespace

/// None of the edits overlap, so the last to start before this one ends is the last to end.
bool EditSet::overlaps(const Edit &edit) const {
  const auto next = edits.lower_bound({.offset = edit.offset + edit.length, .text = "import "});
  return next != edits.begin() && edit.offset < std::prev(next)->offset + std::prev(next)->length;
}

bool EditSet::add(llvm::ArrayRef<Edit> fix) {
  std::vector<Edit> fresh;
  for (const Edit &edit : fix) {
    if (overlaps(edit))
      return false;
    if (!llvm::is_contained(llvm::make_range(edits.equal_range(edit)), edit))
      fresh.push_back(edit);
  }
  edits.insert(fresh.begin(), fresh.end());
  return !fresh.empty();
}

std::string EditSet::applyTo(llvm::StringRef text) const {
  std::string result;
  size_t position = 0;
  for (const Edit &edit : edits) {
    result += text.slice(position, edit.offset).str() + edit.text;
    position = edit.offset + edit.length;
  }
  return result + text.substr(position).str();
}

std::string unifiedDiff(llvm::StringRef path, llvm::StringRef before, llvm::StringRef after) {
  const std::vector<DiffLine> lines = align(linesOf(before), linesOf(after));
  std::vector<bool> isShown(lines.size());
  for (auto [index, line] : llvm::enumerate(lines))
    if (line.mark != ' ')
      std::fill(isShown.begin() + (index - std::min(index, contextLines)),
                isShown.begin() + std::min(lines.size(), index + contextLines + 1), true);

  std::string diff;
  size_t oldLine = 1;
  size_t newLine = 1;
  for (size_t index = 0; index < lines.size();) {
    const size_t oldStart = oldLine;
    const size_t newStart = newLine;
    const bool isHunk = isShown[index];
    std::string body;
    for (; index < lines.size() && isShown[index] == isHunk; ++index) {
      const auto [mark, text] = lines[index];
      oldLine += mark != '+';
      newLine += mark != '-';
      body += mark + text.str() + (text.ends_with("\n") ? "" : "\n\\ No newline at end of file\n");
    }
    if (isHunk)
      diff += fmt::format("@@ -{},{} +{},{} @@\n{}", before.empty() ? 0 : oldStart,
                          oldLine - oldStart, newStart, newLine - newStart, body);
  }
  // A tab ends a name that has a space in it.
  const std::string name = printable(path.ltrim('/')) + (path.contains(' ') ? "\t" : "");
  return diff.empty() ? ""
                      : fmt::format("--- {}\n+++ b/{}\n{}",
                                    before.empty() ? "/dev/null" : "a/" + name, name, diff);
}

} // namespace tidy
