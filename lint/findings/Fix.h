// A rewrite that a finding offers.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <array>
#include <string>
#include <vector>

namespace tidy {

/// A safe fix keeps the program's results, up to the order in which floats are added.
enum class Safety { Safe, Unsafe, Manual };

inline llvm::StringRef nameOf(Safety safety) {
  constexpr std::array names = {"safe", "unsafe", "manual"};
  return names[static_cast<size_t>(safety)];
}

/// Replaces a range of bytes in the file that the finding is in.
struct Edit {
  unsigned offset = 0;
  unsigned length = 0;
  std::string text;

  bool operator==(const Edit &) const = default;
};

struct Fix {
  Safety safety = Safety::Manual;
  std::string title;
  /// Why it is safe, what it may change, or what stands in its way. Empty where no rewrite exists.
  std::string reason;
  std::vector<Edit> edits;
  /// For a model, in place of edits: the `tensor-tidy fix` command that applies it.
  std::string command;
  /// False where it takes too long to find out whether the command removes the finding.
  bool isTried = true;

  bool isAutomatic() const { return safety != Safety::Manual; }
  std::string label() const {
    if (isTried)
      return nameOf(safety).str() + " fix";
    return safety == Safety::Safe ? "untried fix" : "untried unsafe fix";
  }
  static Fix refused(std::string reason) { return {.reason = std::move(reason)}; }
};

} // namespace tidy
