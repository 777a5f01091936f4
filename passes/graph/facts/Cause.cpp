#include "passes/graph/facts/Cause.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {

void Causes::add(const Cause *cause) {
  // Without a cap, a chain of n data-dependent nodes takes n^2 time and memory.
  constexpr int maxCausesOfOneKind = 32;
  auto *place =
      llvm::partition_point(items, [&](const Cause *c) { return c->index < cause->index; });
  if (place != items.end() && *place == cause)
    return;
  auto isSameKind = [&](const Cause *other) { return other->kind == cause->kind; };
  if (llvm::count_if(items, isSameKind) < maxCausesOfOneKind)
    items.insert(place, cause);
}

void Causes::add(const Causes &more) {
  if (items.empty())
    items = more.items;
  else if (items != more.items)
    for (const Cause *cause : more)
      add(cause);
}

const Cause *Causes::find(Cause::Kind kind) const {
  const auto *found = llvm::find_if(items, [&](const Cause *cause) { return cause->kind == kind; });
  return found == items.end() ? nullptr : *found;
}

void Dependence::add(const Dependence &more) {
  onData |= more.onData;
  if (onData)
    causes = {};
  else
    causes.add(more.causes);
}

} // namespace tidy
