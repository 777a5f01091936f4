// Sizes in SymPy's constructor notation, as formulas in the syntax of `--dim`.
#pragma once

#include "graph_ir/Recorded.h"

#include "llvm/ADT/StringMap.h"

namespace tidy {

class Formulas {
public:
  /// A condition becomes a formula that is 0 or 1. What integers cannot express becomes
  /// `ir::noFormula`.
  llvm::StringRef translate(llvm::StringRef sympy);

  /// Every symbol that the formulas have mentioned.
  llvm::StringMap<ir::RecordedSymbol> symbols;

private:
  llvm::StringMap<std::string> translated;
};

} // namespace tidy
