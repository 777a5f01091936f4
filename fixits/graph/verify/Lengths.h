// The real sizes at which a padded model is tested.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

#include <map>

namespace tidy {

/// A size for each free or padded dimension, by its symbol.
using Lengths = std::map<SymbolId, int64_t>;

enum class Goal : uint8_t {
  Full,
  Sampled,
  Shortest,
  AlmostFull,
  Middle,
  Mixed,
  MixedOtherWay,
  BelowMiddle,
  AlmostShortest
};
inline constexpr unsigned attemptCount = 8;

/// Later attempts round to what strides and patches may demand. A free dimension keeps the size
/// that it has in `sampled`, or else in `passed`.
Lengths chooseLengths(const ShapeAnalysis &analysis, Goal goal, unsigned attempt,
                      const Lengths &sampled, const Lengths &passed);

/// Variants of sizes that work, in which free dimensions are 0 or 1: all at once, and one by one.
std::vector<Lengths> edgesOfFreeSizes(const ShapeAnalysis &analysis, const Lengths &working);

/// "seq=7 past=0". Axes of one name that differ in size are listed as in "batch=2/1".
std::string textOf(const ShapeAnalysis &analysis, const Lengths &lengths);

} // namespace tidy
