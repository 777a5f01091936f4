#include "lint/settings/PathPatterns.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <fnmatch.h>

namespace tidy {
namespace {

constexpr llvm::StringRef anyLevels = "**";

/// Takes one character from the front, with the backslash that may escape it.
char takeLiteral(llvm::StringRef &text) {
  if (text.size() > 1)
    text.consume_front("\\");
  const char first = text.front();
  text = text.drop_front();
  return first;
}

/// Takes what follows a `[`, up to its `]`, and spells it so that `fnmatch` reads it as git does.
llvm::Error takeSet(llvm::StringRef &text, std::string &level) {
  level += text.consume_front("!") || text.consume_front("^") ? "[!" : "[";
  // A `]` that comes first is a member.
  for (bool isFirst = true; !text.empty(); isFirst = false) {
    if (!isFirst && text.consume_front("]")) {
      level += ']';
      return llvm::Error::success();
    }
    if (llvm::StringRef name = text.split(']').first;
        name.consume_front("[:") && name.consume_back(":")) {
      if (!isAmongWords(name,
                        "alnum alpha blank cntrl digit graph lower print punct space upper xdigit"))
        return makeError("there is no class `[:{}:]`", name);
      level += fmt::format("[:{}:]", name);
      text = text.split(']').second;
      continue;
    }
    const char low = takeLiteral(text);
    level += {'\\', low};
    if (text.size() < 2 || text.starts_with("-]") || !text.consume_front("-"))
      continue;
    const char high = takeLiteral(text);
    if (static_cast<uint8_t>(low) < static_cast<uint8_t>(high))
      level += {'-', '\\', high};
  }
  return makeError("a `[` is not closed");
}

/// Cuts a pattern at the slashes that are in no set.
llvm::Error appendLevels(llvm::StringRef text, std::vector<std::string> &levels) {
  levels.emplace_back();
  while (!text.empty()) {
    if (text == "\\")
      return makeError("it ends in a backslash");
    if (text.consume_front("/") || text.consume_front("\\/")) {
      levels.emplace_back();
    } else if (text.consume_front("[")) {
      if (llvm::Error error = takeSet(text, levels.back()))
        return error;
    } else {
      levels.back() += text.starts_with("\\") ? "\\" : "";
      levels.back() += takeLiteral(text);
    }
  }
  for (std::string &level : levels)
    if (level.size() > 2 && level.find_first_not_of('*') == std::string::npos)
      level = anyLevels;
  return llvm::Error::success();
}

/// An odd number of backslashes keeps the first of them.
llvm::StringRef withoutFinalSpaces(llvm::StringRef line) {
  const llvm::StringRef trimmed = line.rtrim(' ');
  return line.take_front(trimmed.size() + ((trimmed.size() - trimmed.rtrim('\\').size()) % 2));
}

} // namespace

llvm::Error PathPatterns::add(llvm::StringRef line) {
  llvm::StringRef text = withoutFinalSpaces(line);
  if (text.empty() || text.starts_with("#"))
    return llvm::Error::success();
  Pattern pattern{.isNegated = text.consume_front("!"), .needsFolder = text.consume_back("/")};
  // With no slash, it matches at any depth.
  if (!text.contains('/'))
    pattern.levels.emplace_back(anyLevels);
  text.consume_front("/");
  if (llvm::Error error = appendLevels(text, pattern.levels))
    return makeError("`{}`: {}", line, llvm::toString(std::move(error)));
  // A final `**` is whatever lies inside.
  if (pattern.levels.back() == anyLevels)
    pattern.levels.emplace_back("*");
  patterns.push_back(std::move(pattern));
  return llvm::Error::success();
}

bool PathPatterns::Pattern::matches(llvm::ArrayRef<std::string> names) const {
  // Whether the levels so far can match exactly the first so many names.
  llvm::SmallVector<bool, 16> reaches(names.size() + 1);
  reaches[0] = true;
  for (const std::string &level : levels) {
    if (level == anyLevels) {
      std::fill(llvm::find(reaches, true), reaches.end(), true);
      continue;
    }
    for (size_t count = names.size(); count > 0; --count)
      reaches[count] =
          reaches[count - 1] && fnmatch(level.c_str(), names[count - 1].c_str(), 0) == 0;
    reaches[0] = false;
  }
  return reaches.back();
}

std::optional<bool> PathPatterns::decide(llvm::StringRef path, bool isFolder) const {
  if (patterns.empty() || !path.consume_front(llvm::StringRef(folder).rtrim('/')) ||
      !path.consume_front("/"))
    return std::nullopt;
  const auto names = llvm::to_vector_of<std::string, 8>(llvm::split(path, '/'));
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
