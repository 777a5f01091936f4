// Taking an expression apart, to compute it here or to have a graph compute it.

#include "passes/graph/dims/Polynomial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace tidy {
namespace {

using SymbolValues = llvm::function_ref<int64_t(SymbolId)>;

std::optional<int64_t> evaluateAtom(const Atom &atom, SymbolValues valueOf) {
  if (atom.kind == Atom::Symbol)
    return valueOf(atom.symbols.front());
  std::optional<int64_t> result = evaluate(atom.operands.front(), valueOf);
  for (Expr operand : llvm::drop_begin(atom.operands)) {
    const std::optional<int64_t> next = evaluate(operand, valueOf);
    if (!result || !next || (atom.kind == Atom::FloorDiv && *next == 0))
      return std::nullopt;
    result = atom.kind == Atom::FloorDiv ? llvm::divideFloorSigned(*result, *next)
             : atom.kind == Atom::Min    ? std::min(*result, *next)
             : atom.kind == Atom::Max    ? std::max(*result, *next)
             : *result == 1              ? *next
                                         : *result;
  }
  return result;
}

} // namespace

std::optional<int64_t> evaluate(Expr expr, SymbolValues valueOf) {
  if (expr.isConstant() || !expr.isValid())
    return expr.constant();
  int64_t sum = expr.offset;
  for (const Term &term : expr.polynomial->terms) {
    int64_t value = term.coefficient;
    for (const Atom *factor : term.factors) {
      const std::optional<int64_t> next = evaluateAtom(*factor, valueOf);
      if (!next || llvm::MulOverflow(value, *next, value))
        return std::nullopt;
    }
    if (llvm::AddOverflow(sum, value, sum))
      return std::nullopt;
  }
  return sum;
}

Outermost outermostOf(Expr expr) {
  ExprStorage &storage = *expr.polynomial->storage;
  const Terms terms = termsOf(expr);
  const Term &first = terms.front();
  if (terms.size() > 1)
    return {Outermost::Sum,
            {storage.intern(Terms(llvm::drop_end(terms))), storage.intern({terms.back()})}};
  if (const Atom *atom = loneAtom(expr)) {
    constexpr std::array kinds = {Outermost::Symbol, Outermost::FloorDiv, Outermost::Min,
                                  Outermost::Max, Outermost::Broadcast};
    return {kinds[atom->kind], atom->operands};
  }
  Outermost product{Outermost::Product};
  for (const Atom *factor : first.factors)
    product.operands.push_back(storage.exprOf(*factor));
  if (first.coefficient != 1)
    product.operands.push_back(first.coefficient);
  return product;
}

} // namespace tidy
