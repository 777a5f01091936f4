// Python's grammar, from tokens to the shared tree.
#pragma once

#include "passes/source/ir/Unit.h"
#include "passes/source/python/Tokens.h"

namespace tidy::python {

/// Gives the unit its nodes and its comments, or else the first error.
std::optional<SyntaxError> parse(source::Unit &unit, StringRef text,
                                 llvm::ArrayRef<Passage> passages);

/// What the text of an annotation says.
source::Declared declaredBy(StringRef annotation);

} // namespace tidy::python
