// Operators on booleans, by other such operators or by arithmetic on 0 and 1.

#include "fixits/graph/forms/Form.h"

namespace tidy {
namespace {

Wires spellLogic(Site &node) {
  const Wire a = node.operand(0);
  const Wire b = node.operand(1);
  if (node.in(node.type() == "Where" ? 1 : 0).dtype != DType::Bool)
    return {};
  if (node.type() == "Where")
    return node.variant == 0 ? Wires{where(a, b, node.operand(2)).expand(node.resultShape())}
                             : Wires();
  if (node.variant == 0) {
    if (node.type() == "Not")
      return {equal(a, a.literal(0))};
    if (node.isAmong("And Or"))
      return {node.type() == "And" ? ~(~a | ~b) : ~(~a & ~b)};
    const Wire differ = (a & ~b) | (~a & b);
    return {(node.type() == "Xor" ? differ : ~differ).expand(node.resultShape())};
  }
  const DType dtype = node.variant == 1 ? DType::Float32 : DType::Int32;
  if (node.type() == "Not")
    return {a.cast(dtype) < 1};
  const Wire sum = a.cast(dtype) + b.cast(dtype);
  if (node.isAmong("And Or"))
    return {sum > (node.type() == "And" ? 1 : 0)};
  return {node.type() == "Xor" ? equal(sum, 1) : ~equal(sum, 1)};
}

const Listed logic({"logic", "And Equal Not Or Where Xor", "in other operators on booleans",
                    spellLogic, 3});

} // namespace
} // namespace tidy
