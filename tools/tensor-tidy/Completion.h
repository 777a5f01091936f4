// Shell completion, made from the definition of the command line.
#pragma once

#include "llvm/Support/Error.h"

#include <string>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
class Option;
} // namespace CLI

namespace tidy {

/// Whether `--help` lists the option. Any other is neither completed nor suggested.
bool isListed(const CLI::Option *option);

/// For bash, zsh or fish.
llvm::Expected<std::string> completionScript(const CLI::App &app, llvm::StringRef shell);

} // namespace tidy
