// The least and the greatest element of a tensor of indices, found without listing its elements.
#pragma once

#include "passes/graph/ShapeAnalysis.h"

namespace tidy {

/// Both ends occur in the tensor or, with a `column`, at that position of its last axis. Empty if
/// they are not numbers. `elementsRead` adds up what is decoded from the file, which has a limit.
std::optional<Interval> findExtremes(const ImportedModel &file, const ShapeAnalysis &analysis,
                                     mlir::Value value, std::optional<int64_t> column,
                                     int64_t &elementsRead);

/// The greatest element as a formula, or unknown. Positions that are counted from a mask are taken
/// at a mask that is all ones.
Expr findHighest(const ImportedModel &file, const ShapeAnalysis &analysis, mlir::Value value,
                 std::optional<int64_t> column);

} // namespace tidy
