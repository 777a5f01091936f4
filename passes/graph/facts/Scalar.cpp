#include "passes/graph/facts/Scalar.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

namespace tidy {
namespace {

/// A float factor is followed symbolically only if multiplying a size by it cannot round.
constexpr int64_t maxExactNumerator = 1024;
constexpr int64_t maxExactDenominator = 1024;

bool fitsInteger(double value) { return std::abs(value) < 0x1p63; }

double roundedTo(double value, DType dtype) {
  if (dtype == DType::Float64)
    return value;
  llvm::APFloat rounded(value);
  bool inexact = false;
  rounded.convert(dtype == DType::Float32   ? llvm::APFloat::IEEEsingle()
                  : dtype == DType::Float16 ? llvm::APFloat::IEEEhalf()
                                            : llvm::APFloat::BFloat(),
                  llvm::APFloat::rmNearestTiesToEven, &inexact);
  return rounded.convertToDouble();
}

/// Two's complement, as C++ narrows.
int64_t wrapped(int64_t value, IntegerLimits limits) {
  if (limits.highest == INT64_MAX)
    return value;
  unsigned bits = llvm::bit_width(static_cast<uint64_t>(limits.highest - limits.lowest));
  return limits.lowest < 0 ? llvm::SignExtend64(value, bits) : value & limits.highest;
}

} // namespace

Scalar Scalar::ofReal(double value) {
  Scalar scalar;
  scalar.real = value;
  return scalar;
}

Scalar Scalar::ratio(Expr numerator, Expr denominator) {
  if (!numerator.isValid() || !denominator.isValid() || denominator == 0)
    return {};
  if (denominator.isConstant() && denominator.offset < 0)
    return ratio(-numerator, -denominator);
  Expr whole = floorDiv(numerator, denominator);
  if (whole * denominator == numerator)
    return whole;
  if (numerator.isConstant() && denominator.isConstant())
    return ofReal(static_cast<double>(numerator.offset) / static_cast<double>(denominator.offset));
  Scalar scalar(numerator);
  scalar.denominator = denominator;
  return scalar;
}

Scalar Scalar::exactRatio() const {
  if (!real) {
    bool isDyadic = denominator.isConstant() && llvm::isPowerOf2_64(denominator.offset);
    return isDyadic ? *this : Scalar();
  }
  for (int64_t scale = 1; scale <= maxExactDenominator; scale *= 2) {
    double scaled = *real * static_cast<double>(scale);
    if (scaled == std::floor(scaled) &&
        std::abs(scaled) <= (scale == 1 ? 0x1p24 : maxExactNumerator)) {
      Scalar scalar(static_cast<int64_t>(scaled));
      scalar.denominator = scale;
      return scalar;
    }
  }
  return {};
}

Expr Scalar::integer() const {
  if (real)
    return *real == std::floor(*real) && fitsInteger(*real) ? static_cast<int64_t>(*real)
                                                            : Expr::unknown();
  return denominator == 1 ? numerator : Expr::unknown();
}

std::optional<double> Scalar::number() const {
  if (real || !numerator.isConstant() || denominator != 1)
    return real;
  return static_cast<double>(numerator.offset);
}

Expr Scalar::truth() const {
  if (real)
    return *real != 0 ? 1 : 0;
  return 1 - isEqual(numerator, 0);
}

llvm::SmallVector<SymbolId, 4> Scalar::symbols() const {
  llvm::SmallVector<SymbolId, 4> all(numerator.symbols());
  llvm::append_range(all, denominator.symbols());
  return all;
}

int64_t Scalar::largestTerm() const {
  int64_t largest = 0;
  for (const Interval range : {rangeOf(numerator), rangeOf(denominator)})
    largest = std::max({largest, range.high, -std::max(range.low, -INT64_MAX)});
  return largest;
}

Scalar Scalar::storedAs(DType dtype) const {
  if (std::optional<IntegerLimits> limits = integerLimits(dtype)) {
    Expr value = integer();
    if (value.isConstant() && (dtype != DType::UInt64 || value.offset >= 0))
      return Expr(wrapped(value.offset, *limits));
    // Sizes are taken to fit 32 bits.
    if (dtype == DType::Int64 || dtype == DType::Int32 || dtype == DType::Bool)
      return value;
    Interval range = rangeOf(value);
    return limits->lowest <= range.low && range.high <= limits->highest ? value : Scalar();
  }
  if (!isReal(dtype))
    return {};
  if (std::optional<double> value = number())
    return ofReal(roundedTo(*value, dtype));
  return dtype == DType::Float32 || dtype == DType::Float64 ? *this : Scalar();
}

Scalar Scalar::castTo(DType dtype) const {
  if (dtype == DType::Bool)
    return truth();
  if (!isIntegral(dtype))
    return storedAs(dtype);
  if (!real)
    return Scalar(denominator == 1 ? numerator : truncDiv(numerator, denominator)).storedAs(dtype);
  // A float outside the integer type's range converts to no defined value.
  Scalar whole = ofReal(std::trunc(*real)).integer();
  return whole.storedAs(dtype) == whole ? whole : Scalar();
}

Scalar Scalar::floor() const {
  // One rounded division cannot carry a quotient across an integer.
  return real ? ofReal(std::floor(*real)) : floorDiv(numerator, denominator);
}

Scalar Scalar::operator-() const { return real ? ofReal(-*real) : ratio(-numerator, denominator); }

Scalar operator+(const Scalar &a, const Scalar &b) {
  if ((a.real || b.real) && a.number() && b.number())
    return Scalar::ofReal(*a.number() + *b.number());
  Scalar x = a.exactRatio();
  Scalar y = b.exactRatio();
  return Scalar::ratio(x.numerator * y.denominator + y.numerator * x.denominator,
                       x.denominator * y.denominator);
}

Scalar operator*(const Scalar &a, const Scalar &b) {
  if ((a.real || b.real) && a.number() && b.number())
    return Scalar::ofReal(*a.number() * *b.number());
  Scalar x = a.exactRatio();
  Scalar y = b.exactRatio();
  // Zero times an unknown float may be NaN.
  if (!x.isKnown() || !y.isKnown())
    return {};
  return Scalar::ratio(x.numerator * y.numerator, x.denominator * y.denominator);
}

Scalar operator/(const Scalar &a, const Scalar &b) {
  if (a.number() && b.number())
    return Scalar::ofReal(*a.number() / *b.number());
  Scalar x = a.exactRatio();
  Scalar y = b.exactRatio();
  // 0 / 0 is NaN.
  if (x.numerator == 0 && areEqual(y.numerator, 0) != false)
    return {};
  return Scalar::ratio(x.numerator * y.denominator, x.denominator * y.numerator);
}

Expr lessThan(const Scalar &a, const Scalar &b) {
  if ((a.real || b.real) && a.number() && b.number())
    return *a.number() < *b.number() ? 1 : 0;
  Scalar x = a.exactRatio();
  Scalar y = b.exactRatio();
  return isLess(x.numerator * y.denominator, y.numerator * x.denominator);
}

Expr equalTo(const Scalar &a, const Scalar &b) {
  if ((a.real || b.real) && a.number() && b.number())
    return *a.number() == *b.number() ? 1 : 0;
  Scalar x = a.exactRatio();
  Scalar y = b.exactRatio();
  return isEqual(x.numerator * y.denominator, y.numerator * x.denominator);
}

Scalar minimum(const Scalar &a, const Scalar &b) {
  if (a.number() && b.number())
    return std::isnan(*a.number()) || lessThan(a, b) == 1 ? a : b;
  return min(a.integer(), b.integer());
}

Scalar maximum(const Scalar &a, const Scalar &b) {
  if (a.number() && b.number())
    return std::isnan(*a.number()) || lessThan(b, a) == 1 ? a : b;
  return max(a.integer(), b.integer());
}

Scalar choose(Expr condition, const Scalar &ifTrue, const Scalar &ifFalse) {
  if (condition.isConstant() || ifTrue == ifFalse)
    return condition == 0 ? ifFalse : ifTrue;
  return select(condition, ifTrue.integer(), ifFalse.integer());
}

} // namespace tidy
