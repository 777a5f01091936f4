// Carries regions over the calls of the whole program, to each function that a step runs.
#pragma once

#include "passes/source/solve/Summary.h"

namespace tidy::source {

class Enclosures {
public:
  void add(const Entry &entry) { entries.push_back(entry); }
  /// Once all entries are in. It is given the `forward` of each model.
  void settle(ArrayRef<Spot> forwards);
  /// Each region in which the code runs, once.
  std::vector<Enclosure> around(const Reach &reach) const;

private:
  /// A program that says what it exports does not export its loops.
  Enclosure asSettled(const Enclosure &written) const;
  ArrayRef<Enclosure> of(Spot function) const;
  void flowFrom(Spot start);

  bool exports = false;
  std::vector<Entry> entries;
  std::map<Spot, std::vector<const Entry *>> callsBy;
  std::map<Spot, std::vector<Enclosure>> known;
};

} // namespace tidy::source
