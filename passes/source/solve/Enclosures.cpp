#include "passes/source/solve/Enclosures.h"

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

bool addOnce(auto &all, const Enclosure &one) {
  if (hasRegion(all, one))
    return false;
  all.push_back(one);
  return true;
}

} // namespace

Enclosure Enclosures::asSettled(const Enclosure &written) const {
  return exports && written.region == Region::Presumed ? Enclosure{Region::Unexported} : written;
}

unsigned Enclosures::numberOf(Spot function) {
  const auto [known, isNew] =
      numbers.try_emplace({function.module, function.piece, function.ordinal}, functions.size());
  if (isNew)
    functions.emplace_back();
  return known->second;
}

void Enclosures::flowFrom(unsigned start) {
  for (SmallVector<unsigned> changed = {start}; !changed.empty();) {
    const Function &caller = functions[changed.pop_back_val()];
    for (const Enclosure &outer : caller.regions)
      for (const auto &[callee, within] : caller.calls)
        if (addOnce(functions[callee].regions, nested(outer, *within)))
          changed.push_back(callee);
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
  SmallVector<Enclosure, 1> ofAnyModel;
  for (const Entry &entry : entries)
    if (!entry.callee)
      addOnce(ofAnyModel, entry.within);
    else if (const unsigned callee = numberOf(entry.callee); !entry.isGuess)
      functions[callee].isSurelyCalled = true;
  for (const Entry &entry : entries) {
    if (!entry.callee || entry.caller == entry.callee)
      continue;
    const unsigned caller = numberOf(entry.caller);
    const unsigned callee = numberOf(entry.callee);
    if (entry.isGuess && functions[callee].isSurelyCalled)
      continue;
    functions[caller].calls.emplace_back(callee, &entry.within);
    functions[callee].hasCaller = true;
  }
  // Where the program compiles a model of unknown class, any that nothing calls may be the one.
  for (const Spot forward : ofAnyModel.empty() ? ArrayRef<Spot>() : forwards)
    if (const unsigned number = numberOf(forward); !functions[number].hasCaller)
      functions[number].regions = ofAnyModel;
  // Those with no caller go first, which leaves only cycles that nothing enters.
  for (const bool isInCycle : {false, true})
    for (auto [number, caller] : llvm::enumerate(functions))
      if (!caller.calls.empty() && (isInCycle ? caller.regions.empty() : !caller.hasCaller)) {
        if (caller.regions.empty())
          caller.regions = {presumed};
        flowFrom(number);
      }
}

ArrayRef<Enclosure> Enclosures::of(Spot function) const {
  const auto found = numbers.find({function.module, function.piece, function.ordinal});
  return found == numbers.end() || functions[found->second].regions.empty()
             ? ArrayRef(presumed)
             : ArrayRef(functions[found->second].regions);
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
