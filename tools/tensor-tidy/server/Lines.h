// Converts between byte offsets and the protocol's lines and UTF-16 columns.
#pragma once

#include "mlir/Tools/lsp-server-support/Protocol.h"

namespace tidy {

namespace lsp = mlir::lsp;

class Lines {
public:
  explicit Lines(llvm::StringRef text);

  /// These count lines from 1.
  size_t startOf(unsigned line) const;
  size_t endOf(unsigned line) const;

  lsp::Range rangeOf(size_t offset, size_t length) const {
    return {positionOf(offset), positionOf(offset + length)};
  }
  /// A position past the end of its line, or of the text, is at that end.
  size_t offsetOf(lsp::Position position) const;

private:
  lsp::Position positionOf(size_t offset) const;

  llvm::StringRef text;
  std::vector<size_t> starts{0};
};

} // namespace tidy
