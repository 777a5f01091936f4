#include "lint/support/JsonFile.h"

#include "lint/support/Json.h"
#include "lint/support/Mishaps.h"
#include "lint/support/Text.h"

#include "llvm/Support/MemoryBuffer.h"

namespace tidy {
namespace {

/// Baselines, manifests and models' configurations have a few levels.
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

llvm::Expected<llvm::json::Value> parseJsonFile(llvm::StringRef contents) {
  contents.consume_front("\uFEFF");
  llvm::Expected<llvm::json::Value> value = parseJson(contents);
  if (value)
    return value;
  // LLVM gives the place only as text: "[LINE:COLUMN, byte=OFFSET]: COMPLAINT".
  const std::string message = llvm::toString(value.takeError());
  auto [place, complaint] = llvm::StringRef(message).split("]: ");
  size_t line = 1;
  place.substr(1).split(':').first.getAsInteger(10, line);
  return makeError("it is not valid JSON at line {}: {}", line,
                   withLikelyCause(complaint, contents, line));
}

llvm::Expected<llvm::json::Value> readJsonFile(llvm::StringRef path) {
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return llvm::errorCodeToError(buffer.getError());
  const llvm::StringRef text = (*buffer)->getBuffer();
  if (nestsDeeperThan(text, maxJsonNesting))
    return makeError("it is nested more than {} deep", maxJsonNesting);
  return parseJsonFile(text);
}

} // namespace tidy
