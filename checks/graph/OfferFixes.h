// Finds out which findings `fix` would remove, by doing in memory what it would do.
#pragma once

#include "lint/advice/Advice.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

struct RewriteRequest;
struct Rewritten;

/// `pins` are those of the run. `flags` are the words that choose the same targets again.
/// The model is read from `path`. The commands are left in `file`, for `handOutFixCommands`. A
/// model that is too large for the trial gets the command all the same, and fixes that say so.
void offerFixes(const ShapeAnalysis &analysis, const Pins &pins, llvm::ArrayRef<Target> targets,
                llvm::ArrayRef<std::string> flags, const std::string &path, FileReport &file);

/// Whether `--host-tail` would take along nodes that are left at fault in `whole`, the result of
/// `request`, and is worth offering. `whole` is null if the request was refused.
bool wouldTailHelp(RewriteRequest request, const Rewritten *whole);

/// For each target: its errors and warnings, and how many of them would have a safe fix if it were
/// checked alone.
std::vector<Blockers> countBlockers(const ShapeAnalysis &analysis, const Pins &pins,
                                    llvm::ArrayRef<Target> targets, const FileReport &file);

} // namespace tidy
