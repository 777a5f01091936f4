#include "lint/support/JsonFile.h"

#include "lint/support/Json.h"
#include "lint/support/Text.h"

#include "llvm/Support/MemoryBuffer.h"

namespace tidy {
namespace {

/// LLVM's parser recurses, and these files have four levels.
constexpr int maxJsonNesting = 64;

} // namespace

bool nestsDeeperThan(llvm::StringRef json, int limit) {
  int depth = 0;
  for (size_t index = 0; index < json.size() && depth <= limit; ++index) {
    const char c = json[index];
    if (c == '"')
      index = endOfJsonString(json, index);
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
  }
  return depth > limit;
}

llvm::Expected<llvm::json::Value> readJsonFile(llvm::StringRef path) {
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return llvm::errorCodeToError(buffer.getError());
  llvm::StringRef text = (*buffer)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  if (nestsDeeperThan(text, maxJsonNesting))
    return makeError("it is nested more than {} deep", maxJsonNesting);
  return llvm::json::parse(text);
}

} // namespace tidy
