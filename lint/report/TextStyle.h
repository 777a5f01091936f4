// Colour and wrapping, for the reports in a terminal.
#pragma once

#include "lint/findings/Finding.h"

#include "llvm/Support/raw_ostream.h"

namespace tidy {

using Colour = llvm::raw_ostream::Colors;

inline constexpr Colour boldOnly = Colour::SAVEDCOLOR;
inline constexpr size_t lineWidth = 100;

Colour colourOf(Severity severity);
Colour colourOf(Verdict verdict);
void paint(llvm::raw_ostream &out, Colour colour, llvm::StringRef text);

/// A line that began with "::" would be a command to GitHub Actions.
std::string asLineStart(llvm::StringRef path);

/// Writes each word after a space, and returns the column that it ends in. It never wraps inside
/// backticks, so that flags and names can be copied.
size_t writeWrapped(llvm::raw_ostream &out, llvm::StringRef text, size_t column, size_t indent);

} // namespace tidy
