// Finds the files in a folder that are the project's own.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace tidy {

using ExclusionTest = llvm::function_ref<llvm::Expected<bool>(llvm::StringRef path, bool isFolder)>;

/// Something in a folder that may be the project's own, and that the search could not go into.
struct Omission {
  std::string path;
  std::string reason;
  /// Whether it is for an error, and not by design.
  bool isFailure = false;
};

struct FolderContents {
  /// The models and source files, sorted.
  std::vector<std::string> files;
  std::vector<Omission> omissions;
  /// Those that would be checked if git did not ignore them, as far as they were asked for. Sorted.
  std::vector<std::string> ignored;
};

/// Which ignored files to list. That takes a search of the ignored folders, which may be huge.
enum class IgnoredFiles : uint8_t {
  None,
  /// The models, if the folder lies below the top of its repository.
  ModelsOfSubfolder,
  All
};

/// docs/settings.md says what is left out without a word.
llvm::Expected<FolderContents> searchFolder(llvm::StringRef folder, ExclusionTest isExcluded,
                                            IgnoredFiles wanted = IgnoredFiles::None);

} // namespace tidy
