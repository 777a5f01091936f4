#include "fixits/graph/adapt/Adapt.h"
#include "onnx_import/Schema.h"

namespace tidy {
namespace {

std::optional<std::string> attributeText(ir::NodeOp node, const Schema *schema,
                                         llvm::StringRef name) {
  if (ir::NodeAttr attribute = node.findAttr(name)) {
    if (auto text = dyn_cast_if_present<mlir::StringAttr>(attribute.getValue()))
      return text.str();
    auto number = dyn_cast_if_present<mlir::IntegerAttr>(attribute.getValue());
    return std::to_string(number ? number.getInt() : 0);
  }
  for (const AttributeSchema &known :
       schema ? schema->attributes : llvm::ArrayRef<AttributeSchema>())
    if (name == llvm::StringRef(known.name) && !known.fallback.empty())
      return std::string(known.fallback);
  return std::nullopt;
}

} // namespace

OperatorVerdict verdictOn(const Stack &stack, const ShapeAnalysis &analysis, ir::NodeOp node) {
  const Fact *input = node.getNumOperands() > 0 ? analysis.factOf(node.getOperand(0)) : nullptr;
  const Schema *schema =
      findSchema(node.getCanonicalDomain(), node.getOpType(), node.getOpsetAttr().getInt());
  auto attribute = [&](llvm::StringRef key) { return attributeText(node, schema, key); };
  return stack.judge(
      {node.getQualifiedType(), schema && node.getCanonicalDomain().empty(),
       input && input->shape ? std::optional(std::ssize(*input->shape)) : std::nullopt, attribute});
}

} // namespace tidy
