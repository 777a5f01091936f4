// Recognises the files that people pass by mistake for an ONNX model.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace tidy {

/// What the bytes are and what to do about it, if they are something familiar that is not ONNX.
std::optional<llvm::StringRef> explainForeignFile(llvm::StringRef bytes);

/// The same for any other text, where a binary model was expected.
std::optional<llvm::StringRef> explainTextFile(llvm::StringRef bytes);

} // namespace tidy
