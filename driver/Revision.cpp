#include "driver/Revision.h"

#include "driver/Git.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>

namespace tidy {
namespace {

/// Empty if git fails.
std::string lineFromGit(llvm::StringRef folder, llvm::ArrayRef<llvm::StringRef> arguments) {
  const std::string answer = llvm::expectedToOptional(runGit(folder, arguments)).value_or("");
  return llvm::StringRef(answer).rtrim('\n').str();
}

/// The file that a pointer of Git LFS stands for, if this machine has it; else the bytes as they
/// are. Asking Git LFS itself might start a download.
std::string throughLfs(llvm::StringRef repository, llvm::StringRef bytes) {
  if (!bytes.starts_with(lfsPointerStart))
    return bytes.str();
  const llvm::StringRef id = bytes.split("\noid sha256:").second.take_while(llvm::isHexDigit);
  const auto stored = llvm::MemoryBuffer::getFile(fmt::format(
      "{}/lfs/objects/{}/{}/{}",
      lineFromGit(repository, {"rev-parse", "--path-format=absolute", "--git-common-dir"}),
      id.substr(0, 2), id.substr(2, 2), id));
  return (stored ? (*stored)->getBuffer() : bytes).str();
}

} // namespace

llvm::Expected<Revision> Revision::open(const std::string &folder, const std::string &name) {
  llvm::Expected<std::string> top = runGit(folder, {"rev-parse", "--show-toplevel"});
  if (!top)
    return makeError("`--since` needs a git repository; {}", llvm::toString(top.takeError()));
  Revision revision;
  revision.top = realPath(llvm::StringRef(*top).rtrim('\n'));
  const std::string commit = lineFromGit(
      revision.top, {"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"});
  // Before the first commit, everything is new.
  if (commit.empty() && name == "HEAD")
    return revision;
  if (commit.empty())
    return makeError("this repository has no revision `{}`; if it is a shallow clone, as in CI, "
                     "fetch that revision first",
                     name);
  const std::string fork = lineFromGit(revision.top, {"merge-base", commit, "HEAD"});
  revision.isAncestor = !fork.empty();
  if (llvm::Error error = revision.addTree(revision.top, fork.empty() ? commit : fork))
    return error;
  return revision;
}

llvm::Error Revision::addTree(const std::string &repository, llvm::StringRef commit) {
  std::string tree;
  std::string different;
  if (llvm::Error error = runGit(repository, {"ls-tree", "-r", "-z", commit}).moveInto(tree))
    return error;
  if (llvm::Error error = runGit(repository, {"diff", "--name-only", "-z", "--no-renames",
                                              "--no-ext-diff", "--ignore-submodules", commit, "--"})
                              .moveInto(different))
    return error;
  // Each is "MODE TYPE ID\tPATH".
  for (llvm::StringRef record : llvm::split(tree, '\0')) {
    const auto [head, name] = record.split('\t');
    const std::string path = repository + "/" + name.str();
    const llvm::StringRef id = head.rsplit(' ').second;
    if (head.starts_with("100"))
      blobs[path] = {id.str(), repository};
    // If a submodule lacks that commit, its files count as new.
    else if (head.starts_with("160000") && llvm::sys::fs::exists(path + "/.git"))
      llvm::consumeError(addTree(path, id));
  }
  for (llvm::StringRef name : llvm::split(different, '\0'))
    if (std::string path = repository + "/" + name.str(); has(path))
      changed.insert(std::move(path));
  return llvm::Error::success();
}

llvm::Expected<std::vector<std::string>> Revision::read(llvm::ArrayRef<std::string> paths) const {
  std::map<llvm::StringRef, std::vector<size_t>> byRepository;
  for (const auto &[index, path] : llvm::enumerate(paths))
    byRepository[blobs.at(path).repository].push_back(index);
  std::vector<std::string> contents(paths.size());
  for (const auto &[repository, indices] : byRepository) {
    std::string ids;
    for (const size_t index : indices)
      ids += blobs.at(paths[index]).id + "\n";
    llvm::Expected<std::string> answer = runGit(repository, {"cat-file", "--batch"}, ids);
    if (!answer)
      return answer.takeError();
    // Each is "ID blob SIZE\nCONTENTS\n".
    llvm::StringRef rest = *answer;
    for (const size_t index : indices) {
      const auto [head, tail] = rest.split('\n');
      size_t size = 0;
      if (!llvm::to_integer(head.rsplit(' ').second, size, 10))
        return makeError("git does not have what {} held", displayedPath(paths[index]));
      contents[index] = throughLfs(repository, tail.take_front(size));
      rest = tail.substr(size + 1);
    }
  }
  return contents;
}

} // namespace tidy
