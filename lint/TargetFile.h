// Reads the TOML files that describe targets. An error names the file and the line.
#pragma once

#include "lint/Embedded.h"
#include "lint/Target.h"

namespace tidy {

struct Chip {
  std::string title;
  /// The first is the default.
  std::vector<std::string> stacks;
};

llvm::Expected<Bridge> parseBridge();
llvm::Expected<Chip> parseChip(EmbeddedFile file);
llvm::Expected<Stack> parseStack(EmbeddedFile file);

} // namespace tidy
