#include "passes/source/library/Words.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace tidy::source {
namespace {

using llvm::StringRef;

/// `train_net`, `netG` and `myNet` have the word `net`, but `magnetic` has not.
bool isWordEdge(StringRef text, size_t at) {
  return at == 0 || at == text.size() || !llvm::isAlpha(text[at - 1]) || !llvm::isAlpha(text[at]) ||
         (llvm::isLower(text[at - 1]) && llvm::isUpper(text[at]));
}

bool fitsFrom(StringRef pattern, StringRef text, size_t at, bool ignoresCase) {
  for (; !pattern.empty(); pattern = pattern.drop_front()) {
    const char wanted = pattern.front();
    if (wanted == '*') {
      for (pattern = pattern.drop_front(); at <= text.size(); ++at)
        if (pattern.empty() || fitsFrom(pattern, text, at, ignoresCase))
          return true;
      return false;
    }
    if (wanted == '|') {
      if (!isWordEdge(text, at))
        return false;
      continue;
    }
    if (at == text.size() ||
        (wanted == '^' ? !llvm::isUpper(text[at])
                       : wanted != (ignoresCase ? llvm::toLower(text[at]) : text[at])))
      return false;
    ++at;
  }
  return at == text.size();
}

} // namespace

bool fitsPattern(StringRef pattern, StringRef text) {
  return fitsFrom(pattern, text, 0,
                  pattern.starts_with("*") && llvm::none_of(pattern, llvm::isUpper));
}

WordList::WordList(const std::vector<std::string> &entries)
    : identity(llvm::xxh3_64bits(llvm::join(entries, " "))) {
  for (const std::string &entry : entries)
    if (entry.find_first_of("*^|") == std::string::npos)
      words.insert(entry);
    else
      patterns.push_back(entry);
}

bool WordList::has(StringRef word) const {
  if (patterns.empty() || word.empty())
    return words.contains(word);
  // Programs repeat few names very often. Each entry is a hash, whose last bit is the answer.
  thread_local std::vector<uint64_t> recent(1 << 16);
  const uint64_t key = (llvm::xxh3_64bits(word) ^ identity) | 1;
  uint64_t &entry = recent[key >> 48];
  if ((entry | 1) != key) {
    auto fits = [&](const std::string &pattern) { return fitsPattern(pattern, word); };
    entry = key - (words.contains(word) || llvm::any_of(patterns, fits) ? 0 : 1);
  }
  return (entry & 1) != 0;
}

} // namespace tidy::source
