// The command that a report suggests last.
#pragma once

#include "driver/Options.h"
#include "lint/report/Report.h"

namespace tidy {

/// Pin or fix what can be; else read about the worst finding; else go on to a real chip.
std::string nextCommand(const Report &report, const Options &options);

/// The `fix` command that was given, with a tail beside its output; or the call from Python.
std::string fixCommandWithTail(const Options &options);

/// The flags by which another command gets the same targets.
std::vector<std::string> targetFlags(const Options &options);

} // namespace tidy
