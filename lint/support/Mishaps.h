// What happens to a file on its way through editors, shells, browsers and merges.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace tidy {

/// A parser's complaint about a line, which counts from 1. Where the text shows a likely cause that
/// the parser does not know of, that follows, with the remedy.
std::string withLikelyCause(llvm::StringRef complaint, llvm::StringRef text, size_t line);

} // namespace tidy
