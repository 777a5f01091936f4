// What is known of JAX, TensorFlow and PyTorch/XLA: their files in targets/frameworks.
#pragma once

#include "lint/targets/Behaviour.h"
#include "lint/targets/TorchFunctions.h"

#include "llvm/ADT/StringMap.h"

namespace tidy::source {

struct Fault {
  Behaviour behaviour;
  /// What the titles of the chips that have it start with.
  std::string chips;
};

struct Renaming {
  /// Empty if nothing takes its place.
  std::string replacement;
  /// `deprecated` or `removed`.
  std::string fault;
  bool keepsArguments = false;
  Fault effect;
};

struct FrameworkFacts {
  llvm::StringMap<Fault> faults;
  /// Both by full dotted name.
  llvm::StringMap<DataShape> dataShapes;
  llvm::StringMap<Renaming> renamings;
};

const FrameworkFacts &jaxFacts();
const FrameworkFacts &tensorFlowFacts();
const FrameworkFacts &torchXlaFacts();

} // namespace tidy::source
