// Where two models that give different results begin to differ.
#pragma once

#include "fixits/graph/verify/Chain.h"

namespace tidy {

struct Divergence {
  std::string node;
  std::string tensor;
  /// Whether the node can magnify rounding, and its inputs differ by no more than that.
  bool followsRounding = false;
  /// Whether it is given NaN or an infinity, on which ONNX Runtime's own result depends on how the
  /// elements fall into vectors.
  bool isOpenOnNaN = false;
};

/// Runs both again, with every tensor whose name they share. Empty if that fails or shows nothing.
std::optional<Divergence> findDivergence(const Runnable &original, llvm::ArrayRef<Runnable> result,
                                         const Arrays &inputs, const Arrays &paddedInputs,
                                         double tolerance);

} // namespace tidy
