// Interning, and the ring operations.

#include "passes/graph/dims/Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace tidy {
namespace {

// NOLINTBEGIN(bugprone-throwing-static-initialization): an empty polynomial allocates nothing.
const Polynomial overflowTag;
const Polynomial unknownTag;
// NOLINTEND(bugprone-throwing-static-initialization)

bool isNewer(const Atom *a, const Atom *b) { return a->id > b->id; }

/// Graded lexicographic order, which multiplication preserves, as exact division requires.
bool leads(const Term &a, const Term &b) {
  if (a.factors.size() != b.factors.size())
    return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, isNewer);
}

void mergeSymbols(llvm::SmallVectorImpl<SymbolId> &into, llvm::ArrayRef<SymbolId> more) {
  llvm::append_range(into, more);
  llvm::sort(into);
  into.erase(llvm::unique(into), into.end());
}

ExprStorage &storageOf(Expr a, Expr b) { return *(a.polynomial ? a : b).polynomial->storage; }

} // namespace

Expr Expr::overflow() { return {&overflowTag, 0}; }
Expr Expr::unknown() { return {&unknownTag, 0}; }
bool Expr::isValid() const { return !polynomial || polynomial->storage; }

size_t Expr::size() const { return polynomial ? polynomial->size : 1; }

llvm::ArrayRef<SymbolId> Expr::symbols() const {
  return polynomial ? llvm::ArrayRef(polynomial->symbols) : llvm::ArrayRef<SymbolId>();
}

std::optional<SymbolId> Expr::symbol() const {
  const Atom *atom = loneAtom(*this);
  return atom && atom->kind == Atom::Symbol ? std::optional(atom->symbols[0]) : std::nullopt;
}

const Atom *loneAtom(Expr expr) {
  if (!expr.polynomial || expr.offset != 0 || expr.polynomial->terms.size() != 1)
    return nullptr;
  const Term &term = expr.polynomial->terms.front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front() : nullptr;
}

Terms termsOf(Expr expr) {
  Terms terms = expr.polynomial ? expr.polynomial->terms : Terms();
  if (expr.offset != 0)
    terms.push_back({expr.offset, {}});
  return terms;
}

int64_t contentOf(const Terms &terms, int64_t start) {
  for (const Term &term : terms)
    start = term.coefficient == INT64_MIN ? 1 : std::gcd(start, term.coefficient);
  return start;
}

Expr scaledDown(Terms terms, int64_t divisor, ExprStorage &storage) {
  for (Term &term : terms)
    term.coefficient /= divisor;
  return storage.intern(std::move(terms));
}

Expr ExprStorage::intern(Terms terms) {
  llvm::sort(terms, leads);
  Terms merged;
  for (Term &term : terms) {
    if (merged.empty() || merged.back().factors != term.factors)
      merged.push_back(std::move(term));
    else if (llvm::AddOverflow(merged.back().coefficient, term.coefficient,
                               merged.back().coefficient))
      return Expr::unknown();
  }
  llvm::erase_if(merged, [](const Term &term) { return term.coefficient == 0; });
  int64_t offset = 0;
  if (!merged.empty() && merged.back().factors.empty())
    offset = merged.pop_back_val().coefficient;
  if (merged.empty())
    return offset;

  Key key;
  size_t size = 0;
  for (const Term &term : merged) {
    key.append({term.coefficient, std::ssize(term.factors)});
    for (const Atom *atom : term.factors) {
      key.push_back(atom->id);
      size += atom->size;
    }
    // Keeps negation, and so division, free of special cases.
    if (term.coefficient == INT64_MIN || size > maxExprSize)
      return Expr::unknown();
  }
  // A graph that keeps making long formulas gets only short ones from some point on.
  constexpr size_t maxShortSize = 24;
  constexpr size_t maxLongSizeInAll = 1'000'000;
  if (size > maxShortSize && longSize > maxLongSizeInAll && !polynomials.contains(key))
    return Expr::unknown();
  auto [entry, isNew] = polynomials.try_emplace(std::move(key));
  Polynomial &polynomial = entry->second;
  if (isNew) {
    longSize += size > maxShortSize ? size : 0;
    polynomial = {this, static_cast<uint32_t>(polynomials.size()), std::move(merged), {}, size};
    llvm::SmallVector<SymbolId> symbols;
    for (const Term &term : polynomial.terms)
      for (const Atom *atom : term.factors)
        llvm::append_range(symbols, atom->symbols);
    mergeSymbols(polynomial.symbols, symbols);
  }
  return {&polynomial, offset};
}

