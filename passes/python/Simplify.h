// Writes code in the plain subset of Python on which tree-sitter's grammar and Python agree. The
// grammar is made for editors: it lags behind the language, takes wrong indentation, reads on over
// a line end, and mistakes some names for keywords.
#pragma once

#include "passes/python/Tokens.h"

namespace tidy::python {

struct SimpleCode {
  /// Finds the errors that the grammar would miss, or would blame on a distant line.
  std::optional<SyntaxError> append(StringRef source, const Passage &passage);

  std::string text;
  /// For each byte of `text`, where the token that it stands for begins and ends in the source.
  std::vector<std::pair<unsigned, unsigned>> spans;
  /// Where each starts in the source.
  std::vector<unsigned> comments;
};

} // namespace tidy::python
