// Which frameworks a program computes with.
#pragma once

#include "passes/python/Scopes.h"

namespace tidy::python {

struct FrameworkUse {
  explicit FrameworkUse(const Scopes &scopes);

  /// It has the code that shows no sign of any one. None if there is no framework at all.
  Framework main = Framework::None;
  /// They have only the models, traced functions and loops that are plainly theirs.
  llvm::SmallVector<Framework, 2> others;
  /// Whose the layers of Keras are: TensorFlow's, unless the program brings another back end.
  Framework keras = Framework::TensorFlow;
  /// Whether only a `forward`, in a class whose base is from another file, speaks for PyTorch.
  bool isAssumed = false;
  /// The import of a framework that has no rules, in a program that has no other.
  std::optional<Gap> gap;

  bool has(Framework framework) const {
    return main == framework || llvm::is_contained(others, framework);
  }
};

} // namespace tidy::python
