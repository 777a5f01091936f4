// What IPython's magics do with the text that they are given.
#pragma once

#include "passes/source/python/Document.h"

namespace tidy::python {

using source::Gap;

/// A script, or the Python in one cell.
struct Passage {
  unsigned begin;
  unsigned end;
  /// Whether IPython reads it, and so takes magics, shell lines and prompts.
  bool isInteractive = false;
  /// The cell magic over it, if that is not known to take Python.
  StringRef unknownMagic;
};

/// The passages that make one program, and the cells beside them that cannot be analysed.
struct Listing {
  std::vector<Passage> passages;
  std::vector<Gap> gaps;
};

/// The first is what the file itself runs. Each other is a script that a notebook writes to a file,
/// or hands to another interpreter.
std::vector<Listing> listingsOf(const Document &document);

/// Whether IPython runs a line that starts with this word as a magic, even without its `%`.
bool isAutomagic(StringRef name);

/// The statement in `timeit -n 5 f()`, which may be empty. Null if the magic runs no Python.
std::optional<StringRef> statementInMagic(StringRef command);

} // namespace tidy::python
