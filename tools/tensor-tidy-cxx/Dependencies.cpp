#include "tools/tensor-tidy-cxx/Dependencies.h"

#include "driver/source/Cache.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <set>

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;
using Names = std::set<llvm::StringRef>;

/// The project's folders that hold one of these names, and so may supply or hide a header.
std::string foldersWith(const Names &names, const clang::HeaderSearchOptions &search) {
  std::string folders;
  for (const auto &entry : llvm::make_filter_range(search.UserEntries, isProjectFolder)) {
    std::error_code error;
    for (fs::directory_iterator item(entry.Path, error), end; item != end && !error;
         item.increment(error)) {
      if (names.contains(llvm::sys::path::filename(item->path()))) {
        folders += fmt::format("{}:{}\n", static_cast<int>(entry.Group), entry.Path);
        break;
      }
    }
  }
  return folders;
}

} // namespace

bool isProjectFolder(const clang::HeaderSearchOptions::Entry &entry) {
  return (entry.Group == clang::frontend::Angled || entry.Group == clang::frontend::Quoted) &&
         !fs::exists(entry.Path + "/ATen") && !fs::exists(entry.Path + "/torch");
}

llvm::ErrorOr<llvm::vfs::Status> Dependencies::status(const llvm::Twine &path) {
  record(path.str());
  return ProxyFileSystem::status(path);
}

llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>>
Dependencies::openFileForRead(const llvm::Twine &path) {
  record(path.str());
  return ProxyFileSystem::openFileForRead(path);
}

void Dependencies::record(const std::string &path) {
  if (!stamps.contains(path))
    stamps[path] = stampOf(path);
}

// Records end in a zero byte: the first part of each name that was included, the project's folders
// that have one, and then a stamp and a path for each file.
std::string Dependencies::list(const std::string &output,
                               const clang::HeaderSearchOptions &search) const {
  std::set<const clang::HeaderSearchOptions::Entry *> projectFolders;
  for (const auto &entry : llvm::make_filter_range(search.UserEntries, isProjectFolder))
    projectFolders.insert(&entry);
  auto isInLibrary = [&](llvm::StringRef file) {
    return llvm::any_of(search.UserEntries, [&](const auto &entry) {
      return !projectFolders.contains(&entry) && file.starts_with(entry.Path);
    });
  };
  Names names;
  std::string files;
  for (const auto &[file, stamp] : stamps) {
    for (const auto &entry : search.UserEntries) {
      // Clang also asks about the include folders themselves, which may lie inside a project's.
      llvm::StringRef rest = file;
      if (rest.consume_front(llvm::StringRef(entry.Path).rtrim('/')) && rest.consume_front("/") &&
          (!projectFolders.contains(&entry) || (stamp != "folder" && !isInLibrary(file))))
        names.insert(rest.split('/').first);
    }
    if (file != output)
      files += stampRecord(stamp, file);
  }
  return llvm::join(names, "/") + '\0' + foldersWith(names, search) + '\0' + files +
         stampRecord(stampOf(output), output);
}

bool Dependencies::holds(llvm::StringRef list, const std::string &output,
                         const clang::HeaderSearchOptions &search) {
  if (!list.ends_with(" " + output + '\0'))
    return false;
  const auto [names, rest] = list.drop_back().split('\0');
  const auto [folders, files] = rest.split('\0');
  llvm::SmallVector<llvm::StringRef> parts;
  names.split(parts, '/');
  return folders == foldersWith(Names(parts.begin(), parts.end()), search) && stampsHold(files);
}

std::string Dependencies::records() const {
  std::string all;
  for (const auto &[file, stamp] : stamps) {
    llvm::SmallString<256> whole(file);
    if (!fs::make_absolute(whole))
      all += stampRecord(stamp, whole.str().str());
  }
  return all;
}

} // namespace tidy
