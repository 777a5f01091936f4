// Makes a baseline that has just been written count in later runs.
#pragma once

#include "driver/Options.h"

namespace tidy {

/// Names it in the settings if it has the usual name and lies beside them. Returns what was done,
/// or what the user has to do; empty if the settings name it already.
std::string setUpBaseline(const Options &options);

} // namespace tidy
