// How a baseline knows a place in source code: by structure, which survives a refactoring.
#pragma once

#include "checks/source/Examination.h"

#include <set>

namespace tidy::source {

/// For each name that is called, `hashOfName` of the functions that do so.
using CallersByName = llvm::StringMap<std::set<uint32_t>>;

/// For one unit.
class SiteFinder {
public:
  /// Of one that has a node.
  FaultSite siteOf(const Analysis &analysis, const Diagnosis &diagnosis);

private:
  std::optional<CallersByName> callersByName;
};

/// Code that was not analysed may have no tree, and is known by why it was not.
FaultSite siteOfGap(const Unit &unit, unsigned offset, StringRef why);

} // namespace tidy::source
