// What a project is made of, for `init`.
#pragma once

#include "lint/settings/PathPatterns.h"

#include <map>
#include <set>

namespace tidy {

struct Survey {
  /// What a model leaves open.
  struct FreeSize {
    std::string example;
    /// The first that has it.
    std::string model;
  };

  /// Such as "2 notebooks that use JAX".
  std::vector<std::string> contents;
  bool hasLibtorchCode = false;
  /// The folders that seem to hold other people's code, which are left out. Each is relative to the
  /// project, and ends in `/`.
  std::set<std::string> vendored;
  /// The files that are left out only because git ignores them.
  std::vector<std::string> ignored;
  std::map<std::string, FreeSize> freeSizes;

  /// `excluded` is that of the project's settings. If it has none, `vendored` takes its place.
  static llvm::Expected<Survey> of(const std::string &folder, const PathPatterns *excluded);
};

} // namespace tidy
