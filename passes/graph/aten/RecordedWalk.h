// Fills a ShapeAnalysis from the sizes that a graph records, in place of the walk that infers them.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// `inputs` has a fact for each argument of the analysis's graph.
void walkRecordedGraph(ShapeAnalysis &analysis, std::vector<Fact> inputs);

} // namespace tidy
