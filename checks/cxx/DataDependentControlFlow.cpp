#include "checks/cxx/Explain.h"

#include "clang/AST/StmtCXX.h"

namespace tidy::cxx {
namespace {

bool leavesEarly(const Stmt *stmt) {
  const auto *branch = dyn_cast<IfStmt>(stmt);
  const Stmt *arm = branch && !branch->getElse() ? branch->getThen() : nullptr;
  if (const auto *block = dyn_cast_or_null<CompoundStmt>(arm))
    arm = block->body_back();
  return isa_and_nonnull<BreakStmt, ContinueStmt, ReturnStmt>(arm);
}

const char *helpFor(const Occurrence &branch, bool exits) {
  if (!isLoop(branch.stmt) && anyWithin(branch.stmt, llvm::IsaPred<CXXThrowExpr>))
    return "check with `at::_assert_async`, or only every so many steps";
  if (isLoop(branch.stmt) || (exits && enclosingLoop(branch.stmt, branch.function().parents)))
    return "run a fixed number of steps and freeze the state with a `done` mask, or make the test "
           "only every so many steps";
  return "compute both results and select with `torch::where`, or make the test only every so many "
         "steps";
}

} // namespace

void checkControlFlow(const Program &program, const Settings & /*settings*/, Diagnoses &found) {
  for (const Occurrence &branch : program.occurrences) {
    if (branch.event.kind != Event::Branch)
      continue;
    const bool loops = isLoop(branch.stmt);
    const Fix fix = selectWithWhere(program, branch);
    const bool exits = leavesEarly(branch.stmt) && !fix.isAutomatic();
    Diagnosis &diagnosis =
        found.emplace_back(diagnosisAt(program, branch.event.subject->getSourceRange(),
                                       loops   ? "how often this loop runs depends on tensor values"
                                       : exits ? "this early exit depends on tensor values"
                                               : "this branch depends on tensor values"));
    addHeat(diagnosis, program, branch);
    addOrigin(diagnosis, program, branch.event.origins);
    diagnosis.finding.help = helpFor(branch, exits);
    diagnosis.finding.fix = fix;
    diagnosis.behaviourOn =
        inSituation(loops ? Situation::DataDependentLoop : Situation::DataDependentBranch);
  }
}

} // namespace tidy::cxx
