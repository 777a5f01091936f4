#include "fixits/graph/tail/MinimumCut.h"

#include <cmath>

namespace tidy {

size_t MinimumCut::addVertex() {
  edgesFrom.emplace_back();
  return edgesFrom.size() - 1;
}

void MinimumCut::addEdge(size_t from, size_t to, double price) {
  edgesFrom[from].push_back(edges.size());
  // Whole numbers that a double holds exactly, so that an edge which is full has no room at all.
  edges.push_back({to, price >= forbidden ? forbidden : std::ceil(std::min(price, 0x1p44))});
  edgesFrom[to].push_back(edges.size());
  edges.push_back({from, 0});
}

// Edmonds and Karp's method: fill a shortest path that has room, until there is none.
llvm::BitVector MinimumCut::solve() {
  std::vector<size_t> cameBy(edgesFrom.size());
  while (true) {
    llvm::BitVector isReached(edgesFrom.size());
    isReached.set(source);
    std::vector<size_t> queue = {source};
    for (size_t next = 0; next < queue.size() && !isReached[sink]; ++next) {
      for (size_t edge : edgesFrom[queue[next]]) {
        if (const auto [to, room] = edges[edge]; room > 0 && !isReached[to]) {
          isReached.set(to);
          cameBy[to] = edge;
          queue.push_back(to);
        }
      }
    }
    if (!isReached[sink])
      return isReached;

    double flow = forbidden;
    for (size_t vertex = sink; vertex != source; vertex = edges[cameBy[vertex] ^ 1].to)
      flow = std::min(flow, edges[cameBy[vertex]].room);
    for (size_t vertex = sink; vertex != source; vertex = edges[cameBy[vertex] ^ 1].to) {
      edges[cameBy[vertex]].room -= flow;
      edges[cameBy[vertex] ^ 1].room += flow;
    }
  }
}

} // namespace tidy
