// The rules for source code, in the one form that the command line, the server and the plugin run.
#pragma once

#include "lint/findings/Rule.h"
#include "lint/settings/Settings.h"
#include "passes/source/link/Company.h"
#include "passes/source/solve/Spread.h"

namespace tidy::source {

struct CheckedModule {
  /// The findings of every rule that no comment silences, in the order of the text, with real
  /// paths.
  FileReport report;
  /// The rule, severity and place of the others, by which one in a shared header is counted once.
  std::vector<Finding> silenced;
};

/// `hasRoots` says whether any code of the program is known to run on every step.
CheckedModule checkModule(const Program &program, const Module &module, const ModuleFacts &facts,
                          const Company &company, bool hasRoots,
                          const Configuration &configuration);

/// The rules that apply to C++.
ArrayRef<StringRef> cxxRules();

} // namespace tidy::source
