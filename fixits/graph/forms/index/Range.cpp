// A range of known length is a stored one, stretched and moved.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires stretchRange(Site &node) {
  const Wire start = node.operand(0).reshape({});
  const Wire counts = node.builder.iota(node.resultShape().front());
  return {counts.cast(start.dtype()) * node.operand(2).reshape({}) + start};
}

const Listed storedRange({"stored-range", "Range", "as arithmetic on a stored range",
                          stretchRange});

} // namespace
} // namespace tidy
