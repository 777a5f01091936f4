// Follows values through the variables of a routine.
#pragma once

#include "passes/source/certain/Routine.h"

namespace tidy::source {

/// Gives each part of `root` its value and its effect, in one walk.
void followValues(const Routine &routine, Code &root);

} // namespace tidy::source
