// The lists of names and patterns in targets/frameworks.
#pragma once

#include "llvm/ADT/StringSet.h"

#include <algorithm>
#include <string>
#include <vector>

namespace tidy::source {

/// `*` stands for any text, `^` for a capital letter, and `|` for the edge of a word. A pattern in
/// small letters that starts with `*` fits any letter case.
bool fitsPattern(llvm::StringRef pattern, llvm::StringRef text);

class WordList {
public:
  WordList() = default;
  explicit WordList(const std::vector<std::string> &entries);

  bool has(llvm::StringRef word) const;
  bool empty() const { return words.empty() && patterns.empty(); }

  llvm::StringSet<> words;

private:
  std::vector<std::string> patterns;
  uint64_t identity = 0;
};

/// One of the `[words]` of libraries.toml, names.toml or torch.toml.
const WordList &wordList(llvm::StringRef key);

template <size_t Size>
struct ListKey {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): it is made from a string literal.
  constexpr ListKey(const char (&key)[Size]) { std::copy_n(key, Size, text.begin()); }
  std::array<char, Size> text{};
};

/// Whether that list has the word.
template <ListKey Key>
bool among(llvm::StringRef word) {
  static const WordList &list = wordList(Key.text.data());
  return list.has(word);
}

/// Whether a function's name says that it runs once, or that one call of it is many steps.
inline bool isNamedAsNoStep(llvm::StringRef name) {
  return among<"one-off-functions">(name) || among<"whole-runs">(name);
}

} // namespace tidy::source
