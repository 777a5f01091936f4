// What can be proved about the values of an expression.

#include "passes/graph/dims/Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy {
namespace {

bool isInfinite(int64_t end) { return end == INT64_MIN || end == INT64_MAX; }

int64_t saturatedProduct(int64_t a, int64_t b) {
  int64_t result = 0;
  if (a == 0 || b == 0)
    return 0;
  if (isInfinite(a) || isInfinite(b) || llvm::MulOverflow(a, b, result))
    return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
  return result;
}

/// `outward` is the infinity on the side that is being bounded, which is always safe.
int64_t saturatedSum(int64_t a, int64_t b, int64_t outward) {
  int64_t result = 0;
  return a == outward || b == outward || llvm::AddOverflow(a, b, result) ? outward : result;
}

Interval operator+(Interval a, Interval b) {
  return {saturatedSum(a.low, b.low, INT64_MIN), saturatedSum(a.high, b.high, INT64_MAX)};
}

Interval operator*(Interval a, Interval b) {
  auto [low, high] =
      std::minmax({saturatedProduct(a.low, b.low), saturatedProduct(a.low, b.high),
                   saturatedProduct(a.high, b.low), saturatedProduct(a.high, b.high)});
  return {low, high};
}

Interval sumOfTerms(const Terms &terms) {
  Interval sum{0, 0};
  for (const Term &term : terms) {
    Interval range{term.coefficient, term.coefficient};
    for (const Atom *factor : term.factors)
      range = range * factor->range;
    sum = sum + range;
  }
  return sum;
}

/// Treats the terms as independent, apart from a factor that they all share.
Interval plainRange(Expr expr) {
  const Terms &terms = expr.polynomial->terms;
  Interval range = sumOfTerms(terms);
  range.low = std::max(range.low, expr.polynomial->assumedLow);
  for (const Atom *shared : terms.size() > 1 ? terms.back().factors : Monomial()) {
    if (!llvm::all_of(terms, [&](const Term &t) { return llvm::is_contained(t.factors, shared); }))
      continue;
    Terms quotient = terms;
    for (Term &term : quotient)
      term.factors.erase(llvm::find(term.factors, shared));
    Interval factored = shared->range * sumOfTerms(quotient);
    range = {std::max(range.low, factored.low), std::min(range.high, factored.high)};
  }
  return range + Interval{expr.offset, expr.offset};
}

/// Finds lower bounds that intervals miss, such as `n - n // 2 >= 0`, by replacing the newest
/// compound atom with what bounds it.
class Prover {
public:
  int64_t lowest(Expr expr) {
    if (!expr.isValid() || expr.isConstant())
      return expr.isValid() ? expr.offset : INT64_MIN;
    // Rounding up to an integer gains more before a common factor is multiplied back in.
    if (int64_t common = contentOf(expr.polynomial->terms, 0); common > 1) {
      int64_t reduced =
          lowest(scaledDown(expr.polynomial->terms, common, *expr.polynomial->storage));
      int64_t assumed = std::max(saturatedProduct(reduced, common), expr.polynomial->assumedLow);
      return saturatedSum(assumed, expr.offset, INT64_MIN);
    }
    int64_t plain = plainRange(expr).low;
    const Term *newest = nullptr;
    for (const Term &term : expr.polynomial->terms)
      if (isReplaceable(term) && (!newest || term.factors[0]->id > newest->factors[0]->id))
        newest = &term;
    if (!newest || --fuel < 0)
      return plain;
    const Expr rest = expr.polynomial->terms.size() == 1
                          ? expr.offset
                          : expr - expr.polynomial->storage->intern({*newest});
    return std::max(plain, lowestWithout(*newest, rest));
  }

private:
  static bool isReplaceable(const Term &term) {
    const Atom &atom = *term.factors.front();
    if (term.factors.size() != 1)
      return false;
    if (atom.kind == Atom::Symbol || atom.kind == Atom::Broadcast)
      return term.coefficient < 0 && !atom.operands.empty();
    return atom.kind != Atom::FloorDiv || atom.operands[1].isConstant();
  }

