// Where Clang finds headers: the standard library's, its own, and libtorch's.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace tidy {

/// Makes a compile command use the standard library of the compiler that it names. Our Clang was
/// built for a sysroot of its own, and would not look in /usr/include.
std::vector<std::string> withOwnToolchain(std::vector<std::string> arguments);

/// The `include` folder of a libtorch or of Python's torch package; empty if none is installed.
std::string findTorchHeaders(llvm::StringRef sourceFile);

/// Says that `findTorchHeaders` found none, and what would help it.
std::string lackOfTorch();

/// The flags that add it, after all that the command has.
std::vector<std::string> flagsForTorch(const std::string &includeFolder);

} // namespace tidy
