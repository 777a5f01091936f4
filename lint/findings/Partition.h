// The pieces that a graph is cut into, where some of its nodes fall back.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tidy {

struct Partition {
  size_t pieces = 0;
  size_t devicePieces = 0;
  size_t nodes = 0;
  size_t deviceNodes = 0;
  /// Between the pieces, on each run. The model's own inputs and outputs do not count.
  int64_t crossingBytes = 0;
  /// False if a size is open, and was taken at its smallest.
  bool areBytesExact = true;

  bool operator==(const Partition &) const = default;
};

} // namespace tidy
