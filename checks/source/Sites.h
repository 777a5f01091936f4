// How a baseline knows a place in source code: by structure, which survives a refactoring.
#pragma once

#include "checks/source/Examination.h"

namespace tidy::source {

/// Of one that has a node.
FaultSite siteOf(const Analysis &analysis, const Diagnosis &diagnosis);

/// Code that was not analysed may have no tree, and is known by why it was not.
FaultSite siteOfGap(const Unit &unit, unsigned offset, StringRef why);

} // namespace tidy::source
