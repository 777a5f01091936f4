// Work on every core, with room for deep recursion.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/thread.h"

#include <atomic>
#include <vector>

namespace tidy {

/// Calls `work` with each index below `count`, on threads whose stacks have that many bytes.
inline void inParallel(size_t count, unsigned stackBytes, llvm::function_ref<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  std::vector<llvm::thread> threads;
  while (threads.size() <
         std::min<size_t>(count, llvm::hardware_concurrency().compute_thread_count()))
    threads.emplace_back(std::optional(stackBytes), [&] {
      for (size_t index = next++; index < count; index = next++)
        work(index);
    });
  for (llvm::thread &thread : threads)
    thread.join();
}

} // namespace tidy
