// Text on its way into a page. Whatever a user's file supplies must pass through one of these.
#pragma once

#include "lint/support/Text.h"

#include "llvm/Support/raw_ostream.h"

namespace tidy::html {

/// Safe between tags and in a quoted attribute. A text longer than anyone reads is cut short.
std::string escaped(llvm::StringRef text);

/// The same, for use between tags, with what stands in backticks as code.
std::string prose(llvm::StringRef text);

/// A verdict or a severity, in its colour.
std::string badge(llvm::StringRef name);

/// The arguments go in as they are.
template <typename... Args>
void put(llvm::raw_ostream &out, fmt::format_string<Args...> markup, Args &&...args) {
  out << fmt::format(markup, std::forward<Args>(args)...) << '\n';
}

} // namespace tidy::html
