// Which files are analysed together with those that are asked about. docs/usage.md has the rules.
#pragma once

#include "driver/Inputs.h"

namespace tidy {

struct Surroundings {
  /// A real path, as are the others.
  std::string root;
  /// The sources, in any language, and the headers.
  std::vector<std::string> files;
  /// Those of the inputs that belong here, with their real paths.
  std::vector<std::pair<const Input *, std::string>> inputs;
};

/// Sorts the inputs that are source code into projects. A folder among the paths that were given
/// is one, unless it lies in a larger one.
std::vector<Surroundings> findSurroundings(llvm::ArrayRef<Input> inputs,
                                           llvm::ArrayRef<std::string> given,
                                           const Options &options);

} // namespace tidy
