// The rule registry. A rule is its page in docs/rules; the checks of each language refer to it by
// name.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace tidy {

struct Rule {
  std::string name;
  std::string summary;
  llvm::StringRef page;
};

inline constexpr llvm::StringRef unusedSuppression = "unused-suppression";

/// What clang-tidy, clangd and `NOLINT` call a rule.
inline std::string checkName(llvm::StringRef rule) { return "tensor-" + rule.str(); }

std::vector<Rule> allRules();
bool isRule(llvm::StringRef name);
llvm::Expected<Rule> findRule(llvm::StringRef name);

/// The names of the rules in `select` (all, if it is empty) that are not in `ignore`. As in Ruff,
/// an entry may be a prefix or `ALL`, and the longer of two matching entries wins.
llvm::Expected<llvm::StringSet<>> selectRules(llvm::ArrayRef<std::string> select,
                                              llvm::ArrayRef<std::string> ignore);

} // namespace tidy
