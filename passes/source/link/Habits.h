// What one file shows of the way in which its program uses devices.
#pragma once

#include "lint/support/Archive.h"
#include "passes/source/ir/Unit.h"

namespace tidy::source {

struct Habits {
  /// The package of the backend that it uses, such as `torch_xla`; else empty.
  std::string backend;
  /// Whether it starts or joins a group of replicas, and whether it starts their processes.
  bool replicates = false;
  bool spawns = false;
  bool reducesGradients = false;
  /// Whether it gives a module to TorchScript, and whether it has a class with a `cuda` but no
  /// `to`.
  bool scripts = false;
  bool definesCuda = false;
  /// Its methods that are named like one of PyTorch's operators.
  std::vector<std::string> ownMethods;
  /// The names of `torch.cuda` that it uses but does not bind, and so takes from an `import *`.
  std::vector<std::string> borrowed;

  static Habits of(const Unit &unit);
};
inline void fields(Archive &a, Habits &h) {
  a(h.backend, h.replicates, h.spawns, h.reducesGradients, h.scripts, h.definesCuda, h.ownMethods,
    h.borrowed);
}

} // namespace tidy::source
