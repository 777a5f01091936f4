#include "fixits/graph/forms/flow/Body.h"

#include "passes/graph/Structure.h"
#include "passes/graph/operators/Registry.h"

#include "mlir/IR/IRMapping.h"

namespace tidy {

void requireUnrollable(Site &node, ir::GraphOp body, int64_t trips) {
  if (trips < 1)
    node.fail("never runs");
  double count = 0;
  body.walk([&](ir::NodeOp inner) {
    // Copies with one seed would all draw the same numbers.
    const OperatorRule *rule = Registry::get().find(inner.getQualifiedType());
    if (!rule || rule->isRandom)
      node.fail("holds {}, whose copies may not do what its trips do", inner.getQualifiedType());
    count += inner.is("Constant") ? 0 : 1;
  });
  node.affordNodes(std::max(count, 1.0) * trips);
}

Wires copyBody(Site &node, ir::GraphOp body, llvm::ArrayRef<Wire> arguments) {
  Builder &builder = node.builder;
  mlir::IRMapping mapping;
  for (auto [argument, wire] : llvm::zip(body.getArguments(), arguments))
    mapping.map(argument, wire.value);
  for (mlir::Operation &op : *body.getBody())
    if (auto stored = dyn_cast<ir::ConstantOp>(op))
      mapping.map(stored.getOutput(),
                  builder.initializer(stored.getValue(), stored.getTensorName()).value);
    else if (isa<ir::UndefinedOp>(op))
      mapping.map(op.getResult(0), builder.valueOf({}));
  auto wiresOf = [&](mlir::ValueRange values) {
    return llvm::map_to_vector<4>(
        values, [&](mlir::Value value) { return builder.wire(mapping.lookupOrDefault(value)); });
  };
  for (mlir::Operation *op : scheduleOf(body).order) {
    auto inner = dyn_cast<ir::NodeOp>(op);
    if (!inner)
      continue;
    builder.workFor(inner);
    if (inner->getNumRegions() > 0)
      builder.clone(inner, mapping);
    else
      for (auto [old, wire] :
           llvm::zip(inner.getOutputs(), builder.copy(inner, wiresOf(inner.getInputs()))))
        mapping.map(old, wire.value);
  }
  builder.workFor(node.source);
  return wiresOf(body.getYielded());
}

Wire stackAlong(llvm::ArrayRef<Wire> pieces, size_t axis) {
  Shape shape = pieces.front().shape();
  shape.insert(shape.begin() + axis, 1);
  return concatenate(
      llvm::map_to_vector<4>(pieces, [&](Wire piece) { return piece.reshape(shape); }), axis);
}

} // namespace tidy
