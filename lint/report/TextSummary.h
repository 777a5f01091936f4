// How the reports in a terminal end.
#pragma once

#include "lint/report/Report.h"

namespace tidy {

/// Whether the summary starts with a table by rule.
bool hasOverview(const Report &report);

/// The last line holds the verdict and the next command.
void writeSummary(const Report &report, llvm::raw_ostream &out);

} // namespace tidy
