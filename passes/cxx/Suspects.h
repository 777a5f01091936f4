// The functions that a step may reach by a call that could not be followed.
#pragma once

#include "passes/cxx/Heat.h"

namespace tidy::cxx {

/// In the order of their definitions.
std::vector<const FunctionDecl *> findSuspects(const Functions &functions, ArrayRef<Site> hot);

} // namespace tidy::cxx
