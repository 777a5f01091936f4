#include "fixits/graph/forms/Form.h"

#include "lint/support/Text.h"
#include "passes/graph/ValueRanges.h"
#include "passes/graph/WorkLimit.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

const Listed *lastListed = nullptr;

/// The whole numbers that a type holds with no gap.
ValueRange wholeNumbersOf(DType dtype) {
  if (const std::optional<IntegerLimits> limits = integerLimits(dtype))
    return {static_cast<double>(limits->lowest),
            dtype == DType::UInt64 ? 0x1p64 : static_cast<double>(limits->highest)};
  const double most = dtype == DType::Float64    ? 0x1p53
                      : dtype == DType::Float32  ? 0x1p24
                      : dtype == DType::Float16  ? 0x1p11
                      : dtype == DType::BFloat16 ? 0x1p8
                                                 : -1;
  return {-most, most};
}

} // namespace

Listed::Listed(const Form &form) noexcept : form(form), previous(std::exchange(lastListed, this)) {}

llvm::SmallVector<const Form *> formsFor(llvm::StringRef qualifiedType) {
  llvm::SmallVector<const Form *> forms;
  for (const Listed *listed = lastListed; listed; listed = listed->previous)
    if (listed->form.operators.empty() || isAmongWords(qualifiedType, listed->form.operators))
      forms.push_back(&listed->form);
  llvm::sort(forms, [](const Form *a, const Form *b) { return a->name < b->name; });
  return forms;
}

Site::Site(Builder &builder, ir::NodeOp source, int variant, const ComputedTypes &computedTypes)
    : NodeView(builder.extension, source), builder(builder),
      operands(llvm::map_to_vector<4>(source.getInputs(),
                                      [&](mlir::Value input) { return builder.wire(input); })),
      variant(variant), computedTypes(computedTypes) {}

bool Site::isAmong(llvm::StringRef names) const {
  return isAmongWords(source.getQualifiedType(), names);
}

Integers Site::reducedAxes() const {
  const std::optional<Integers> named = integersOrAttr(1, "axes");
  if (!named)
    fail("has axes that are not constant");
  if (named->empty())
    return intAttr("noop_with_empty_axes", 0) != 0 ? Integers() : axesFrom(0, shape(0).size());
  Integers axes = axesIn(*named, shape(0).size());
  llvm::sort(axes);
  return axes;
}

ir::NodeOp madeBy(Wire wire, llvm::StringRef type) {
  auto source = wire ? wire.value.getDefiningOp<ir::NodeOp>() : nullptr;
  return source && source.is(type) ? source : nullptr;
}

ir::NodeOp Site::producer(size_t input, llvm::StringRef name) const {
  return madeBy(operand(input), name);
}

Wires Site::copy(llvm::ArrayRef<Wire> leading, llvm::ArrayRef<Attribute> changes) const {
  Wires inputs(leading);
  llvm::append_range(inputs, llvm::drop_begin(operands, std::min(leading.size(), operands.size())));
  while (!inputs.empty() && !inputs.back())
    inputs.pop_back();
  return builder.copy(source, inputs, changes);
}

Wire Site::combineHalves(Wire x, size_t axis, llvm::StringRef combine) const {
  for (int64_t length = number(x.dim(axis)); length > 1; length -= length / 2) {
    const int64_t half = length / 2;
    const Wire combined =
        builder.emit(combine, {x.slice(axis, 0, half), x.slice(axis, half, half)});
    x = length % 2 == 0 ? combined : concatenate({combined, x.slice(axis, length - 1, 1)}, axis);
  }
  return x;
}

int64_t Site::number(Expr size) const {
  if (!size.isConstant())
    fail("has a size that is not a number; pin or pad the model's inputs");
  return size.offset;
}

Integers Site::numbers(llvm::ArrayRef<Expr> sizes) const {
  return llvm::map_to_vector<4>(sizes, [&](Expr size) { return number(size); });
}

TensorValues Site::elementsOf(Wire stored) const {
  auto constant = stored.value.getDefiningOp<ir::ConstantOp>();
  if (!constant)
    fail("has weights, scales or zero points that are not stored in the model");
  // Converting this many takes as long as analysing a node.
  constexpr int64_t elementsOfNode = 256;
  WorkLimit::countNodes(stored.fact().count().value_or(0) / elementsOfNode);
  llvm::Expected<TensorValues> values = builder.extension.file.read(constant.getValue());
  if (!values)
    fail("has weights that cannot be read: {}", llvm::toString(values.takeError()));
  return std::move(*values);
}

void Site::affordNodes(double count) const {
  if (count > maxNodesOfForm)
    fail("would become about {:.0f} nodes, and one rewrite may add {}", count, maxNodesOfForm);
}

bool Site::fits(mlir::Value value, DType dtype) const {
  const DType from = builder.wire(value).dtype();
  if (isReal(from))
    return isReal(dtype) && (dtype == from || bitsPerElement(dtype) > bitsPerElement(from));
  if (!isIntegral(from))
    return false;
  const auto narrowed = computedTypes.find(dtype);
  const ValueRange room =
      wholeNumbersOf(narrowed == computedTypes.end() ? dtype : narrowed->second);
  auto holds = [&](ValueRange range) { return room.low <= range.low && range.high <= room.high; };
  return holds(wholeNumbersOf(from)) ||
         holds(rangeOfValues(builder.analysis(), builder.extension.file, value));
}

} // namespace tidy
