#include "passes/cxx/Heat.h"

#include "passes/cxx/Suspects.h"
#include "passes/cxx/TorchCall.h"

#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"

#include <set>

namespace tidy::cxx {
namespace {

using Blocks = llvm::BitVector;

bool collates(const FunctionDecl *function) {
  const auto *method = dyn_cast<CXXMethodDecl>(function);
  return method && isOneOf(identifierOf(method), {"apply_batch", "get_batch"}) &&
         derivesFrom(method->getParent(), "torch::data");
}

/// Also in the fields of a class of the user's, such as a batch, but not those of a module.
bool bringsTensors(QualType type) {
  const CXXRecordDecl *record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return carriesTensors(type) || (record && record->hasDefinition() && !isLibrary(record) &&
                                  !derivesFrom(record, "torch::nn") &&
                                  llvm::any_of(record->fields(), [](const FieldDecl *field) {
                                    return carriesTensors(field->getType());
                                  }));
}

/// An object that is made from a step's tensors is part of the step, unless it is a module.
bool setsUp(const FunctionDecl *function) {
  const auto *constructor = dyn_cast<CXXConstructorDecl>(function);
  return constructor && (derivesFrom(constructor->getParent(), "torch::nn") ||
                         llvm::none_of(constructor->parameters(), [](const ParmVarDecl *parameter) {
                           return bringsTensors(parameter->getType());
                         }));
}

void forEachStatement(const CFGBlock &block, llvm::function_ref<void(const Stmt *)> visit) {
  for (const CFGElement &element : block)
    if (const std::optional<CFGStmt> item = element.getAs<CFGStmt>())
      visit(item->getStmt());
}

/// With those of the fields' initialisers that the statement runs.
SmallVector<const Frame *, 1> calleesOf(const Frame &frame, const Stmt *stmt) {
  SmallVector<const Frame *, 1> callees = frame.callees.lookup(stmt);
  if (const auto defaults = frame.defaults.find(stmt); defaults != frame.defaults.end())
    for (const Stmt *part : defaults->second->parts)
      llvm::append_range(callees, calleesOf(*defaults->second, part));
  return callees;
}

/// The assignment by which a branch shuts itself off.
struct Latch {
  const IfStmt *branch;
  const Expr *target;
  /// Null for `+=`.
  const Expr *source;
};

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

/// The variable that the statement sets back, so that the branch is taken again; or else null.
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

/// The blocks of one frame that run each time the function does, or on each trip of a loop.
class Frequency {
public:
  /// `back` is the block that returns to the loop's start, or null for the whole function.
  Frequency(const Frame &frame, const Loops &loops, const CFGBlock *back)
      : frame(frame), cfg(*frame.function.cfg), loops(loops), back(back) {}

