// What Dynamo and `torch.export` make of each construct: targets/frameworks/dynamo.toml.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace tidy::source {

struct Probe {
  /// For each way of tracing, the entry of Dynamo's registry at which it breaks or fails, or
  /// `error` if it fails with none. Empty where the construct is captured.
  std::string byDefault;
  std::string whole;
  std::string exported;
  std::string strictlyExported;
  /// Of a call, a method or a layer: what it does, what to do instead, and its kind, as `logging`.
  std::string what;
  std::string instead;
  std::string group;
};

/// By the name of a form, the dotted name of a callee (as `builtins.print`), `.NAME` for a
/// tensor's method, or `CLASS.forward` for a layer. Null if the table lacks it.
const Probe *probeOf(llvm::StringRef name);
/// The address of an entry of the registry; empty for `error`.
std::string linkToBreak(llvm::StringRef entry);

} // namespace tidy::source
