// How expressions are stored. Private to this folder.
#pragma once

#include "passes/graph/dims/Expr.h"

#include "llvm/ADT/SmallVector.h"

#include <deque>
#include <map>
#include <vector>

namespace tidy {

/// Leaves and operations in an expression written out in full. Real models stay under 100.
inline constexpr size_t maxExprSize = 400;

/// What a polynomial cannot take apart.
struct Atom {
  enum Kind : uint8_t { Symbol, FloorDiv, Min, Max, Broadcast };

  Kind kind;
  /// Counts up, so an atom's id is above those of the atoms inside it.
  uint32_t id = 0;
  /// For a symbol: its upper bound, if it has one.
  llvm::SmallVector<Expr, 2> operands;
  std::string name;
  llvm::SmallVector<SymbolId, 2> symbols;
  size_t size = 1;
  /// Narrows as assumptions are recorded.
  mutable Interval range;
  /// For a symbol whose bound is just another symbol: the first of that chain.
  const Atom *origin = nullptr;
};

/// Atoms with the newest first; a power repeats its atom.
using Monomial = llvm::SmallVector<const Atom *, 2>;

struct Term {
  int64_t coefficient;
  Monomial factors;
};
using Terms = llvm::SmallVector<Term, 4>;

/// Terms with the leading one first, and no constant among them.
struct Polynomial {
  ExprStorage *storage = nullptr;
  uint32_t id = 0;
  Terms terms;
  llvm::SmallVector<SymbolId, 2> symbols;
  size_t size = 0;
  mutable int64_t assumedLow = INT64_MIN;
  /// Once it has been worked out. Every subtraction and every upper bound asks for it.
  mutable const Polynomial *negated = nullptr;
};

struct ExprStorage {
  /// Orders the terms and merges like ones. A term with no factors is a constant.
  Expr intern(Terms terms);
  Expr intern(Atom::Kind kind, llvm::ArrayRef<Expr> operands);
  Expr exprOf(const Atom &atom) { return intern({{1, {&atom}}}); }

  using Key = llvm::SmallVector<int64_t, 8>;
  std::deque<Atom> atoms;
  std::map<Key, const Atom *> atomIndex;
  std::map<Key, Polynomial> polynomials;
  SymbolId symbolCount = 0;
  /// The sizes of the long polynomials, added up.
  size_t longSize = 0;
};

/// The terms of a valid expression, with the constant last if it is not 0.
Terms termsOf(Expr expr);

/// The greatest common divisor of `start` and the coefficients.
int64_t contentOf(const Terms &terms, int64_t start);
/// The terms with each coefficient divided by one of their common divisors.
Expr scaledDown(Terms terms, int64_t divisor, ExprStorage &storage);

/// The atom, if the expression is nothing but one.
const Atom *loneAtom(Expr expr);

/// The range of a new atom, from those of its operands.
Interval initialRange(const Atom &atom);

} // namespace tidy
