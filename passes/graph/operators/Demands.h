// Checks of the sizes that an operator needs. ONNX Runtime is their judge: none may fail a node
// that it runs. Each passes over an input that is left out or has no known rank, and notes what it
// asks of free dimensions.
#pragma once

#include "passes/graph/operators/Registry.h"

namespace tidy {

/// Kernels return early where there are no elements, and then check little. An empty cache, of rank
/// 4 or more, is no such case.
bool hasNothingToCompute(Node &node);

/// In an expected shape, an axis that may have any size.
inline Expr anySize() { return Expr::unknown(); }

void expectShape(Node &node, size_t input, llvm::ArrayRef<Expr> expected);
/// The input broadcasts to `target` without widening it.
void expectStretch(Node &node, size_t input, llvm::ArrayRef<Expr> target);
/// The input has that many elements, in any shape.
void expectCount(Node &node, size_t input, Expr count);
/// Each of the inputs has one element.
Inference singleValues(std::vector<size_t> inputs);
/// `what` names the size, as in "channels".
void expectMultiple(Node &node, Expr size, Expr unit, llvm::StringRef what);
/// Along each axis but `except`, the input is no longer than `limit`, whose rank it has.
void expectWithin(Node &node, size_t input, llvm::ArrayRef<Expr> limit, size_t except = SIZE_MAX);

/// Each element is a position on an axis of that size, counted from either end.
void expectIndices(Node &node, size_t input, Expr size,
                   std::optional<int64_t> column = std::nullopt);
/// Each element is from 0 to `most`.
void expectUpTo(Node &node, size_t input, Expr most);

} // namespace tidy
