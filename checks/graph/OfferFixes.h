// Finds out which findings `fix` would remove, by doing in memory what it would do.
#pragma once

#include "lint/Finding.h"
#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// `pins` are those of the run. `flags` are the words that choose the same targets again.
void offerFixes(const ShapeAnalysis &analysis, const Pins &pins, llvm::ArrayRef<Target> targets,
                llvm::ArrayRef<std::string> flags, FileReport &file);

} // namespace tidy
