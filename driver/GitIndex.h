// Which files git tracks, read from its index, so that git need not be installed or trust the
// folder.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace tidy {

class GitIndex {
public:
  GitIndex() = default;
  /// `top` is the absolute path of a folder that has a `.git`. With no index, nothing is tracked.
  static llvm::Expected<GitIndex> read(const std::string &top);

  /// Whether the file at an absolute path is tracked, or something in the folder is.
  bool tracks(llvm::StringRef path) const;

  std::string top;

private:
  /// Relative to `top`, and sorted.
  std::vector<std::string> paths;
};

} // namespace tidy
