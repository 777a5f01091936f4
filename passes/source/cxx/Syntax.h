// Small questions about Clang's AST.
#pragma once

#include "passes/source/cxx/Library.h"

#include "clang/AST/ParentMap.h"

#include <optional>

namespace tidy::cxx {

/// The operand of a node that the compiler added, or of brackets; else null.
const Expr *unwrapOnce(const Stmt *stmt);
/// What the user wrote: without brackets, and without what the compiler adds, conversions by a
/// constructor included.
const Expr *written(const Expr *expr);

/// The nearest ancestor that `written` would not remove.
const Stmt *writtenParent(const Stmt *stmt, const ParentMap &parents);

/// The variable or field that the expression names, if that is all it is.
const ValueDecl *namedBy(const Expr *expr);

/// The object of a method or a member operator; null for other calls.
const Expr *receiverOf(const CallExpr *call);
/// The arguments that match the callee's parameters.
ArrayRef<const Expr *> argumentsOf(const CallExpr *call);

/// Whether a tensor is among them, or in one of them.
bool passesTensors(ArrayRef<const Expr *> arguments);

/// A call of a function or of a constructor, in one form.
struct Invocation {
  const FunctionDecl *callee = nullptr;
  /// The class of which it is a method.
  const CXXRecordDecl *owner = nullptr;
  ArrayRef<const Expr *> arguments;
};
Invocation asInvocation(const Stmt *stmt);

/// An object that a library makes from these arguments, as `emplace_back` and `make_shared` do.
struct Emplacement {
  const CXXRecordDecl *record = nullptr;
  ArrayRef<const Expr *> arguments;
  /// The arguments come in a tuple, so that they do not show which constructor runs.
  bool isPacked = false;
};
/// It has no `record` for other statements, or if the object is only a copy.
Emplacement asEmplacement(const Stmt *stmt);

/// Visits a statement and all inside it, parents first, until `test` holds.
bool anyWithin(const Stmt *root, llvm::function_ref<bool(const Stmt *)> test);
void forEachWithin(const Stmt *root, llvm::function_ref<void(const Stmt *)> visit);
bool mentions(const Stmt *root, const ValueDecl *variable);

/// The two sides of `=`, built in or overloaded.
struct Assignment {
  const Expr *target;
  const Expr *source;
};
std::optional<Assignment> asAssignment(const Stmt *stmt);
/// What `=`, `+=`, `++` and the like change; null for other statements.
const Expr *changedBy(const Stmt *stmt);

bool isLoop(const Stmt *stmt);

/// The value of an arithmetic constant.
std::optional<double> constantNumber(const Expr *expr, const ASTContext &context);
/// The enumerator that a constant such as `torch::kCUDA` stands for: "CUDA". Empty for a variable.
StringRef enumeratorOf(const Expr *expr);

} // namespace tidy::cxx
