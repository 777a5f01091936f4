// Some compilers do not know the defaults that ONNX gives to what a node leaves out.

#include "fixits/graph/forms/Form.h"
#include "onnx_import/Schema.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

Wires writeDefaults(Site &node) {
  const Schema *schema = findSchema("", node.type(), node.opset());
  if (!schema || !node.source.getCanonicalDomain().empty() || node.source->getNumRegions() > 0)
    return {};
  Attributes defaults;
  for (const AttributeSchema &attribute : schema->attributes) {
    const llvm::StringRef literal = attribute.literal;
    if (node.hasAttr(attribute.name))
      continue;
    if (literal.starts_with("'"))
      defaults.emplace_back(attribute.name, llvm::StringRef(attribute.fallback));
    else if (int64_t number = 0; llvm::to_integer(attribute.fallback, number, 10))
      defaults.emplace_back(attribute.name, number);
    else if (double real = 0; !literal.empty() && llvm::to_float(literal, real))
      defaults.emplace_back(attribute.name, real);
  }
  Wires inputs = node.operands;
  const DType stored = node.type() == "QuantizeLinear"     ? node.result().dtype
                       : node.type() == "DequantizeLinear" ? node.in(0).dtype
                                                           : DType::Unknown;
  if (isIntegral(stored) && !node.has(2)) {
    inputs.resize(3);
    inputs[2] = node.builder.scalar(stored, 0).expand(node.shape(1));
  } else if (defaults.empty()) {
    return {};
  }
  return node.copy(inputs, defaults);
}

const Listed writtenDefaults({.name = "written-defaults",
                              .title = "with its defaults written out",
                              .write = writeDefaults,
                              .keepsOperator = true});

} // namespace
} // namespace tidy
