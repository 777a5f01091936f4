// Operators that read sizes, or make a tensor from them. As a value, a size is the real length; as
// a shape, it is the capacity.

#include "fixits/graph/pad/Rules.h"

namespace tidy {
namespace {

void padSizeQuery(PadStep &step) {
  const Fact &result = step.result();
  if (!result.values)
    step.fail("reads a shape whose rank depends on a size that varies");
  const Shape sizes = llvm::map_to_vector<4>(*result.values, std::mem_fn(&Scalar::integer));
  // If the tensor could not be made static, that is the reason to give.
  if (!llvm::all_of(sizes, [&](Expr size) { return step.knows(size); }))
    step.operand(0);
  step.give(Padded::exact(step.builder.sizes(sizes).reshape(step.resultShape())));
}

void padConstantOfShape(PadStep &step) {
  Axes layout;
  for (auto [axis, size] : llvm::enumerate(step.resultShape())) {
    if (!step.knows(size))
      step.define(size, step.exact(0).element(axis));
    layout.push_back(step.axisOf(size));
  }
  const Shape room = capacitiesOf(layout);
  step.give(step.builder.shaped(step.copy(step.builder.sizes(room)).front(), room), layout);
}

void padRange(PadStep &step) {
  const Expr count = step.resultShape().front();
  const Wire start = step.exact(0).reshape({});
  const Wire delta = step.exact(2).reshape({});
  if (!step.knows(count)) {
    // ONNX Runtime divides in float64, which accelerators lack, and which a step of 1 can do
    // without.
    const DType exact =
        delta.number() == 1.0 || isIntegral(delta.dtype()) ? DType::Float32 : DType::Float64;
    const Wire steps = (step.exact(1).reshape({}) - start).cast(exact) / delta.cast(exact);
    step.define(count, max(steps.apply("Ceil").cast(DType::Int64), 0));
  }
  const Axis axis = step.axisOf(count);
  step.give(step.builder.iota(axis.capacity()).cast(start.dtype()) * delta + start, axis);
}

} // namespace

void addGenerateRules(PadRules &rules) {
  rules.add("Shape Size", {padSizeQuery});
  rules.add("ConstantOfShape", {.rewrite = padConstantOfShape, .readsSizes = true});
  rules.add("Range", {.rewrite = padRange, .readsSizes = true});
}

} // namespace tidy
