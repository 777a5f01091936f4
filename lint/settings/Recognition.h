// Which of today's findings a baseline holds, although their code has been renamed, reformatted or
// moved. Each entry accounts for one finding, so one more of the same is new.
#pragma once

#include "lint/settings/Baseline.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringSet.h"

#include <set>

namespace tidy {

struct ReportedFile {
  const FileReport *report;
  /// As the settings name them: an entry for one meaning of a chip's name serves its others too.
  llvm::ArrayRef<Target> targets;
  /// False if it was checked only so that it can claim its entries.
  bool isAsked = true;
};

struct Recognition {
  llvm::DenseSet<const Finding *> known;
  /// What is left of the baseline, and what the files that were asked about leave of it.
  std::map<Baseline::Entry, size_t> unused;
  std::map<Baseline::Entry, size_t> unusedByAsked;
  /// How many of the known are in another function or file than their entry says.
  size_t moved = 0;
  /// The real paths of the files whose entries a finding elsewhere resembles. Whether the code has
  /// moved or was copied shows only if these are among the files, with any that it may have gone
  /// to.
  std::set<std::string> origins;
  /// Whether an entry from format 1 has hidden a finding that format 2 might tell from it.
  bool hasGuessed = false;
};

/// `passedOver` has the real paths of files that were looked at, and have no report. Of findings
/// that are as like an entry as each other, those in `favoured` get it.
Recognition recognise(const Baseline &baseline, llvm::ArrayRef<ReportedFile> files,
                      const llvm::StringSet<> &passedOver = {},
                      const llvm::DenseSet<const Finding *> &favoured = {});

/// Takes the findings out of the report, and returns how many it had.
size_t hideFindings(FileReport &file, const llvm::DenseSet<const Finding *> &findings);

/// A file in a folder that cannot be read may still be there.
bool isGone(const std::string &file);

} // namespace tidy
