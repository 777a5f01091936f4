// A sequence has no static form, so the operators that take a tensor out of one look through it to
// the tensors that went in.

#include "fixits/graph/pad/Rules.h"

namespace tidy {
namespace {

ir::NodeOp producerOf(mlir::Value value, llvm::StringRef type) {
  auto node = value.getDefiningOp<ir::NodeOp>();
  return node && node.is(type) ? node : nullptr;
}

/// One element of a sequence whose length is a number.
Padded elementOf(const PadStep &step, mlir::Value sequence, size_t index) {
  while (auto insert = producerOf(sequence, "SequenceInsert")) {
    const NodeView view(step.builder.extension, insert);
    const int64_t length = view.in(0).length.offset;
    const Expr place = view.has(2) ? view.in(2).uniform().integer() : length;
    const size_t inserted = place.offset < 0 ? place.offset + length : place.offset;
    if (index == inserted)
      return step.lookUp(insert.getOperand(1));
    index -= index > inserted ? 1 : 0;
    sequence = insert.getOperand(0);
  }
  if (auto construct = producerOf(sequence, "SequenceConstruct"))
    return step.lookUp(construct.getOperand(index));
  auto split = producerOf(sequence, "SplitToSequence");
  if (!split)
    step.fail("reads a sequence whose elements cannot be told apart");
  const NodeView view(step.builder.extension, split);
  const Padded whole = step.lookUp(split.getOperand(0));
  const size_t axis = view.axisIn(view.intAttr("axis", 0), whole.rank());
  const std::vector<Fact> &items = *step.factOf(sequence).items;
  auto sizeOf = [&](const Fact &item) {
    return item.shape->size() == whole.rank() ? (*item.shape)[axis] : 1;
  };
  Expr start = 0;
  for (const Fact &item : llvm::ArrayRef(items).take_front(index))
    start = start + sizeOf(item);
  return reshaped(step, sliced(step, whole, axis, start, sizeOf(items[index])),
                  *items[index].shape);
}

void padSequenceAt(PadStep &step) {
  const Expr place = step.in(1).uniform().integer();
  if (step.in(0).items && place.isConstant())
    return step.give(elementOf(step, step.source.getOperand(0),
                               place.offset + (place.offset < 0 ? step.in(0).length.offset : 0)));
  // Pieces of one size are the rows of the tensor that was cut.
  auto split = producerOf(step.source.getOperand(0), "SplitToSequence");
  if (!split)
    step.fail("reads a sequence at a position that is not constant");
  const NodeView view(step.builder.extension, split);
  const size_t axis = view.axisIn(view.intAttr("axis", 0), view.shape(0).size());
  const Shape &sizes = step.resultShape();
  const Expr width = sizes.size() == view.shape(0).size() ? sizes[axis] : 1;
  if (!width.isConstant())
    step.fail("reads a sequence whose elements differ in size");
  const Wire index = step.exact(1).reshape({}).cast(DType::Int64);
  const Wire start = where(index < 0, index + step.in(0).length, index) * width;
  const Padded whole = step.lookUp(split.getOperand(0)).packed(axis);
  step.give(reshaped(step, whole.moved(axis, step.builder.iota(width) + start, Axis::full(width)),
                     sizes));
}

void padConcatFromSequence(PadStep &step) {
  const Shape &sizes = step.resultShape();
  const size_t axis = step.axisIn(step.intAttr("axis"), sizes.size());
  const bool stacks = step.intAttr("new_axis", 0) != 0;
  if (producerOf(step.source.getOperand(0), "Loop") &&
      step.operand(0).wire.fact().kind == Fact::Tensor)
    return step.give(step.operand(0));
  if (!step.in(0).items || step.in(0).items->empty())
    step.fail("joins a sequence whose length is not a number");
  std::vector<Padded> parts;
  for (size_t index = 0; index < step.in(0).items->size(); ++index) {
    Padded &part = parts.emplace_back(elementOf(step, step.source.getOperand(0), index));
    if (stacks) {
      part.axes.insert(part.axes.begin() + axis, Axis::full(1));
      part = part.with(part.wire.reshape(capacitiesOf(part.axes)));
    }
  }
  step.give(joined(step, parts, axis, sizes));
}

void padSequenceLength(PadStep &step) {
  step.give(Padded::exact(step.builder.size(step.in(0).length)));
}

} // namespace

void addSequenceRules(PadRules &rules) {
  rules.add("SequenceAt",
            {.rewrite = padSequenceAt, .use = PadRule::UnlessLeftAlone, .guardsInputs = true});
  rules.add("ConcatFromSequence", {padConcatFromSequence, PadRule::Always});
  rules.add("SequenceLength", {padSequenceLength, PadRule::UnlessLeftAlone});
}

} // namespace tidy
