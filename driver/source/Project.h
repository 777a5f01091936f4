// Source files that are analysed as one program. After an edit, only what rests on it is redone.
#pragma once

#include "driver/source/Cache.h"
#include "driver/source/Memory.h"
#include "lint/settings/Baseline.h"
#include "lint/settings/Settings.h"
#include "passes/source/link/Company.h"
#include "passes/source/python/Document.h"
#include "passes/source/solve/Spread.h"

namespace tidy {

struct SourceFile {
  source::Language language = source::Language::Python;
  /// The text of Python, or the encoded unit of C++.
  std::string bytes;
  /// Why there are none.
  std::string error;
  python::Provider provider = python::Provider::File;
};

/// Code that runs on every step.
struct RootPlace {
  Location location;
  std::string what;
};

class Project {
public:
  /// The configurations are those of the files that will be asked about.
  Project(std::string root, llvm::ArrayRef<const Configuration *> configurations, bool usesCache);

  /// Adds or replaces a file, by its real path. From any thread, with a stack of `stackBytes`.
  void set(const std::string &path, SourceFile file);
  /// Forgets the files that are not among these.
  void keepOnly(llvm::ArrayRef<std::string> paths);
  /// Brings the analysis up to date, for reports on these files.
  void solve(llvm::ArrayRef<std::string> paths);

  /// From any thread, with a stack of `stackBytes`. Empty if the file is optional and there is
  /// nothing to say of it, since it uses no framework. What comments silence is added to
  /// `silenced`.
  std::optional<FileReport> reportOn(const std::string &path, const Configuration &configuration,
                                     bool isOptional = false,
                                     std::vector<Finding> *silenced = nullptr);
  /// As `source::offerSuppressions`, for findings in one file, by its real path.
  void offerSuppressions(llvm::MutableArrayRef<Finding> findings) const;
  /// For an editor: takes out of a report what the baseline holds. `wanted` are the files that were
  /// solved for.
  void hideKnownFindings(FileReport &report, const Baseline &baseline,
                         const Configuration &configuration, std::vector<std::string> wanted);
  std::vector<RootPlace> rootsIn(const std::string &path) const;
  /// Takes out the patterns of `roots` that fit a function.
  void dropFittingPatterns(std::vector<std::string> &patterns) const;
  /// The hash of the bytes that were set.
  uint64_t hashOf(const std::string &path) const { return files.at(path).hash; }
  /// As `solve` left it.
  const source::Program &linked() const { return *program; }
  /// Leaves what it has learnt in the cache.
  void save();

private:
  struct File {
    uint64_t hash = 0;
    std::vector<std::shared_ptr<const source::Module>> modules;
  };

  void forgetWhatChanged();
  std::vector<const source::Summary *> summarise(llvm::ArrayRef<source::Task> tasks);
  source::CheckedModule reportOn(const source::Module &module, const Configuration &configuration);

  const std::string root;
  const ProjectCache cache;
  /// Of the names that files set in one another, and of the files' own, which tell a library from a
  /// module of the project. A finding or a fix may rest on them.
  uint64_t namesHash = 0;
  source::SolverOptions options;
  std::string entryName;

  std::mutex lock;
  Memory memory;
  /// How many files, summaries and reports the cache lacks.
  size_t news = 0;
  std::map<std::string, File> files;
  std::optional<source::Program> program;
  source::ProgramFacts facts;
  source::Companies companies;
};

/// The folder of the repository that holds a path, or else of its nearest settings, Python project
/// or compilation database. Empty if there is none.
std::string markedRootOf(llvm::StringRef path);
std::string repositoryOf(llvm::StringRef path);

} // namespace tidy
