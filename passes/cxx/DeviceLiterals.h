// The places where a program names CUDA as the home of a tensor or a module.
#pragma once

#include "passes/cxx/Functions.h"

namespace tidy::cxx {

struct DeviceLiteral {
  /// `torch::kCUDA`, `"cuda:0"` or a call of `cuda()`.
  const Expr *literal;
  /// Null outside any function.
  const Function *function;
  /// All the text that makes the device, with its index.
  SourceRange range;
  /// Whether a `Device` can take the place of that text.
  bool acceptsDevice = true;
  /// Whether it names a GPU other than the first.
  bool picksIndex = false;
  /// Whether the program chooses between this and another device.
  bool hasFallback = false;
};

std::vector<DeviceLiteral> findDeviceLiterals(const Functions &functions);

} // namespace tidy::cxx
