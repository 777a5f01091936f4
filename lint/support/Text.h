// Building messages, and keeping names from a user's file harmless inside them.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <fmt/format.h>

#include <string>

template <>
struct fmt::formatter<llvm::StringRef> : fmt::formatter<std::string_view> {
  auto format(llvm::StringRef text, format_context &context) const {
    return formatter<std::string_view>::format(text, context);
  }
};

namespace tidy {

template <typename... Args>
llvm::Error makeError(fmt::format_string<Args...> pattern, Args &&...args) {
  return llvm::createStringError(fmt::format(pattern, std::forward<Args>(args)...));
}

/// Escapes whatever a terminal would act on: control codes, direction marks and invalid UTF-8.
std::string printable(llvm::StringRef text);

/// Replaces invalid UTF-8, which JSON cannot carry.
std::string validUtf8(llvm::StringRef text);

/// Quotes a word for a POSIX shell, if it needs it.
std::string shellWord(llvm::StringRef word);

/// Whether a word is one of these, which have spaces between them.
bool isAmongWords(llvm::StringRef word, llvm::StringRef words);

/// "1 tensor", "2 tensors".
std::string counted(size_t count, llvm::StringRef noun);

/// "`a`, `b` and `c`", with "and 4 more" past `limit` names.
std::string listed(llvm::ArrayRef<std::string> names, size_t limit = 3);

/// Whether the name of an attribute marks it as a vendor's own, as `TRT_decomposable` does.
bool hasVendorPrefix(llvm::StringRef name);

/// "unknown target `tpu-v5`; did you mean `tpu-v5e`?", with the valid names if none is close.
llvm::Error unknownName(llvm::StringRef kind, llvm::StringRef name,
                        llvm::ArrayRef<std::string> validNames);

} // namespace tidy
