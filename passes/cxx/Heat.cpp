#include "passes/cxx/Heat.h"

#include "passes/cxx/Suspects.h"
#include "passes/cxx/TorchCall.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"

namespace tidy::cxx {
namespace {

using Blocks = llvm::BitVector;

bool collates(const FunctionDecl *function) {
  const auto *method = dyn_cast<CXXMethodDecl>(function);
  return method && isOneOf(identifierOf(method), {"apply_batch", "get_batch"}) &&
         derivesFrom(method->getParent(), "torch::data");
}

/// An object that is made from a step's tensors is part of the step, unless it is a module.
bool setsUp(const FunctionDecl *function) {
  const auto *constructor = dyn_cast<CXXConstructorDecl>(function);
  return constructor && (derivesFrom(constructor->getParent(), "torch::nn") ||
                         llvm::none_of(constructor->parameters(), [](const ParmVarDecl *parameter) {
                           return carriesTensors(parameter->getType());
                         }));
}

void forEachStatement(const CFGBlock &block, llvm::function_ref<void(const Stmt *)> visit) {
  for (const CFGElement &element : block)
    if (const std::optional<CFGStmt> item = element.getAs<CFGStmt>())
      visit(item->getStmt());
}

/// The blocks of one frame that run each time the function does, or on each trip of a loop.
class Frequency {
public:
  Frequency(const Frame &frame, const Loops &loops)
      : frame(frame), cfg(*frame.function.cfg), loops(loops) {}

  Blocks ofFunction() const { return frequent(cfg.getEntry(), leadingTo(cfg.getExit(), nullptr)); }

  /// `back` is the block that returns to the loop's start.
  Blocks ofLoop(const CFGBlock &back) const {
    const CFGBlock *start = *back.succ_begin();
    return start ? frequent(*start, leadingTo(back, start)) : Blocks(cfg.getNumBlockIDs());
  }

private:
  /// What ends in `break` or `throw` runs once.
  Blocks leadingTo(const CFGBlock &end, const CFGBlock *start) const {
    Blocks found(cfg.getNumBlockIDs());
    for (SmallVector<const CFGBlock *> pending = {&end}; !pending.empty();) {
      const CFGBlock *block = pending.pop_back_val();
      if (!block || found[block->getBlockID()] || fails(*block))
        continue;
      found.set(block->getBlockID());
      if (block != start)
        llvm::append_range(pending, block->preds());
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
           (branch && whenTrue && (loops.saves(branch->getThen()) || settlesItself(branch)));
  }

  /// Set-up, a timer or a new best: the branch changes what its condition reads, for later steps.
  bool settlesItself(const IfStmt *branch) const {
    const Stmt *loop = loops.stepLoopAround(branch, frame.function);
    const bool testsDefined = anyWithin(branch->getCond(), [](const Stmt *stmt) {
      const std::optional<TorchCall> call = TorchCall::of(stmt);
      return call && call->name == "defined";
    });
    const Stmt *arm = branch->getThen();
    SmallVector<const Stmt *> statements = {arm};
    if (const auto *block = dyn_cast<CompoundStmt>(arm))
      statements.assign(block->body_begin(), block->body_end());
    return llvm::any_of(statements, [&](const Stmt *stmt) {
      const std::optional<Assignment> assignment = asAssignment(stmt);
      const auto *advance = dyn_cast<CompoundAssignOperator>(stmt);
      const Expr *source = assignment ? assignment->source : advance ? advance->getRHS() : nullptr;
      if (!source || (advance && advance->getOpcode() != BO_AddAssign))
        return false;
      const ValueDecl *changed = namedBy(assignment ? assignment->target : advance->getLHS());
      if (!mentions(branch->getCond(), changed) || (isTensor(changed->getType()) && !testsDefined))
        return false;
      // A flag or an average that is set from data leaves the branch open; a new best does not.
      if (frame.valueOf(source).number.hasData() &&
          (advance || changed->getType()->isBooleanType() || mentions(source, changed)))
        return false;
      const auto *variable = dyn_cast<VarDecl>(changed);
      return !variable || variable->hasGlobalStorage() || (loop && !declares(loop, variable));
    });
  }

  const Frame &frame;
  const CFG &cfg;
  const Loops &loops;
};

class Spreader {
public:
  explicit Spreader(const Dataflow &dataflow) : loops(dataflow.loops) {
    llvm::SetVector<const Frame *, std::vector<const Frame *>> frames(llvm::from_range,
                                                                      dataflow.roots);
    for (size_t index = 0; index < frames.size(); ++index)
      for (const CFGBlock *block : llvm::reverse(*frames[index]->function.cfg))
        forEachStatement(*block, [&](const Stmt *stmt) {
          frames.insert_range(frames[index]->callees.lookup(stmt));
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
  void heatSuspects(const Functions &functions) {
    const size_t certain = map.hot.size();
    for (const FunctionDecl *suspect : findSuspects(functions, map.hot))
      if (const auto frames = framesOf.lookup(suspect);
          llvm::none_of(frames, [&](const Frame *frame) { return hotFrames.contains(frame); }))
        for (const Frame *frame : frames)
          heatFunction(*frame, {suspect});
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
        heatBlocks(frame, Frequency(frame, loops).ofLoop(*block), {frame.function.decl, loop});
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
        setsUp(function) || (!isEntryPoint(function) && loops.saves(function->getBody())) ||
        (method && derivesFrom(method->getParent(), "torch::data") && !collates(method));
    heat.onlyCollates |= collates(function);
    if (!isCold && hotFrames.insert(&frame).second)
      heatBlocks(frame, Frequency(frame, loops).ofFunction(), heat);
  }

  void heatBlocks(const Frame &frame, const Blocks &blocks, const Heat &heat) {
    auto add = [&](const Stmt *stmt) {
      if (!stmt || initialisesStatic(stmt, frame.function) || !seen.insert({&frame, stmt}).second)
        return;
      map.hot.push_back({&frame, stmt, heat});
      for (const Frame *callee : frame.callees.lookup(stmt))
        heatFunction(*callee, heat);
      if (const auto *temporary = dyn_cast<CXXBindTemporaryExpr>(stmt))
        heatDestructors(temporary->getType(), heat);
      if (const auto *declaration = dyn_cast<DeclStmt>(stmt))
        for (const Decl *decl : declaration->decls())
          if (const auto *variable = dyn_cast<VarDecl>(decl);
              variable && variable->hasLocalStorage())
            heatDestructors(variable->getType(), heat);
    };
    for (const CFGBlock *block : llvm::reverse(*frame.function.cfg)) {
      if (!blocks[block->getBlockID()])
        continue;
      forEachStatement(*block, add);
      add(block->getTerminatorStmt());
    }
  }

  static bool initialisesStatic(const Stmt *stmt, const Function &function) {
    if (!isa<CallExpr, CXXConstructExpr, CXXBindTemporaryExpr>(stmt))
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
};

} // namespace

HeatMap findHeat(const Dataflow &dataflow) { return Spreader(dataflow).map; }

} // namespace tidy::cxx
