#include "driver/source/Cache.h"

#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/xxhash.h"

#include <map>
#include <sys/stat.h>

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;

constexpr uint64_t defaultMegabytes = 1024;
constexpr size_t sealSize = 16;

/// Ends an entry, and fits only its bytes and this build.
struct Seal {
  void add(llvm::StringRef bytes) {
    for (; !bytes.empty(); bytes = bytes.substr(Archive::blockSize))
      hash = (hash * 31) + llvm::xxh3_64bits(bytes.take_front(Archive::blockSize));
  }
  std::string text() const { return fmt::format("{:016x}", hash); }

  uint64_t hash = llvm::xxh3_64bits(buildId);
};

} // namespace

std::string cacheFolder() {
  llvm::SmallString<128> folder(llvm::sys::Process::GetEnv("TENSOR_TIDY_CACHE").value_or(""));
  if (folder.empty() && llvm::sys::path::cache_directory(folder))
    folder += "/tensor-tidy";
  return cacheCapacity() == 0 ? "" : folder.str().str();
}

uint64_t cacheCapacity() {
  uint64_t megabytes = defaultMegabytes;
  llvm::to_integer(llvm::sys::Process::GetEnv("TENSOR_TIDY_CACHE_MB").value_or(""), megabytes);
  return llvm::SaturatingMultiply<uint64_t>(megabytes, 1 << 20);
}

// The time of the last change of status cannot be set back, as installers set back the time of
// modification.
std::string stampOf(const std::string &path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    return "missing";
  if (S_ISDIR(status.st_mode))
    return "folder";
  return fmt::format("{}.{}.{}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

bool stampsHold(llvm::StringRef records) {
  return llvm::all_of(llvm::split(records, '\0'), [](llvm::StringRef record) {
    const auto [stamp, file] = record.split(' ');
    return record.empty() || stampOf(file.str()) == stamp;
  });
}

ProjectCache::ProjectCache(llvm::StringRef root) {
  if (const std::string all = cacheFolder(); !root.empty() && !all.empty())
    folder = fmt::format("{}/projects/{:016x}/", all, llvm::xxh3_64bits(root));
}

void ProjectCache::read(llvm::StringRef name, llvm::function_ref<void(llvm::StringRef)> use) const {
  if (folder.empty() || !fs::is_regular_file(folder + name))
    return;
  const auto file = llvm::MemoryBuffer::getFile(folder + name, /*IsText=*/false,
                                                /*RequiresNullTerminator=*/false);
  const llvm::StringRef all = file ? (*file)->getBuffer() : "";
  const llvm::StringRef bytes = all.drop_back(std::min(all.size(), sealSize));
  Seal seal;
  seal.add(bytes);
  if (all.ends_with(seal.text()))
    use(bytes);
}

// Unlike a user's file, an entry need not survive a loss of power, so nothing waits for the disk.
void ProjectCache::write(llvm::StringRef name, llvm::function_ref<void(Archive::Sink)> fill) const {
  if (folder.empty() || fs::create_directories(folder))
    return;
  int descriptor = -1;
  llvm::SmallString<128> pending;
  if (fs::createUniqueFile(folder + "pending-%%%%%%%%", descriptor, pending, fs::OF_None,
                           fs::owner_read | fs::owner_write))
    return;
  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  Seal seal;
  fill([&](llvm::StringRef block) {
    out << block;
    seal.add(block);
  });
  out << seal.text();
  out.close();
  if (out.has_error() || fs::rename(pending, folder + name))
    std::ignore = fs::remove(pending);
  out.clear_error();
}

std::vector<std::string> ProjectCache::names() const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end && !error;
       entry.increment(error))
    names.emplace_back(llvm::sys::path::filename(entry->path()));
  return names;
}

void ProjectCache::prune() {
  const std::string all = cacheFolder();
  if (all.empty())
    return;
  std::multimap<llvm::sys::TimePoint<>, std::pair<std::string, uint64_t>> byAge;
  uint64_t total = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(all + "/projects", error, /*follow_symlinks=*/false),
       end;
       entry != end && !error; entry.increment(error))
    if (const auto status = entry->status(); status && fs::is_regular_file(*status)) {
      byAge.insert({status->getLastModificationTime(), {entry->path(), status->getSize()}});
      total += status->getSize();
    }
  for (const auto &[file, size] : llvm::make_second_range(byAge))
    if (total > cacheCapacity() && !fs::remove(file)) {
      total -= size;
      std::ignore = fs::remove(llvm::sys::path::parent_path(file));
    }
}

} // namespace tidy
