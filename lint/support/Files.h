// Finding and replacing files.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tidy {

/// With no `.` or `..`. Links are not followed.
std::string absolutePath(llvm::StringRef path);

/// The one way to change the working folder.
std::error_code enterFolder(llvm::StringRef folder);

/// With links followed, as far as the path exists.
std::string realPath(llvm::StringRef path);

/// Whether an absolute path is the folder, or lies somewhere below it.
bool liesIn(llvm::StringRef path, llvm::StringRef folder);

/// Relative to the working folder.
std::string displayedPath(llvm::StringRef path);

/// Another program's message, with this machine's absolute paths as `displayedPath` gives them.
std::string withDisplayedPaths(llvm::StringRef message);

/// A path that was recorded elsewhere, without the part that only says where the project lay.
std::string displayedForeignPath(llvm::StringRef path);

/// A path that `file` gives relative to itself.
std::string pathBeside(llvm::StringRef file, llvm::StringRef relative);

/// Looks for each of `names` beside `path`, then in each folder above. Empty if none exists.
std::string findAbove(llvm::StringRef path, llvm::ArrayRef<llvm::StringRef> names);

inline constexpr llvm::StringRef lfsPointerStart = "version https://git-lfs";
/// Whether the file only stands for one that Git LFS has not fetched.
bool isLfsPointer(llvm::StringRef path);

/// The file changes whole or not at all. It keeps its permissions, and a link to it stays a link.
llvm::Error replaceFile(llvm::StringRef path, llvm::StringRef contents);

} // namespace tidy
