// The variables of one call, with a way back to try each arm of a branch.
#pragma once

#include "passes/python/Value.h"

#include "llvm/ADT/DenseSet.h"

namespace tidy::python {

class Frame {
public:
  using Changes = llvm::SmallVector<std::pair<StringRef, Value>, 2>;

  explicit Frame(const Scope &scope) : scope(scope) {}

  /// A name, or an attribute by its text. Null if it is not set.
  const Value *find(StringRef name) const {
    const auto found = variables.find(name);
    return found == variables.end() || found->second.is(Type::Unset) ? nullptr : &found->second;
  }

  void set(StringRef name, const Value &value) {
    trail.emplace_back(name, std::exchange(variables[name], value));
  }

  size_t mark() const { return trail.size(); }

  /// Undoes all since the mark, and returns the values that the changed variables had reached.
  Changes rewind(size_t mark) {
    Changes changes;
    llvm::SmallDenseSet<StringRef, 8> seen;
    for (; trail.size() > mark; trail.pop_back()) {
      const auto &[name, old] = trail.back();
      const Value reached = std::exchange(variables[name], old);
      if (seen.insert(name).second)
        changes.emplace_back(name, reached);
    }
    return changes;
  }

  const Scope &scope;
  Value returned;
  /// Of a generator: whether it has yielded, whether from a step, and whether a step takes each
  /// item.
  bool yields = false;
  bool yieldsSteps = false;
  bool feedsSteps = false;

private:
  llvm::DenseMap<StringRef, Value> variables;
  std::vector<std::pair<StringRef, Value>> trail;
};

} // namespace tidy::python
