#include "lint/support/Embedded.h"

#include "llvm/Support/Path.h"

namespace tidy {
namespace {

constexpr std::initializer_list<EmbeddedFile> files = {
#include "lint/Embedded.inc"
};

} // namespace

std::vector<std::string> embeddedNames(llvm::StringRef folder) {
  std::vector<std::string> names;
  for (const EmbeddedFile &file : files)
    if (llvm::sys::path::parent_path(file.path) == folder)
      names.push_back(llvm::sys::path::stem(file.path).str());
  return names;
}

std::optional<EmbeddedFile> findEmbedded(llvm::StringRef folder, llvm::StringRef name) {
  for (const EmbeddedFile &file : files)
    if (llvm::sys::path::parent_path(file.path) == folder &&
        llvm::sys::path::stem(file.path) == name)
      return file;
  return std::nullopt;
}

} // namespace tidy
