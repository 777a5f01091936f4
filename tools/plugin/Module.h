// The options of the clang-tidy checks.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tidy::cxx {

/// Reports notes as warnings, and not as remarks, which clangd does not show.
inline constexpr llvm::StringRef notesAsWarningsOption = "TensorNotesAsWarnings";

/// Offers `NOLINT` as a fix. It is no option, since `clang-tidy --fix-notes` would apply it.
inline bool offersNoLint = false;

} // namespace tidy::cxx
