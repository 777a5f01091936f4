// The part of a file that is worth precompiling: its includes of torch.
#pragma once

#include "tools/tensor-tidy-cxx/Compiler.h"

#include <set>

namespace tidy {

struct Prelude {
  /// Includes those headers, with the macros that the user has defined by then. Empty if there are
  /// none.
  std::string text;
  /// Their names, as written.
  std::set<std::string> headers;
  /// Whether one of them is not on the include path.
  bool lacksTorch = false;
};

/// Preprocesses the user's own files, and enters no library header: a few milliseconds.
Prelude findPrelude(const clang::CompilerInvocation &invocation, const Overlay &overlay);

} // namespace tidy
