#include "passes/source/solve/Enclosures.h"

#include <set>

namespace tidy::source {
namespace {

constexpr Enclosure presumed{Region::Presumed};

/// What holds where a region is opened within another.
Enclosure nested(const Enclosure &outer, const Enclosure &inner) {
  if (inner.region == Region::Inherited || outer.region == Region::Captured)
    return outer;
  // A tracer takes in a compiled function as it is. Only Dynamo heeds `disable`.
  const bool isTakenIn = outer.region >= Region::Whole && inner.region >= Region::Unexported &&
                         inner.region <= Region::Whole;
  return isTakenIn || (outer.region == Region::Exported && inner.region == Region::Disabled)
             ? outer
             : inner;
}

bool hasRegion(ArrayRef<Enclosure> all, const Enclosure &one) {
  return llvm::any_of(all, [&](const Enclosure &each) { return each.region == one.region; });
}

bool addOnce(std::vector<Enclosure> &all, const Enclosure &one) {
  if (hasRegion(all, one))
    return false;
  all.push_back(one);
  return true;
}

} // namespace

Enclosure Enclosures::asSettled(const Enclosure &written) const {
  return exports && written.region == Region::Presumed ? Enclosure{Region::Unexported} : written;
}

void Enclosures::flowFrom(Spot start) {
  for (std::vector<Spot> changed = {start}; !changed.empty();) {
    const Spot caller = changed.back();
    changed.pop_back();
    for (const Enclosure &outer : std::vector(known[caller]))
      for (const Entry *entry : callsBy[caller])
        if (addOnce(known[entry->callee], nested(outer, entry->within)))
          changed.push_back(entry->callee);
  }
}

void Enclosures::settle(ArrayRef<Spot> forwards) {
  auto isPlain = [](const Entry &entry) {
    return entry.within.region == Region::Inherited || entry.within.region == Region::Presumed;
  };
  if (llvm::all_of(entries, isPlain))
    return;
  exports = llvm::any_of(entries, [](const Entry &entry) {
    return entry.callee && (entry.within.region == Region::Exported ||
                            entry.within.region == Region::StrictlyExported);
  });
  for (Entry &entry : entries)
    entry.within = asSettled(entry.within);
  std::set<Spot> called;
  std::vector<Enclosure> ofAnyModel;
  for (const Entry &entry : entries)
    if (!entry.callee)
      addOnce(ofAnyModel, entry.within);
    else if (!entry.isGuess)
      called.insert(entry.callee);
  for (const Entry &entry : entries)
    if (entry.callee && entry.caller != entry.callee &&
        (!entry.isGuess || !called.contains(entry.callee)))
      callsBy[entry.caller].push_back(&entry);
  std::set<Spot> hasCaller;
  for (const std::vector<const Entry *> &calls : llvm::make_second_range(callsBy))
    for (const Entry *entry : calls)
      hasCaller.insert(entry->callee);
  // Where the program compiles a model of unknown class, any that nothing calls may be the one.
  for (const Spot forward : forwards)
    if (!hasCaller.contains(forward) && !ofAnyModel.empty())
      known[forward] = ofAnyModel;
  // Those with no caller go first, which leaves only cycles that nothing enters.
  for (const bool isInCycle : {false, true})
    for (const Spot caller : llvm::to_vector(llvm::make_first_range(callsBy)))
      if (isInCycle ? known[caller].empty() : !hasCaller.contains(caller)) {
        if (known[caller].empty())
          known[caller] = {presumed};
        flowFrom(caller);
      }
}

ArrayRef<Enclosure> Enclosures::of(Spot function) const {
  const auto found = known.find(function);
  return found == known.end() || found->second.empty() ? ArrayRef(presumed)
                                                       : ArrayRef(found->second);
}

std::vector<Enclosure> Enclosures::around(const Reach &reach) const {
  std::vector<Enclosure> all;
  for (const Enclosure &outer : of(reach.function)) {
    // A tracer is only troubled by data that it has met itself, and not by another caller's.
    const bool isElsewhere = reach.source && outer.region >= Region::Whole &&
                             outer.region != Region::Captured &&
                             !hasRegion(of(reach.source), outer);
    for (const Enclosure &each : isElsewhere ? of(reach.source) : ArrayRef(outer))
      addOnce(all, nested(each, asSettled(reach.own)));
  }
  return all;
}

} // namespace tidy::source
