// Reading JSON files.
#pragma once

#include "llvm/Support/JSON.h"

namespace tidy {

/// Parsers recurse, so this is to be asked first.
bool nestsDeeperThan(llvm::StringRef json, int limit);

/// As `parseJson`, for all that a file holds. An error names the line, and the likely cause.
llvm::Expected<llvm::json::Value> parseJsonFile(llvm::StringRef contents);

/// The same, for a file that has no reason to be nested deeply.
llvm::Expected<llvm::json::Value> readJsonFile(llvm::StringRef path);

} // namespace tidy
