// Code that was not analysed.
#pragma once

#include "passes/cxx/Library.h"

namespace tidy::cxx {

/// How deep calls are followed.
inline constexpr unsigned maxCallDepth = 1000;

struct Gap {
  enum Cause : uint8_t {
    /// Of a call that is not followed.
    CallDepth,
    Contexts,
    /// Of a function or a field whose values still changed when the analysis stopped.
    Unsettled,
    NoGraph,
    /// Of code that has no instance.
    Template,
    GenericLambda,
  };

  Cause cause;
  SourceLocation place;
  const NamedDecl *subject;
};

} // namespace tidy::cxx