  int64_t lowestWithout(const Term &term, Expr rest) {
    const Atom &atom = *term.factors.front();
    const int64_t weight = term.coefficient;
    if (atom.kind == Atom::FloorDiv) {
      int64_t divisor = atom.operands[1].offset;
      Expr dividend = weight > 0 ? atom.operands[0] - (divisor - 1) : atom.operands[0];
      int64_t scaled = lowest(dividend * weight + rest * divisor);
      return scaled == INT64_MIN ? scaled : llvm::divideCeilSigned(scaled, divisor);
    }
    // The sum is the greatest of the alternatives, or else no less than the least.
    bool isGreatest = atom.kind == (weight > 0 ? Atom::Max : Atom::Min);
    int64_t result = isGreatest ? INT64_MIN : INT64_MAX;
    for (Expr operand : atom.operands) {
      int64_t alternative = lowest(operand * weight + rest);
      result = isGreatest ? std::max(result, alternative) : std::min(result, alternative);
    }
    return result;
  }

  int fuel = 24;
};

class SymbolicBounds {
public:
  explicit SymbolicBounds(llvm::function_ref<bool(SymbolId)> keep) : keep(keep) {}

  /// Unknown if there is no bound.
  Expr bound(Expr expr, bool upper) {
    if (!expr.isValid() || llvm::all_of(expr.symbols(), keep))
      return expr;
    const llvm::SaveAndRestore nested(depth, depth + 1);
    Expr sum = expr.offset;
    for (const Term &term : expr.polynomial->terms) {
      // A product grows with each factor only if none is negative. One may be, if the product is
      // bounded from above: it is then at most 0.
      const bool growing = upper == (term.coefficient > 0);
      const bool isProduct = term.factors.size() > 1;
      int negatives = 0;
      Expr bounded = term.coefficient;
      for (const Atom *factor : term.factors) {
        const Expr next = boundOf(*factor, growing, *expr.polynomial->storage);
        const bool mayBeNegative = isProduct && factor->range.low < 0;
        negatives += mayBeNegative;
        bounded = bounded * (mayBeNegative ? max(next, 0) : next);
      }
      sum = sum + (negatives > (growing ? 1 : 0) ? Expr::unknown() : bounded);
    }
    // A proof at each of many levels would go over the same ground again.
    constexpr int maxProvedDepth = 8;
    const Interval range = depth <= maxProvedDepth ? rangeOf(expr) : plainRange(expr);
    return tighter(sum, upper ? range.high : range.low, upper);
  }

private:
  static Expr tighter(Expr symbolic, int64_t numeric, bool upper) {
    if (isInfinite(numeric))
      return symbolic;
    if (!symbolic.isValid())
      return numeric;
    return upper ? min(symbolic, numeric) : max(symbolic, numeric);
  }

  Expr boundOf(const Atom &atom, bool upper, ExprStorage &storage) {
    if (llvm::all_of(atom.symbols, keep))
      return storage.exprOf(atom);
    if (upper && atom.origin)
      return boundAlongChain(atom, storage);
    Expr symbolic = --fuel < 0 ? Expr::unknown() : boundFromOperands(atom, upper);
    return tighter(symbolic, upper ? atom.range.high : atom.range.low, upper);
  }

  /// Each of a row of selections is bounded by the one before, which takes no algebra to follow.
  Expr boundAlongChain(const Atom &last, ExprStorage &storage) {
    constexpr int maxSteps = 200;
    const Atom *link = &last;
    int64_t high = INT64_MAX;
    for (int step = 0; link->origin && !keep(link->symbols.front()); ++step) {
      high = std::min(high, link->range.high);
      link = step < maxSteps ? loneAtom(link->operands.front()) : link->origin;
    }
    return tighter(boundOf(*link, /*upper=*/true, storage), high, /*upper=*/true);
  }

