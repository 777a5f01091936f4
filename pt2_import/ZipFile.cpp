#include "pt2_import/ZipFile.h"

#include "lint/support/Text.h"

#include "llvm/ADT/ScopeExit.h"

#include <dlfcn.h>
#include <zip.h>

namespace tidy {
namespace {

/// libzip brings OpenSSL with it, and a run that meets no archive should not wait for either.
struct Libzip {
  void *handle = dlopen(TENSOR_TIDY_LIBZIP, RTLD_LAZY);

  template <typename Function>
  Function *find(const char *name) const {
    return handle ? reinterpret_cast<Function *>(dlsym(handle, name)) : nullptr;
  }

  decltype(zip_open) *open = find<decltype(zip_open)>("zip_open");
  decltype(zip_discard) *discard = find<decltype(zip_discard)>("zip_discard");
  decltype(zip_get_num_entries) *count = find<decltype(zip_get_num_entries)>("zip_get_num_entries");
  decltype(zip_get_name) *nameOf = find<decltype(zip_get_name)>("zip_get_name");
  decltype(zip_stat_index) *describe = find<decltype(zip_stat_index)>("zip_stat_index");
  decltype(zip_strerror) *problem = find<decltype(zip_strerror)>("zip_strerror");
  decltype(zip_fopen_index) *openEntry = find<decltype(zip_fopen_index)>("zip_fopen_index");
  decltype(zip_fread) *readEntry = find<decltype(zip_fread)>("zip_fread");
  decltype(zip_fclose) *closeEntry = find<decltype(zip_fclose)>("zip_fclose");
  decltype(zip_file_strerror) *entryProblem =
      find<decltype(zip_file_strerror)>("zip_file_strerror");
};

const Libzip &libzip() {
  static const Libzip library;
  return library;
}

} // namespace

llvm::Expected<ZipFile> ZipFile::open(const std::string &path) {
  if (!libzip().handle)
    return makeError("cannot load {}, which reads archives; install tensor-tidy again",
                     TENSOR_TIDY_LIBZIP);
  int code = ZIP_ER_OK;
  zip_t *opened = libzip().open(path.c_str(), ZIP_RDONLY, &code);
  if (!opened)
    return makeError("the archive is truncated or damaged: {}",
                     code == ZIP_ER_NOZIP || code == ZIP_ER_TRUNCATED_ZIP
                         ? "the list of entries at its end is missing"
                         : "its list of entries cannot be read");
  ZipFile file;
  file.archive = {opened, libzip().discard};
  for (int64_t index = 0, count = libzip().count(opened, 0); index < count; ++index)
    file.names.emplace_back(libzip().nameOf(opened, index, ZIP_FL_ENC_RAW));
  return file;
}

llvm::Expected<std::string> ZipFile::read(size_t index, uint64_t maxMebibytes) const {
  auto damaged = [&](llvm::StringRef reason) {
    return makeError("the archive is damaged: `{}` cannot be unpacked ({})", names[index], reason);
  };
  zip_stat_t status{};
  if (libzip().describe(archive.get(), index, 0, &status) != 0)
    return damaged(libzip().problem(archive.get()));
  if (status.size > maxMebibytes << 20)
    return makeError("`{}` unpacks to {} bytes, which is past the limit of {} MiB", names[index],
                     status.size, maxMebibytes);
  zip_file_t *entry = libzip().openEntry(archive.get(), index, 0);
  if (!entry)
    return damaged(libzip().problem(archive.get()));
  const auto closer = llvm::make_scope_exit([&] { libzip().closeEntry(entry); });

  // The checksum is tested at the end, so the reads go on until that is reached.
  std::string bytes;
  std::array<char, 1 << 14> piece{};
  while (const int64_t count = libzip().readEntry(entry, piece.data(), piece.size())) {
    if (count < 0)
      return damaged(libzip().entryProblem(entry));
    if (bytes.size() + count > status.size)
      return damaged("it is longer than the archive says");
    bytes.append(piece.data(), count);
  }
  return bytes;
}

} // namespace tidy
