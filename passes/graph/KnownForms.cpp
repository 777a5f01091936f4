#include "passes/graph/KnownForms.h"

#include "passes/graph/operators/Node.h"

namespace tidy {
namespace {

bool definesAttribute(const Schema &schema, std::string_view name) {
  return llvm::any_of(schema.attributes,
                      [&](const AttributeSchema &each) { return each.name == name; });
}

} // namespace

void requireKnownForm(ir::NodeOp op, const Schema *schema, bool isExact,
                      const RuntimeSchema *runtimeSchema) {
  const mlir::ArrayAttr attributes = op.getAttrsAttr();
  for (mlir::Attribute attribute :
       attributes ? attributes.getValue() : llvm::ArrayRef<mlir::Attribute>()) {
    const mlir::StringAttr given = cast<ir::NodeAttr>(attribute).getName();
    const llvm::StringRef name = given ? given.getValue() : "";
    // ONNX leaves names with two underscores to tools.
    if ((schema && definesAttribute(*schema, name)) || name.starts_with("__") ||
        hasVendorPrefix(name) ||
        (runtimeSchema && !isExact && llvm::is_contained(runtimeSchema->attributes, name)))
      continue;
    if (llvm::none_of(versionsOf(op.getCanonicalDomain(), op.getOpType()),
                      [&](const Schema &other) { return definesAttribute(other, name); }))
      throw Unfamiliar{fmt::format("the attribute `{}`", name)};
    if (isExact && op.getOpsetAttr().getInt() > 0)
      throw Conflict{fmt::format("does not take the attribute `{}` at opset {}", name,
                                 op.getOpsetAttr().getInt())};
  }
  if (isExact) // Its numbers of inputs and outputs are checked with its types.
    return;
  const size_t maxInputs =
      std::max(schema ? schema->maxInputs : 0, runtimeSchema ? runtimeSchema->maxInputs : 0);
  const size_t maxOutputs =
      std::max(schema ? schema->maxOutputs : 0, runtimeSchema ? runtimeSchema->maxOutputs : 0);
  for (size_t input = maxInputs; input < op.getNumOperands(); ++input)
    if (!ir::isAbsent(op.getOperand(input)))
      throw Unfamiliar{fmt::format("an input {}", input)};
  for (size_t output = maxOutputs; output < op.getNumResults(); ++output)
    if (!op.getOutputNames()[output].empty())
      throw Unfamiliar{fmt::format("an output {}", output)};
}

} // namespace tidy
