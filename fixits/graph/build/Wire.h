// A tensor in a graph under construction. Arithmetic on wires adds nodes, in the form that the
// graph's opset has, so a rewrite reads like its formula.
#pragma once

#include "passes/graph/facts/Fact.h"

#include "mlir/IR/Value.h"
#include "llvm/ADT/Sequence.h"

namespace tidy {

class Builder;

class Wire {
public:
  /// An optional input that is left out.
  Wire() = default;
  Wire(Builder &builder, mlir::Value value) : builder(&builder), value(value) {}
  explicit operator bool() const { return value != nullptr; }

  const Fact &fact() const;
  DType dtype() const { return fact().dtype; }
  /// Throws `Conflict` if the rank is unknown.
  const Shape &shape() const;
  size_t rank() const { return shape().size(); }
  Expr dim(size_t axis) const;
  /// The value that every element is known to have.
  std::optional<double> number() const { return fact().uniform().number(); }

  /// Scalars of this wire's type. The extremes are finite, but fit no narrower type and spoil a
  /// quantiser's ranges, so they must never fill padding.
  Wire literal(double number) const;
  Wire lowest() const;
  Wire highest() const;

  /// An operator with one input and no attribute.
  Wire apply(llvm::StringRef type) const;
  Wire cast(DType to) const;
  /// False where an element is NaN, or NaN or infinite. Missing for a type that has neither.
  Wire isNumber() const;
  Wire isFinite() const;
  /// In float32, if the type is a narrower float.
  Wire widened() const;

  Wire reshape(const Shape &to) const;
  /// A vector as a tensor of `rank` that broadcasts along all axes but one.
  Wire along(size_t axis, size_t rank) const;
  Wire expand(const Shape &to) const;
  Wire transpose(llvm::ArrayRef<int64_t> order) const;
  Wire gather(size_t axis, Wire indices) const;
  /// A scalar, by its place in row-major order.
  Wire element(int64_t index) const;
  /// `count` elements, all of which must exist.
  Wire slice(size_t axis, Expr start, Expr count, int64_t step = 1) const;
  /// A block of copies of a scalar, with this wire's shape but for one axis.
  Wire block(size_t axis, Expr count, Wire scalar) const;
  /// Cut, or extended with zeros.
  Wire resize(size_t axis, Expr count) const;
  Wire reduce(llvm::StringRef type, llvm::ArrayRef<int64_t> axes, bool keepsAxes) const;
  Wire cumulativeSum(size_t axis) const;
  /// A scalar that says whether a boolean tensor has a true element.
  Wire any() const;

  Builder *builder = nullptr;
  mlir::Value value;
};
using Wires = llvm::SmallVector<Wire, 4>;

/// A wire, or a number or size that takes the type of the wire that it meets.
class Operand {
public:
  Operand(Wire wire) : wire(wire) {}
  Operand(Expr size) : size(size) {}
  Operand(std::integral auto number) : size(static_cast<int64_t>(number)) {}
  Operand(double number) : real(number) {}

  Wire like(const Operand &other) const;

private:
  Wire wire;
  Expr size;
  std::optional<double> real;
};

Wire operator+(const Operand &a, const Operand &b);
Wire operator-(const Operand &a, const Operand &b);
Wire operator*(const Operand &a, const Operand &b);
/// On integers these two round towards zero.
Wire operator/(const Operand &a, const Operand &b);
Wire operator%(const Operand &a, const Operand &b);
Wire operator<(const Operand &a, const Operand &b);
inline Wire operator>(const Operand &a, const Operand &b) { return b < a; }
Wire equal(const Operand &a, const Operand &b);
Wire min(const Operand &a, const Operand &b);
Wire max(const Operand &a, const Operand &b);
/// A missing wire counts as true.
Wire operator&(Wire a, Wire b);
Wire operator|(Wire a, Wire b);
inline Wire operator~(Wire a) { return a.apply("Not"); }

Wire where(Wire condition, const Operand &ifTrue, const Operand &ifFalse);
/// Added to scores whose greatest is 0, this makes their exponential exactly 0.
Wire vanishingOffset(Wire scores);

Wire concatenate(llvm::ArrayRef<Wire> parts, size_t axis);

inline Integers axesFrom(size_t first, size_t end) {
  return llvm::to_vector<4>(llvm::seq<int64_t>(std::min(first, end), end));
}

} // namespace tidy
