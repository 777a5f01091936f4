#include "passes/graph/TypeRules.h"

#include <bit>

namespace tidy {
namespace {

bool isTypedTensor(const Node &node, size_t input) {
  return node.has(input) && node.in(input).kind == Fact::Tensor && !node.in(input).present &&
         node.in(input).dtype != DType::Unknown;
}

/// The first input whose type is that variable.
std::optional<size_t> inputOfType(const Node &node, const Schema &schema, int variable) {
  for (size_t input = 0; variable >= 0 && !schema.inputs.empty() && input < node.inputCount();
       ++input)
    if (schema.input(input).typeVariable == variable && isTypedTensor(node, input))
      return input;
  return std::nullopt;
}

} // namespace

void checkAgainstSchema(const Node &node, const Schema &schema) {

  if (node.inputCount() > schema.maxInputs)
    node.fail("has {}, but takes at most {} at opset {}", counted(node.inputCount(), "input"),
              schema.maxInputs, node.opset());
  if (node.outputCount() > schema.maxOutputs)
    node.fail("has {}, but gives at most {}", counted(node.outputCount(), "output"),
              schema.maxOutputs);
  for (const AttributeSchema &attribute : schema.attributes)
    if (attribute.required && !node.hasAttr(attribute.name))
      node.fail("lacks the attribute `{}`", attribute.name);

  for (size_t input = 0; input < node.inputCount(); ++input) {
    if (!isTypedTensor(node, input))
      continue;
    const Formal &formal = schema.input(input);
    const DType dtype = node.in(input).dtype;
    if (formal.dtypes != 0 && !formal.allows(dtype))
      node.fail("does not take {} as `{}` at opset {}", nameOf(dtype), formal.name, node.opset());
    std::optional<size_t> first = inputOfType(node, schema, formal.typeVariable);
    if (first && node.in(*first).dtype != dtype)
      node.fail("needs inputs of one type, but input {} is {} and input {} is {}", *first,
                nameOf(node.in(*first).dtype), input, nameOf(dtype));
  }
}

void inferTypesFromSchema(Node &node, const Schema &schema) {
  for (size_t output = 0; output < node.outputCount(); ++output) {
    const Formal &formal = schema.output(output);
    if (std::optional<size_t> input = inputOfType(node, schema, formal.typeVariable))
      node.out(output).dtype = node.in(*input).dtype;
    else if (std::has_single_bit(formal.dtypes))
      node.out(output).dtype = dtypeFromCode(std::countr_zero(formal.dtypes));
  }
}

} // namespace tidy
