// A limit on the nodes that this thread may analyse or build, for work that is only worth doing if
// it is quick. It counts nodes and not time, so that a report is the same on every machine.
#pragma once

#include <cstddef>
#include <utility>

namespace tidy {

class WorkLimit {
public:
  /// Whatever was being analysed or rewritten is then good only to be destroyed.
  struct Exceeded {};

  explicit WorkLimit(size_t nodes) : left(nodes), outer(std::exchange(current, this)) {}
  WorkLimit(const WorkLimit &) = delete;
  WorkLimit &operator=(const WorkLimit &) = delete;
  ~WorkLimit() { current = outer; }

  /// Throws `Exceeded`. Does nothing where no limit is in force.
  static void countNodes(size_t count = 1) {
    if (!current)
      return;
    if (current->left < count)
      throw Exceeded();
    current->left -= count;
  }

private:
  static inline thread_local WorkLimit *current = nullptr;
  size_t left;
  WorkLimit *outer;
};

} // namespace tidy
