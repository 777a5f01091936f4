// Indices of several axes as places in a flat table, which the forms of gathers and scatters share.

#pragma once

#include "fixits/graph/forms/Form.h"

namespace tidy {

/// As int64, with a negative index counted from the end.
Wire fromFront(Site &node, Wire index, Expr size);

/// For the indices of a GatherND or ScatterND: the row of each tuple, where the data has one for
/// each place in its first `batchRank + depth` axes.
Wire rowsOfTuples(Site &node, size_t batchRank);

/// For the indices of a GatherElements or ScatterElements: the place of each in the flat data.
Wire placesOfElements(Site &node);

/// A ScatterND or ScatterElements as whole rows that are written into a table.
struct RowWrites {
  /// [rows, width], [updates] and [updates, width].
  Wire table, rows, updates;
};
RowWrites asRowWrites(Site &node);

} // namespace tidy
