// Replaces each call of a local function with a copy of its body, so that every call has values,
// and so shapes and causes, of its own.
#pragma once

#include "graph_ir/Dialect.h"

#include "llvm/Support/Error.h"

namespace tidy {

inline constexpr size_t maxInlinedNodes = 500'000;
/// Levels of calls and subgraphs together.
inline constexpr size_t maxCallDepth = 64;

/// On a copied node: the function and the position in it. Copies of one node share it.
inline constexpr llvm::StringRef inlinedFromMark = "onnx.inlined_from";
/// On a call that stays because it is invalid: why.
inline constexpr llvm::StringRef invalidCallMark = "onnx.invalid_call";

/// Fails, with the model unchanged, if the result would be past the limits above.
llvm::Error inlineFunctions(ir::ModelOp model);

} // namespace tidy
