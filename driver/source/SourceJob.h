// What `tensor-tidy` asks of `tensor-tidy-cxx`, and the answer. Clang runs in a program of its own,
// so that checking a model never waits for it to load, and so that a crash costs one file.
#pragma once

#include "lint/support/Archive.h"

namespace tidy {

/// Text to read in place of these files, by their real paths.
using Overlay = std::map<std::string, std::string>;

struct SourceJob {
  std::string path;
  /// What follows `--`.
  std::optional<std::vector<std::string>> flags;
  /// The folder or file of `-p`.
  std::string buildPath;
  /// Whether to pass over the file if no compilation database lists it.
  bool isOptional = false;
  bool usesCache = true;
  Overlay overlay;
};

struct SourceResult {
  std::string error;
  bool isSkipped = false;
  /// Whether the file has no compile command of its own.
  bool isGuessed = false;
  /// What had to be guessed, for standard error.
  std::string remark;
  /// A hash of each of the user's files that was read, by its real path.
  std::map<std::string, uint64_t> files;
  /// As `encodeUnit` gives it.
  std::string unit;
  /// Of every path that the parse asked for, and of those behind its precompiled headers. Without
  /// the first, the result is not kept.
  std::string stamps;
  std::string headerStamps;
};

inline void fields(Archive &a, SourceJob &j) {
  a(j.path, j.flags, j.buildPath, j.isOptional, j.usesCache, j.overlay);
}
inline void fields(Archive &a, SourceResult &r) {
  a(r.error, r.isSkipped, r.isGuessed, r.remark, r.files, r.unit, r.stamps, r.headerStamps);
}

/// The compilation database in the nearest folder above `path`, or in a build folder there.
std::string findCompilationDatabase(llvm::StringRef path);

bool isCxxSource(llvm::StringRef path);
bool isCxxHeader(llvm::StringRef path);
/// "CUDA", say, for a relative of C++ that is not checked; empty for any other file.
llvm::StringRef uncheckedDialectOf(llvm::StringRef path);
/// Any of the three.
bool isCompiled(llvm::StringRef file);

} // namespace tidy
