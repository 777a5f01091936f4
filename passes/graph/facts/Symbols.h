// The symbols of one analysis, and where each of them came from.
#pragma once

#include "passes/graph/facts/Fact.h"

#include "llvm/ADT/DenseMap.h"

#include <deque>

namespace tidy {

class Symbols {
public:
  /// A free dimension of the inputs: the only kind of symbol that has a name.
  Expr addInput(const std::string &id, Interval range);
  /// A size or an element that has no expression.
  Expr add(Dependence dependence, Interval range, std::optional<Expr> bound = std::nullopt);

  /// There is one cause of each kind for a node.
  const Cause *causeAt(Cause::Kind kind, mlir::Operation *node, int operand = -1);
  const Cause *causeAtInput(Cause::Kind kind, std::string label);

  /// A value has become a size at `node`: the node is the cause, unless the value already has one.
  Causes blame(const Dependence &dependence, mlir::Operation *node, int operand);
  /// The same for a symbol, once. All its later uses then share that cause.
  void blame(SymbolId symbol, mlir::Operation *node, int operand);

  size_t size() const { return entries.size(); }
  Expr exprOf(SymbolId symbol) const { return entries[symbol].expr; }
  bool isInput(SymbolId symbol) const { return entries[symbol].isInput; }
  bool isBlamed(SymbolId symbol) const { return isInput(symbol) || entries[symbol].firstUse; }
  /// The node at which the symbol first was a size.
  mlir::Operation *firstUse(SymbolId symbol) const { return entries[symbol].firstUse; }

  /// Whether the expression is written in the free dimensions alone.
  bool isExpressible(Expr expr) const;
  std::optional<Expr> boundOf(Expr expr) const;

  Dependence dependenceOf(llvm::ArrayRef<SymbolId> symbols) const;
  /// Everything that keeps a value's shape, or a sequence's length, from being numeric.
  Causes shapeCausesOf(const Fact &fact) const;

private:
  struct Entry {
    Dependence dependence;
    bool isInput = false;
    mlir::Operation *firstUse = nullptr;
    Expr expr;
  };

  ExprContext context;
  std::deque<Entry> entries;
  std::deque<Cause> causes;
  llvm::DenseMap<std::pair<void *, unsigned>, Cause *> causeIndex;
};

} // namespace tidy