  Expr boundFromOperands(const Atom &atom, bool upper) {
    if (atom.kind == Atom::FloorDiv) {
      Expr divisor = atom.operands[1];
      if (llvm::all_of(divisor.symbols(), keep) && provablyAtMost(1, divisor))
        return floorDiv(bound(atom.operands[0], upper), divisor);
      bool shrinks = provablyAtMost(0, atom.operands[0]) && provablyAtMost(0, divisor);
      return upper && shrinks ? bound(atom.operands[0], upper) : Expr::unknown();
    }
    if (atom.operands.empty() || (!upper && atom.kind != Atom::Min && atom.kind != Atom::Max))
      return Expr::unknown();

    const bool anyWillDo = atom.kind == (upper ? Atom::Min : Atom::Max);
    std::optional<Expr> result;
    for (Expr operand : atom.operands) {
      Expr next = bound(operand, upper);
      if (!next.isValid() && anyWillDo)
        continue;
      result = !result ? next : atom.kind == Atom::Min ? min(*result, next) : max(*result, next);
    }
    return result.value_or(Expr::unknown());
  }

  llvm::function_ref<bool(SymbolId)> keep;
  int fuel = 200;
  int depth = 0;
};

} // namespace

Interval initialRange(const Atom &atom) {
  Interval range = rangeOf(atom.operands.front());
  if (atom.kind == Atom::FloorDiv) {
    Interval divisor = rangeOf(atom.operands[1]);
    if (divisor.low < 0)
      return {};
    // A divisor of 0 stops the program, so it contributes no value.
    int64_t least = std::max<int64_t>(divisor.low, 1);
    int64_t greatest = std::max(divisor.high, least);
    auto divide = [](int64_t end, int64_t by) {
      return isInfinite(end) ? end : llvm::divideFloorSigned(end, by);
    };
    return {divide(range.low, range.low < 0 ? least : greatest),
            divide(range.high, range.high < 0 ? greatest : least)};
  }
  for (Expr operand : llvm::drop_begin(atom.operands)) {
    Interval next = rangeOf(operand);
    range.low =
        atom.kind == Atom::Max ? std::max(range.low, next.low) : std::min(range.low, next.low);
    range.high =
        atom.kind == Atom::Min ? std::min(range.high, next.high) : std::max(range.high, next.high);
  }
  if (atom.kind == Atom::Broadcast)
    range.low = std::max<int64_t>(range.low, 0);
  return range;
}

Interval rangeOf(Expr expr) {
  if (!expr.isValid() || expr.isConstant())
    return expr.isValid() ? Interval{expr.offset, expr.offset} : Interval{};
  int64_t negatedHigh = Prover().lowest(-expr);
  return {Prover().lowest(expr), negatedHigh == INT64_MIN ? INT64_MAX : -negatedHigh};
}

bool provablyAtMost(Expr a, Expr b) {
  if (!a.isValid() || !b.isValid())
    return false;
  if (a.polynomial == b.polynomial)
    return a.offset <= b.offset;
  if (a.isConstant())
    return Prover().lowest(b) >= a.offset;
  return b == INT64_MAX || Prover().lowest(b - a) >= 0;
}

std::optional<bool> areEqual(Expr a, Expr b) {
  if (!a.isValid() || !b.isValid())
    return std::nullopt;
  if (a.polynomial == b.polynomial)
    return a.offset == b.offset;
  if (provablyAtMost(a + 1, b) || provablyAtMost(b + 1, a))
    return false;
  if (provablyAtMost(a, b) && provablyAtMost(b, a))
    return true;
  return std::nullopt;
}

void assumeAtLeast(Expr expr, int64_t lowest) {
  Expr low = Expr(lowest) - expr.offset;
  if (expr.isConstant() || !expr.isValid() || !low.isValid())
    return;
  expr.polynomial->assumedLow = std::max(expr.polynomial->assumedLow, low.offset);
  if (const Atom *atom = loneAtom({expr.polynomial, 0}))
    atom->range.low = std::min(std::max(atom->range.low, low.offset), atom->range.high);
}

void assumeAtMost(Expr symbol, int64_t highest) {
  if (const Atom *atom = loneAtom(symbol))
    atom->range.high = std::max(std::min(atom->range.high, highest), atom->range.low);
}

std::optional<Expr> upperBound(Expr expr, llvm::function_ref<bool(SymbolId)> keep) {
  Expr bound = SymbolicBounds(keep).bound(expr, /*upper=*/true);
  return bound.isValid() ? std::optional(bound) : std::nullopt;
}

} // namespace tidy
