// The options of the clang-tidy checks.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tidy::cxx {

/// Reports notes as warnings, and not as remarks, which clangd does not show.
inline constexpr llvm::StringRef notesAsWarningsOption = "TensorNotesAsWarnings";

/// Puts each fix on a note, which gives it a title, and offers `NOLINT` as one. It is no option:
/// `clang-tidy --fix` would then apply nothing, and `--fix-notes` would write `NOLINT`.
inline bool isInClangd = false;

} // namespace tidy::cxx
