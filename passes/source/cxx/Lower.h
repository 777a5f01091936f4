// The front end of C++: Clang's tree to the shared one.
#pragma once

#include "passes/source/ir/Unit.h"

#include "clang/AST/ASTContext.h"

namespace tidy::cxx {

struct Lowered {
  /// It is not finished, so that it can be stored.
  std::unique_ptr<source::Unit> unit;
  /// Those of its source, in order.
  llvm::SmallVector<clang::FileID> files;
};

/// The user's code, and none of the libraries'. Calls of those get the names that they have in
/// Python, where they do the same.
Lowered lowerUnit(clang::ASTContext &context);

} // namespace tidy::cxx
