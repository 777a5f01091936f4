// A unit of C++ as bytes, which one program hands to another and which the cache keeps.
#pragma once

#include "passes/source/ir/Unit.h"

namespace tidy::source {

/// A source file and the project's headers that it includes.
class JoinedFiles : public SourceText {
public:
  /// The real path of each file, and where it starts in `all`. Each ends in a line end.
  using Starts = std::vector<std::pair<std::string, unsigned>>;
  JoinedFiles(Starts starts, std::string all);

  StringRef text() const override { return all; }
  Location positionOf(unsigned begin, unsigned length) const override;
  std::optional<unsigned> offsetOf(const Location &at) const override;
  Edit inFile(const Edit &edit) const override;

  const Starts starts;

private:
  Starts::const_iterator fileAt(unsigned offset) const;
  const std::string all;
};

/// Of a unit whose source is `JoinedFiles`, before it is finished.
std::string encodeUnit(const Unit &unit);
/// Null if the bytes are cut short. The unit is not finished.
std::unique_ptr<Unit> decodeUnit(StringRef bytes);

} // namespace tidy::source
