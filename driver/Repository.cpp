#include "driver/Repository.h"

#include "driver/Git.h"
#include "lint/support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace tidy {

bool Repository::startsAt(const std::string &folder) {
  // In a submodule or a linked work tree, `.git` is a file that says where the rest is.
  return llvm::sys::fs::is_regular_file(folder + "/.git") ||
         llvm::sys::fs::exists(folder + "/.git/HEAD");
}

bool Repository::ignoresFolder() const {
  if (folder == top)
    return false;
  const std::string real = realPath(folder);
  const std::string name = "./" + llvm::sys::path::filename(real).str();
  // It fails if nothing matches.
  return !llvm::errorToBool(
      runGit(llvm::sys::path::parent_path(real), {"check-ignore", "--no-index", "--quiet", name})
          .takeError());
}

std::optional<bool> Repository::ignores(llvm::StringRef path) {
  if (!load(ignored, {"--others", "--ignored", "--exclude-standard", "--directory"}))
    return std::nullopt;
  const std::string name = relative(path);
  return llvm::binary_search(*ignored, name) || llvm::binary_search(*ignored, name + "/");
}

std::optional<bool> Repository::tracks(llvm::StringRef path) {
  if (!load(tracked, {"--cached"}))
    return std::nullopt;
  const std::string name = relative(path);
  const auto inside = llvm::lower_bound(*tracked, name + "/");
  return llvm::binary_search(*tracked, name) ||
         (inside != tracked->end() && inside->starts_with(name + "/"));
}

bool Repository::load(Listing &listing, std::vector<llvm::StringRef> options) {
  if (listing || !complaint.empty())
    return listing.has_value();
  options.insert(options.begin(), {"ls-files", "-z"});
  llvm::Expected<std::string> names = runGit(folder, options);
  if (!names) {
    complaint = llvm::toString(names.takeError());
    return false;
  }
  listing.emplace();
  for (const llvm::StringRef name : llvm::split(*names, '\0'))
    listing->push_back(name.str());
  llvm::sort(*listing);
  return true;
}

std::string Repository::relative(llvm::StringRef path) const {
  return path.substr(folder.size()).ltrim('/').str();
}

} // namespace tidy
