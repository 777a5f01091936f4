// What a repository held at a git revision, beside what its folder holds now.
#pragma once

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <set>
#include <string>
#include <vector>

namespace tidy {

/// All its paths are real ones.
class Revision {
public:
  /// Of the repository around a folder. If `name` has commits that HEAD lacks, as the main branch
  /// has once it has moved on, this is the commit where the two parted.
  static llvm::Expected<Revision> open(const std::string &folder, const std::string &name);

  bool has(llvm::StringRef path) const { return blobs.contains(path); }
  /// One for each of these files, which it must have.
  llvm::Expected<std::vector<std::string>> read(llvm::ArrayRef<std::string> paths) const;

  std::string top;
  /// False if git knows no commit that it has in common with HEAD.
  bool isAncestor = true;
  /// Those of its files that are different now, or gone.
  std::set<std::string> changed;

private:
  struct Blob {
    std::string id;
    /// The top of the repository, or of a submodule.
    std::string repository;
  };

  llvm::Error addTree(const std::string &repository, llvm::StringRef commit);

  llvm::StringMap<Blob> blobs;
};

} // namespace tidy