Expr ExprStorage::intern(Atom::Kind kind, llvm::ArrayRef<Expr> operands) {
  auto rank = [](Expr operand) {
    return std::pair(operand.polynomial ? operand.polynomial->id : UINT32_MAX, operand.offset);
  };
  Atom atom{kind, static_cast<uint32_t>(atoms.size()), llvm::to_vector<2>(operands)};
  if (kind != Atom::FloorDiv) {
    llvm::sort(atom.operands, [&](Expr a, Expr b) { return rank(a) < rank(b); });
    atom.operands.erase(llvm::unique(atom.operands), atom.operands.end());
  }
  Key key = {kind};
  for (Expr operand : atom.operands) {
    key.append({rank(operand).first, rank(operand).second});
    atom.size += operand.size();
    mergeSymbols(atom.symbols, operand.symbols());
  }
  if (kind == Atom::Broadcast)
    atom.size *= 2; // Its operands are printed twice.
  if (atom.size > maxExprSize)
    return Expr::unknown();
  const Atom *&known = atomIndex[key];
  if (!known) {
    atom.range = initialRange(atom);
    known = &atoms.emplace_back(std::move(atom));
  }
  return known->range.low == known->range.high ? Expr(known->range.low) : exprOf(*known);
}

ExprContext::ExprContext() : storage(std::make_unique<ExprStorage>()) {}
ExprContext::~ExprContext() = default;

Expr ExprContext::addSymbol(std::string name, Interval range, std::optional<Expr> bound) {
  Atom atom{Atom::Symbol, static_cast<uint32_t>(storage->atoms.size())};
  atom.name = std::move(name);
  atom.symbols = {storage->symbolCount++};
  atom.range = range;
  if (bound && bound->isValid()) {
    atom.operands = {*bound};
    if (const Atom *last = loneAtom(*bound); last && last->kind == Atom::Symbol)
      atom.origin = last->origin ? last->origin : last;
    atom.range.high = std::max(range.low, std::min(range.high, rangeOf(*bound).high));
  }
  return storage->exprOf(storage->atoms.emplace_back(std::move(atom)));
}

Expr operator+(Expr a, Expr b) {
  if (!a.isValid() || !b.isValid())
    return a.isValid() ? b : a;
  if (a.polynomial && b.polynomial) {
    Terms terms = termsOf(a);
    terms.append(termsOf(b));
    return storageOf(a, b).intern(std::move(terms));
  }
  Expr sum(a.polynomial ? a.polynomial : b.polynomial, 0);
  if (llvm::AddOverflow(a.offset, b.offset, sum.offset))
    return sum.isConstant() ? Expr::overflow() : Expr::unknown();
  return sum;
}

Expr operator-(Expr a, Expr b) {
  int64_t difference = 0;
  if (a.isValid() && a.polynomial == b.polynomial)
    return llvm::SubOverflow(a.offset, b.offset, difference) ? Expr::overflow() : difference;
  Expr result = a + -b;
  return a.isValid() && b.isValid() && !result.isValid() ? Expr::unknown() : result;
}

Expr operator*(Expr a, Expr b) {
  if (a == 0 || b == 0)
    return 0;
  if (!a.isValid() || b == 1)
    return a;
  if (!b.isValid() || a == 1)
    return b;
  int64_t coefficient = 0;
  if (a.isConstant() && b.isConstant())
    return llvm::MulOverflow(a.offset, b.offset, coefficient) ? Expr::overflow() : coefficient;

  if (b == -1 && a.polynomial->negated && a.offset != INT64_MIN)
    return {a.polynomial->negated, -a.offset};

  const Terms left = termsOf(a);
  const Terms right = termsOf(b);
  if (left.size() * right.size() > maxExprSize)
    return Expr::unknown();
  Terms terms;
  for (const Term &x : left) {
    for (const Term &y : right) {
      if (llvm::MulOverflow(x.coefficient, y.coefficient, coefficient))
        return Expr::unknown();
      Monomial factors;
      std::ranges::merge(x.factors, y.factors, std::back_inserter(factors), isNewer);
      terms.push_back({coefficient, std::move(factors)});
    }
  }
  const Expr result = storageOf(a, b).intern(std::move(terms));
  if (b == -1 && result.isValid())
    a.polynomial->negated = result.polynomial;
  return result;
}

Expr product(llvm::ArrayRef<Expr> factors) {
  Expr result = 1;
  for (Expr factor : factors)
    result = result * factor;
  return result;
}

} // namespace tidy
