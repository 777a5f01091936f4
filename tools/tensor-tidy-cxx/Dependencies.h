// What a parse has read, and whether that still holds.
#pragma once

#include "clang/Lex/HeaderSearchOptions.h"
#include "llvm/Support/VirtualFileSystem.h"

#include <map>

namespace tidy {

/// A folder of the project's own, given with `-I` or `-iquote`. Each target of a build has its own,
/// and they seldom affect torch, so they are no part of an entry's name.
bool isProjectFolder(const clang::HeaderSearchOptions::Entry &entry);

/// Notes every path that Clang asks for. One that is missing counts too: a header that appears
/// there later would be found first.
class Dependencies : public llvm::vfs::ProxyFileSystem {
public:
  Dependencies() : ProxyFileSystem(llvm::vfs::getRealFileSystem()) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine &path) override;
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine &path) override;

  /// The list to store beside `output`, which is on it too.
  std::string list(const std::string &output, const clang::HeaderSearchOptions &search) const;
  static bool holds(llvm::StringRef list, const std::string &output,
                    const clang::HeaderSearchOptions &search);
  void record(const std::string &path);
  /// With absolute paths, for `stampsHold`.
  std::string records() const;

private:
  std::map<std::string, std::string> stamps;
};

} // namespace tidy
