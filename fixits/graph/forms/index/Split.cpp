// Each part of a Split is a Slice, and one that nothing reads is left out.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires sliceParts(Site &node) {
  const size_t axis = node.axis(0);
  Wires parts;
  Expr start = 0;
  for (size_t output = 0; output < node.source.getNumResults(); ++output) {
    const Expr length = node.resultShape(output)[axis];
    parts.push_back(node.isUsed(output) ? node.operand(0).slice(axis, start, length) : Wire());
    start = start + length;
  }
  return parts;
}

const Listed splitAsSlices({"split-as-slices", "Split", "as slices", sliceParts});

} // namespace
} // namespace tidy
