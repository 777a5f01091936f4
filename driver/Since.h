// `--since`: the findings of a git revision, as a baseline that nobody has to keep. The old files
// are checked with today's settings and compile commands, so only the code makes a difference.
#pragma once

#include "driver/Inputs.h"
#include "driver/Revision.h"
#include "driver/SideRun.h"
#include "lint/report/Report.h"
#include "lint/settings/Baseline.h"

#include "llvm/ADT/DenseSet.h"

namespace tidy {

class Since {
public:
  /// A hook names a commit's files, but their faults may show in any other. So there, this widens
  /// the paths to the working folder.
  static llvm::Expected<Since> open(Options &options);

  /// Those of the report's findings that the revision had too. `known` are those of a baseline.
  llvm::DenseSet<const Finding *> earlierFindings(llvm::ArrayRef<Input> inputs,
                                                  const Report &report,
                                                  const llvm::DenseSet<const Finding *> &known);
  /// For a hook with a baseline: the errors and warnings in the rest of the project that are not
  /// `known`, and that this commit has caused. Outside a repository, none.
  static std::vector<FileReport> causedByCommit(const SideRun &rest, const Options &options,
                                                const llvm::DenseSet<const Finding *> &known);
  /// A file that could not be checked then either is still named, but fails the run no more.
  void excuseEarlierErrors(Report &report) const;

private:
  Since(Revision revision, const Options &options)
      : revision(std::move(revision)), options(&options) {}

  bool isAdded(const std::string &path) const;
  bool isAsItWas(const std::string &model) const;
  std::vector<FileReport> checkEarlierSources(llvm::ArrayRef<Input> inputs) const;
  FileReport checkEarlierModel(const Input &model) const;

  Revision revision;
  const Options *options;
  /// In a hook, the real paths of the commit's files.
  std::optional<llvm::StringSet<>> committed;
  /// The real paths of the files that had an error, and have not changed.
  llvm::StringSet<> broken;
};

} // namespace tidy
