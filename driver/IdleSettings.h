// Settings that have no effect, though whoever wrote them expects one.
#pragma once

#include "driver/SourceRun.h"
#include "lint/report/Report.h"

namespace tidy {

/// A place in settings or a baseline, as a report shows it.
Location quotingItsLine(Location place);

/// If no settings apply to `path`, prints a note on each file near it that seems meant to be them.
void noteMisplacedSettings(llvm::StringRef path, const Options &options);

/// Adds a finding for each pattern of `roots` that fits no function, where the whole project was
/// checked. The code that it was meant for may not have been, so the verdict is at best `unknown`.
void reportUnfittingRoots(const SourceRun &sources, llvm::ArrayRef<Input> inputs,
                          const Options &options, Report &report);

} // namespace tidy
