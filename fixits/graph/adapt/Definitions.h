// Operators that ONNX does not define in simpler ones, and we do.
#pragma once

#include "fixits/graph/build/Builder.h"

namespace tidy {

/// The node's one result. Throws `Conflict` where it does not apply.
using Definition = Wire (*)(NodeView &node, llvm::ArrayRef<Wire> inputs);

/// Null if there is none.
Definition findDefinition(llvm::StringRef qualifiedType);

} // namespace tidy
