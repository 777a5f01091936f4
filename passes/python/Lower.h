// Python in the form that it shares with C++.
#pragma once

#include "passes/python/Program.h"
#include "passes/source/Routine.h"

namespace tidy::python {

/// The code of one scope, without that of the scopes inside it. Its syntax is `Node`s.
std::unique_ptr<source::Routine> lowerScope(const Program &program, const Scope &scope);

/// The dotted name of an import that the file has under no other meaning; else empty.
std::string certainPathOf(const Program &program, const Node &node);

} // namespace tidy::python
