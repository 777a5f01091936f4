// Tells the files that a report may replace: its own kind, and text that is named like one.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tidy {

/// Valid UTF-8, with no control codes but those of layout and colour.
bool isPlainText(llvm::StringRef bytes);

/// Whether `check` or `advise` wrote it, in any format or as a patch.
bool isEarlierReport(llvm::StringRef file, llvm::StringRef bytes);

/// What plain text that is no report of ours may be instead; empty if a report may replace it.
llvm::StringRef whyTextIsKept(llvm::StringRef file, llvm::StringRef text);

} // namespace tidy
