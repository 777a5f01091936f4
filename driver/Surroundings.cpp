#include "driver/Surroundings.h"

#include "driver/source/Project.h"
#include "lint/support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <set>

namespace tidy {
namespace {

namespace fs = llvm::sys::fs;
using llvm::sys::path::parent_path;

llvm::StringSet<> namesImportedByFile(const std::string &file) {
  const auto buffer = fs::is_regular_file(file) ? llvm::MemoryBuffer::getFile(file) : nullptr;
  return namesImportedBy(buffer && *buffer ? (*buffer)->getBuffer() : "");
}

class ProjectFinder {
public:
  ProjectFinder(llvm::ArrayRef<std::string> paths, const Options &options, const Overlay &edited)
      : options(options), edited(edited) {
    for (const std::string &given : paths)
      if (fs::is_directory(given))
        folders.push_back(realPath(given));
  }

  void add(const Input &input) {
    const std::string path = realPathOf(input.path);
    const auto given =
        llvm::find_if(folders, [&](const std::string &folder) { return liesIn(path, folder); });
    const std::string folder = given == folders.end() ? parent_path(path).str() : *given;
    std::string root = rootOf(folder);
    // A folder may hold several repositories.
    if (given != folders.end() && root.empty())
      root = rootOf(parent_path(path).str(), /*mustBeRepository=*/true);
    // What a project leaves out, such as an installed package, is no part of it.
    const bool isSearched = given != folders.end();
    if (root.empty() || !((isSearched && root == folder) || listingOf(root).contains(path) ||
                          (edited.contains(path) && !fs::exists(path)))) {
      root = topPackageOf(folder);
      if (!isSearched && !isPackage(root))
        addNeighbours(path);
      else if (!isSearched || root != folder)
        listingOf(root);
    }
    files[root].insert(path);
    // The roots of one file's settings must not decide what is found in another's.
    const Settings &settings = input.configuration->settings;
    projects[{root, settings.roots, settings.notRoots}].inputs.emplace_back(&input, path);
  }

  std::vector<Surroundings> finish() {
    std::vector<Surroundings> all;
    for (auto &[key, project] : projects) {
      const std::string &root = project.root = std::get<0>(key);
      project.files.assign(files[root].begin(), files[root].end());
      all.push_back(std::move(project));
    }
    return all;
  }

private:
  bool isPackage(llvm::StringRef folder) {
    const auto [known, isNew] = packageFolders.try_emplace(folder);
    return isNew ? known->second = fs::exists(folder + "/__init__.py") : known->second;
  }

  /// The outermost package around a folder, or else the folder.
  std::string topPackageOf(llvm::StringRef folder) {
    while (isPackage(folder) && isPackage(parent_path(folder)) && folder != "/")
      folder = parent_path(folder);
    return folder.str();
  }

  /// A folder has many files, and few of them are links.
  std::string realPathOf(const std::string &file) {
    if (fs::is_symlink_file(file))
      return realPath(file);
    std::string &folder = realFolders[parent_path(file)];
    if (folder.empty())
      folder = llvm::StringRef(realPath(parent_path(file).empty() ? "." : parent_path(file)))
                   .rtrim('/')
                   .str() +
               "/";
    return folder + llvm::sys::path::filename(file).str();
  }

  const std::string &rootOf(const std::string &folder, bool mustBeRepository = false) {
    const auto [known, isNew] = roots.try_emplace({folder, mustBeRepository});
    if (isNew)
      known->second = (mustBeRepository ? repositoryOf : markedRootOf)(folder + "/file");
    return known->second;
  }

  const std::set<std::string> &listingOf(const std::string &root) {
    if (listed.insert(root).second)
      addFolder(root, files[root]);
    return files[root];
  }

  void addFolder(const std::string &folder, std::set<std::string> &found) const {
    for (std::string &file : sourcesIn(folder, options))
      found.insert(fs::is_symlink_file(file) ? realPath(file) : std::move(file));
  }

  /// A folder that is no project may hold anything, so of Python only what imports connect counts.
  void addNeighbours(const std::string &path) {
    const std::string folder = parent_path(path).str();
    std::set<std::string> &found = files[folder];
    const auto [entry, isNew] = loose.try_emplace(folder);
    std::map<std::string, llvm::StringSet<>> &scripts = entry->second;
    std::error_code error;
    for (fs::directory_iterator item(folder, error), end; isNew && item != end && !error;
         item.increment(error))
      if (python::isPython(item->path()))
        scripts[item->path()] = namesImportedByFile(item->path());
      else if (isCompiled(item->path()))
        found.insert(realPath(item->path()));
    for (const auto &[file, text] : edited)
      if (isNew && parent_path(file) == folder)
        scripts[file] = namesImportedBy(text);
    for (std::vector<std::string> open = {path}; !open.empty();) {
      const std::string file = std::move(open.back());
      open.pop_back();
      const auto script = scripts.extract(file);
      if (!script)
        continue;
      found.insert(realPath(file));
      for (const auto &[other, names] : scripts)
        if (names.contains(llvm::sys::path::stem(file)) ||
            script.mapped().contains(llvm::sys::path::stem(other)))
          open.push_back(other);
      for (const llvm::StringRef name : script.mapped().keys())
        if (const std::string package = folder + "/" + name.str();
            !name.contains('/') && fs::is_directory(package) && !fs::is_symlink_file(package) &&
            packages.insert(package).second)
          addFolder(package, found);
    }
  }

  const Options &options;
  const Overlay &edited;
  std::vector<std::string> folders;
  std::map<std::pair<std::string, bool>, std::string> roots;
  llvm::StringMap<bool> packageFolders;
  llvm::StringMap<std::string> realFolders;
  std::set<std::string> listed;
  std::set<std::string> packages;
  /// By folder, the scripts that no input is connected to yet, with the names that they import.
  std::map<std::string, std::map<std::string, llvm::StringSet<>>> loose;
  std::map<std::string, std::set<std::string>> files;
  std::map<std::tuple<std::string, std::vector<std::string>, std::vector<std::string>>,
           Surroundings>
      projects;
};

} // namespace

llvm::StringSet<> namesImportedBy(llvm::StringRef script) {
  llvm::StringSet<> names;
  for (const llvm::StringRef line : llvm::split(script, '\n')) {
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(line.contains("import ") ? line : "", words, " \t\r,.;()\"\\\xFF");
    names.insert_range(words);
  }
  return names;
}

std::vector<Surroundings> findSurroundings(llvm::ArrayRef<Input> inputs,
                                           llvm::ArrayRef<std::string> given,
                                           const Options &options, const Overlay &edited) {
  ProjectFinder finder(given, options, edited);
  for (const Input &input : inputs)
    if (input.isSource())
      finder.add(input);
  return finder.finish();
}

} // namespace tidy
