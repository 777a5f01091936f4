// The front end of Python: a script or a notebook to the shared tree.
#pragma once

#include "passes/source/python/Document.h"

namespace tidy::python {

struct Lowered {
  /// The first is what the file itself runs. Each other is a script that a notebook writes to a
  /// file, or hands to another interpreter. There is none after an error.
  std::vector<std::unique_ptr<source::Unit>> units;
  std::string error;
  /// Where the error is, from 1; 0 if it has no place.
  unsigned errorLine = 0;
};

/// In a notebook, a cell that does not parse is only a gap.
Lowered lowerFile(StringRef path, std::string bytes, Provider provider = Provider::File);

/// A quick test, before parsing, for code that was not asked for by name.
bool mayUseFramework(StringRef bytes);

// The steps after parsing.
/// Gives the unit its scopes, variables and imports.
void bindNames(source::Unit &unit);
/// Says of each variable how code may reach it other than by its name, in its own scope.
void findExposures(source::Unit &unit);
/// Also notes the code that parses, but that the analysis does not read as Python would run it.
void findFrameworks(source::Unit &unit);

/// The framework's module that a call such as `import_module("torch")` gives; else empty.
StringRef moduleLoadedBy(const source::Node &call);

} // namespace tidy::python
