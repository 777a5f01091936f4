#include "fixits/graph/verify/Randomness.h"

#include "onnx_import/Authoring.h"

#include "mlir/IR/Builders.h"

namespace tidy {
namespace {

bool holdFixed(ir::NodeOp node) {
  const bool isNormal = node.is("RandomNormal") || node.is("RandomNormalLike");
  if (!isNormal && !node.is("RandomUniform") && !node.is("RandomUniformLike"))
    return false;
  auto valueOf = [&](llvm::StringRef name, double fallback) {
    const ir::NodeAttr attribute = node.findAttr(name);
    const auto real =
        dyn_cast_if_present<mlir::FloatAttr>(attribute ? attribute.getValue() : nullptr);
    return real ? real.getValueAsDouble() : fallback;
  };
  const double value = isNormal ? valueOf("mean", 0) + valueOf("scale", 1) / 2
                                : (valueOf("low", 0) + valueOf("high", 1)) / 2;
  mlir::Builder builder(node.getContext());
  llvm::SmallVector<mlir::Attribute> attributes = {
      makeAttribute(isNormal ? "mean" : "low", builder.getF32FloatAttr(static_cast<float>(value))),
      makeAttribute(isNormal ? "scale" : "high",
                    builder.getF32FloatAttr(isNormal ? 0 : static_cast<float>(value)))};
  for (llvm::StringRef name : {"dtype", "shape"})
    if (ir::NodeAttr kept = node.findAttr(name))
      attributes.push_back(kept);
  node.setAttrsAttr(builder.getArrayAttr(attributes));
  return true;
}

} // namespace

bool holdRandomNumbersFixed(ir::ModelOp model) {
  bool isRandom = false;
  model.walk([&](ir::NodeOp node) { isRandom |= holdFixed(node); });
  return isRandom;
}

} // namespace tidy
