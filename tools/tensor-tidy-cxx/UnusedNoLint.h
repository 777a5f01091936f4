// `NOLINT` comments that name one of our rules, where it finds nothing.
#pragma once

#include "lint/findings/Finding.h"

namespace tidy {

/// `suppressed` has the findings that such comments did hide. Ranges and wildcards are left alone.
std::vector<Finding> findUnusedNoLints(const std::string &path, llvm::StringRef text,
                                       llvm::ArrayRef<Finding> suppressed);

} // namespace tidy
