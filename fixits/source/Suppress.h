// Writes the comments that suppress findings, for `--write-suppressions` and for the editors.
#pragma once

#include "passes/source/ir/Unit.h"

namespace tidy::source {

/// Gives each of the findings that lie in this unit the edits that suppress it, or the reason why
/// there are none, in place of its fix. Findings that share a comment get equal edits.
void offerSuppressions(const Unit &unit, llvm::MutableArrayRef<Finding> findings);

} // namespace tidy::source
