// One element of a small tensor, and the arithmetic that exporters do on sizes with such elements.
#pragma once

#include "graph_ir/DType.h"
#include "passes/graph/dims/Expr.h"

namespace tidy {

/// An integer expression; a known float; a float that is a ratio of integer expressions, as in
/// `floor(height * 0.5)`; or unknown. A size is taken to be exact as a float: below 2^24.
class Scalar {
public:
  Scalar() = default;
  Scalar(Expr integer) : numerator(integer.isValid() ? integer : Expr::unknown()) {}
  static Scalar ofReal(double value);

  bool isKnown() const { return real || numerator.isValid(); }
  /// Unknown unless the value is certainly an integer.
  Expr integer() const;
  /// The value, if it depends on no symbol.
  std::optional<double> number() const;
  /// Whether the value is not zero, as a condition.
  Expr truth() const;
  llvm::SmallVector<SymbolId, 4> symbols() const;
  size_t size() const { return numerator.size() + denominator.size(); }

  /// The greatest magnitude that a term of the ratio can have; `INT64_MAX` if there is none.
  int64_t largestTerm() const;

  /// As ONNX's Cast.
  Scalar castTo(DType dtype) const;
  /// What is left of the exact result of an operation once it is stored in `dtype`.
  Scalar storedAs(DType dtype) const;
  Scalar floor() const;
  Scalar ceil() const { return -(-*this).floor(); }

  Scalar operator-() const;
  friend Scalar operator+(const Scalar &a, const Scalar &b);
  friend Scalar operator-(const Scalar &a, const Scalar &b) { return a + -b; }
  friend Scalar operator*(const Scalar &a, const Scalar &b);
  /// Float division.
  friend Scalar operator/(const Scalar &a, const Scalar &b);
  friend Expr lessThan(const Scalar &a, const Scalar &b);
  friend Expr equalTo(const Scalar &a, const Scalar &b);

  bool operator==(const Scalar &) const = default;

private:
  static Scalar ratio(Expr numerator, Expr denominator);
  /// The value as a ratio on which float arithmetic is exact, or unknown.
  Scalar exactRatio() const;

  std::optional<double> real;
  Expr numerator = Expr::unknown();
  Expr denominator = 1;
};

Scalar minimum(const Scalar &a, const Scalar &b);
Scalar maximum(const Scalar &a, const Scalar &b);
Scalar choose(Expr condition, const Scalar &ifTrue, const Scalar &ifFalse);

} // namespace tidy
