// A fix in the making: its edits, and what speaks against them.
#pragma once

#include "fixits/cxx/Rewrites.h"
#include "fixits/source/Preconditions.h"
#include "passes/cxx/TorchCall.h"

namespace tidy::cxx {

using source::Claim;
using source::Precondition;

class Draft : public source::Proof {
public:
  /// `anchor` is the code that the finding is about.
  Draft(const Program &program, const Function &function, const Stmt *anchor);

  const Program &program;
  const Function &function;
  /// "torch::", or "at::" in a file that includes only ATen.
  std::string torch;

  Value valueOf(const Expr *expr) const { return program.valueOf(function, expr); }
  const source::Code &codeOf(const Stmt *stmt) const;
  const source::Certain &certain(const Expr *expr) const { return codeOf(expr).value; }
  const Stmt *parentOf(const Stmt *stmt) const { return writtenParent(stmt, function.parents); }
  /// The torch call of which the expression is the object or an argument.
  std::optional<TorchCall> userOf(const Stmt *stmt) const;
  /// Whether the expression is the object of an in-place call.
  bool isChangedInPlace(const Expr *expr) const;
  /// The statement of a block that the expression is part of, if the expression runs whenever that
  /// statement does.
  const Stmt *statementOf(const Stmt *stmt) const;
  SmallVector<const DeclRefExpr *> usesOf(const ValueDecl *variable) const;

  std::string text(const Stmt *stmt);
  /// In brackets if `.method()` could not follow it.
  std::string operand(const Expr *expr);
  /// For what may have been the object of `->`.
  std::string argument(const Expr *expr);
  /// A host number, converted if torch has no `Scalar` for its type.
  std::string scalar(const Expr *expr);
  /// The text of `root` with some expressions inside it replaced.
  std::string textWith(const Expr *root, ArrayRef<std::pair<const Expr *, std::string>> replaced);
  /// A tensor with no axes that holds the one element of this one.
  std::string withoutAxes(const Expr *tensor);
  /// `.item<type>()`, with `template` where that may be needed.
  std::string item(StringRef type) const;
  /// `wanted`, with a number if the function already has that word.
  std::string freshName(const std::string &wanted);

  /// Comments in the range that the new text lacks are kept before it.
  void replace(SourceRange range, const std::string &replacement);
  void insertLineBefore(const Stmt *statement, const std::string &line);
  void insertLineAfter(const Stmt *statement, const std::string &line);
  void remove(const Stmt *statement);

  /// Refuses unless evaluating it again, or when the original would not, changes nothing.
  void requirePure(const Expr *expr);
  /// With no claim, the fix is unsafe.
  Fix finish(const std::string &title, std::optional<Claim> claim = std::nullopt);

private:
  struct Span {
    unsigned begin = 0;
    unsigned end = 0;
  };
  Span spanOf(SourceRange range);
  Span spanOfStatement(const Stmt *statement);
  /// A line end as the file has them, and the indentation of the line that holds this offset.
  std::string newLineAt(unsigned offset) const;

  const SourceManager &sources;
  FileID file;
  StringRef buffer;
  std::vector<Edit> edits;
};

/// The variables and fields that code at this statement can name, nearest first.
SmallVector<const ValueDecl *> visibleAt(const Program &program, const Function &function,
                                         const Stmt *stmt);

} // namespace tidy::cxx
