// The real sizes at which a padded model is tested.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

#include <map>

namespace tidy {

/// A size for each free or padded dimension, by its symbol.
using Lengths = std::map<SymbolId, int64_t>;

enum class Goal : uint8_t { Full, Sampled, Shortest, AlmostFull, Middle, Mixed, MixedOtherWay };
inline constexpr unsigned attemptCount = 8;

/// Later attempts round to what strides and patches may demand. A free dimension keeps the size
/// that it has in `sampled`, or else in `passed`.
Lengths chooseLengths(const ShapeAnalysis &analysis, Goal goal, unsigned attempt,
                      const Lengths &sampled, const Lengths &passed);

/// "seq=7 past=0".
std::string textOf(const ShapeAnalysis &analysis, const Lengths &lengths);

} // namespace tidy
