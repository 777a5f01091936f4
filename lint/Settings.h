// `tensor-tidy.toml`. docs/settings.md describes it.
#pragma once

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace tidy {

struct Settings {
  std::vector<std::string> targets;
  std::vector<std::string> select;
  std::vector<std::string> ignore;
  /// The length to which a fix pads sequences; 0 if it is not set.
  int64_t padLength = 0;
};

/// The nearest settings file in the folders above `path`; empty if there is none.
std::string findSettingsFile(llvm::StringRef path);

/// An empty path gives the defaults. An error names the file and the line.
llvm::Expected<Settings> readSettings(llvm::StringRef path);

} // namespace tidy
