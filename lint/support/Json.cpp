#include "lint/support/Json.h"

namespace tidy {

size_t endOfJsonString(llvm::StringRef text, size_t opening) {
  size_t end = opening + 1;
  while (end < text.size() && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return end;
}

llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef text) {
  // LLVM's parser recurses.
  constexpr int64_t deepest = 200;
  std::string plain = text.str();
  auto replaceWithZero = [&](size_t begin, size_t length) {
    std::fill_n(plain.begin() + begin, length, ' ');
    plain[begin] = '0';
  };
  int64_t depth = 0;
  size_t deepStart = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    const char c = text[index];
    if (c == '"') {
      index = endOfJsonString(text, index);
    } else if (c == '[' || c == '{') {
      if (depth++ == deepest)
        deepStart = index;
    } else if (c == ']' || c == '}') {
      if (--depth == deepest)
        replaceWithZero(deepStart, index + 1 - deepStart);
    } else if (const llvm::StringRef word = c == 'N' ? "NaN" : "Infinity";
               text.substr(index).starts_with(word)) {
      replaceWithZero(index, word.size());
    }
  }
  if (depth > deepest)
    plain.resize(deepStart);
  return llvm::json::parse(plain);
}

} // namespace tidy
