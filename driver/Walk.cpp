#include "driver/Walk.h"

#include "driver/GitIndex.h"
#include "driver/graph/Formats.h"
#include "driver/source/SourceJob.h"
#include "lint/settings/PathPatterns.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "passes/source/python/Document.h"
#include "passes/source/python/Lower.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <filesystem>
#include <set>

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

/// Which files of a folder are the project's own. Each is less than the one before.
enum class Share : uint8_t { All, Tracked, None };

struct Reach {
  Share models = Share::All;
  Share code = Share::All;

  void limitTo(Share share) {
    models = std::max(models, share);
    code = std::max(code, share);
  }
};

void narrowFor(const std::string &folder, Reach &reach) {
  if (llvm::is_contained({"site-packages", "node_modules"}, path::filename(folder)))
    reach.limitTo(Share::None);
  else if (fs::exists(folder + "/pyvenv.cfg") || fs::exists(folder + "/conda-meta"))
    reach.limitTo(Share::Tracked);
  else if (fs::exists(folder + "/include/ATen/ATen.h"))
    reach.code = Share::None;
  else if (fs::exists(folder + "/CMakeCache.txt"))
    reach.code = std::max(reach.code, Share::Tracked);
}

bool mayBeChecked(const std::string &file) {
  if (!python::isPython(file))
    return hasModelExtension(file) || isCompiled(file);
  auto buffer = fs::is_regular_file(file) ? llvm::MemoryBuffer::getFile(file) : nullptr;
  return !buffer || !*buffer || python::mayUseFramework((*buffer)->getBuffer()) ||
         isLfsPointer(file);
}

/// Whether a search of the folder, and of those that its links lead to, may find anything.
bool mayHoldInput(const std::string &folder, std::set<fs::UniqueID> &seen) {
  if (fs::UniqueID id{}; !fs::getUniqueID(folder, id) && !seen.insert(id).second)
    return false;
  std::error_code failure;
  for (fs::directory_iterator entry(realPath(folder), failure, /*follow_symlinks=*/false), end;
       entry != end && !failure; entry.increment(failure)) {
    const std::string &file = entry->path();
    if (path::filename(file).starts_with("."))
      continue;
    if (entry->type() == fs::file_type::regular_file || !fs::is_directory(file)) {
      if (mayBeChecked(file))
        return true;
      continue;
    }
    Reach reach;
    narrowFor(file, reach);
    if (reach.models == Share::All && mayHoldInput(file, seen))
      return true;
  }
  return static_cast<bool>(failure);
}

class FolderWalk {
public:
  FolderWalk(llvm::StringRef folder, ExclusionTest isExcluded)
      : isExcluded(isExcluded), project(realPath(folder)) {
    const std::string start = absolutePath(folder);
    const std::string repository = findAbove(start + "/.git", {".git"});
    if (repository.empty())
      return;
    const llvm::StringRef top = path::parent_path(repository);
    project = realPath(top);
    if (top != start)
      enterRepository(top.str());
    if (llvm::SmallString<128> home; path::user_config_directory(home))
      addIgnoreFile(top, home + "/git/ignore");
    addIgnoreFile(top, repository + "/info/exclude");
    for (size_t end = top.size(); end < start.size(); end = start.find('/', end + 1))
      addIgnoreFile(start.substr(0, end), start.substr(0, end) + "/.gitignore");
  }

  llvm::Error walk(const std::string &folder, Reach reach) {
    const std::string whole = absolutePath(folder);
    const bool isRepository = fs::exists(folder + "/.git");
    if (isRepository)
      enterRepository(whole);
    addIgnoreFile(whole, folder + "/.gitignore");
    std::error_code failure;
    for (fs::directory_iterator entry(folder, failure, /*follow_symlinks=*/false), end;
         entry != end && !failure; entry.increment(failure))
      if (llvm::Error error = visit(
              *entry, pathBeside(whole + "/.gitignore", path::filename(entry->path())), reach))
        return error;
    ignoreFiles.pop_back();
    if (isRepository)
      repositories.pop_back();
    if (failure)
      omit(folder, "cannot list the folder: " + failure.message(), /*isFailure=*/true);
    return llvm::Error::success();
  }

