// The dimension algebra: integer polynomials over symbols, floor division, min and max.
//
// Expressions are interned in a normal form, so `==` is a proof of equality. `!=` proves nothing;
// `areEqual` gives the three-valued answer. Arithmetic never wraps: a result that overflows or
// outgrows the size limit is a special value, which every later operation passes on.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace tidy {

struct Polynomial;
struct ExprStorage;
using SymbolId = uint32_t;

/// An inclusive range. The ends of `int64_t` stand for infinity.
struct Interval {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
};

class Expr {
public:
  Expr(int64_t value = 0) : offset(value) {}
  Expr(const Polynomial *polynomial, int64_t offset) : polynomial(polynomial), offset(offset) {}

  /// A number beyond the range of `int64_t`.
  static Expr overflow();
  /// A value that has no expression, or none within the size limit.
  static Expr unknown();

  bool isValid() const;
  bool isConstant() const { return polynomial == nullptr; }
  std::optional<int64_t> constant() const {
    return isConstant() ? std::optional(offset) : std::nullopt;
  }
  /// The symbol, if the expression is nothing but one.
  std::optional<SymbolId> symbol() const;
  /// Every symbol in the expression, in order of creation.
  llvm::ArrayRef<SymbolId> symbols() const;

  /// Its leaves and operations, written out in full.
  size_t size() const;

  /// Python syntax.
  std::string str() const;

  bool operator==(const Expr &) const = default;

  /// The expression is `*polynomial + offset`; a constant has no polynomial.
  const Polynomial *polynomial = nullptr;
  int64_t offset = 0;
};

/// Owns symbols, and every expression made from them.
class ExprContext {
public:
  ExprContext();
  ~ExprContext();

  /// `bound` is an upper bound in terms of earlier symbols. Ids count up from 0.
  Expr addSymbol(std::string name, Interval range, std::optional<Expr> bound = std::nullopt);

private:
  std::unique_ptr<ExprStorage> storage;
};

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
inline Expr operator-(Expr a) { return a * -1; }

/// Python's `//` and `%`. Division by the constant 0 is unknown.
Expr floorDiv(Expr a, Expr b);
inline Expr floorMod(Expr a, Expr b) { return a - b * floorDiv(a, b); }
inline Expr ceilDiv(Expr a, Expr b) { return -floorDiv(-a, b); }
/// C's `/`. Unknown if the divisor may have either sign.
Expr truncDiv(Expr a, Expr b);

Expr min(Expr a, Expr b);
Expr max(Expr a, Expr b);
Expr product(llvm::ArrayRef<Expr> factors);

/// The size to which two sizes broadcast, given that they are equal or one of them is 1.
Expr broadcastSize(Expr a, Expr b);

/// Conditions are expressions that are 0 or 1.
Expr isLess(Expr a, Expr b);
Expr isEqual(Expr a, Expr b);
Expr select(Expr condition, Expr ifTrue, Expr ifFalse);

/// For how many values of `counter`, from 0 on, a condition holds before it first fails. Unknown
/// unless it is made of comparisons that the counter runs into.
Expr runLength(Expr condition, Expr counter);

/// The `q` in `q * unit + r`, where `r` has no term or offset anywhere near `unit`.
Expr multiplesOf(Expr expr, int64_t unit);

/// A range that holds every value of the expression; not always the tightest.
Interval rangeOf(Expr expr);
bool provablyAtMost(Expr a, Expr b);
std::optional<bool> areEqual(Expr a, Expr b);

/// Records a fact for all later reasoning, so it must hold wherever the symbols have a value.
void assumeAtLeast(Expr expr, int64_t lowest);

/// The same from above, for an expression that is one symbol.
void assumeAtMost(Expr symbol, int64_t highest);

/// Empty if it overflows or divides by 0.
std::optional<int64_t> evaluate(Expr expr, llvm::function_ref<int64_t(SymbolId)> valueOf);

/// The last operation in computing an expression.
struct Outermost {
  enum Kind : uint8_t { Symbol, Sum, Product, FloorDiv, Min, Max, Broadcast };
  Kind kind;
  llvm::SmallVector<Expr, 2> operands;
};
/// For a valid expression that is no number.
Outermost outermostOf(Expr expr);

/// An upper bound that mentions only the symbols that `keep` accepts.
std::optional<Expr> upperBound(Expr expr, llvm::function_ref<bool(SymbolId)> keep);

/// Reads the syntax that `Expr::str` writes.
llvm::Expected<Expr> parseExpr(llvm::StringRef text,
                               llvm::function_ref<llvm::Expected<Expr>(llvm::StringRef)> lookUp);

} // namespace tidy
