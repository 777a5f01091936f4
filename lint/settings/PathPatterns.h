// Patterns for paths, in the syntax of .gitignore.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace tidy {

class PathPatterns {
public:
  PathPatterns() = default;
  /// `folder` is absolute. The patterns say nothing of what lies outside it.
  explicit PathPatterns(std::string folder) : folder(std::move(folder)) {}

  /// A blank line or a comment adds nothing.
  llvm::Error add(llvm::StringRef line);

  /// What the last pattern that matches this very entry says, if there is one. `path` is absolute.
  std::optional<bool> decide(llvm::StringRef path, bool isFolder) const;
  /// Whether the entry, or a folder that it lies in, is matched.
  bool covers(llvm::StringRef path, bool isFolder = false) const;

private:
  struct Pattern {
    /// For each level, `**` or a pattern for `fnmatch`.
    std::vector<std::string> levels;
    bool isNegated = false;
    bool needsFolder = false;

    bool matches(llvm::ArrayRef<std::string> names) const;
  };

  std::string folder;
  std::vector<Pattern> patterns;
};

} // namespace tidy
