// Checks source files in parallel, and fixes them.
#pragma once

#include "driver/Inputs.h"
#include "driver/source/SourceJob.h"
#include "fixits/text/EditedText.h"

#include <set>

namespace tidy {

class SourceRun {
public:
  /// Checks those of the inputs that are no models.
  SourceRun(llvm::ArrayRef<Input> inputs, const Options &options);

  /// Fixes in memory, and checks again, until no fix is left.
  void fix();
  size_t fixCount() const;
  /// Replaces each changed file, or notes why it cannot.
  void writeFixes();
  std::string diff() const;

  /// One for each file that was not passed over. A header's finding is in the first that has it.
  std::vector<FileReport> reports() const;
  std::set<std::string> remarks() const;
  /// Why fixes were not applied.
  std::vector<std::string> errors;

private:
  struct Unit {
    const Input *input;
    SourceResult result;
    /// Of a header that is named: whether one of the sources includes it.
    bool isIncluded = false;
  };

  void run(llvm::ArrayRef<Unit *> pending) const;
  SourceResult runOne(const Input &input) const;
  SourceResult runPython(const Input &input) const;
  /// The findings of the rules that are on, each once, with real paths.
  std::vector<FileReport> merged() const;
  std::map<std::string, size_t> applyRound();
  bool load(const std::string &file);
  /// Runs again the units that read one of these files.
  void rerun(llvm::function_ref<bool(const std::string &)> hasChanged);

  const Options &options;
  std::vector<Unit> units;
  /// The files that have fixes, by their real paths, as they are on disk and as they are now.
  std::map<std::string, std::string> originals;
  std::map<std::string, std::string> overlay;
  std::map<std::string, size_t> fixCounts;
  bool hasUsedAllRounds = false;
  /// Those that must take no more fixes.
  std::set<std::string> frozen;
};

} // namespace tidy
