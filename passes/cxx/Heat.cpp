#include "passes/cxx/Heat.h"

#include "passes/cxx/Frequency.h"
#include "passes/cxx/Suspects.h"
#include "passes/cxx/TorchCall.h"

#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/SetVector.h"

#include <set>

namespace tidy::cxx {
namespace {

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

/// With those of the fields' initialisers that the statement runs.
SmallVector<const Frame *, 1> calleesOf(const Frame &frame, const Stmt *stmt) {
  SmallVector<const Frame *, 1> callees = frame.callees.lookup(stmt);
  if (const auto defaults = frame.defaults.find(stmt); defaults != frame.defaults.end())
    for (const Stmt *part : defaults->second->parts)
      llvm::append_range(callees, calleesOf(*defaults->second, part));
  return callees;
}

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
