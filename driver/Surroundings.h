// Which files are analysed together with those that are asked about. docs/usage.md has the rules.
#pragma once

#include "driver/Inputs.h"
#include "driver/source/SourceJob.h"

namespace tidy {

struct Surroundings {
  /// A real path, as are the others.
  std::string root;
  /// The sources, in any language, and the headers.
  std::vector<std::string> files;
  /// Those of the inputs that belong here, with their real paths.
  std::vector<std::pair<const Input *, std::string>> inputs;
};

/// Every name on the lines of a script that import. Outside a project, they decide what is near.
llvm::StringSet<> namesImportedBy(llvm::StringRef script);

/// Sorts the inputs that are source code into projects. A folder among the paths that were given
/// is one, unless it lies in a larger one. `edited` has an editor's texts, by their real paths;
/// those need not be on disk.
std::vector<Surroundings> findSurroundings(llvm::ArrayRef<Input> inputs,
                                           llvm::ArrayRef<std::string> given,
                                           const Options &options, const Overlay &edited = {});

} // namespace tidy
