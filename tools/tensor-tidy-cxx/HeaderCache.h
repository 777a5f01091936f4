// Precompiled torch headers on disk, shared by all files and processes with the same flags.
#pragma once

#include "tools/tensor-tidy-cxx/Prelude.h"

#include "llvm/ADT/StringSet.h"

namespace tidy {

/// An advisory lock on a file. The system releases it when the process ends, however it ends.
class FileLock {
public:
  explicit FileLock(const std::string &path);
  FileLock(const FileLock &) = delete;
  FileLock &operator=(const FileLock &) = delete;
  ~FileLock();

  bool exists() const { return descriptor >= 0; }
  bool tryShared() const;
  bool tryExclusive() const;
  void release() const;

private:
  int descriptor;
};

/// One entry, which no other process changes or removes while this object lives.
class CachedHeaders {
public:
  /// Builds the entry if it is missing or stale.
  CachedHeaders(clang::CompilerInvocation invocation, const Prelude &prelude);

  /// Empty if the cache is off or cannot be written, or if the headers do not compile.
  std::string path;
  /// The macros by which those headers can be configured.
  llvm::StringSet<> switches;
  /// Of the files that they were built from.
  std::string stamps;

private:
  /// False if the entry is missing or stale.
  bool load();
  bool build();
  void evict() const;

  clang::CompilerInvocation invocation;
  Overlay source;
  std::string folder;
  std::string stem;
  std::optional<FileLock> lock;
};

} // namespace tidy
