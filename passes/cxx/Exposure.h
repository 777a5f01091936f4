// The ways in which C++ code can reach a variable other than by a use that the tree shows.
#pragma once

#include "passes/cxx/Functions.h"

#include "llvm/ADT/StringSet.h"

namespace tidy::cxx {

class Exposures {
public:
  explicit Exposures(const Function &function);

  /// As `source::Variable::exposure` has it.
  std::string of(const ValueDecl *variable) const;
  /// Whether a reference or a pointer to the variable may outlive this use.
  bool escapesAt(const DeclRefExpr *use) const;

private:
  void readTokens(const llvm::DenseSet<SourceLocation> &accounted);

  const Function &function;
  /// Names in the text that the tree lacks, such as those in `assert` under `NDEBUG`.
  llvm::StringSet<> droppedNames;
  std::string ofAll;
};

} // namespace tidy::cxx
