// The inputs and outputs of a static graph, which docs/fix.md promises to callers.
#pragma once

#include "fixits/graph/pad/Lowering.h"

namespace tidy {

/// Declares the padded inputs and their lengths on `graph`, and returns the former.
std::vector<Padded> declareInputs(Lowering &lowering, ir::GraphOp graph);

/// Declares the outputs and their counts. Returns a line about each that is padded or new.
std::vector<std::string> declareOutputs(Lowering &lowering, ir::GraphOp graph);

} // namespace tidy
