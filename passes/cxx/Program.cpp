#include "passes/cxx/Program.h"

#include "clang/AST/ASTContext.h"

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

} // namespace

Program::Program(ASTContext &context)
    : context(context), functions(context), loops(functions),
      deviceLiterals(findDeviceLiterals(functions)), dataflow(functions, loops) {
  const HeatMap heat = findHeat(dataflow);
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
}

bool Program::applies(const Site &site, Event &event) const {
  // A number that is read or drawn once, in set-up, is a setting from then on.
  Origins changing;
  for (Origin origin : event.origins)
    if (origin.kind == Origin::Schedule ||
        ((origin.isData() || origin.isVarying()) && isHot(origin.at)))
      changing.add(origin);
  event.origins = std::move(changing);

  const bool staysDynamic = !dataflow.padded.contains(site.stmt) &&
                            (site.heat.onlyCollates || dataflow.reachDevice.contains(site.stmt));
  if (site.heat.onlyCollates)
    return staysDynamic && (event.kind == Event::PadToLongest ||
                            (event.kind == Event::Sized && event.origins.has(Origin::Longest)));
  switch (event.kind) {
  case Event::Branch:
    return event.origins.hasData() && !isAssertion(site.stmt, context.getSourceManager());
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

} // namespace tidy::cxx
