// Reading JSON that another program wrote.
#pragma once

#include "llvm/Support/JSON.h"

namespace tidy {

/// Takes what Python's `json` writes, at any depth. `NaN`, `Infinity` and whatever is nested more
/// than 200 deep read as 0.
llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef text);

/// The offset of the quote that closes a string; at or past the end of `text` if none does.
size_t endOfJsonString(llvm::StringRef text, size_t opening);

} // namespace tidy
