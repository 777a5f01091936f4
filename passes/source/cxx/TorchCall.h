// One view of `torch::f(x, y)`, `at::f(x, y)`, `x.f(y)`, `F::f(x, y)` and `x + y`.
#pragma once

#include "lint/targets/TorchFunctions.h"
#include "passes/source/cxx/Syntax.h"

namespace tidy::cxx {

struct TorchCall {
  struct Argument {
    /// The name of the parameter in torch's header; "self" for the object of a method.
    StringRef parameter;
    const Expr *expr;
  };

  const CallExpr *expr;
  /// Without the `_` of an in-place function. An operator has its function's name, or is "[]" or
  /// "<<".
  StringRef name;
  bool isInPlace = false;
  /// Those that the user wrote, after the object of a method.
  SmallVector<Argument, 4> arguments;

  /// Empty unless this calls a function of torch that takes or gives tensors.
  static std::optional<TorchCall> of(const Stmt *stmt);

  const TorchFunction &function() const { return torchFunction(name); }
  bool has(Trait trait) const { return function().has(trait); }
  /// Null if it was left to its default.
  const Expr *argument(StringRef parameter) const;
  const Expr *argument(size_t position) const;
  /// The entries of the braced list in `index({...})` or `index_put_({...}, v)`.
  SmallVector<const Expr *> indices() const;
};

/// A read of one number: `t.item<T>()` or `t.item().toFloat()`.
struct ScalarRead {
  /// The whole of either form, which has the number's type.
  const Expr *expr;
  const Expr *tensor;

  static std::optional<ScalarRead> of(const Expr *expr);
};

} // namespace tidy::cxx
