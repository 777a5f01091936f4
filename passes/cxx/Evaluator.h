// Runs one function on abstract values, over its control-flow graph, until they are stable.
#pragma once

#include "passes/cxx/Dataflow.h"
#include "passes/cxx/TorchCall.h"

namespace tidy::cxx {

class Evaluator {
public:
  Evaluator(Dataflow &dataflow, Frame &frame)
      : dataflow(dataflow), frame(frame), function(frame.function),
        context(function.decl->getASTContext()) {}

  void run();

private:
  // Evaluator.cpp: the walk, and variables.
  void runBlock(const CFGBlock &block);
  State stateOnEdge(const CFGBlock &from, const CFGBlock &to, State atEnd) const;
  void joinInto(State &total, const State &more) const;
  void declare(const VarDecl *variable, const Stmt *declaration);
  Value withEvidence(const ValueDecl *variable, Value value) const;
  Value read(Slot slot, const State &from) const;
  Value readVariable(const DeclRefExpr *reference) const;
  Value readMember(const MemberExpr *member) const;
  void assign(const Expr *target, const Value &value);
  void addTo(const Expr *container, const Value &value);

  // Arithmetic.cpp: host numbers.
  Value evaluate(const Expr *expr);
  bool isRarelyReached(const Expr *literal) const;
  Value evaluateUnary(const UnaryOperator *op);
  Value evaluateBinary(const BinaryOperator *op);
  Odds oddsOf(const BinaryOperator *op, const Value &left, const Value &right) const;
  void dropSteadyOrigins(const BinaryOperator *op, const Value &left, const Value &right,
                         Value &result);
  Value stepped(const Expr *update, const Expr *target, Value value) const;
  Value assignNumber(const BinaryOperator *op);

  // Calls.cpp: the user's functions.
  Value evaluateCall(const CallExpr *call);
  Value callForward(const CallExpr *call);
  Value callUser(const Expr *call, const FunctionDecl *definition, ArrayRef<Value> arguments);
  void copyBack(const Expr *call, const Frame &callee);
  Value callOpaque(const CallExpr *call);
  SmallVector<Value> valuesOf(ArrayRef<const Expr *> exprs) const;
  /// The same for a call of the user's function, which runs the default arguments that it uses.
  SmallVector<Value> valuesWithDefaults(const Expr *call, ArrayRef<const Expr *> arguments);

  // LibraryCalls.cpp: constructors, containers and torch's classes.
  Value evaluateConstruction(const CXXConstructExpr *construct);
  Value evaluateList(const Expr *list, ArrayRef<const Expr *> entries);
  void fillAggregate(const Expr *at, const CXXRecordDecl *record, ArrayRef<const Expr *> entries);
  void runDefault(const Expr *expr, bool isRare);
  void followLibrary(const Expr *call);
  void startThread(const Expr *call, ArrayRef<const Expr *> arguments);
  Value callLibrary(const CallExpr *call);
  std::optional<Value> callTorchClass(const CallExpr *call, const Value &operands);
  Value describeDevice(const Expr *call, ArrayRef<const Expr *> arguments) const;
  uint32_t hostMembersOf(QualType type, ArrayRef<const Expr *> members, const Value &joined) const;

  // Tensors.cpp and Extents.cpp: torch's functions.
  Value callTorch(const TorchCall &call);
  Value queryTensor(const TorchCall &call);
  void noteWaits(const TorchCall &call, const Value &request, Value &result);
  void noteDataShape(const TorchCall &call, Value &result);
  void noteSize(const TorchCall &call, Value &result);
  void noteGrowth(const TorchCall &call, Value &result);
  void noteExtents(const TorchCall &call, Value &result);
  Origins sizeBetween(const Expr *start, const Expr *stop) const;
  void reachDevice(const Origins &extent);

  Value valueOf(const Expr *expr) const { return frame.valueOf(expr); }
  void note(const Stmt *stmt, Event event) { frame.events[stmt].push_back(std::move(event)); }

  Dataflow &dataflow;
  Frame &frame;
  const Function &function;
  const ASTContext &context;
  State state;
};

/// What a number is that advances with each trip of such a loop.
Origin::Kind counterOf(LoopRole role);

/// What is known of an element, field or result of this type that is taken from `whole`.
Value partOf(const Value &whole, QualType type);
/// The same for a member of a pair, a tuple or a struct.
Value memberOf(const Value &whole, size_t index, QualType type);

} // namespace tidy::cxx
