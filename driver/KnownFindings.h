// Baselines and suppressions over a whole run: what they hide, and which are no longer needed.
#pragma once

#include "driver/Inputs.h"
#include "driver/Since.h"
#include "lint/report/Report.h"
#include "lint/settings/Recognition.h"

namespace tidy {

class KnownFindings {
public:
  /// Reads the baselines, so that a bad one stops the run before it does any work.
  static llvm::Expected<KnownFindings> open(llvm::ArrayRef<Input> inputs, const Options &options);

  /// Takes the known findings out, and adds a note for what matches nothing any more. `since` may
  /// be null.
  void filter(Report &report, Since *since);
  /// Only takes them out, so it can be asked any number of times.
  void preview(std::vector<FileReport> &files) const;
  /// Records the findings, and keeps what the file said of those that were not looked for.
  llvm::Error writeBaseline(const Report &report);

private:
  struct Checked {
    const Configuration *configuration;
    llvm::StringSet<> targets;
  };

  explicit KnownFindings(const Options &options) : options(&options) {}

  std::string baselineOf(const Configuration &configuration) const;
  bool isLeftOutOfCheckout(const std::string &file) const;
  bool wasLookedFor(const Baseline &baseline, const Baseline::Entry &entry) const;
  void noteCheckedFiles(const Report &report);
  /// `caused` gets the new findings that these files cause in others.
  Recognition recogniseIn(const Baseline &baseline, llvm::ArrayRef<FileReport> reports,
                          std::vector<FileReport> *caused = nullptr) const;
  void noteWhatIsOutdated(const Baseline &baseline, const Recognition &recognition) const;
  void noteStaleEntries(const Baseline &baseline, const Recognition &recognition,
                        FileReport &file) const;
  void noteUnusedSuppressions(const SettingsFile &settings, const Report &report,
                              FileReport &file) const;

  const Options *options;
  llvm::ArrayRef<Input> inputs;
  llvm::StringMap<const Input *> inputOf;
  /// By absolute path, with the headers that sources include.
  llvm::StringMap<Checked> checked;
  /// By repository, the tracked files that a sparse checkout has not put on the disk.
  mutable llvm::StringMap<llvm::StringSet<>> leftOutOfCheckouts;
  /// By absolute path.
  std::map<std::string, Baseline> baselines;
};

} // namespace tidy
