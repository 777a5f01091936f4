// The Python files that an editor has open, within the projects that they belong to.
#pragma once

#include "driver/Inputs.h"
#include "driver/source/Project.h"

#include <set>

namespace tidy {

class Workspace {
public:
  explicit Workspace(const Options &options) : options(options) {}

  /// Opens the file, if it is not open. It need not be on disk.
  void edit(llvm::StringRef path, std::string text, python::Provider provider);
  void close(llvm::StringRef path);
  /// For when settings, or files that are not open, may have changed.
  void readAgain() { isStale = true; }
  /// Of an open file, with the findings of the rules that are on and that the baseline lacks.
  FileReport reportOn(llvm::StringRef path);
  /// The edits that suppress a finding of the latest report on that file, or why there are none.
  Fix suppressionOf(llvm::StringRef path, const Finding &finding) const;

private:
  struct Loaded {
    Loaded(std::string root, llvm::ArrayRef<const Configuration *> configurations, bool usesCache)
        : project(std::move(root), configurations, usesCache) {}
    Project project;
    std::vector<std::string> open;
    bool isSolved = false;
    bool isSaved = false;
  };
  struct File {
    std::string text;
    python::Provider provider = python::Provider::Editor;
    std::string realPath;
    std::shared_ptr<const Configuration> configuration;
    std::string error;
    /// Null if the file is excluded, or has an error in its settings.
    Loaded *loaded = nullptr;
  };

  /// False if the file is not to be checked.
  bool configure(llvm::StringRef path, File &file) const;
  void load();
  /// Null if the settings name none.
  llvm::Expected<const Baseline *> baselineOf(const File &file);
  static void give(const File &file);

  const Options &options;
  std::map<std::string, File, std::less<>> files;
  /// By the root and the digests of the configurations.
  std::map<std::pair<std::string, std::set<uint64_t>>, std::unique_ptr<Loaded>> projects;
  /// By path, each with the stamp of its file.
  std::map<std::string, std::pair<std::string, Baseline>> baselines;
  bool isStale = false;
};

} // namespace tidy
