// C++ in the form that it shares with Python.
#pragma once

#include "passes/cxx/Functions.h"
#include "passes/source/Routine.h"

namespace tidy::cxx {

/// A function's body, without those of its lambdas. Its syntax is statements, `written` expressions
/// and the declarations of variables.
std::unique_ptr<source::Routine> lowerFunction(const Function &function);

} // namespace tidy::cxx
