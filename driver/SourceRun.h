// Checks source files, project by project, and fixes them.
#pragma once

#include "driver/ProjectRun.h"
#include "fixits/text/EditedText.h"

#include <deque>
#include <set>

namespace tidy {

class SourceRun {
public:
  /// Checks those of the inputs that are no models.
  SourceRun(llvm::ArrayRef<Input> inputs, const Options &options);
  /// Checks other text than the files hold, and leaves the cache as it is.
  SourceRun(std::vector<Surroundings> surroundings, Overlay texts, const Options &options);

  ~SourceRun();

  /// Fixes in memory, and checks again, until no fix is left.
  void fix();
  /// The same with comments that suppress the findings, but for those that `takeOutKnown` removes
  /// from the reports. Returns why each of the others is left.
  std::vector<std::string>
  suppress(llvm::function_ref<void(std::vector<FileReport> &)> takeOutKnown);
  /// How many fixes were applied, or comments written.
  size_t fixCount() const;
  /// Replaces each changed file, or notes why it cannot.
  void writeFixes();
  std::string diff() const;

  /// One for each file that was not passed over. A header's finding is in the first that has it.
  std::vector<FileReport> reports() const;
  std::set<std::string> remarks() const;
  /// With `--show-roots`: a line for each, in order.
  std::vector<std::string> roots() const;
  /// Those of these patterns for roots that fit no function of any project.
  std::vector<std::string> unfitting(std::vector<std::string> patterns) const;
  /// Why fixes were not applied.
  std::vector<std::string> errors;

private:
  void run();
  /// The findings of the rules that are on, each once, with real paths.
  std::vector<FileReport> merged() const;
  std::vector<Finding> withSuppressions(std::vector<FileReport> reports) const;
  std::map<std::string, size_t> applyRound(llvm::ArrayRef<Finding> findings);
  /// `findings` gives those of the latest check, with real paths. False if the limit was reached.
  bool applyRounds(int limit, llvm::function_ref<std::vector<Finding>()> findings);
  /// Lets the files that each got the same function import one copy of it.
  void shareFunctions();
  bool load(const std::string &file);

  const Options &options;
  std::deque<ProjectRun> projects;
  /// In the order of the inputs.
  std::vector<CheckedFile> checked;
  /// The files that have fixes, by their real paths, as they are on disk and as they are now.
  std::map<std::string, std::string> originals;
  Overlay overlay;
  /// Those that the fixes create, with the files that then import each.
  std::map<std::string, std::vector<std::string>> created;
  std::map<std::string, size_t> fixCounts;
  bool hasUsedAllRounds = false;
  /// Those that must take no more fixes.
  std::set<std::string> frozen;
};

} // namespace tidy
