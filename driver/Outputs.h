// The guard that every file passes before a command does any work towards writing it.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <set>
#include <string>

namespace tidy {

struct Output {
  /// The user names the first three. The names of the others follow from a model's.
  enum Kind : uint8_t { Report, Baseline, Model, Weights, Manifest };

  Kind kind;
  std::string path;
  /// Whether the manifest of an earlier run of the same command accounts for the file.
  bool isInManifest = false;
  /// The option that names it, unless it is a baseline.
  llvm::StringRef flag = "-o";
};

/// Fails if an output cannot be written, or would replace something that must be kept.
/// docs/usage.md has the rules. `inputs` are the files that the command was given to read.
llvm::Error guardOutputs(llvm::ArrayRef<Output> outputs, llvm::ArrayRef<std::string> inputs);

/// Where `--fix` may change a file: in the working folder, and in the folder and the repository of
/// each path that was given. A link or an include path may lead to another project's sources.
class FixableArea {
public:
  explicit FixableArea(llvm::ArrayRef<std::string> givenPaths);
  /// `file` has its links resolved.
  bool holds(llvm::StringRef file) const;

private:
  std::set<std::string> roots;
};

} // namespace tidy
