#include "fixits/graph/build/Builder.h"

#include <cfloat>

#include <cmath>

namespace tidy {
namespace {

Wire binary(llvm::StringRef type, const Operand &a, const Operand &b) {
  const Wire left = a.like(b);
  return left.builder->emit(type, {left, b.like(a)});
}

bool isScalar(Wire wire, double number) { return wire.number() == number && wire.rank() == 0; }

/// ONNX Runtime has `Where` for few types. Each of the others fits into one of those.
DType selectableType(DType dtype) {
  switch (dtype) {
  case DType::Int8:
  case DType::Int16:
  case DType::UInt16:
    return DType::Int32;
  case DType::UInt32:
  case DType::UInt64:
    return DType::Int64;
  case DType::BFloat16:
    return DType::Float32;
  default:
    return dtype;
  }
}

double largestReal(DType dtype) {
  return dtype == DType::Float64   ? DBL_MAX
         : dtype == DType::Float32 ? FLT_MAX
         : dtype == DType::Float16 ? 0x1.ffcp15
                                   : 0x1.fep127;
}

} // namespace

bool isView(ir::NodeOp node) {
  return node.is("Reshape") || node.is("Flatten") || node.is("Squeeze") || node.is("Unsqueeze");
}

const Fact &Wire::fact() const {
  const Fact *known = value ? builder->analysis().factOf(value) : nullptr;
  if (!known)
    throw Conflict{"lacks an input that it needs"};
  return *known;
}

const Shape &Wire::shape() const {
  if (!fact().shape || fact().kind != Fact::Tensor)
    throw Conflict{"works on something that is no tensor of a known rank"};
  return *fact().shape;
}

Expr Wire::dim(size_t axis) const {
  if (axis >= rank())
    throw Conflict{fmt::format("has no axis {} in a tensor of rank {}", axis, rank())};
  return shape()[axis];
}

Wire Wire::literal(double number) const { return builder->scalar(dtype(), number); }

Wire Wire::lowest() const {
  const std::optional<IntegerLimits> limits = integerLimits(dtype());
  return limits ? builder->constant(dtype(), {}, std::vector{limits->lowest})
                : literal(-largestReal(dtype()));
}

Wire Wire::highest() const {
  const std::optional<IntegerLimits> limits = integerLimits(dtype());
  if (!limits)
    return literal(largestReal(dtype()));
  return builder->constant(dtype(), {},
                           std::vector{dtype() == DType::UInt64 ? -1 : limits->highest});
}

Wire Wire::apply(llvm::StringRef type) const { return builder->emit(type, *this); }

Wire Wire::cast(DType to) const {
  return dtype() == to ? *this : builder->emit("Cast", *this, {{"to", static_cast<int64_t>(to)}});
}

// More targets have Equal than have IsNaN or IsInf.
Wire Wire::isNumber() const { return isReal(dtype()) ? equal(*this, *this) : Wire(); }

Wire Wire::isFinite() const { return isReal(dtype()) ? (*this * 0).isNumber() : Wire(); }

Wire Wire::widened() const {
  return dtype() == DType::Float16 || dtype() == DType::BFloat16 ? cast(DType::Float32) : *this;
}

Wire Wire::reshape(const Shape &to) const {
  if (fact().shape == to)
    return *this;
  if (auto view = value.getDefiningOp<ir::NodeOp>(); view && isView(view))
    if (const Wire viewed = builder->wire(view.getOperand(0)); viewed.fact().count())
      return viewed.reshape(to);
  const bool isNumeric = constantsOf(to).has_value();
  // To Reshape, a 0 means "as it was".
  if (llvm::is_contained(to, Expr(0)))
    return literal(0).expand(to);
  if (!isNumeric && builder->opset >= 14)
    return builder->shaped(
        builder->emit("Reshape", {*this, builder->sizes(to)}, {{"allowzero", 1}}), to);

  auto mayBeZero = [](Expr size) { return !provablyAtMost(1, size); };
  const Shape from = fact().shape.value_or(Shape());
  const bool copiesWrongSize = llvm::any_of(llvm::seq(to.size()), [&](size_t axis) {
    return mayBeZero(to[axis]) && (axis >= from.size() || from[axis] != to[axis]);
  });
  Shape entries = to;
  if (copiesWrongSize && llvm::count_if(to, mayBeZero) == 1) {
    *llvm::find_if(entries, mayBeZero) = -1;
  } else if (copiesWrongSize) {
    // Through a tensor that is never empty.
    entries = llvm::map_to_vector<4>(to, [](Expr size) { return max(size, 1); });
    Wire cut = reshape({product(to)}).resize(0, product(entries)).reshape(entries);
    for (auto [axis, size] : llvm::enumerate(to))
      cut = cut.slice(axis, 0, size);
    return cut;
  }
  return builder->shaped(builder->emit("Reshape", {*this, builder->sizes(entries)}), to);
}

Wire Wire::along(size_t axis, size_t rank) const {
  Shape to(rank - axis, 1);
  to.front() = product(shape());
  return reshape(to);
}

Wire Wire::expand(const Shape &to) const {
  if (shape() == to)
    return *this;
  return builder->shaped(builder->emit("Expand", {*this, builder->sizes(to)}), to);
}

Wire Wire::transpose(llvm::ArrayRef<int64_t> order) const {
  return llvm::is_sorted(order) ? *this
                                : builder->emit("Transpose", *this, {{"perm", Integers(order)}});
}

Wire Wire::gather(size_t axis, Wire indices) const {
  return builder->emit("Gather", {*this, indices}, {{"axis", axis}});
}

Wire Wire::element(int64_t index) const {
  if (fact().count() == 1)
    return reshape({});
  return reshape({product(shape())}).gather(0, builder->size(index));
}

Wire Wire::slice(size_t axis, Expr start, Expr count, int64_t step) const {
  Shape to = shape();
  if (start == 0 && step == 1 && count == to[axis])
    return *this;
  to[axis] = count;
  const Expr end = start + count * step;
  Wires inputs = {*this, builder->sizes(start), builder->sizes(end),
                  builder->sizes(Expr(static_cast<int64_t>(axis)))};
  if (step != 1)
    inputs.push_back(builder->sizes(Expr(step)));
  return builder->shaped(builder->emit("Slice", inputs), to);
}

Wire Wire::block(size_t axis, Expr count, Wire scalar) const {
  Shape to = shape();
  to[axis] = count;
  return scalar.expand(to);
}

Wire Wire::resize(size_t axis, Expr count) const {
  if (provablyAtMost(count, dim(axis)))
    return slice(axis, 0, count);
  return concatenate({*this, block(axis, max(count - dim(axis), 0), literal(0))}, axis)
      .slice(axis, 0, count);
}

Wire Wire::reduce(llvm::StringRef type, llvm::ArrayRef<int64_t> axes, bool keepsAxes) const {
  if (axes.empty())
    return *this;
  if (builder->opset < (type == "ReduceSum" ? 13 : 18))
    return builder->emit(type, *this, {{"axes", Integers(axes)}, {"keepdims", keepsAxes}});
  return builder->emit(type, {*this, builder->sizes(Shape(axes.begin(), axes.end()))},
                       {{"keepdims", keepsAxes}});
}

Wire Wire::cumulativeSum(size_t axis) const {
  return builder->emit("CumSum", {*this, builder->size(static_cast<int64_t>(axis))});
}

Wire Wire::any() const {
  return cast(DType::Float32).reduce("ReduceSum", axesFrom(0, rank()), false) > 0;
}

Wire Operand::like(const Operand &other) const {
  if (wire)
    return wire;
  if (real)
    return other.wire.literal(*real);
  return other.wire.builder->size(size).cast(other.wire.dtype());
}

Wire operator+(const Operand &a, const Operand &b) {
  if (isScalar(a.like(b), 0))
    return b.like(a);
  return isScalar(b.like(a), 0) ? a.like(b) : binary("Add", a, b);
}

Wire operator-(const Operand &a, const Operand &b) {
  return isScalar(b.like(a), 0) ? a.like(b) : binary("Sub", a, b);
}

Wire operator*(const Operand &a, const Operand &b) {
  return isScalar(b.like(a), 1) ? a.like(b) : binary("Mul", a, b);
}

Wire operator/(const Operand &a, const Operand &b) {
  return isScalar(b.like(a), 1) ? a.like(b) : binary("Div", a, b);
}

Wire operator%(const Operand &a, const Operand &b) { return a - a / b * b; }
Wire operator<(const Operand &a, const Operand &b) { return binary("Less", a, b); }
Wire equal(const Operand &a, const Operand &b) { return binary("Equal", a, b); }

// Min and Max take integers from opset 12 on.
Wire min(const Operand &a, const Operand &b) {
  const Wire left = a.like(b);
  return isReal(left.dtype()) || left.builder->opset >= 12 ? binary("Min", a, b)
                                                           : where(a < b, a, b);
}

Wire max(const Operand &a, const Operand &b) {
  const Wire left = a.like(b);
  return isReal(left.dtype()) || left.builder->opset >= 12 ? binary("Max", a, b)
                                                           : where(a < b, b, a);
}

Wire operator&(Wire a, Wire b) {
  if (!a || (b && isScalar(a, 1)))
    return b;
  return !b || isScalar(b, 1) ? a : binary("And", a, b);
}

Wire operator|(Wire a, Wire b) { return binary("Or", a, b); }

Wire where(Wire condition, const Operand &ifTrue, const Operand &ifFalse) {
  const Wire a = ifTrue.like(ifFalse);
  const Wire b = ifFalse.like(ifTrue);
  if (a.dtype() == DType::Bool)
    return isScalar(b, 0) ? condition & a : (condition & a) | (~condition & b);
  const DType selectable = selectableType(a.dtype());
  return a.builder->emit("Where", {condition, a.cast(selectable), b.cast(selectable)})
      .cast(a.dtype());
}

Wire vanishingOffset(Wire scores) {
  return scores.literal(scores.dtype() == DType::Float64 ? -746 : -104);
}

Wire concatenate(llvm::ArrayRef<Wire> parts, size_t axis) {
  Wires kept(llvm::make_filter_range(parts, [&](Wire part) { return part.dim(axis) != 0; }));
  if (kept.size() < 2)
    return kept.empty() ? parts.front() : kept.front();
  return kept.front().builder->emit("Concat", kept, {{"axis", axis}});
}

} // namespace tidy
