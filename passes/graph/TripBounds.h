// Limits on loops that data may end early but a counter ends anyway, as in
// `while len(tokens) < 12: ...; if token == end: break`.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

void assumeTripBounds(ShapeAnalysis &analysis);

} // namespace tidy
