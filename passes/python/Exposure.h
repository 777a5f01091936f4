// The ways in which Python code can reach a variable other than by its name, in its own scope.
#pragma once

#include "passes/python/Program.h"

namespace tidy::python {

class Exposures {
public:
  Exposures(const Program &program, const Scope &scope);

  /// As `source::Variable::exposure` has it.
  std::string of(StringRef name) const;

private:
  void visit(const Node &node, const char *place);
  void findUnparsedNames(const Program &program, const Node &body);

  const Scope &scope;
  llvm::StringMap<const char *> byName;
  const char *ofAll = "";
};

} // namespace tidy::python
