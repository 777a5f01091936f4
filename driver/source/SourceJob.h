// What `tensor-tidy` asks of `tensor-tidy-cxx`, and the answer. Clang runs in a program of its own,
// so that checking a model never waits for it to load, and so that a crash costs one file.
#pragma once

#include "lint/findings/Finding.h"

#include <map>

namespace tidy {

struct SourceJob {
  std::string path;
  /// What follows `--`.
  std::optional<std::vector<std::string>> flags;
  /// The folder or file of `-p`.
  std::string buildPath;
  /// Whether to pass over the file if no compilation database lists it.
  bool isOptional = false;
  bool usesCache = true;
  std::vector<std::string> targets;
  int64_t padLength = 0;
  /// Text to read in place of these files, by their real paths.
  std::map<std::string, std::string> overlay;
};

struct SourceResult {
  FileReport report;
  bool isSkipped = false;
  /// What had to be guessed, for standard error.
  std::string remark;
  /// A hash of each of the user's files that was read, by its real path.
  std::map<std::string, uint64_t> files;
};

/// Both programs come from one build, so the encoding has no version. It is not JSON, because
/// source text need not be UTF-8.
std::string encode(SourceJob job);
std::string encode(SourceResult result);
bool decode(llvm::StringRef bytes, SourceJob &job);
bool decode(llvm::StringRef bytes, SourceResult &result);

/// The compilation database in the nearest folder above `path`, or in a build folder there.
std::string findCompilationDatabase(llvm::StringRef path);

bool isCxxSource(llvm::StringRef path);
bool isCxxHeader(llvm::StringRef path);
/// "CUDA", say, for a relative of C++ that is not checked; empty for any other file.
llvm::StringRef uncheckedDialectOf(llvm::StringRef path);
/// Any of the three.
bool isCompiled(llvm::StringRef file);

} // namespace tidy
