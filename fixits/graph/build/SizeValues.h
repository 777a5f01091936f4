// Has a graph compute, as it runs, the sizes that the analysis knows as formulas.
#pragma once

#include "fixits/graph/build/Wire.h"

#include "llvm/ADT/DenseMap.h"

namespace tidy {

class SizeValues {
public:
  explicit SizeValues(Builder &builder) : builder(builder) {}

  /// An int64 scalar. Throws `Conflict` if a symbol has no value here.
  Wire valueOf(Expr size) { return compute(size, /*isClamped=*/true); }
  /// The same with no regard for `clamp`, which is how a caller learns that a bound was too small.
  Wire trueValueOf(Expr size) { return compute(size, /*isClamped=*/false); }
  bool knows(Expr size) const;

  /// Gives a value to a size that is an unknown symbol, or the greater of that and 0.
  void define(Expr size, Wire value);
  /// Notes each symbol of `fact` that can be read off `tensor`: its elements, and its axes if the
  /// tensor has the very shape of the fact.
  void learnFrom(const Fact &fact, Wire tensor, bool hasThatShape);
  void clamp(SymbolId symbol, int64_t highest) { ceilings[symbol] = highest; }

private:
  struct Source {
    Wire tensor;
    bool isAxis = false;
    int64_t index = 0;
  };

  Wire compute(Expr size, bool isClamped);
  Wire read(SymbolId symbol, bool isClamped);

  Builder &builder;
  llvm::DenseMap<SymbolId, Source> sources;
  llvm::DenseMap<SymbolId, int64_t> ceilings;
};

} // namespace tidy
