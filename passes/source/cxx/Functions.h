// The user's functions in a translation unit, and those of them that the standard library calls.
#pragma once

#include "passes/source/cxx/Syntax.h"

#include <vector>

namespace tidy::cxx {

class Functions {
public:
  explicit Functions(ASTContext &context);

  /// Definitions outside the libraries, with instances of templates and lambdas, in source order.
  std::vector<const FunctionDecl *> definitions;
  /// Templates, and methods of templates, of which there is no instance.
  std::vector<const FunctionDecl *> uninstantiated;
  /// Those that have an initialiser.
  std::vector<const VarDecl *> globals;
  std::vector<const FieldDecl *> fields;

  /// The constructors that fit the arguments best. One of them runs.
  SmallVector<const FunctionDecl *, 1> constructorsFor(const Emplacement &made) const;
  /// The operators that a library's function calls unasked, as `std::sort` calls `<`. Here and
  /// above, a template with no instance stands for the one that the library would have made.
  SmallVector<const FunctionDecl *, 1> operatorsBehind(const Stmt *call) const;

private:
  void addOperators(OverloadedOperatorKind op, const CXXRecordDecl *operand,
                    SmallVectorImpl<const FunctionDecl *> &found) const;

  std::vector<const FunctionDecl *> operators;
};

/// The class of the lambda whose call operator this is; null for other functions.
const CXXRecordDecl *closureOf(const FunctionDecl *function);
/// A lambda's call operator, or the instances of it if it is generic.
SmallVector<const FunctionDecl *, 1> bodiesOf(const FunctionDecl *callOperator);

} // namespace tidy::cxx
