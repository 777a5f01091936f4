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
  /// Whether any file of the project has these habits.
  bool scripts = false;
  bool definesCuda = false;
  /// The methods of the project's classes that are named like one of PyTorch's operators.
  std::vector<std::string> ownMethods;
  /// The names that it imports from `torch.cuda`, and that another file may import from it.
  std::vector<std::string> passedOn;
};
inline void fields(Archive &a, Company &c) {
  a(c.backend, c.isReplicated, c.lacksReduction, c.isSpawned, c.scripts, c.definesCuda,
    c.ownMethods, c.passedOn);
}

class Companies {
public:
  Companies() = default;
  explicit Companies(const Program &program);
  Company of(const Module &module) const;

private:
  /// What holds for the whole project, and the rest for each module of which there is any.
  Company common;
  llvm::DenseMap<uint64_t, Company> companies;
};

} // namespace tidy::source
