// Each method that lowers something leaves one node on the builder.
#pragma once

#include "passes/source/cxx/Exposure.h"
#include "passes/source/cxx/Functions.h"
#include "passes/source/cxx/Lower.h"
#include "passes/source/cxx/TorchCall.h"

#include "llvm/ADT/MapVector.h"

namespace tidy::cxx {

using source::Declared;
using source::Kind;

class Lowering {
public:
  explicit Lowering(ASTContext &context);
  Lowered run();

private:
  using Node = source::Node;

  /// The function that is being lowered.
  struct Open {
    unsigned scope = 0;
    const FunctionDecl *function = nullptr;
    const Exposures *exposures = nullptr;
    /// The variable that stands for `this`.
    uint32_t self = 0;
  };

  // Declarations.cpp.
  void readFiles();
  void readTrivia(FileID file, unsigned start);
  /// Empty, at the start of the range, if it lies in a macro's definition.
  StringRef textOf(SourceRange range, bool *isInMacro = nullptr);
  Node &make(Kind kind, size_t mark, SourceRange range, StringRef word = "");
  Node &leaf(Kind kind, SourceRange range, StringRef word = "") {
    return make(kind, tree.mark(), range, word);
  }
  void nothing() { leaf(Kind::Absent, {}); }
  StringRef keep(const Twine &text) { return unit->strings.save(text); }
  void declare(Node &node, QualType type);
  uint16_t classOf(const CXXRecordDecl *record);
  uint32_t variableOf(const ValueDecl *decl);
  uint32_t addVariable(StringRef name);
  Node &name(uint32_t variable, SourceRange range);
  StringRef symbolOf(const FunctionDecl *function);
  void resolve(Node &node, const FunctionDecl *function, bool isVirtual = false);
  void lowerClass(const CXXRecordDecl *record, ArrayRef<const FunctionDecl *> methods);
  void lowerFunction(const FunctionDecl *function);
  void lowerParameters(const FunctionDecl *function);
  void lowerInitialisers(const CXXConstructorDecl *constructor);

  // Statements.cpp.
  void statement(const Stmt *stmt);
  /// Any statement, or none, as a block.
  void block(const Stmt *stmt);
  void close(Kind kind, size_t mark, const Stmt *stmt);
  void declaration(const VarDecl *variable);
  void bindings(const VarDecl *variable);
  void branch(const IfStmt *stmt);
  void choice(const SwitchStmt *stmt);
  void attempt(const CXXTryStmt *stmt);
  /// These leave a call for each destructor of the user's, and so any number of nodes.
  void destroy(QualType type, SourceRange at, unsigned depth = 0);
  bool isAssertion(const Stmt *branch, SourceLocation keyword) const;

  // Expressions.cpp.
  void expression(const Expr *expr);
  void optional(const Expr *expr) {
    expr && !expr->isDefaultArgument() ? expression(expr) : nothing();
  }
  void plain(const Expr *expr);
  bool constant(const Expr *expr);
  void reference(const DeclRefExpr *expr);
  void member(const MemberExpr *expr);
  void unary(const UnaryOperator *op);
  void binary(const BinaryOperator *op);
  void conditional(const ConditionalOperator *op);
  void lambda(const LambdaExpr *expr);
  void list(const Expr *expr, ArrayRef<const Expr *> entries);
  void aggregate(const CXXRecordDecl *record, ArrayRef<const Expr *> entries, SourceRange at);
  void dependent(const Expr *expr);
  Node &over(Kind kind, const Expr *expr, ArrayRef<const Expr *> parts, StringRef word = "");

  // Calls.cpp.
  void call(const CallExpr *expr);
  void callee(const FunctionDecl *function, SourceRange at);
  Node &method(const Expr *receiver, const CallExpr *expr, StringRef word);
  Node &library(StringRef path, const Expr *expr, ArrayRef<const Expr *> arguments);
  void arguments(ArrayRef<const Expr *> all);
  void userCall(const CallExpr *expr, const FunctionDecl *function);
  void forwardCall(const CallExpr *expr);
  void torchCall(const TorchCall &call);
  bool torchOperator(const TorchCall &call);
  void indexing(const TorchCall &call);
  bool torchClassCall(const CallExpr *expr);
  bool containerCall(const CallExpr *expr);
  bool standardCall(const CallExpr *expr);
  void generic(const Expr *expr, const Expr *receiver, ArrayRef<const Expr *> given);
  void construction(const CXXConstructExpr *expr);
  void emplacement(const Emplacement &made, const Expr *expr);
  void withImplied(const Expr *expr, size_t mark);

  ASTContext &context;
  const SourceManager &sources;
  const Functions functions;
  std::unique_ptr<source::Unit> unit = std::make_unique<source::Unit>();
  source::TreeBuilder tree;
  /// Where each starts in the unit's text.
  llvm::MapVector<FileID, unsigned> files;
  /// Where the last node with a text of its own was.
  const char *lastPlace = nullptr;
  Open open;
  unsigned depth = 0;
  llvm::MapVector<const CXXRecordDecl *, uint16_t> classes;
  llvm::DenseMap<const ValueDecl *, uint32_t> variables;
  llvm::DenseMap<const FunctionDecl *, StringRef> ids;
  llvm::DenseMap<std::pair<const char *, unsigned>, uint32_t> symbols;
};

/// Whether code that has no instance may work on tensors.
bool mayHandleTensors(const FunctionDecl *pattern);

} // namespace tidy::cxx
