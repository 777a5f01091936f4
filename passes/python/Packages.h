// Which framework a package belongs to.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tidy::python {

/// The library whose tensors a program computes with. Those of the others are data on the host.
enum class Framework : uint8_t { None, Torch, Jax, TensorFlow };

/// By the first part of a dotted name. A library that is built on a framework counts as that.
Framework frameworkOf(llvm::StringRef path);

/// Whether the dotted name lies in a framework for which there are no rules.
bool isInOtherFramework(llvm::StringRef path);

/// A quick test, before parsing, for code that was not asked for by name.
bool mayUseFramework(llvm::StringRef bytes);

} // namespace tidy::python
