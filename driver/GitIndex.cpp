#include "driver/GitIndex.h"

#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;

std::string textOfFile(const llvm::Twine &file) {
  auto buffer = fs::is_regular_file(file) ? llvm::MemoryBuffer::getFile(file) : nullptr;
  return buffer && *buffer ? (*buffer)->getBuffer().trim().str() : "";
}

/// Versions 2 to 4 of the format, as in `gitformat-index`.
llvm::Error readIndexFile(const std::string &file, size_t hashBytes,
                          std::vector<std::string> &paths) {
  constexpr uint64_t statusBytes = 40;
  constexpr uint16_t hasMoreFlags = 0x4000;
  const auto buffer = llvm::MemoryBuffer::getFile(file);
  if (!buffer)
    return llvm::errorCodeToError(buffer.getError());
  llvm::DataExtractor data((*buffer)->getBuffer(), /*IsLittleEndian=*/false, 0);
  llvm::DataExtractor::Cursor at(0);
  const bool isIndex = data.getBytes(at, 4) == "DIRC";
  const uint32_t version = data.getU32(at);
  bool isSound = isIndex && version >= 2 && version <= 4;
  std::string name;
  for (uint32_t left = data.getU32(at); left > 0 && at && isSound; --left) {
    const uint64_t start = at.tell();
    data.skip(at, statusBytes + hashBytes);
    data.skip(at, (data.getU16(at) & hasMoreFlags) != 0 ? 2 : 0);
    // Version 4 says how much of the last name to drop, in seven bits to a byte.
    uint64_t dropped = name.size();
    if (version == 4) {
      uint8_t byte = data.getU8(at);
      for (dropped = byte & 0x7F; byte >= 0x80; dropped = (dropped + 1) << 7 | (byte & 0x7F))
        byte = data.getU8(at);
    }
    isSound = dropped <= name.size();
    name.resize(isSound ? name.size() - dropped : 0);
    paths.push_back(name += data.getCStrRef(at));
    if (version < 4)
      data.skip(at, llvm::offsetToAlignment(at.tell() - start, llvm::Align(8)));
  }
  if (llvm::errorToBool(at.takeError()) || !isSound)
    return makeError("it is damaged, or of a newer format");
  return llvm::Error::success();
}

} // namespace

llvm::Expected<GitIndex> GitIndex::read(const std::string &top) {
  GitIndex index;
  index.top = top;
  // In a submodule or a further work tree, `.git` is a file that says where the folder is.
  std::string folder = top + "/.git";
  if (const std::string pointer = textOfFile(folder); pointer.starts_with("gitdir: "))
    folder = pathBeside(folder, llvm::StringRef(pointer).split(' ').second);
  const std::string common = pathBeside(folder + "/index", textOfFile(folder + "/commondir"));
  const bool hasLongHashes =
      llvm::StringRef(textOfFile(common + "/config")).contains_insensitive("objectformat = sha256");

  // A split index keeps most of its entries in a second file.
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; entry != end && !failure;
       entry.increment(failure)) {
    const llvm::StringRef name = llvm::sys::path::filename(entry->path());
    if (name == "index" || name.starts_with("sharedindex."))
      if (llvm::Error error = readIndexFile(entry->path(), hasLongHashes ? 32 : 20, index.paths))
        return error;
  }
  if (failure)
    return llvm::errorCodeToError(failure);
  llvm::sort(index.paths);
  return index;
}

bool GitIndex::tracks(llvm::StringRef path) const {
  const std::string name = path.substr(top.size()).ltrim('/').str();
  const auto inside = llvm::lower_bound(paths, name + "/");
  return llvm::binary_search(paths, name) ||
         (inside != paths.end() && inside->starts_with(name + "/"));
}

} // namespace tidy
