// The cheapest way to part a directed graph between its source and its sink.
#pragma once

#include "llvm/ADT/BitVector.h"

#include <vector>

namespace tidy {

class MinimumCut {
public:
  static constexpr size_t source = 0;
  static constexpr size_t sink = 1;
  static constexpr double forbidden = 1e30;

  size_t addVertex();
  /// The price is paid if `from` stays with the source and `to` does not.
  void addEdge(size_t from, size_t to, double price);
  /// Has a bit set for each vertex that stays with the source.
  llvm::BitVector solve();

private:
  struct Edge {
    size_t to;
    double room;
  };

  /// Each edge at an even index is followed by its reverse.
  std::vector<Edge> edges;
  std::vector<llvm::SmallVector<size_t, 4>> edgesFrom{2};
};

} // namespace tidy
