// Chooses a size for each free dimension, so that the model runs with all of them together. Only
// the graph decides: no name is looked at.
#pragma once

#include "passes/graph/ShapeAnalysis.h"
#include "passes/graph/sizes/Conditions.h"

namespace tidy {

/// Fills in `analysis.suggestedSizes`.
void suggestSizes(llvm::ArrayRef<SizeCondition> conditions, ShapeAnalysis &analysis);

/// Where a free dimension decides a rank, the conditions end there. This analyses the model again
/// with that dimension fixed, and corrects the suggestions.
void lookPastOpenShapes(ImportedModel &file, const Pins &pins, ShapeAnalysis &analysis);

} // namespace tidy
