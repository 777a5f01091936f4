#include "lint/settings/PathPatterns.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace tidy {

llvm::Error PathPatterns::add(llvm::StringRef line) {
  while (line.ends_with(" ") && !line.ends_with("\\ "))
    line = line.drop_back();
  if (line.empty() || line.starts_with("#"))
    return llvm::Error::success();
  const llvm::StringRef whole = line;
  Pattern pattern{.isNegated = line.consume_front("!"), .needsFolder = line.consume_back("/")};
  // With no slash, it matches at any depth. A final `/**` is whatever lies inside.
  std::string text = (line.contains('/') ? "" : "**/") + line.ltrim('/').str();
  if (text.ends_with("**") && (text == "**" || text.ends_with("/**")))
    text += "/*";
  pattern.text = std::make_shared<std::string>(std::move(text));
  for (llvm::StringRef level : llvm::split(*pattern.text, '/')) {
    if (level == "**") {
      pattern.levels.emplace_back();
      continue;
    }
    llvm::Expected<llvm::GlobPattern> glob = llvm::GlobPattern::create(level);
    if (!glob)
      return makeError("`{}`: {}", whole, llvm::toString(glob.takeError()));
    pattern.levels.emplace_back(std::move(*glob));
  }
  patterns.push_back(std::move(pattern));
  return llvm::Error::success();
}

bool PathPatterns::Pattern::matches(llvm::ArrayRef<llvm::StringRef> names) const {
  // Whether the levels so far can match exactly the first so many names.
  llvm::SmallVector<bool, 16> reaches(names.size() + 1);
  reaches[0] = true;
  for (const std::optional<llvm::GlobPattern> &level : levels) {
    if (!level) {
      std::fill(llvm::find(reaches, true), reaches.end(), true);
      continue;
    }
    for (size_t count = names.size(); count > 0; --count)
      reaches[count] = reaches[count - 1] && level->match(names[count - 1]);
    reaches[0] = false;
  }
  return reaches.back();
}

std::optional<bool> PathPatterns::decide(llvm::StringRef path, bool isFolder) const {
  if (patterns.empty() || !path.consume_front(llvm::StringRef(folder).rtrim('/')) ||
      !path.consume_front("/"))
    return std::nullopt;
  llvm::SmallVector<llvm::StringRef> names;
  path.split(names, '/');
  for (const Pattern &pattern : llvm::reverse(patterns))
    if ((isFolder || !pattern.needsFolder) && pattern.matches(names))
      return !pattern.isNegated;
  return std::nullopt;
}

bool PathPatterns::covers(llvm::StringRef path, bool isFolder) const {
  for (; path.size() > folder.size(); path = llvm::sys::path::parent_path(path), isFolder = true)
    if (decide(path, isFolder).value_or(false))
      return true;
  return false;
}

} // namespace tidy
