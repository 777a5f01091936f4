#include "passes/cxx/Loops.h"

#include "clang/AST/StmtCXX.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::cxx {
namespace {

bool isSave(const FunctionDecl *callee) {
  return isTorch(callee) && isOneOf(identifierOf(callee), {"save", "save_to", "pickle_save"});
}

/// Whether the module that is called changes from trip to trip.
bool picksModule(const CallExpr *call, const Stmt *loop) {
  return anyWithin(receiverOf(call), [&](const Stmt *stmt) {
    const auto *reference = dyn_cast<DeclRefExpr>(stmt);
    return reference && declares(loop, reference->getDecl());
  });
}

} // namespace

void Loops::Summary::add(const Summary &other) {
  direct = std::max(direct, other.direct);
  nested = std::max(nested, other.nested);
  saves |= other.saves;
  savesCheckpoint |= other.savesCheckpoint;
}

Loops::Summary Loops::workOf(const CallExpr *call, const Stmt *loop) const {
  const FunctionDecl *callee = call->getDirectCallee();
  if (isTrainingStep(callee))
    return {Work::Training};
  if (isForward(callee))
    return {picksModule(call, loop) ? Work::Layer : Work::Forward};
  Summary total{.saves = isSave(callee)};
  total.savesCheckpoint =
      total.saves && (call->getNumArgs() == 0 || !isTensor(written(call->getArg(0))->getType()));
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  for (const FunctionDecl *reached : functions.reachedBy(call)) {
    const Stmt *body = reached->getBody();
    if (depth > maxCallDepth && !gap && functions.usesTorch(reached))
      gap = {Gap::CallDepth, call->getExprLoc(), reached};
    // The empty entry ends a recursion.
    if (depth <= maxCallDepth && summaries.try_emplace(body).second) {
      const Summary summary = workIn(body, nullptr);
      summaries[body] = summary;
    }
    Summary summary = summaries.lookup(body);
    if (summary.direct == Work::Forward && picksModule(call, loop))
      summary.direct = Work::Layer;
    total.add(summary);
  }
  return total;
}

Loops::Summary Loops::workIn(const Stmt *root, const Stmt *loop) const {
  Summary total;
  for (SmallVector<std::pair<const Stmt *, bool>, 32> pending = {{root, false}};
       !pending.empty();) {
    const auto [stmt, isGuarded] = pending.pop_back_val();
    if (!stmt || isa<LambdaExpr>(stmt))
      continue;
    Summary own;
    if ((isLoop(stmt) || isForEach(stmt)) && stmt != loop) {
      own = tripOf(stmt);
      if (own.direct != Work::Layer)
        own.nested = std::max(own.direct, own.nested);
      own.direct = own.direct == Work::Layer ? Work::Forward : Work::None;
    } else {
      if (const auto *call = dyn_cast<CallExpr>(stmt))
        own = workOf(call, loop);
      for (const Stmt *child : stmt->children())
        pending.emplace_back(child, isGuarded || isa<IfStmt, SwitchStmt, CXXCatchStmt>(stmt));
    }
    own.savesCheckpoint &= !isGuarded;
    total.add(own);
  }
  return total;
}

Loops::Summary Loops::tripOf(const Stmt *loop) const {
  if (summaries.try_emplace(loop).second) {
    const Summary summary = workIn(loop, loop);
    summaries[loop] = summary;
  }
  return summaries[loop];
}

LoopRole Loops::roleOf(const Stmt *loop) const {
  const Summary trip = loop ? tripOf(loop) : Summary();
  // A loop over epochs may draw a sample or validate; that does not make its trips steps.
  // One that itself trains, around a few updates of a critic, does take steps.
  if (trip.nested != Work::None && trip.direct != Work::Training)
    return LoopRole::Outer;
  constexpr std::array roles = {LoopRole::Plain, LoopRole::Layers, LoopRole::Inference,
                                LoopRole::Training};
  return roles[static_cast<size_t>(trip.direct)];
}

const Stmt *Loops::stepLoopAround(const Stmt *stmt, const Function &function) const {
  do
    stmt = enclosingLoop(stmt, function.parents);
  while (stmt && !takesSteps(roleOf(stmt)));
  return stmt;
}

bool Loops::saves(const Stmt *stmt) const {
  const Summary summary = workIn(stmt, nullptr);
  return summary.saves && summary.direct != Work::Training && summary.nested != Work::Training;
}

} // namespace tidy::cxx
