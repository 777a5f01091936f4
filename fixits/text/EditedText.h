// A source file's text under fixes, in any language.
#pragma once

#include "lint/findings/Fix.h"

#include "llvm/ADT/ArrayRef.h"

#include <set>

namespace tidy {

/// Collects the fixes of one round. Their offsets all refer to the same text.
class EditSet {
public:
  /// Takes all of a fix's edits, or none if one overlaps an edit that it has. A fix that is left
  /// out comes up again in the next round. An insertion that two fixes need, such as an import, is
  /// made once.
  bool add(llvm::ArrayRef<Edit> fix);
  std::vector<Edit> inOrder() const { return {edits.begin(), edits.end()}; }
  std::string applyTo(llvm::StringRef text) const;

private:
  struct ByPlace {
    bool operator()(const Edit &a, const Edit &b) const {
      return std::tuple(a.offset, a.length, rankOf(a)) < std::tuple(b.offset, b.length, rankOf(b));
    }
    /// New imports at one place come first, and sorted.
    static llvm::StringRef rankOf(const Edit &edit) {
      const llvm::StringRef line = llvm::StringRef(edit.text).ltrim();
      return edit.length == 0 && line.starts_with("import ") ? line.rtrim() : "~";
    }
  };

  bool overlaps(const Edit &edit) const;

  /// Other insertions at one place keep the order in which they came.
  std::multiset<Edit, ByPlace> edits;
};

/// In the form that `patch -p1` and `git apply` take. Empty if the texts are equal. A file
/// that had no text is new.
std::string unifiedDiff(llvm::StringRef path, llvm::StringRef before, llvm::StringRef after);

} // namespace tidy
