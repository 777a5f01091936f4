// Whether a node is safe to run in a branch that is not taken, or on a trip past a loop's end.
#pragma once

#include "fixits/graph/pad/Rules.h"

namespace tidy {

/// Why it is not, continuing a sentence that starts with the operator; empty if it is.
llvm::StringRef riskOfRunning(const PadStep &step, const PadRule *rule);

} // namespace tidy
