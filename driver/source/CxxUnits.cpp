#include "driver/source/CxxUnits.h"

#include "lint/support/Archive.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/xxhash.h"

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;

constexpr llvm::StringRef unitPrefix = "unit-";

/// The real path of the source and what it was lowered with, and then the result.
using StoredUnit = std::pair<std::pair<std::string, std::string>, SourceResult>;

llvm::Expected<SourceResult> runWorker(const SourceJob &job) {
  static const std::string worker =
      llvm::sys::path::parent_path(fs::getMainExecutable(nullptr, nullptr)).str() +
      "/tensor-tidy-cxx";
  llvm::SmallString<128> request;
  llvm::SmallString<128> answer;
  std::error_code error = fs::createTemporaryFile("tensor-tidy", "job", request);
  const llvm::FileRemover removeRequest(request);
  if (!error)
    error = fs::createTemporaryFile("tensor-tidy", "result", answer);
  const llvm::FileRemover removeAnswer(answer);
  if (error)
    return makeError("cannot make a temporary file: {}", error.message());
  if (llvm::Error failure = replaceFile(request, Archive::write(job)))
    return failure;

  std::string problem;
  bool isMissing = false;
  const int status =
      llvm::sys::ExecuteAndWait(worker, {worker}, std::nullopt, {request.str(), answer.str(), ""},
                                0, 0, &problem, &isMissing);
  if (isMissing)
    return makeError("cannot run {}, which checks C++: {}", worker, problem);
  SourceResult result;
  auto bytes = llvm::MemoryBuffer::getFile(answer);
  if (status != 0 || !bytes || !Archive::read((*bytes)->getBuffer(), result))
    return makeError("the C++ front end stopped ({}); the file may be nested too deeply",
                     problem.empty() ? fmt::format("status {}", status) : problem);
  return result;
}

/// All that a result depends on, apart from the files that it lists.
std::string circumstancesOf(const SourceJob &job) {
  std::vector<std::string> parts = {absolutePath(job.path), Archive::write(job.flags),
                                    job.flags               ? absolutePath(".")
                                    : job.buildPath.empty() ? findCompilationDatabase(job.path)
                                                            : absolutePath(job.buildPath)};
  for (const char *variable :
       {"CPATH", "CPLUS_INCLUDE_PATH", "HOME", "LIBTORCH", "PATH", "Torch_DIR", "Torch_ROOT",
        "VIRTUAL_ENV", "CONDA_PREFIX", "CMAKE_PREFIX_PATH"})
    parts.push_back(llvm::sys::Process::GetEnv(variable).value_or(""));
  for (const llvm::StringRef name : {"libtorch", "third_party/libtorch", ".venv", "venv"})
    parts.push_back(findAbove(job.path, name));
  return Archive::write(parts);
}

} // namespace

bool CxxUnits::isCurrent(const SourceResult &result, const Overlay &overlay) {
  // A stamp can miss a change in the instant after it was taken, which the user's files may see.
  for (const auto &[file, hash] : result.files) {
    const auto bytes = fs::is_regular_file(file) ? llvm::MemoryBuffer::getFile(file) : nullptr;
    if (overlay.contains(file) || !bytes || !*bytes ||
        llvm::xxh3_64bits((*bytes)->getBuffer()) != hash)
      return false;
  }
  if (!stampsHold(result.stamps))
    return false;
  const std::scoped_lock guard(lock);
  const auto [known, isNew] = headers.try_emplace(llvm::xxh3_64bits(result.headerStamps));
  if (isNew)
    known->second = stampsHold(result.headerStamps);
  return known->second;
}

SourceResult CxxUnits::lower(const SourceJob &job) {
  const std::pair key(realPath(job.path), circumstancesOf(job));
  const std::string name = fmt::format("{}{:016x}", unitPrefix, llvm::xxh3_64bits(key.first));
  StoredUnit stored;
  bool isFound = false;
  cache.read(name, [&](llvm::StringRef bytes) { isFound = Archive::read(bytes, stored); });
  SourceResult &result = stored.second;
  if (isFound && stored.first == key && (job.isOptional || !result.isSkipped) &&
      isCurrent(result, job.overlay)) {
    if (job.isOptional && result.isGuessed)
      result = {.isSkipped = true};
  } else if (llvm::Error error = runWorker(job).moveInto(result)) {
    result = {.error = llvm::toString(std::move(error))};
  } else if (stored.first = key;
             !result.stamps.empty() && llvm::none_of(result.files, [&](const auto &file) {
               return job.overlay.contains(file.first);
             })) {
    cache.write(name, [&](Archive::Sink sink) { Archive::write(stored, sink); });
  }
  result.stamps = result.headerStamps = std::string();
  return std::move(result);
}

std::map<std::string, SourceResult> CxxUnits::allCached() {
  std::map<std::string, SourceResult> all;
  for (const std::string &name : cache.names())
    if (name.starts_with(unitPrefix))
      cache.read(name, [&](llvm::StringRef bytes) {
        if (StoredUnit stored; Archive::read(bytes, stored) && !stored.second.unit.empty() &&
                               isCxxSource(stored.first.first) && isCurrent(stored.second, {}))
          all[stored.first.first] = std::move(stored.second);
      });
  return all;
}

} // namespace tidy
