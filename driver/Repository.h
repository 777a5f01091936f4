// What git says about the files in one folder of a work tree.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace tidy {

/// Git is asked each question once, when the answer is first needed. Paths are absolute.
class Repository {
public:
  /// `folder` is `top`, or lies in it.
  Repository(std::string top, std::string folder)
      : top(std::move(top)), folder(std::move(folder)) {}

  /// Whether the folder has a `.git` that is more than an empty marker.
  static bool startsAt(const std::string &folder);

  /// Whether a pattern matches the whole folder, or one around it.
  bool ignoresFolder() const;
  /// Whether nothing at the path is tracked, and git ignores all of it. Empty if git fails.
  std::optional<bool> ignores(llvm::StringRef path);
  /// Whether the file, or something in the folder, is tracked. Empty if git fails.
  std::optional<bool> tracks(llvm::StringRef path);

  std::string top;
  /// Why git gave no answer.
  std::string complaint;

private:
  /// Sorted, and relative to `folder`.
  using Listing = std::optional<std::vector<std::string>>;

  bool load(Listing &listing, std::vector<llvm::StringRef> options);
  std::string relative(llvm::StringRef path) const;

  std::string folder;
  Listing ignored;
  Listing tracked;
};

} // namespace tidy
