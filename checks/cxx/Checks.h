// The rules for C++ source, in the one form that all three hosts run.
#pragma once

#include "lint/findings/Finding.h"
#include "lint/settings/Settings.h"
#include "passes/cxx/Program.h"

#include <functional>

namespace tidy::cxx {

/// A finding before the targets have judged it.
struct Diagnosis {
  Finding finding;
  /// In a file, never inside a macro's definition.
  SourceLocation location;
  /// Where each step of the finding's chain is.
  std::vector<SourceLocation> chainLocations;
  /// What tells findings of one rule on one line apart: an operator or a type.
  std::string subject;
  std::function<Behaviour(const Target &)> behaviourOn;
};

using Diagnoses = std::vector<Diagnosis>;

struct SourceRule {
  llvm::StringRef name;
  void (*check)(const Program &, const Settings &, Diagnoses &);
};

llvm::ArrayRef<SourceRule> sourceRules();

/// In the order of the source, and each once, however many templates or macros repeat it.
Diagnoses diagnose(const SourceRule &rule, const Program &program, const Settings &settings);

/// What clang-tidy, clangd and `NOLINT` call a rule.
inline std::string checkName(llvm::StringRef rule) { return "tensor-" + rule.str(); }

} // namespace tidy::cxx
