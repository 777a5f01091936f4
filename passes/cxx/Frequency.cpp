#include "passes/cxx/Frequency.h"

#include "passes/cxx/TorchCall.h"

#include "clang/AST/StmtCXX.h"

namespace tidy::cxx {
namespace {

/// `Tensor()`, `{}`, `nullptr`, `nullopt`, `false` or 0.
bool isBlank(const Expr *value, const ASTContext &context) {
  value = written(value);
  if (const auto *cast = dyn_cast<CXXFunctionalCastExpr>(value))
    return isBlank(cast->getSubExpr(), context);
  const auto *construct = dyn_cast<CXXConstructExpr>(value);
  const auto *list = dyn_cast<InitListExpr>(value);
  return (construct && construct->getNumArgs() == 0) || (list && list->getNumInits() == 0) ||
         value->getType()->isNullPtrType() || identifierOf(namedBy(value)) == "nullopt" ||
         constantNumber(value, context) == 0.0;
}

} // namespace

void forEachStatement(const CFGBlock &block, llvm::function_ref<void(const Stmt *)> visit) {
  for (const CFGElement &element : block)
    if (const std::optional<CFGStmt> item = element.getAs<CFGStmt>())
      visit(item->getStmt());
}

const Expr *reopenedBy(const Stmt *stmt, const Latch &latch, const ASTContext &context) {
  const ValueDecl *variable = namedBy(latch.target);
  const bool leavesBlank = latch.source && isBlank(latch.source, context);
  if (const auto *call =
          dyn_cast<CXXMemberCallExpr>(isa<Expr>(stmt) ? written(cast<Expr>(stmt)) : stmt))
    return !leavesBlank && call->getNumArgs() == 0 && namedBy(receiverOf(call)) == variable &&
                   isOneOf(identifierOf(call->getDirectCallee()), {"reset", "clear"})
               ? receiverOf(call)
               : nullptr;
  const std::optional<Assignment> assignment = asAssignment(stmt);
  if (!assignment || namedBy(assignment->target) != variable)
    return nullptr;
  const QualType type = variable->getType().getNonReferenceType();
  const bool blanks = isBlank(assignment->source, context);
  bool reopens = blanks != leavesBlank;
  // A number that counts on, or a time, is not set back.
  if (type->isArithmeticType())
    reopens =
        constantNumber(assignment->source, context) &&
        (!constantNumber(latch.source, context) || (reopens && (blanks || type->isBooleanType())));
  return reopens ? assignment->target : nullptr;
}

Blocks Frequency::blocks(const CFGBlock *from) const {
  const CFGBlock *start = back ? *back->succ_begin() : &cfg.getEntry();
  if (!start)
    return Blocks(cfg.getNumBlockIDs());
  const CFGBlock &end = back ? *back : cfg.getExit();
  Blocks allowed = leadingTo(end, start, false);
  // If every path throws, the step goes on by way of a handler.
  if (!allowed[start->getBlockID()])
    allowed = leadingTo(end, start, true);
  return frequent(from ? *from : *start, allowed);
}

bool Frequency::isForSaving(const IfStmt *branch) const {
  const auto *block = dyn_cast<CompoundStmt>(branch->getThen());
  return loops.saves(branch->getThen()) &&
         (!block || llvm::any_of(block->body(), [&](const Stmt *stmt) {
           const auto *inner = dyn_cast<IfStmt>(stmt);
           return loops.saves(stmt) &&
                  (!inner || frame.valueOf(inner->getCond()).odds != Odds::RarelyTrue);
         }));
}

std::optional<Latch> Frequency::latchOf(const IfStmt *branch) const {
  const Stmt *loop = loops.stepLoopAround(branch, frame.function);
  const bool testsDefined = anyWithin(branch->getCond(), [](const Stmt *stmt) {
    const std::optional<TorchCall> call = TorchCall::of(stmt);
    return call && call->name == "defined";
  });
  const Stmt *arm = branch->getThen();
  SmallVector<const Stmt *> statements = {arm};
  if (const auto *block = dyn_cast<CompoundStmt>(arm))
    statements.assign(block->body_begin(), block->body_end());
  for (const Stmt *stmt : statements) {
    const std::optional<Assignment> assignment = asAssignment(stmt);
    const auto *advance = dyn_cast<CompoundAssignOperator>(stmt);
    const Expr *source = assignment ? assignment->source : advance ? advance->getRHS() : nullptr;
    if (!source || (advance && advance->getOpcode() != BO_AddAssign))
      continue;
    const Latch latch{branch, assignment ? assignment->target : advance->getLHS(),
                      assignment ? source : nullptr};
    const ValueDecl *changed = namedBy(latch.target);
    if (!mentions(branch->getCond(), changed) || (isTensor(changed->getType()) && !testsDefined))
      continue;
    // A flag or an average that is set from data leaves the branch open; a new best does not.
    if (frame.valueOf(source).number.hasData() &&
        (advance || changed->getType()->isBooleanType() || mentions(source, changed)))
      continue;
    const auto *variable = dyn_cast<VarDecl>(changed);
    if ((!variable || variable->hasGlobalStorage() || (loop && !declares(loop, variable))) &&
        !alwaysReopens(latch, loop))
      return latch;
  }
  return std::nullopt;
}

bool Frequency::alwaysReopens(const Latch &latch, const Stmt *loop) const {
  const ParentMap &parents = frame.function.parents;
  const ASTContext &context = frame.function.decl->getASTContext();
  for (const Stmt *scope = latch.branch; scope && scope != loop; scope = parents.getParent(scope)) {
    const auto *block = dyn_cast<CompoundStmt>(scope);
    if (!block)
      continue;
    for (const Stmt *stmt : block->body()) {
      if (const Expr *target = reopenedBy(stmt, latch, context);
          target && areSame(target, latch.target, context))
        return true;
      if (anyWithin(stmt, llvm::IsaPred<ReturnStmt, ContinueStmt, BreakStmt, GotoStmt>))
        break;
    }
  }
  return false;
}

Blocks Frequency::leadingTo(const CFGBlock &end, const CFGBlock *start, bool followsCaught) const {
  Blocks found(cfg.getNumBlockIDs());
  for (SmallVector<const CFGBlock *> pending = {&end}; !pending.empty();) {
    const CFGBlock *block = pending.pop_back_val();
    if (!block || found[block->getBlockID()])
      continue;
    const bool isCaught = llvm::is_contained(llvm::make_first_range(frame.function.throws), block);
    if (fails(*block) && !(followsCaught && isCaught))
      continue;
    found.set(block->getBlockID());
    // A `try` that has no handler for an exception leads to the exit.
    if (block != start)
      llvm::copy_if(block->preds(), std::back_inserter(pending), [&](const CFGBlock *before) {
        return before &&
               (block != &end || !isa_and_nonnull<CXXTryStmt>(before->getTerminatorStmt()));
      });
  }
  return found;
}

bool Frequency::fails(const CFGBlock &block) {
  bool throws = false;
  forEachStatement(block, [&](const Stmt *stmt) { throws |= isa<CXXThrowExpr>(stmt); });
  return throws || block.hasNoReturnElement();
}

Blocks Frequency::frequent(const CFGBlock &start, const Blocks &allowed) const {
  Blocks found(cfg.getNumBlockIDs());
  SmallVector<const CFGBlock *> rare;
  spread(start, allowed, found, rare);
  // An optimizer step on every Nth batch is gradient accumulation: that is the real step.
  while (!rare.empty()) {
    Blocks wider = found;
    SmallVector<const CFGBlock *> rarer;
    spread(*rare.pop_back_val(), allowed, wider, rarer);
    if (llvm::any_of(cfg, [&](const CFGBlock *block) {
          return wider[block->getBlockID()] && !found[block->getBlockID()] && trains(*block);
        })) {
      found = std::move(wider);
      llvm::append_range(rare, rarer);
    }
  }
  return found;
}

void Frequency::spread(const CFGBlock &start, const Blocks &allowed, Blocks &found,
                       SmallVectorImpl<const CFGBlock *> &rare) const {
  for (SmallVector<const CFGBlock *> pending = {&start}; !pending.empty();) {
    const CFGBlock *block = pending.pop_back_val();
    if (found[block->getBlockID()] || !allowed[block->getBlockID()])
      continue;
    found.set(block->getBlockID());
    for (auto [index, next] : llvm::enumerate(block->succs()))
      if (next)
        (isRare(block->getTerminatorStmt(), index == 0) || isRareCase(*block, *next) ? rare
                                                                                     : pending)
            .push_back(next);
  }
}

bool Frequency::trains(const CFGBlock &block) const {
  bool found = false;
  forEachStatement(block, [&](const Stmt *stmt) {
    found = found || (isa<CallExpr>(stmt) && loops.trains(stmt));
  });
  return found;
}

bool Frequency::isRareCase(const CFGBlock &from, const CFGBlock &to) const {
  const auto *choice = dyn_cast_or_null<SwitchStmt>(from.getTerminatorStmt());
  return choice && isa_and_nonnull<CaseStmt>(to.getLabel()) &&
         frame.valueOf(choice->getCond()).odds == Odds::RarelyFalse;
}

bool Frequency::isRare(const Stmt *terminator, bool whenTrue) const {
  const Odds rare = whenTrue ? Odds::RarelyTrue : Odds::RarelyFalse;
  if (const auto *logic = dyn_cast_or_null<BinaryOperator>(terminator)) {
    // The edge that skips the right side settles the whole chain, and with it the `if` around it.
    if (whenTrue != (logic->getOpcode() == BO_LOr))
      return frame.valueOf(logic->getLHS()).odds == rare;
    const Stmt *parent = writtenParent(logic, frame.function.parents);
    const auto *outer = dyn_cast_or_null<BinaryOperator>(parent);
    if (isa_and_nonnull<IfStmt>(parent) || (outer && outer->getOpcode() == logic->getOpcode()))
      return isRare(parent, whenTrue);
    return frame.valueOf(logic).odds == rare;
  }
  if (!isa_and_nonnull<IfStmt, ConditionalOperator>(terminator))
    return false;
  const auto *branch = dyn_cast<IfStmt>(terminator);
  return frame.valueOf(conditionOf(terminator)).odds == rare ||
         (branch && whenTrue && (isForSaving(branch) || latchOf(branch)));
}

} // namespace tidy::cxx
