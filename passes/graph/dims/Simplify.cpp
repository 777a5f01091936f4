// Division, min, max and conditions, each brought to normal form as it is built.

#include "passes/graph/dims/Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

namespace tidy {
namespace {

Expr atomOf(Atom::Kind kind, llvm::ArrayRef<Expr> operands) {
  const Expr *symbolic = llvm::find_if_not(operands, [](Expr e) { return e.isConstant(); });
  return symbolic->polynomial->storage->intern(kind, operands);
}

/// Long division, if it leaves no remainder.
std::optional<Expr> divideExactly(Expr dividend, Expr divisor) {
  constexpr int maxSteps = 64;
  const Term &lead = divisor.polynomial->terms.front();
  Expr quotient = 0;
  for (int step = 0; dividend != 0; ++step) {
    if (step == maxSteps || dividend.isConstant() || !dividend.isValid())
      return std::nullopt;
    Term term = dividend.polynomial->terms.front();
    if (term.coefficient % lead.coefficient != 0)
      return std::nullopt;
    term.coefficient /= lead.coefficient;
    for (const Atom *factor : lead.factors) {
      const auto *match = llvm::find(term.factors, factor);
      if (match == term.factors.end())
        return std::nullopt;
      term.factors.erase(match);
    }
    Expr part = divisor.polynomial->storage->intern({term});
    quotient = quotient + part;
    dividend = dividend - part * divisor;
  }
  return quotient;
}

/// `dividend` has no term that `divisor` divides, and an offset in [0, divisor).
Expr divideRemainder(Expr dividend, int64_t divisor) {
  ExprStorage &storage = *dividend.polynomial->storage;
  const Terms &terms = dividend.polynomial->terms;
  if (terms.front().coefficient < 0)
    return -floorDiv(-dividend + (divisor - 1), divisor);
  if (int64_t common = contentOf(terms, divisor); common > 1)
    return floorDiv(scaledDown(terms, common, storage) + dividend.offset / common,
                    divisor / common);
  // Division by a positive number keeps order, so it moves inside a min or max with a number.
  if (const Atom *atom = loneAtom({dividend.polynomial, 0});
      atom && (atom->kind == Atom::Min || atom->kind == Atom::Max) &&
      atom->operands[1].isConstant()) {
    Expr a = floorDiv(atom->operands[0] + dividend.offset, divisor);
    Expr b = floorDiv(atom->operands[1] + dividend.offset, divisor);
    return atom->kind == Atom::Min ? min(a, b) : max(a, b);
  }
  // (x // a + y) // b is (x + a * y) // (a * b), which keeps a chain of strides short.
  for (const Term &term : terms) {
    const Atom &inner = *term.factors.front();
    if (term.coefficient != 1 || term.factors.size() != 1 || inner.kind != Atom::FloorDiv ||
        !inner.operands[1].isConstant())
      continue;
    Expr merged =
        floorDiv(inner.operands[0] + inner.operands[1] * (dividend - storage.exprOf(inner)),
                 inner.operands[1] * divisor);
    if (merged.isValid())
      return merged;
  }
  return atomOf(Atom::FloorDiv, {dividend, divisor});
}

Expr divideByConstant(Expr dividend, int64_t divisor) {
  if (divisor == 0 || divisor == INT64_MIN)
    return Expr::unknown();
  if (divisor < 0)
    return floorDiv(-dividend, -divisor);
  int64_t wholeOffset = llvm::divideFloorSigned(dividend.offset, divisor);
  if (dividend.isConstant())
    return wholeOffset;

  Terms whole;
  Terms rest = {{llvm::mod(dividend.offset, divisor), {}}};
  for (const Term &term : dividend.polynomial->terms)
    (term.coefficient % divisor == 0 ? whole : rest).push_back(term);
  ExprStorage &storage = *dividend.polynomial->storage;
  Expr quotient = scaledDown(std::move(whole), divisor, storage) + wholeOffset;
  Expr remainder = storage.intern(std::move(rest));
  return remainder.isConstant() ? quotient : quotient + divideRemainder(remainder, divisor);
}

Expr extreme(Atom::Kind kind, Expr a, Expr b) {
  if (!a.isValid() || !b.isValid())
    return a.isValid() ? b : a;
  if (provablyAtMost(a, b))
    return kind == Atom::Min ? a : b;
  if (provablyAtMost(b, a))
    return kind == Atom::Min ? b : a;
  return atomOf(kind, {a, b});
}

} // namespace

Expr floorDiv(Expr a, Expr b) {
  if (!a.isValid() || !b.isValid())
    return a.isValid() ? b : a;
  if (b.isConstant())
    return divideByConstant(a, b.offset);
  int64_t content = contentOf(termsOf(b), 0);
  Expr primitive = scaledDown(termsOf(b), content, *b.polynomial->storage);
  if (std::optional<Expr> quotient = divideExactly(a, primitive))
    return floorDiv(*quotient, content);
  return atomOf(Atom::FloorDiv, {a, b});
}

Expr truncDiv(Expr a, Expr b) {
  if (a.isConstant() && b.isConstant() && b != 0)
    return b == -1 ? -a : Expr(a.offset / b.offset);
  if (!provablyAtMost(0, b))
    return provablyAtMost(b, 0) && (-b).isValid() ? -truncDiv(a, -b) : Expr::unknown();
  return floorDiv(max(a, 0), b) - floorDiv(max(-a, 0), b);
}

Expr min(Expr a, Expr b) { return extreme(Atom::Min, a, b); }
Expr max(Expr a, Expr b) { return extreme(Atom::Max, a, b); }

Expr broadcastSize(Expr a, Expr b) {
  if (a == b || b == 1)
    return a;
  if (a == 1 || b.isConstant())
    return b;
  if (a.isConstant() || !a.isValid())
    return a;
  if (!b.isValid())
    return b;
  // The larger one, except that 0 and 1 give 0.
  if (provablyAtMost(1, a) && provablyAtMost(1, b))
    return max(a, b);
  llvm::SmallVector<Expr> sizes;
  for (Expr size : {a, b}) {
    const Atom *atom = loneAtom(size);
    llvm::append_range(sizes, atom && atom->kind == Atom::Broadcast ? llvm::ArrayRef(atom->operands)
                                                                    : llvm::ArrayRef(size));
  }
  return atomOf(Atom::Broadcast, sizes);
}

Expr isLess(Expr a, Expr b) {
  if (provablyAtMost(b, a))
    return 0;
  if (provablyAtMost(a + 1, b))
    return 1;
  return min(max(b - a, 0), 1);
}

Expr isEqual(Expr a, Expr b) {
  if (std::optional<bool> equal = areEqual(a, b))
    return *equal ? 1 : 0;
  const Expr distance = max(a - b, b - a);
  assumeAtLeast(distance, 0);
  return 1 - min(distance, 1);
}

Expr runLength(Expr condition, Expr counter) {
  if (!condition.isValid() || !counter.symbol())
    return Expr::unknown();
  auto mentionsCounter = [&](Expr expr) {
    return llvm::is_contained(expr.symbols(), *counter.symbol());
  };
  if (const Atom *atom = loneAtom(condition);
      atom && (atom->kind == Atom::Min || atom->kind == Atom::Max)) {
    // The condition is "at least 1": a min needs both operands to be, and a max with 0 the other.
    const Expr a = atom->operands[0];
    const Expr b = atom->operands[1];
    if (b == (atom->kind == Atom::Min ? 1 : 0))
      return runLength(a, counter);
    return atom->kind == Atom::Min ? min(runLength(a, counter), runLength(b, counter))
                                   : Expr::unknown();
  }
  for (const Term &term : termsOf(condition)) {
    Expr rest = condition - counter * term.coefficient;
    if (term.coefficient < 0 && !mentionsCounter(rest))
      return max(ceilDiv(rest, -term.coefficient), 0);
  }
  return Expr::unknown();
}

Expr multiplesOf(Expr expr, int64_t unit) {
  if (expr.isConstant() || !expr.isValid())
    return 0;
  Terms terms = termsOf({expr.polynomial, 0});
  auto nearest = [&](int64_t number) {
    return std::llround(static_cast<double>(number) / static_cast<double>(unit));
  };
  for (Term &term : terms)
    term.coefficient = nearest(term.coefficient);
  return expr.polynomial->storage->intern(std::move(terms)) + nearest(expr.offset);
}

Expr select(Expr condition, Expr ifTrue, Expr ifFalse) {
  if (condition.isConstant())
    return condition == 0 ? ifFalse : ifTrue;
  if (!ifTrue.isValid() || !ifFalse.isValid())
    return Expr::unknown();
  // A side that is chosen knows the condition, which may be all that is symbolic in it.
  for (int64_t sign : {1, -1}) {
    if (Expr rest = ifTrue - condition * sign; rest.isConstant())
      ifTrue = rest + sign;
    if (Expr rest = ifFalse - condition * sign; rest.isConstant())
      ifFalse = rest;
  }
  Expr result = ifFalse + condition * (ifTrue - ifFalse);
  return result.isValid() ? result : Expr::unknown();
}

} // namespace tidy
