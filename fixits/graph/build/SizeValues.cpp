#include "fixits/graph/build/Builder.h"

namespace tidy {
namespace {

/// Div rounds towards zero, and stops the program on a 0, which a branch not taken may have.
Wire floorDivision(Wire a, Wire b, Expr dividend, Expr divisor) {
  if (!provablyAtMost(1, divisor))
    b = where(equal(b, 0), 1, b);
  const Wire quotient = a / b;
  if (provablyAtMost(0, dividend) && provablyAtMost(0, divisor))
    return quotient;
  return quotient - ((a - quotient * b) * b < 0).cast(DType::Int64);
}

} // namespace

bool SizeValues::knows(Expr size) const {
  return size.isValid() && llvm::all_of(size.symbols(), [&](SymbolId symbol) {
           return builder.isVisible(sources.lookup(symbol).tensor);
         });
}

void SizeValues::define(Expr size, Wire value) {
  if (knows(size) || size.symbols().size() != 1)
    return;
  const Expr symbol = builder.analysis().symbols.exprOf(size.symbols().front());
  if (size == symbol || size == max(symbol, 0))
    sources[*symbol.symbol()] = {value};
}

void SizeValues::learnFrom(const Fact &fact, Wire tensor, bool hasThatShape) {
  if (fact.kind != Fact::Tensor || !fact.shape || fact.present)
    return;
  for (auto [axis, size] : llvm::enumerate(*fact.shape))
    if (hasThatShape && size.symbol() && !knows(size))
      sources[*size.symbol()] = {tensor, true, static_cast<int64_t>(axis)};
  if (!fact.values || !fact.count())
    return;
  for (auto [index, element] : llvm::enumerate(*fact.values))
    if (const Expr value = element.integer(); value.symbol() && !knows(value))
      sources[*value.symbol()] = {tensor, false, static_cast<int64_t>(index)};
}

Wire SizeValues::read(SymbolId symbol, bool isClamped) {
  const Source source = sources.lookup(symbol);
  if (!builder.isVisible(source.tensor))
    throw Conflict{"has a size that cannot be worked out from the lengths of the inputs"};
  const Wire value = (source.isAxis ? source.tensor.apply("Shape") : source.tensor)
                         .element(source.index)
                         .cast(DType::Int64);
  return isClamped && ceilings.contains(symbol) ? min(value, ceilings[symbol]) : value;
}

Wire SizeValues::compute(Expr size, bool isClamped) {
  if (size.isConstant())
    return builder.constant(DType::Int64, {}, std::vector{size.offset});
  if (!size.isValid())
    throw Conflict{"has a size whose formula is too large"};
  const auto [kind, operands] = outermostOf(size);
  if (kind == Outermost::Symbol)
    return read(*size.symbol(), isClamped);
  Wire result = compute(operands.front(), isClamped);
  for (Expr operand : llvm::drop_begin(operands)) {
    const Wire next = compute(operand, isClamped);
    result = kind == Outermost::Sum        ? result + next
             : kind == Outermost::Product  ? result * next
             : kind == Outermost::Min      ? min(result, next)
             : kind == Outermost::Max      ? max(result, next)
             : kind == Outermost::FloorDiv ? floorDivision(result, next, operands.front(), operand)
                                           : where(equal(result, 1), next, result);
  }
  return result;
}

} // namespace tidy
