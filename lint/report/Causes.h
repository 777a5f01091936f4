// Findings in source code that a reader deals with at one go.
#pragma once

#include "lint/report/Report.h"

namespace tidy {

struct SharedCause {
  /// That of the first finding.
  const FileReport *file;
  std::vector<const Finding *> findings;
};

/// Every finding once, in the order of the report. One that shares its cause with too few others
/// stands alone, as does each in a model, which has its list of nodes already.
std::vector<SharedCause> groupByCause(const Report &report);

} // namespace tidy
