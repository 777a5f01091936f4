// The variables of one call, with a way back to try each arm of a branch.
#pragma once

#include "passes/source/solve/Value.h"

#include "llvm/ADT/SmallBitVector.h"

namespace tidy::source {

class Frame {
public:
  using Changes = SmallVector<std::pair<const Variable *, Value>, 2>;

  explicit Frame(const Scope &scope) : scope(scope), unit(*scope.unit), values(scope.slots) {}

  const Value &operator[](const Variable &variable) const { return values[variable.slot]; }
  void set(const Variable &variable, const Value &value) {
    trail.emplace_back(&variable, std::exchange(values[variable.slot], value));
  }

  size_t mark() const { return trail.size(); }
  /// Undoes all since the mark, and returns the values that the changed variables had reached.
  Changes rewind(size_t mark) {
    Changes changes;
    llvm::SmallBitVector seen(trail.size() > mark ? values.size() : 0);
    for (; trail.size() > mark; trail.pop_back()) {
      const auto &[variable, old] = trail.back();
      if (!seen.test(variable->slot))
        changes.emplace_back(variable, values[variable->slot]);
      seen.set(variable->slot);
      values[variable->slot] = old;
    }
    return changes;
  }

  const Scope &scope;
  const Unit &unit;
  Value returned;
  /// What the variables hold where a `break` or a `continue` leaves the trip.
  Changes atJumps;
  /// Where the innermost trip began.
  size_t tripStart = 0;
  /// Of a generator: whether it has yielded, whether from a step, and whether a step takes each
  /// item.
  bool yields = false;
  bool yieldsSteps = false;
  bool feedsSteps = false;

private:
  friend class Solver;
  std::vector<Value> values;
  std::vector<std::pair<const Variable *, Value>> trail;
};

} // namespace tidy::source
