// The rule pages, the tables of functions and the style sheet, which are compiled into the program.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace tidy {

struct EmbeddedFile {
  std::string_view path;
  std::string_view contents;
};

/// The names, without extension, of the files in a folder such as "docs/rules".
std::vector<std::string> embeddedNames(llvm::StringRef folder);

std::optional<EmbeddedFile> findEmbedded(llvm::StringRef folder, llvm::StringRef name);

} // namespace tidy