  FolderContents found;

private:
  llvm::Error visit(const fs::directory_entry &entry, llvm::StringRef whole, Reach reach) {
    const std::string &file = entry.path();
    const llvm::StringRef name = path::filename(file);
    const bool isLink = entry.type() == fs::file_type::symlink_file;
    const bool isDangling = isLink && !fs::exists(file);
    const bool isFolder = entry.type() == fs::file_type::directory_file ||
                          (isDangling ? mayBeUnmounted(file) : isLink && fs::is_directory(file));
    const bool isModel = !isFolder && hasModelExtension(name);
    if (!isFolder && !isModel && !isCompiled(name) && !python::isPython(file))
      return llvm::Error::success();

    if (isFolder)
      narrowFor(file, reach);
    if (name.starts_with("."))
      reach.limitTo(Share::Tracked);
    // With no repository, as in an archive of one, there is no telling what is tracked.
    const bool isDoubtful = isModel && reach.models == Share::All && repositories.empty();
    if (isIgnored(whole, isFolder))
      reach.limitTo(Share::Tracked);
    const Share share = isFolder || isModel ? reach.models : reach.code;
    const bool isOwn = share == Share::All || (share == Share::Tracked && !repositories.empty() &&
                                               repositories.back().tracks(whole));
    if (!isOwn && !isDoubtful)
      return llvm::Error::success();
    llvm::Expected<bool> isLeftOut = isExcluded(file, isFolder);
    if (!isLeftOut || *isLeftOut)
      return isLeftOut.takeError();

    if (!isOwn)
      omit(file, "`.gitignore` matches it, and there is no repository to say whether it is "
                 "tracked; name it to check it, or add it to `exclude`");
    else if (!isFolder)
      found.files.push_back(path::remove_leading_dotslash(file).str());
    else if (isDangling)
      omit(file, "it is a link to a place outside the project that is not there; mount it, mend "
                 "it, or add it to `exclude`");
    else if (!isLink)
      return walk(file, reach);
    else if (std::set<fs::UniqueID> seen; mayHoldInput(file, seen))
      omit(file, "it is a link to a folder; name it to check it, or add it to `exclude`");
    return llvm::Error::success();
  }

  /// A link to nothing may be meant for a folder on another disk, unless it stays in the project.
  bool mayBeUnmounted(const std::string &link) const {
    std::error_code failure;
    const std::string target = std::filesystem::read_symlink(link, failure);
    return !path::has_extension(link) && !liesIn(realPath(pathBeside(link, target)), project);
  }

  void omit(llvm::StringRef file, std::string reason, bool isFailure = false) {
    found.omissions.push_back(
        {path::remove_leading_dotslash(file).str(), std::move(reason), isFailure});
  }

  void enterRepository(const std::string &top) {
    if (llvm::Error error = GitIndex::read(top).moveInto(repositories.emplace_back()))
      omit(displayedPath(top + "/.git"),
           fmt::format("cannot read git's index ({}), so tracked files that are ignored or hidden "
                       "were not found; name them to check them",
                       llvm::toString(std::move(error))));
  }

  void addIgnoreFile(llvm::StringRef folder, const llvm::Twine &file) {
    PathPatterns &patterns = ignoreFiles.emplace_back(folder.str());
    auto buffer = fs::is_regular_file(file) ? llvm::MemoryBuffer::getFile(file) : nullptr;
    llvm::StringRef text = buffer && *buffer ? (*buffer)->getBuffer() : "";
    text.consume_front("\xEF\xBB\xBF");
    // To git, a malformed pattern matches nothing.
    for (llvm::StringRef line : llvm::split(text, '\n'))
      llvm::consumeError(patterns.add(line.rtrim('\r')));
  }

  bool isIgnored(llvm::StringRef file, bool isFolder) const {
    for (const PathPatterns &patterns : llvm::reverse(ignoreFiles))
      if (const std::optional<bool> decided = patterns.decide(file, isFolder))
        return *decided;
    return false;
  }

  ExclusionTest isExcluded;
  /// The real path of the repository, or else of the folder that is searched.
  std::string project;
  /// Each overrides those before it.
  std::vector<PathPatterns> ignoreFiles;
  /// The innermost is last.
  std::vector<GitIndex> repositories;
};

} // namespace

llvm::Expected<FolderContents> searchFolder(llvm::StringRef folder, ExclusionTest isExcluded) {
  FolderWalk walker(folder, isExcluded);
  if (llvm::Error error = walker.walk(folder.str(), {}))
    return error;
  llvm::sort(walker.found.files);
  std::ranges::sort(walker.found.omissions, {}, &Omission::path);
  return std::move(walker.found);
}

} // namespace tidy
