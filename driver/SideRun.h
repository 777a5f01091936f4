// Checks files that nobody asked about, so that their findings can claim their entries of a
// baseline. Only so does a run on a few files hide the same as a run on all.
#pragma once

#include "driver/Inputs.h"
#include "lint/settings/Recognition.h"

namespace tidy {

class SideRun {
public:
  /// Checks those of the files in `paths` that are wanted, and are not among `asked`.
  SideRun(std::vector<std::string> paths, llvm::ArrayRef<Input> asked, const Options &options,
          llvm::function_ref<bool(const Input &)> isWanted);

  /// As `tidy::recognise` does for the files that were asked about, with these beside them.
  Recognition recognise(const Baseline &baseline, std::vector<ReportedFile> files,
                        const llvm::DenseSet<const Finding *> &favoured = {}) const;

  std::vector<Input> inputs;
  std::vector<FileReport> reports;

private:
  /// The real paths of all the inputs, asked about or not.
  llvm::StringSet<> lookedAt;
};

/// The inputs that a hook would take from these paths. If their settings cannot be read, none.
std::vector<Input> quietInputsOf(std::vector<std::string> paths, Options options);

} // namespace tidy