  /// Those that follow `from`, or else the start.
  Blocks blocks(const CFGBlock *from) const {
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

  /// A save that has a schedule of its own does not show that the branch around it is rare.
  bool isForSaving(const IfStmt *branch) const {
    const auto *block = dyn_cast<CompoundStmt>(branch->getThen());
    return loops.saves(branch->getThen()) &&
           (!block || llvm::any_of(block->body(), [&](const Stmt *stmt) {
             const auto *inner = dyn_cast<IfStmt>(stmt);
             return loops.saves(stmt) &&
                    (!inner || frame.valueOf(inner->getCond()).odds != Odds::RarelyTrue);
           }));
  }

  /// Set-up, a timer or a new best: the branch changes what its condition reads, for later steps.
  std::optional<Latch> latchOf(const IfStmt *branch) const {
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

private:
  /// Whether a statement that runs whenever the branch does, in the same step, undoes it.
  bool alwaysReopens(const Latch &latch, const Stmt *loop) const {
    const ParentMap &parents = frame.function.parents;
    const ASTContext &context = frame.function.decl->getASTContext();
    for (const Stmt *scope = latch.branch; scope && scope != loop;
         scope = parents.getParent(scope)) {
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

  /// What ends in `break` or `throw` runs once.
  Blocks leadingTo(const CFGBlock &end, const CFGBlock *start, bool followsCaught) const {
    Blocks found(cfg.getNumBlockIDs());
    for (SmallVector<const CFGBlock *> pending = {&end}; !pending.empty();) {
      const CFGBlock *block = pending.pop_back_val();
      if (!block || found[block->getBlockID()])
        continue;
      const bool isCaught =
          llvm::is_contained(llvm::make_first_range(frame.function.throws), block);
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

  static bool fails(const CFGBlock &block) {
    bool throws = false;
    forEachStatement(block, [&](const Stmt *stmt) { throws |= isa<CXXThrowExpr>(stmt); });
    return throws || block.hasNoReturnElement();
  }

  Blocks frequent(const CFGBlock &start, const Blocks &allowed) const {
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

  void spread(const CFGBlock &start, const Blocks &allowed, Blocks &found,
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

  bool trains(const CFGBlock &block) const {
    bool found = false;
    forEachStatement(block, [&](const Stmt *stmt) {
      found = found || (isa<CallExpr>(stmt) && loops.trains(stmt));
    });
    return found;
  }

  bool isRareCase(const CFGBlock &from, const CFGBlock &to) const {
    const auto *choice = dyn_cast_or_null<SwitchStmt>(from.getTerminatorStmt());
    return choice && isa_and_nonnull<CaseStmt>(to.getLabel()) &&
           frame.valueOf(choice->getCond()).odds == Odds::RarelyFalse;
  }

  bool isRare(const Stmt *terminator, bool whenTrue) const {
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

  const Frame &frame;
  const CFG &cfg;
  const Loops &loops;
  const CFGBlock *back;
};

class Spreader {
public:
  explicit Spreader(const Dataflow &dataflow) : loops(dataflow.loops) {
    llvm::SetVector<const Frame *, std::vector<const Frame *>> frames(llvm::from_range,
                                                                      dataflow.roots);
    for (size_t index = 0; index < frames.size(); ++index)
      for (const CFGBlock *block : llvm::reverse(*frames[index]->function.cfg))
        forEachStatement(*block, [&](const Stmt *stmt) {
          frames.insert_range(calleesOf(*frames[index], stmt));
        });
    map.frames = frames.takeVector();
    for (const Frame *frame : map.frames)
      framesOf[frame->function.decl].push_back(frame);

    for (const Frame *root : dataflow.roots)
      if (isEntryPoint(root->function.decl))
        heatFunction(*root, {root->function.decl});
    for (const Frame *frame : map.frames)
      heatLoops(*frame);
    for (const Frame *root : dataflow.roots)
      if (collates(root->function.decl))
        heatFunction(*root, {root->function.decl, nullptr, true});
    heatSuspects(dataflow.functions);
  }

  HeatMap map;

private:
  /// A handler, or the arm of a latch, that lies beside code which runs on every step.
  struct SidePath {
    const Frame *frame;
    const CFGBlock *back;
    const CFGBlock *start;
    Heat heat;
    std::optional<Latch> latch;
  };

  /// A cache that is dropped only when it no longer fits is soon left alone.
  bool mayReopen(const Latch &latch) const {
    return llvm::any_of(map.hot, [&](const Site &site) {
      if (!reopenedBy(site.stmt, latch, site.function().decl->getASTContext()))
        return false;
      for (const Stmt *stmt = site.stmt; stmt; stmt = site.function().parents.getParent(stmt))
        if (isa<IfStmt>(stmt) && mentions(conditionOf(stmt), namedBy(latch.target)))
          return false;
      return true;
    });
  }

  void heatSuspects(const Functions &functions) {
    const size_t certain = map.hot.size();
    // What a step may reach may itself reach more.
    for (size_t known = 0; known != map.hot.size();) {
      known = map.hot.size();
      for (const SidePath &path : std::exchange(sidePaths, {}))
        if (!path.latch || mayReopen(*path.latch))
          heatBlocks(*path.frame, path.back, path.start, path.heat);
        else
          sidePaths.push_back(path);
      for (const FunctionDecl *suspect : findSuspects(functions, map.hot))
        if (const auto frames = framesOf.lookup(suspect);
            llvm::none_of(frames, [&](const Frame *frame) { return hotFrames.contains(frame); }))
          for (const Frame *frame : frames)
            heatFunction(*frame, {suspect});
    }
    map.doubtful.assign(map.hot.begin() + certain, map.hot.end());
    map.hot.resize(certain);
  }

  /// Of a local object or a temporary, with those of its bases and fields.
  void heatDestructors(QualType type, const Heat &heat) {
    const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (!record || !record->hasDefinition() || isLibrary(record) ||
        !destroyed.insert(record).second)
      return;
    if (const CXXDestructorDecl *destructor = record->getDestructor())
      for (const Frame *frame : framesOf.lookup(destructor->getDefinition()))
        heatFunction(*frame, heat);
    for (const CXXBaseSpecifier &base : record->bases())
      heatDestructors(base.getType(), heat);
    for (const FieldDecl *field : record->fields())
      heatDestructors(field->getType(), heat);
  }

  void heatLoops(const Frame &frame) {
    auto runsModel = [&](const Stmt *loop) {
      return takesSteps(loops.roleOf(loop)) || loops.roleOf(loop) == LoopRole::Layers;
    };
    for (const CFGBlock *block : llvm::reverse(*frame.function.cfg)) {
      if (const Stmt *loop = block->getLoopTarget(); loop && isLoop(loop) && runsModel(loop))
        heatBlocks(frame, block, nullptr, {frame.function.decl, loop});
      forEachStatement(*block, [&](const Stmt *stmt) {
        if (isForEach(stmt) && runsModel(stmt))
          for (const Frame *body : frame.callees.lookup(stmt))
            heatFunction(*body, {frame.function.decl, stmt});
      });
    }
  }

  void heatFunction(const Frame &frame, Heat heat) {
    const FunctionDecl *function = frame.function.decl;
    const auto *method = dyn_cast<CXXMethodDecl>(function);
    const bool isCold =
        setsUp(function) ||
        (!isEntryPoint(function) && loops.savesCheckpoint(function->getBody())) ||
        (method && derivesFrom(method->getParent(), "torch::data") && !collates(method));
    heat.onlyCollates |= collates(function);
    if (!isCold && hotFrames.insert(&frame).second)
      heatBlocks(frame, nullptr, nullptr, heat);
  }

  void heatStatement(const Frame &frame, const Stmt *stmt, const Heat &heat) {
    if (!stmt || initialisesStatic(stmt, frame.function) || callsOnce(stmt, frame.function) ||
        !seen.insert({&frame, stmt}).second)
      return;
    if (const auto defaults = frame.defaults.find(stmt); defaults != frame.defaults.end())
      for (const Stmt *part : defaults->second->parts)
        heatStatement(*defaults->second, part, heat);
    map.hot.push_back({&frame, stmt, heat});
    for (const Frame *callee : frame.callees.lookup(stmt))
      heatFunction(*callee, heat);
    if (const auto *temporary = dyn_cast<CXXBindTemporaryExpr>(stmt))
      heatDestructors(temporary->getType(), heat);
    if (const auto *declaration = dyn_cast<DeclStmt>(stmt))
      for (const Decl *decl : declaration->decls())
        if (const auto *variable = dyn_cast<VarDecl>(decl); variable && variable->hasLocalStorage())
          heatDestructors(variable->getType(), heat);
  }

  void heatBlocks(const Frame &frame, const CFGBlock *back, const CFGBlock *from,
                  const Heat &heat) {
    const Frequency frequency(frame, loops, back);
    const Blocks blocks = frequency.blocks(from);
    auto add = [&](const Stmt *stmt) { heatStatement(frame, stmt, heat); };
    auto addSidePath = [&](const CFGBlock *start, const Stmt *doubt, std::optional<Latch> latch) {
      if (start && !heat.onlyCollates && sideStarts.emplace(&frame, back, start).second)
        sidePaths.push_back(
            {&frame, back, start, {frame.function.decl, nullptr, false, doubt}, latch});
    };
    for (const CFGBlock *block : llvm::reverse(*frame.function.cfg)) {
      if (!blocks[block->getBlockID()])
        continue;
      forEachStatement(*block, add);
      add(block->getTerminatorStmt());
      if (const auto *branch = dyn_cast_or_null<IfStmt>(block->getTerminatorStmt());
          branch && frame.valueOf(branch->getCond()).odds != Odds::RarelyTrue &&
          !frequency.isForSaving(branch))
        if (const std::optional<Latch> latch = frequency.latchOf(branch))
          addSidePath(*block->succ_begin(), branch, latch);
    }
    for (auto [block, dispatch] : frame.function.throws)
      for (const CFGBlock *handler : dispatch->succs())
        if (blocks[block->getBlockID()] && handler && handler->getLabel())
          addSidePath(handler, handler->getLabel(), std::nullopt);
  }

  /// `call_once`, unless each step makes a new flag.
  bool callsOnce(const Stmt *stmt, const Function &function) const {
    const Invocation call = asInvocation(stmt);
    if (identifierOf(call.callee) != "call_once" || !isLibrary(call.callee) ||
        call.arguments.empty())
      return false;
    const auto *flag = dyn_cast_or_null<VarDecl>(namedBy(call.arguments.front()));
    const Stmt *loop = loops.stepLoopAround(stmt, function);
    return !flag || flag->hasGlobalStorage() || flag->getType()->isReferenceType() ||
           !declares(loop ? loop : function.decl->getBody(), flag);
  }

  static bool initialisesStatic(const Stmt *stmt, const Function &function) {
    if (!isa<CallExpr, CXXConstructExpr, CXXBindTemporaryExpr, InitListExpr, CXXParenListInitExpr>(
            stmt))
      return false;
    while (isa_and_nonnull<Expr>(stmt))
      stmt = function.parents.getParent(stmt);
    const auto *declaration = dyn_cast_or_null<DeclStmt>(stmt);
    const auto *variable = declaration ? dyn_cast<VarDecl>(*declaration->decl_begin()) : nullptr;
    return variable && variable->isStaticLocal();
  }

  const Loops &loops;
  llvm::DenseMap<const FunctionDecl *, SmallVector<const Frame *, 1>> framesOf;
  llvm::DenseSet<const CXXRecordDecl *> destroyed;
  llvm::DenseSet<const Frame *> hotFrames;
  llvm::DenseSet<std::pair<const Frame *, const Stmt *>> seen;
  std::vector<SidePath> sidePaths;
  std::set<std::tuple<const Frame *, const CFGBlock *, const CFGBlock *>> sideStarts;
};

} // namespace

HeatMap findHeat(const Dataflow &dataflow) { return Spreader(dataflow).map; }

} // namespace tidy::cxx
