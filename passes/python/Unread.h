// Code that parses, but that the analysis does not read as Python would run it.
#pragma once

#include "passes/python/Program.h"

namespace tidy::python {

/// Models of a framework with no rules, code in strings, and names that Python spells otherwise.
std::vector<Gap> findUnreadCode(const Program &program);

} // namespace tidy::python
