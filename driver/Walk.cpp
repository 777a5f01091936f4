#include "driver/Walk.h"

#include "driver/Includes.h"
#include "driver/Repository.h"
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
  /// Whether the folder is searched only for the list of what is ignored.
  bool isIgnored = false;

  void limitTo(Share share) {
    models = std::max(models, share);
    code = std::max(code, share);
  }
};

bool isEnvironment(const std::string &folder) {
  return fs::exists(folder + "/pyvenv.cfg") || fs::exists(folder + "/conda-meta");
}

void narrowFor(const std::string &folder, Reach &reach) {
  if (llvm::is_contained({"site-packages", "node_modules"}, path::filename(folder)))
    reach.limitTo(Share::None);
  else if (isEnvironment(folder))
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
  FolderWalk(llvm::StringRef folder, ExclusionTest isExcluded, IgnoredFiles wanted)
      : isExcluded(isExcluded), wanted(wanted), project(realPath(folder)) {
    const std::string start = absolutePath(folder);
    llvm::StringRef top = start;
    while (!top.empty() && !Repository::startsAt(top.str()))
      top = path::parent_path(top);
    if (top.empty())
      return;
    project = realPath(top);
    if (top == start)
      return;
    WorkTree &tree = trees.emplace_back(Repository(top.str(), start));
    isSubfolder = true;
    tree.isAllIgnored = tree.git.ignoresFolder();
    for (size_t end = top.size(); end < start.size() && !tree.isAllIgnored;
         end = start.find('/', end + 1))
      addIgnoreFile(start.substr(0, end));
  }

  llvm::Expected<FolderContents> run(const std::string &folder) {
    if (llvm::Error error = walk(folder, {}))
      return error;
    if (!trees.empty())
      leaveWorkTree();
    llvm::sort(found.files);
    llvm::sort(found.ignored);
    std::ranges::sort(found.omissions, {}, &Omission::path);
    return std::move(found);
  }

private:
  struct WorkTree {
    Repository git;
    /// A folder that is named is searched even if git ignores it, by its own `.gitignore` files.
    bool isAllIgnored = false;
    /// Where git gives no answer, the first thing that was left out, and would not be if tracked.
    std::string doubt;
  };

  llvm::Error walk(const std::string &folder, Reach reach) {
    const std::string whole = absolutePath(folder);
    const bool isRepository = Repository::startsAt(whole);
    if (isRepository)
      trees.emplace_back(Repository(whole, whole));
    addIgnoreFile(whole);
    std::error_code failure;
    for (fs::directory_iterator entry(folder, failure, /*follow_symlinks=*/false), end;
         entry != end && !failure; entry.increment(failure))
      if (llvm::Error error = visit(
              *entry, pathBeside(whole + "/.gitignore", path::filename(entry->path())), reach))
        return error;
    ignoreFiles.pop_back();
    if (isRepository)
      leaveWorkTree();
    if (failure && !reach.isIgnored)
      omit(folder, "cannot list the folder: " + failure.message(), /*isFailure=*/true);
    return llvm::Error::success();
  }

  llvm::Error visit(const fs::directory_entry &entry, llvm::StringRef whole, Reach reach) {
    const std::string &file = entry.path();
    const llvm::StringRef name = path::filename(file);
    const bool isLink = entry.type() == fs::file_type::symlink_file;
    const bool isDangling = isLink && !fs::exists(file);
    const bool isFolder = entry.type() == fs::file_type::directory_file ||
                          (isDangling ? mayBeUnmounted(file) : isLink && fs::is_directory(file));
    const bool isModel = !isFolder && hasModelExtension(name);
    if (name == ".git" || (!isFolder && !isModel && !isCompiled(name) && !python::isPython(file)))
      return llvm::Error::success();

    if (isFolder)
      narrowFor(file, reach);
    if (name.starts_with("."))
      reach.limitTo(Share::Tracked);
    if (reach.isIgnored)
      return listIgnored(file, isFolder, isLink, reach);
    const Reach unlessIgnored = reach;
    const bool isPlainModel = isModel && reach.models == Share::All;
    if (isIgnored(whole, isFolder, isLink))
      reach.limitTo(Share::Tracked);
    const Share share = isFolder || isModel ? reach.models : reach.code;
    // Empty where there is no telling what is tracked.
    std::optional<bool> isOwn = share == Share::All;
    if (share == Share::Tracked && !trees.empty())
      isOwn = trees.back().git.tracks(whole);
    else if (share == Share::Tracked && isPlainModel)
      isOwn.reset();
    if (isOwn == false)
      return listIgnored(file, isFolder, isLink, unlessIgnored);
    llvm::Expected<bool> isLeftOut = isExcluded(file, isFolder);
    if (!isLeftOut || *isLeftOut)
      return isLeftOut.takeError();

    if (!isOwn.has_value())
      noteDoubt(file, isFolder);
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

  /// `reach` is what would hold if nothing were ignored.
  llvm::Error listIgnored(const std::string &file, bool isFolder, bool isLink, Reach reach) {
    const bool isCode = !isFolder && !hasModelExtension(file);
    const bool isWanted =
        wanted == IgnoredFiles::All ||
        (wanted != IgnoredFiles::None && isSubfolder && trees.size() == 1 && !isCode);
    if (!isWanted || (isCode ? reach.code : reach.models) != Share::All ||
        (isFolder && (isLink || Repository::startsAt(file))))
      return llvm::Error::success();
    // Settings that cannot be read are no concern in a folder that is not checked.
    if (llvm::expectedToOptional(isExcluded(file, isFolder)).value_or(false))
      return llvm::Error::success();
    reach.isIgnored = true;
    if (isFolder)
      return walk(file, reach);
    if (isCompiled(file) ? Includes(file).usersOfTorch().contains(file) : mayBeChecked(file))
      found.ignored.push_back(path::remove_leading_dotslash(file).str());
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

  void noteDoubt(const std::string &file, bool isFolder) {
    if (trees.empty())
      omit(file, "`.gitignore` matches it, and there is no repository to say whether it is "
                 "tracked; name it to check it, or add it to `exclude`");
    else if (std::set<fs::UniqueID> seen;
             trees.back().doubt.empty() &&
             (isFolder ? !isEnvironment(file) && mayHoldInput(file, seen) : mayBeChecked(file)))
      trees.back().doubt = path::remove_leading_dotslash(file);
  }

  void leaveWorkTree() {
    if (const WorkTree &tree = trees.back(); !tree.doubt.empty())
      omit(displayedPath(tree.git.top + "/.git"),
           fmt::format("what is ignored or hidden, such as `{0}`, was left out though it may be "
                       "tracked ({1}); make `git status` work here, or add `{0}` to `exclude`",
                       tree.doubt, tree.git.complaint));
    trees.pop_back();
  }

  void addIgnoreFile(const std::string &folder) {
    PathPatterns &patterns = ignoreFiles.emplace_back(folder);
    const std::string file = folder + "/.gitignore";
    auto buffer = fs::is_regular_file(file) ? llvm::MemoryBuffer::getFile(file) : nullptr;
    llvm::StringRef text = buffer && *buffer ? (*buffer)->getBuffer() : "";
    text.consume_front("\xEF\xBB\xBF");
    // To git, a malformed pattern matches nothing.
    for (llvm::StringRef line : llvm::split(text, '\n'))
      llvm::consumeError(patterns.add(line.rtrim('\r')));
  }

  bool isIgnored(llvm::StringRef file, bool isFolder, bool isLink) {
    const std::optional<bool> byGit =
        trees.empty() || trees.back().isAllIgnored ? std::nullopt : trees.back().git.ignores(file);
    // To git a link is no folder, but whoever ignores `data/` means a link of that name too.
    if (byGit.has_value() && (*byGit || !isLink || !isFolder))
      return *byGit;
    for (const PathPatterns &patterns : llvm::reverse(ignoreFiles))
      if (const std::optional<bool> decided = patterns.decide(file, isFolder))
        return *decided;
    return false;
  }

  ExclusionTest isExcluded;
  IgnoredFiles wanted;
  bool isSubfolder = false;
  /// The real path of the repository, or else of the folder that is searched.
  std::string project;
  /// For where git does not decide. Each overrides those before it.
  std::vector<PathPatterns> ignoreFiles;
  /// The innermost is last.
  std::vector<WorkTree> trees;
  FolderContents found;
};

} // namespace

llvm::Expected<FolderContents> searchFolder(llvm::StringRef folder, ExclusionTest isExcluded,
                                            IgnoredFiles wanted) {
  return FolderWalk(folder, isExcluded, wanted).run(folder.str());
}

} // namespace tidy
