#include "lint/support/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Unicode.h"

namespace tidy {

std::string printable(llvm::StringRef text) {
  if (llvm::all_of(text, llvm::isPrint))
    return text.str();
  std::string result;
  const llvm::UTF8 *position = text.bytes_begin();
  while (position != text.bytes_end()) {
    const llvm::UTF8 *start = position;
    llvm::UTF32 codePoint = 0;
    if (llvm::convertUTF8Sequence(&position, text.bytes_end(), &codePoint,
                                  llvm::strictConversion) != llvm::conversionOK) {
      result += fmt::format("\\x{:02x}", *start);
      position = start + 1;
    } else if (codePoint == '\n') {
      result += "\\n";
    } else if (!llvm::sys::unicode::isPrintable(static_cast<int>(codePoint))) {
      result += fmt::format("\\u{{{:x}}}", codePoint);
    } else {
      result.append(start, position);
    }
  }
  return result;
}

std::string validUtf8(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

std::string shellWord(llvm::StringRef word) {
  auto isPlain = [](char c) {
    return llvm::isAlnum(c) || llvm::StringRef("_-+=.,/:@").contains(c);
  };
  if (!word.empty() && llvm::all_of(word, isPlain))
    return word.str();
  return "'" + llvm::join(llvm::split(word, '\''), "'\\''") + "'";
}

bool isAmongWords(llvm::StringRef word, llvm::StringRef words) {
  return llvm::is_contained(llvm::split(words, ' '), word);
}

std::string counted(size_t count, llvm::StringRef noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(llvm::ArrayRef<std::string> names, size_t limit) {
  std::string result;
  for (auto [index, name] : llvm::enumerate(names.take_front(limit))) {
    if (index > 0)
      result += index + 1 == names.size() ? " and " : ", ";
    result += "`" + name + "`";
  }
  if (names.size() > limit)
    result += fmt::format(" and {} more", names.size() - limit);
  return result;
}

bool hasVendorPrefix(llvm::StringRef name) {
  return name.take_while(llvm::isUpper).size() > 1 &&
         name.drop_while(llvm::isUpper).starts_with("_");
}

llvm::Error unknownName(llvm::StringRef kind, llvm::StringRef name,
                        llvm::ArrayRef<std::string> validNames) {
  if (validNames.empty())
    return makeError("unknown {} `{}`; there is none to choose from", kind, name);
  // A name that was cut short is nearer than its edit distance says.
  auto distance = [&](llvm::StringRef valid) {
    unsigned edits = valid.edit_distance_insensitive(name);
    bool overlaps = name.size() > 2 && valid.contains_insensitive(name);
    const bool isShuffled = std::ranges::is_permutation(valid, name);
    return std::tuple(overlaps ? std::min(edits, 2U) : edits, edits, !overlaps, !isShuffled);
  };
  const std::string &nearest = *llvm::min_element(
      validNames, [&](const auto &a, const auto &b) { return distance(a) < distance(b); });
  if (std::get<0>(distance(nearest)) <= std::max<size_t>(2, name.size() / 3))
    return makeError("unknown {} `{}`; did you mean `{}`?", kind, name, nearest);
  return makeError("unknown {} `{}`; the nearest is `{}`, of {}", kind, name, nearest,
                   listed(validNames, 12));
}

} // namespace tidy
