// A triangle is a selection by the distance from the diagonal.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires selectTriangle(Site &node) {
  Wire distance =
      node.builder.iota(node.dim(0, -1)) - node.builder.iota(node.dim(0, -2)).along(0, 2);
  if (node.has(1))
    distance = distance - node.operand(1).reshape({});
  return {where(node.intAttr("upper", 1) != 0 ? distance > -1 : distance < 1, node.operand(0), 0)};
}

const Listed triangle({"triangle", "Trilu", "as a selection", selectTriangle});

} // namespace
} // namespace tidy
