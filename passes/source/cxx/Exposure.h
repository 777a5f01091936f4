// The ways in which C++ code can reach a variable other than by a use that the tree shows.
#pragma once

#include "passes/source/cxx/Syntax.h"

#include "llvm/ADT/StringSet.h"

namespace tidy::cxx {

class Exposures {
public:
  explicit Exposures(const FunctionDecl *function);

  /// As `source::Variable::exposure` has it.
  std::string of(const ValueDecl *variable) const;
  /// Whether a reference or a pointer to the variable may outlive this use.
  bool escapesAt(const DeclRefExpr *use) const;
  /// Whether a variable itself is used, and may be changed, and not only its value.
  bool isKept(const Expr *use) const {
    return !isa_and_nonnull<ImplicitCastExpr>(parents.getParentIgnoreParens(use));
  }

private:
  void readTokens(const llvm::DenseSet<SourceLocation> &accounted);

  const FunctionDecl *function;
  ParentMap parents;
  /// Names in the text that the tree lacks, such as those in `assert` under `NDEBUG`.
  llvm::StringSet<> droppedNames;
  std::string ofAll;
};

} // namespace tidy::cxx
