// What a finding is known by, once the code around it has changed.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace tidy {

/// Baselines store all but `callers`, so how they are made must not change.
struct FaultSite {
  /// For people to read: the code as it is written, or a node of a model.
  std::string place;
  /// With the classes and namespaces that it lies in. Empty outside all functions.
  std::string function;
  /// A hash of the expression's operations, without its names, values and layout. 0 in a model.
  uint32_t shape = 0;
  /// Hashes of the statement, and then of those near it. In a model, its signature.
  std::vector<uint16_t> context;
  /// Hashes of what an edit of the expression is likely to leave: first its shape, then that shape
  /// with a variable inlined, its variables and the like.
  std::vector<uint16_t> operands;
  /// `hashOfName` for each function on the way from the step, and for its callers in the file.
  std::vector<uint32_t> callers;

  auto operator<=>(const FaultSite &) const = default;
};

/// A statement, with three before it and three after.
inline constexpr size_t statementsInContext = 7;

uint32_t hashOfName(llvm::StringRef name);

/// The code with one space wherever it has any.
std::string wordsOf(llvm::StringRef code);

/// `scope` names the definitions around the code, and `text` is the whole file's. The place is
/// every line that the bytes from `begin` to `end` touch, however those are indented, and
/// without a comment after them.
std::string codePlace(llvm::StringRef scope, llvm::StringRef text, size_t begin, size_t end);

} // namespace tidy
