// The options of the clang-tidy checks.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tidy::cxx {

/// Reports notes as warnings, and not as remarks, which clangd does not show.
inline constexpr llvm::StringRef notesAsWarningsOption = "TensorNotesAsWarnings";

} // namespace tidy::cxx
