#include "passes/cxx/Program.h"

#include "passes/cxx/Lower.h"
#include "passes/cxx/TorchCall.h"

#include "clang/AST/ASTContext.h"
#include "llvm/Support/Path.h"

#include <set>

namespace tidy::cxx {
namespace {

bool fails(const Stmt *arm) {
  return anyWithin(arm, [](const Stmt *stmt) {
    const auto *call = dyn_cast<CallExpr>(stmt);
    return isa<CXXThrowExpr>(stmt) ||
           (call && call->getDirectCallee() && call->getDirectCallee()->isNoReturn());
  });
}

/// `TORCH_CHECK`, `assert` and the like branch only to stop the program.
bool isAssertion(const Stmt *branch, const SourceManager &sources) {
  const auto *choice = dyn_cast<ConditionalOperator>(branch);
  const SourceLocation keyword = choice ? choice->getQuestionLoc() : branch->getBeginLoc();
  const SourceLocation spelling = sources.getSpellingLoc(keyword);
  return spelling != sources.getFileLoc(keyword) && (isLibrary(spelling, sources) || fails(branch));
}

/// Whether the arms or the body change which operations run.
bool steersTensors(const Stmt *branch) {
  return llvm::any_of(branch->children(), [&](const Stmt *part) {
    return part != conditionOf(branch) && anyWithin(part, [](const Stmt *stmt) {
             const auto *call = dyn_cast<CallExpr>(stmt);
             const auto *expr = dyn_cast<Expr>(stmt);
             return isa<BreakStmt, ContinueStmt, ReturnStmt, GotoStmt, CXXThrowExpr>(stmt) ||
                    (expr && carriesTensors(expr->getType())) ||
                    (call && (!call->getDirectCallee() || !isLibrary(call->getDirectCallee()) ||
                              isTorch(call->getDirectCallee())));
           });
  });
}

bool readsClock(const Function &function) {
  return anyWithin(function.decl->getBody(), [](const Stmt *stmt) {
    const auto *call = dyn_cast<CallExpr>(stmt);
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    return isOneOf(identifierOf(callee), {"now", "clock", "clock_gettime", "gettimeofday"}) &&
           isLibrary(callee);
  });
}

/// A helper that fills a host tensor, element by element, from others whose place is not known is
/// preparing a batch.
bool preparesBatch(const Site &site) {
  const auto events = site.frame->events.lookup(site.stmt);
  if (site.frame->result.place != Place::Host || site.heat.function == site.function().decl ||
      events.empty() || events.front().kind != Event::Read)
    return false;
  const std::optional<TorchCall> element = TorchCall::of(events.front().subject);
  return element && isOneOf(element->name, {"[]", "index"}) &&
         site.frame->valueOf(element->expr).place == Place::Unknown;
}

/// In a template, where a call of a method is only a name.
bool namesMethod(const Stmt *body, std::initializer_list<StringRef> names) {
  return anyWithin(body, [&](const Stmt *stmt) {
    const auto *open = dyn_cast<CXXDependentScopeMemberExpr>(stmt);
    const auto *known = dyn_cast<MemberExpr>(stmt);
    return (open && isOneOf(open->getMember().getAsString(), names)) ||
           (known && isOneOf(identifierOf(known->getMemberDecl()), names));
  });
}

bool mayHandleTensors(const FunctionDecl *pattern) {
  return carriesTensors(pattern->getReturnType()) ||
         namesMethod(pattern->getBody(), {"forward", "backward", "item"}) ||
         anyWithin(pattern->getBody(), [](const Stmt *stmt) {
           return isa<Expr>(stmt) && carriesTensors(cast<Expr>(stmt)->getType());
         });
}

} // namespace

Program::Program(ASTContext &context)
    : context(context), functions(context), loops(functions),
      deviceLiterals(findDeviceLiterals(functions)), dataflow(functions, loops) {
  HeatMap heat = findHeat(dataflow);
  std::erase_if(heat.hot, preparesBatch);
  for (const Frame *frame : heat.frames)
    framesOf[&frame->function].push_back(frame);
  for (const Site &site : heat.hot)
    if (hot.insert(site.stmt).second && !site.heat.onlyCollates)
      hotStatements.push_back(site);

  std::set<std::tuple<const Stmt *, Event::Kind, bool>> seen;
  for (const Site &site : heat.hot)
    for (Event event : site.frame->events.lookup(site.stmt))
      if (applies(site, event) &&
          seen.emplace(site.stmt, event.kind, event.origins.hasData()).second)
        markReads(occurrences.emplace_back(site, std::move(event)));
  findGaps();
  findDoubts(std::move(heat.doubtful));
}

void Program::findDoubts(std::vector<Site> sites) {
  std::erase_if(sites, preparesBatch);
  for (const Site &site : sites)
    doubtful.insert(site.stmt);
  for (const Site &site : sites)
    for (Event event : site.frame->events.lookup(site.stmt))
      if (applies(site, event))
        doubtfulOccurrences.emplace_back(site, std::move(event));
  doubtfulStatements = std::move(sites);
}

void Program::findGaps() {
  gaps = dataflow.gaps;
  if (loops.gap && llvm::none_of(gaps, [](const Gap &gap) { return gap.cause == Gap::CallDepth; }))
    gaps.push_back(*loops.gap);

  for (const auto &[call, pattern] : dataflow.skippedTemplates) {
    const bool getsTensors = passesTensors(asInvocation(call).arguments);
    const CXXRecordDecl *closure = closureOf(pattern);
    // A comparison gives a `bool`, which it cannot get from a tensor without a call.
    const bool isPlainOperator = !closure && pattern->isOverloadedOperator() &&
                                 !anyWithin(pattern->getBody(), llvm::IsaPred<CallExpr>);
    if ((isHot(call) && !isPlainOperator && (getsTensors || mayHandleTensors(pattern))) ||
        namesMethod(pattern->getBody(), {"forward", "backward"}))
      gaps.push_back(closure ? Gap{Gap::GenericLambda, closure->getLocation(), pattern}
                             : Gap{Gap::Template, pattern->getLocation(), pattern});
  }

  // What an included header defines may be for other files, and what a source file defines and does
  // not use never runs. But a model is meant to run.
  const SourceManager &sources = context.getSourceManager();
  for (const FunctionDecl *pattern : functions.uninstantiated) {
    const SourceLocation place = sources.getExpansionLoc(pattern->getLocation());
    const bool isInHeader =
        llvm::sys::path::extension(sources.getFilename(place)).starts_with_insensitive(".h");
    if (sources.isWrittenInMainFile(place) && (isInHeader || identifierOf(pattern) == "forward") &&
        mayHandleTensors(pattern))
      gaps.push_back({Gap::Template, place, pattern});
  }
}

bool Program::applies(const Site &site, Event &event) const {
  // A number that is read or drawn once, in set-up, is a setting from then on.
  Origins changing;
  for (Origin origin : event.origins)
    if (origin.kind == Origin::Schedule || ((origin.isData() || origin.isVarying()) &&
                                            (isHot(origin.at) || doubtful.contains(origin.at))))
      changing.add(origin);
  event.origins = std::move(changing);

  const bool staysDynamic = !dataflow.padded.contains(site.stmt) &&
                            (site.heat.onlyCollates || dataflow.reachDevice.contains(site.stmt));
  if (site.heat.onlyCollates)
    return staysDynamic && (event.kind == Event::PadToLongest ||
                            (event.kind == Event::Sized && event.origins.has(Origin::Longest)));
  switch (event.kind) {
  case Event::Branch:
    // Bookkeeping on a number that was read earlier costs nothing more.
    return event.origins.hasData() && !isAssertion(site.stmt, context.getSourceManager()) &&
           (steersTensors(site.stmt) || anyWithin(event.subject, [](const Stmt *stmt) {
              return isa<CallExpr>(stmt) && TorchCall::of(stmt);
            }));
  case Event::Synchronize:
    return !readsClock(site.function());
  case Event::Sized:
    return event.origins.hasData() || (event.origins.hasVarying() && staysDynamic);
  case Event::PadToLongest:
  case Event::Growth:
    return staysDynamic;
  default:
    return true;
  }
}

void Program::markReads(const Occurrence &use) {
  const SourceManager &sources = context.getSourceManager();
  auto lineOf = [&](const Stmt *stmt) {
    const SourceLocation start = sources.getFileLoc(stmt->getBeginLoc());
    return std::pair(sources.getFileID(start), sources.getSpellingLineNumber(start));
  };
  const Stmt *user = use.event.kind == Event::Branch ? use.event.subject : use.stmt;
  for (Origin origin : use.event.origins.only({Origin::Read}))
    if (lineOf(origin.at) == lineOf(user) || contains(user, origin.at))
      usedInPlace.insert(origin.at);
}

bool Program::isInAssertion(const Site &site) const {
  for (const Stmt *stmt = site.stmt; stmt; stmt = site.function().parents.getParent(stmt))
    if (!isLoop(stmt) && conditionOf(stmt))
      return isAssertion(stmt, context.getSourceManager());
  return false;
}

Value Program::valueOf(const Function &function, const Expr *expr) const {
  Value joined;
  for (const Frame *frame : framesOf.lookup(&function))
    joined.join(frame->valueOf(expr));
  return joined;
}

const source::Routine &Program::routineOf(const Function &function) const {
  std::unique_ptr<source::Routine> &routine = routines[&function];
  if (!routine)
    routine = lowerFunction(function);
  return *routine;
}

} // namespace tidy::cxx
