// Carries regions over the calls of the whole program, to each function that a step runs.
#pragma once

#include "passes/source/solve/Summary.h"

#include "llvm/ADT/DenseMap.h"

namespace tidy::source {

class Enclosures {
public:
  void add(const Entry &entry) { entries.push_back(entry); }
  /// Once all entries are in. It is given the `forward` of each model.
  void settle(ArrayRef<Spot> forwards);
  /// Each region in which the code runs, once.
  std::vector<Enclosure> around(const Reach &reach) const;

private:
  struct Function {
    SmallVector<Enclosure, 1> regions;
    /// The number of each callee, and the region that is open at the call.
    std::vector<std::pair<unsigned, const Enclosure *>> calls;
    bool isSurelyCalled = false;
    bool hasCaller = false;
  };

  /// A program that says what it exports does not export its loops.
  Enclosure asSettled(const Enclosure &written) const;
  ArrayRef<Enclosure> of(Spot function) const;
  /// Its place in `functions`, which gets it if it is new.
  unsigned numberOf(Spot function);
  void flowFrom(unsigned start);

  bool exports = false;
  std::vector<Entry> entries;
  std::vector<Function> functions;
  llvm::DenseMap<std::tuple<uint64_t, uint32_t, uint32_t>, unsigned> numbers;
};

} // namespace tidy::source
