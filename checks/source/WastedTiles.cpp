#include "checks/source/Examination.h"

namespace tidy::source {

void checkWastedTiles(Examination &file) {
  // The rows of a TPU's tile.
  constexpr int batchMultiple = 8;
  for (const Batching &batching : batchingsOf(file)) {
    const Occurrence *size = file.analysis.find(Event::Argument, *batching.size);
    if (size && size->amount >= 1 && size->amount <= INT_MAX &&
        static_cast<int>(size->amount) % batchMultiple != 0)
      file.report("wasted-tiles", *batching.size,
                  fmt::format("a batch of {} does not fill the chip's tiles", size->amount),
                  fmt::format("use {}, or better a multiple of 128",
                              llvm::alignTo(static_cast<uint64_t>(size->amount), batchMultiple)),
                  onEveryTarget(torchXlaFacts().faults.at("wasted-tiles")));
  }
}

} // namespace tidy::source
