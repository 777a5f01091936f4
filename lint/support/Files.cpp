#include "lint/support/Files.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <filesystem>

namespace tidy {

namespace fs = llvm::sys::fs;

namespace {

bool isFlagLetter(char c) { return llvm::isAlpha(c) || c == '-' || c == '='; }

/// The longest absolute path of a folder that the text starts with. It may have spaces in it.
llvm::StringRef existingFolderAt(llvm::StringRef text) {
  size_t end = 0;
  for (size_t next = text.starts_with("/") ? 0 : llvm::StringRef::npos;
       next != llvm::StringRef::npos && fs::is_directory(text.take_front(next + 1));
       next = text.find('/', next + 1))
    end = next;
  return text.take_front(end);
}

} // namespace

static std::string findWorkingFolder() {
  llvm::SmallString<256> folder;
  return fs::current_path(folder) ? "" : folder.str().str();
}

/// Asking the system for each of a project's paths takes as long as listing them.
static std::string &workingFolder() {
  static std::string folder = findWorkingFolder();
  return folder;
}

std::string absolutePath(llvm::StringRef path) {
  // The working folder may go by a link's name, but `..` leads out of the folder itself.
  llvm::SmallString<256> result(path.starts_with("../") ? realPath(".") + "/" + path.str() : path);
  if (!workingFolder().empty())
    fs::make_absolute(workingFolder(), result);
  if (result.starts_with("/"))
    llvm::sys::path::remove_dots(result, /*remove_dot_dot=*/true);
  return result.str().str();
}

std::error_code enterFolder(llvm::StringRef folder) {
  const std::error_code error = fs::set_current_path(folder);
  workingFolder() = findWorkingFolder();
  return error;
}

std::string realPath(llvm::StringRef path) {
  llvm::SmallString<256> whole;
  if (!fs::real_path(path, whole))
    return whole.str().str();
  whole = path;
  std::error_code error = fs::make_absolute(whole);
  const std::string real = std::filesystem::weakly_canonical(whole.str().str(), error);
  return error ? whole.str().str() : real;
}

bool liesIn(llvm::StringRef path, llvm::StringRef folder) {
  return path.consume_front(folder.rtrim('/')) && (path.empty() || path.starts_with("/"));
}

std::string displayedPath(llvm::StringRef path) {
  if (!path.starts_with("/") || path.consume_front(absolutePath(".") + "/"))
    return path.str();
  const std::filesystem::path whole = path.str();
  return (realPath(whole.parent_path().string()) / whole.filename())
      .lexically_relative(realPath("."));
}

std::string withDisplayedPaths(llvm::StringRef message) {
  auto endsWord = [](char c) {
    return llvm::isSpace(c) || llvm::StringRef("'\"`():,;").contains(c);
  };
  std::string result;
  while (!message.empty()) {
    // A flag may lead the path, as in `-I/usr/include`.
    const size_t flag = message.starts_with("-") ? message.take_while(isFlagLetter).size() : 0;
    result += message.take_front(flag);
    message = message.substr(flag);
    const llvm::StringRef word =
        message.take_front(message.find_if(endsWord, existingFolderAt(message).size()));
    // A node's name has slashes too, but its first two levels are not on the disk.
    const size_t second = word.find('/', 1);
    const bool isPath = word.starts_with("/") && second != llvm::StringRef::npos &&
                        fs::exists(word.take_front(word.find('/', second + 1)));
    result += (isPath ? displayedPath(word) : word.str()) + message.substr(word.size(), 1).str();
    message = message.substr(word.size() + 1);
  }
  return result;
}

std::string displayedForeignPath(llvm::StringRef path) {
  if (!llvm::sys::path::has_root_path(path, llvm::sys::path::Style::windows))
    return path.str();
  std::string portable = path.str();
  llvm::replace(portable, '\\', '/');
  llvm::StringRef rest = portable;
  if (rest.contains("-packages/"))
    return rest.rsplit("-packages/").second.str();
  if (fs::exists(path))
    return displayedPath(path);
  // The longest end of it that is here too, or else the file's name.
  while (rest.contains('/') && (rest.starts_with("/") || !fs::exists(rest)))
    rest = rest.split('/').second;
  return rest.str();
}

std::string pathBeside(llvm::StringRef file, llvm::StringRef relative) {
  llvm::SmallString<256> path(
      llvm::sys::path::is_absolute(relative) ? "" : llvm::sys::path::parent_path(file));
  llvm::sys::path::append(path, relative);
  return path.str().str();
}

std::string findAbove(llvm::StringRef path, llvm::ArrayRef<llvm::StringRef> names) {
  const std::string start = absolutePath(path);
  for (llvm::StringRef folder = llvm::sys::path::parent_path(start); !folder.empty();
       folder = llvm::sys::path::parent_path(folder)) {
    for (llvm::StringRef name : names) {
      llvm::SmallString<256> candidate(folder);
      llvm::sys::path::append(candidate, name);
      if (fs::exists(candidate))
        return candidate.str().str();
    }
  }
  return "";
}

bool isLfsPointer(llvm::StringRef path) {
  constexpr uint64_t maxPointerBytes = 1024;
  fs::file_status status;
  if (fs::status(path, status) || !fs::is_regular_file(status) ||
      status.getSize() > maxPointerBytes)
    return false;
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  return buffer && (*buffer)->getBuffer().starts_with(lfsPointerStart);
}

llvm::Error replaceFile(llvm::StringRef path, llvm::StringRef contents) {
  const std::string real = realPath(path);
  llvm::Expected<fs::TempFile> temporary = fs::TempFile::create(real + ".%%%%%%.tmp");
  if (!temporary)
    return temporary.takeError();
  llvm::raw_fd_ostream out(temporary->FD, /*shouldClose=*/false);
  (out << contents).flush();
  std::error_code error = out.error();
  // An error that is left in a stream aborts the program when the stream is destroyed.
  out.clear_error();
  if (llvm::ErrorOr<fs::perms> permissions = fs::getPermissions(real); permissions && !error)
    error = fs::setPermissions(temporary->FD, *permissions);
  if (error)
    return llvm::joinErrors(llvm::errorCodeToError(error), temporary->discard());
  return temporary->keep(real);
}

} // namespace tidy
