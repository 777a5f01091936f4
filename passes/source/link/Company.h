// What the files that run together with a module say of it, as far as a move to a chip needs that.
#pragma once

#include "passes/source/link/Program.h"

namespace tidy::source {

struct Company {
  /// The package of the backend that its program already uses, such as `torch_xla`; else empty.
  std::string backend;
  /// Whether it runs in several replicas, and whether those have nothing that reduces gradients.
  bool isReplicated = false;
  bool lacksReduction = false;
  /// Whether a program that imports it, or it itself, starts processes for its replicas.
  bool isSpawned = false;
  /// The names that it imports from `torch.cuda`, and that another file may import from it.
  std::vector<std::string> passedOn;
};
inline void fields(Archive &a, Company &c) {
  a(c.backend, c.isReplicated, c.lacksReduction, c.isSpawned, c.passedOn);
}

/// By module. One of which there is nothing to say has no entry.
llvm::DenseMap<uint64_t, Company> findCompanies(const Program &program);

} // namespace tidy::source
