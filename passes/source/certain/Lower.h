// From the shared tree to the view of one function on which proofs rest.
#pragma once

#include "passes/source/certain/Routine.h"
#include "passes/source/ir/Unit.h"

namespace tidy::source {

/// The code of one scope, without that of the scopes inside it. `isNoTensor` may only take away
/// from what is certain: it says that a value may be an object that has a tensor's methods.
std::unique_ptr<Routine> routineOf(const Scope &scope, NodeTest isNoTensor);

/// The function that an operator, or the `+=` form of it, stands for; else empty.
StringRef nameOfOperator(const Node &node);

} // namespace tidy::source
