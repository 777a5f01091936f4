#include "passes/graph/facts/Symbols.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {

Expr Symbols::addInput(const std::string &id, Interval range) {
  Entry &entry = entries.emplace_back();
  entry.isInput = true;
  entry.dependence.causes.add(causeAtInput(Cause::InputSize, id));
  return entry.expr = context.addSymbol(id, range);
}

Expr Symbols::add(Dependence dependence, Interval range, std::optional<Expr> bound) {
  entries.push_back({std::move(dependence)});
  return entries.back().expr = context.addSymbol("?", range, bound);
}

const Cause *Symbols::causeAt(Cause::Kind kind, mlir::Operation *node, int operand) {
  Cause *&known = causeIndex[{node, kind}];
  if (!known)
    known = &causes.emplace_back(kind, causes.size(), node);
  if (operand >= 0 && !llvm::is_contained(known->operands, operand))
    known->operands.insert(llvm::upper_bound(known->operands, operand), operand);
  return known;
}

const Cause *Symbols::causeAtInput(Cause::Kind kind, std::string label) {
  return &causes.emplace_back(kind, causes.size(), nullptr, llvm::SmallVector<int, 2>(),
                              std::move(label));
}

Causes Symbols::blame(const Dependence &dependence, mlir::Operation *node, int operand) {
  Causes result = dependence.causes;
  if (dependence.onData)
    result.add(causeAt(Cause::Data, node, operand));
  else if (result.empty())
    result.add(causeAt(Cause::Unfolded, node, operand));
  return result;
}

void Symbols::blame(SymbolId symbol, mlir::Operation *node, int operand) {
  if (isBlamed(symbol))
    return;
  Entry &entry = entries[symbol];
  entry.dependence = {false, blame(entry.dependence, node, operand)};
  entry.firstUse = node;
}

bool Symbols::isExpressible(Expr expr) const {
  return expr.isValid() && llvm::all_of(expr.symbols(), [&](SymbolId id) { return isInput(id); });
}

std::optional<Expr> Symbols::boundOf(Expr expr) const {
  return upperBound(expr, [&](SymbolId id) { return isInput(id); });
}

Dependence Symbols::dependenceOf(llvm::ArrayRef<SymbolId> symbols) const {
  Dependence dependence;
  for (SymbolId symbol : symbols)
    dependence.add(entries[symbol].dependence);
  return dependence;
}

Causes Symbols::shapeCausesOf(const Fact &fact) const {
  Causes result = fact.shapeCauses;
  auto addCausesOf = [&](Expr size) {
    for (SymbolId symbol : size.symbols())
      result.add(entries[symbol].dependence.causes);
  };
  addCausesOf(fact.length);
  if (fact.items)
    for (const Fact &item : *fact.items)
      result.add(shapeCausesOf(item));
  else if (fact.shape)
    llvm::for_each(*fact.shape, addCausesOf);
  return result;
}

} // namespace tidy
