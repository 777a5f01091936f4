// What is known about one value of a graph.
#pragma once

#include "passes/graph/facts/Cause.h"
#include "passes/graph/facts/Scalar.h"

#include <memory>
#include <vector>

namespace tidy {

using Shape = llvm::SmallVector<Expr, 4>;
using Integers = llvm::SmallVector<int64_t, 4>;

/// The numbers, if every expression is one.
std::optional<Integers> constantsOf(llvm::ArrayRef<Expr> expressions);

struct Fact {
  enum Kind : uint8_t { Tensor, Sequence, Map, MapSequence };

  Kind kind = Tensor;
  /// For a sequence, `dtype` and `shape` describe what its elements have in common.
  DType dtype = DType::Unknown;
  /// Empty if the rank is unknown.
  std::optional<Shape> shape;
  /// Why the rank, or a dimension that is `Expr::unknown()`, is not known.
  Causes shapeCauses;
  Dependence dependence;
  /// The elements in row-major order, if they are followed. A single one stands for all, whatever
  /// the shape; otherwise the shape is numeric.
  std::shared_ptr<const std::vector<Scalar>> values;

  Expr length;
  /// A sequence's elements, if each is known.
  std::shared_ptr<const std::vector<Fact>> items;

  /// Set for a sequence that is a tensor cut into pieces of one size, but for the last.
  struct Cut {
    size_t axis;
    Expr total;
    Expr piece;
  };
  std::shared_ptr<const Cut> cut;

  /// Set for an optional: the condition that it holds a value, which the other members describe.
  std::optional<Expr> present;

  static Fact scalar(DType dtype, Scalar value);

  void setValues(std::vector<Scalar> elements);
  /// Whether the rank, a dimension or a length is yet to be explained by `shapeCauses`.
  bool hasOpenShape() const;
  /// The number of elements, if it is a number.
  std::optional<int64_t> count() const;
  /// The element at an index, which is broadcast as in NumPy. Unknown if it is out of range.
  Scalar at(llvm::ArrayRef<int64_t> index) const;
  /// The value that every element has, or unknown.
  Scalar uniform() const { return values && values->size() == 1 ? values->front() : Scalar(); }
};

/// What holds for a value that is either `a` or `b`. The callbacks merge the sizes and elements
/// that differ; the caller must give `shapeCauses` for whatever that leaves unknown.
Fact join(const Fact &a, const Fact &b, llvm::function_ref<Expr(Expr, Expr)> mergeSizes,
          llvm::function_ref<Scalar(const Scalar &, const Scalar &)> mergeElements);

/// As above, with all that differs left unknown.
Fact join(const Fact &a, const Fact &b);

/// Visits every index of a numeric shape in row-major order.
void forEachIndex(llvm::ArrayRef<int64_t> shape,
                  llvm::function_ref<void(llvm::ArrayRef<int64_t>)> visit);

} // namespace tidy
