#include "lint/findings/FaultSite.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace tidy {

uint32_t hashOfName(llvm::StringRef name) { return llvm::xxh3_64bits(validUtf8(name)); }

std::string wordsOf(llvm::StringRef code) {
  code.consume_front("\xEF\xBB\xBF");
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(code, words);
  return validUtf8(llvm::join(words, " "));
}

std::string codePlace(llvm::StringRef scope, llvm::StringRef text, size_t begin, size_t end) {
  constexpr size_t maxSpelledOut = 160;
  // A line may be as long as the file.
  constexpr size_t maxAround = 1000;
  end = std::max(begin, end);
  llvm::StringRef before = text.take_front(begin).take_back(maxAround);
  before = before.substr(before.find_last_of("\r\n") + 1);
  llvm::StringRef after = text.substr(end, maxAround);
  for (llvm::StringRef stop : {"\r", "\n", "#", "//", "/*"})
    after = after.split(stop).first;
  std::string code = wordsOf(text.slice(begin - before.size(), end + after.size()));
  if (code.size() > maxSpelledOut)
    code = fmt::format("{}... {:016x}", validUtf8(code.substr(0, maxSpelledOut)),
                       llvm::xxh3_64bits(code));
  return scope.empty() ? code : fmt::format("{}: {}", scope, code);
}

} // namespace tidy
