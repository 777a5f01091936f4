// Reading JSON files.
#pragma once

#include "llvm/Support/JSON.h"

namespace tidy {

/// Parsers recurse, so this is to be asked first.
bool nestsDeeperThan(llvm::StringRef json, int limit);

/// For the files that the program wrote earlier.
llvm::Expected<llvm::json::Value> readJsonFile(llvm::StringRef path);

} // namespace tidy
