// Reading the JSON files that the program wrote earlier.
#pragma once

#include "llvm/Support/JSON.h"

namespace tidy {

llvm::Expected<llvm::json::Value> readJsonFile(llvm::StringRef path);

} // namespace tidy
