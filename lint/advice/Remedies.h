// What would make a model fit a device that it is too large for.
#pragma once

#include "lint/advice/Advice.h"

namespace tidy {

/// Each remedy stands by itself. `ofOneQuery` may have no answer.
std::vector<Remedy> findRemedies(const Target &target, const Scenario &scenario,
                                 llvm::function_ref<Footprint(llvm::StringRef)> footprintIn,
                                 llvm::function_ref<std::optional<Footprint>()> ofOneQuery);

} // namespace tidy
