// The user's functions, their control-flow graphs, and who calls whom.
#pragma once

#include "passes/cxx/Syntax.h"

#include "clang/Analysis/CFG.h"
#include "llvm/ADT/DenseSet.h"

#include <map>

namespace tidy::cxx {

class Function {
public:
  explicit Function(const FunctionDecl *definition);

  const FunctionDecl *decl;
  ParentMap parents;
  /// Null if Clang cannot build one.
  std::unique_ptr<CFG> cfg;
  /// Variables that the function takes to be on the host, as it shows by moving them to a device.
  llvm::DenseSet<const ValueDecl *> moved;
  /// Variables that it passes where torch wants a mask.
  llvm::DenseSet<const ValueDecl *> masks;

  /// The number of the last block that uses a local variable, where that is plain to see. Blocks
  /// are numbered from the exit backwards.
  llvm::DenseMap<const ValueDecl *, unsigned> lastUse;

  /// The edges that the graph lacks: from each block of a `try` to the one that picks its handler.
  std::vector<std::pair<const CFGBlock *, const CFGBlock *>> throws;

private:
  void findThrows();
  void collectEvidence(const Stmt *stmt);
  void findLastUses();
};

class Functions {
public:
  explicit Functions(ASTContext &context);

  /// Definitions outside the libraries, with instances of templates and lambdas, in source order.
  std::vector<const FunctionDecl *> definitions;
  /// Templates, and methods of templates, of which there is no instance.
  std::vector<const FunctionDecl *> uninstantiated;
  /// Globals and fields that have an initialiser.
  std::vector<const DeclaratorDecl *> initialised;

  const Function &get(const FunctionDecl *definition) const;

  /// The user's definitions that a call of this declaration may run.
  SmallVector<const FunctionDecl *, 1> implementationsOf(const FunctionDecl *callee) const;
  /// The same for a call, with the lambdas that are written among its arguments.
  SmallVector<const FunctionDecl *, 1> reachedBy(const CallExpr *call) const;

  /// What runs when a variable that holds this function or lambda is called.
  SmallVector<const FunctionDecl *, 1> bodiesOfCallable(const FunctionDecl *held) const;
  /// The constructors that fit the arguments best. One of them runs.
  SmallVector<const FunctionDecl *, 1> constructorsFor(const Emplacement &made) const;
  /// The operators that a library's function calls unasked, as `std::sort` calls `<`. Here and
  /// above, a template with no instance stands for the one that the library would have made.
  SmallVector<const FunctionDecl *, 1> operatorsBehind(const Stmt *call) const;

  bool isCalled(const FunctionDecl *definition) const { return called.contains(definition); }
  /// Whether it, or anything that it calls, touches torch.
  bool usesTorch(const FunctionDecl *definition) const { return torchUsers.contains(definition); }

private:
  void linkCalls();
  void addOperators(OverloadedOperatorKind op, const CXXRecordDecl *operand,
                    SmallVectorImpl<const FunctionDecl *> &found) const;

  llvm::DenseMap<const FunctionDecl *, SmallVector<const FunctionDecl *, 1>> overriders;
  std::vector<const FunctionDecl *> operators;
  llvm::DenseSet<const FunctionDecl *> known;
  llvm::DenseSet<const FunctionDecl *> called;
  llvm::DenseSet<const FunctionDecl *> torchUsers;
  mutable std::map<const FunctionDecl *, Function> built;
};

/// The class of the lambda whose call operator this is; null for other functions.
const CXXRecordDecl *closureOf(const FunctionDecl *function);

/// A lambda's call operator, or the instances of it if it is generic.
SmallVector<const FunctionDecl *, 1> bodiesOf(const FunctionDecl *callOperator);

} // namespace tidy::cxx
