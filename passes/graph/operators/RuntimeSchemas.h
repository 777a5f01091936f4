// The forms of ONNX Runtime's own operators that the shape rules were written for. It adds inputs
// and attributes to an operator without giving it a new version, and some of them change its
// shapes.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace tidy {

struct RuntimeSchema {
  size_t maxInputs = SIZE_MAX;
  size_t maxOutputs = SIZE_MAX;
  llvm::SmallVector<llvm::StringRef, 0> attributes;
};

/// Names are as in `Registry`. Null for an operator that only ONNX defines, or that has no rule.
const RuntimeSchema *findRuntimeSchema(llvm::StringRef name);

} // namespace tidy
