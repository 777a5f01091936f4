// Asking git about a repository.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tidy {

/// Runs git in `folder`, and gives its standard output, or else its complaint.
llvm::Expected<std::string> runGit(llvm::StringRef folder,
                                   llvm::ArrayRef<llvm::StringRef> arguments,
                                   llvm::StringRef input = "");

} // namespace tidy
