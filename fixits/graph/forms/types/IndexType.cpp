// An index that is valid lies within its axis, so the length of the axis proves that it fits.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires retypeIndices(Site &node) {
  const DType to = node.in(1).dtype == DType::Int64 ? DType::Int32 : DType::Int64;
  if (to == DType::Int32 && !provablyAtMost(node.shape(0)[node.axis(0)], INT32_MAX) &&
      !node.fits(node.operand(1).value, to))
    node.fail("has indices that are not known to fit 32 bits");
  return node.copy({node.operand(0), node.operand(1).cast(to)});
}

const Listed indexType({.name = "index-type",
                        .operators = "Gather GatherElements ScatterElements",
                        .title = "with indices of the other width",
                        .write = retypeIndices,
                        .keepsOperator = true});

} // namespace
} // namespace tidy
