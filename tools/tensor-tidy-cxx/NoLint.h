// Reads `NOLINT` comments, by clang-tidy's own code, so that they mean the same in every host.
#pragma once

#include "passes/source/cxx/Lower.h"

namespace tidy {

/// Gives the unit a silencer for each rule on each line where a comment suppresses it.
void addNoLints(const cxx::Lowered &lowered, const clang::ASTContext &context);

} // namespace tidy
