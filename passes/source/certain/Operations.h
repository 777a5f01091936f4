// What is certain of a call of one of torch's functions.
#pragma once

#include "passes/source/certain/Routine.h"

namespace tidy::source {

/// Gives a call its value and its effect, and marks the operands that it only reads.
void applyOperation(Code &call);

/// Whether the result may be the first operand, or share its elements.
bool isView(const Code &call);

/// The element types that the value can have, if `variable` has this one. None if it then throws.
DTypes typesGiven(const Code &code, const Slot *variable, DType type);

} // namespace tidy::source
