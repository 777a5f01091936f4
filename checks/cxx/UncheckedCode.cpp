// Code that was not analysed.

#include "checks/cxx/Explain.h"
#include "lint/targets/TorchSupport.h"

namespace tidy::cxx {
namespace {

/// The message and the help.
std::pair<std::string, const char *> describeGap(const Gap &gap) {
  const std::string name = gap.subject->getNameAsString();
  switch (gap.cause) {
  case Gap::CallDepth:
    return {
        fmt::format("calls are nested too deeply here, so `{}` is not checked for this one", name),
        "shorten the chain of calls, or read the functions at its end yourself"};
  case Gap::Contexts:
    return {fmt::format("`{}` is called in too many different ways, so it is not checked for this "
                        "call and later ones",
                        name),
            "split the file, so that each part has fewer calls of it"};
  case Gap::Unsettled:
    return {fmt::format("the values in `{}` had not settled when the analysis stopped, so their "
                        "uses are not fully checked",
                        name),
            "pass the value through fewer variables, or read its uses yourself"};
  case Gap::NoGraph:
    return {fmt::format("`{}` is not checked: Clang cannot follow its control flow", name),
            "move the tensor code into a function of its own"};
  case Gap::Template:
    return {fmt::format("`{}` is not checked: it is a template, and this file makes no instance "
                        "of it",
                        name),
            "check it together with a source file that uses it, or instantiate it explicitly"};
  case Gap::GenericLambda:
    return {"this generic lambda is not checked: only a library's function calls it",
            "give its parameters their types in place of `auto`"};
  }
  llvm_unreachable("every cause is described");
}

Situation situationOf(const Occurrence &use) {
  const Event &event = use.event;
  if (event.waits())
    return Situation::HostSync;
  if (event.kind == Event::Branch)
    return isLoop(use.stmt) ? Situation::DataDependentLoop : Situation::DataDependentBranch;
  return event.kind <= Event::MaskedWrite || event.origins.hasData() ? Situation::DataDependentShape
                                                                     : Situation::DynamicShape;
}

/// The place, the message and the help.
std::tuple<SourceLocation, std::string, const char *> describeDoubt(const FunctionDecl *function,
                                                                    const Stmt *doubt) {
  if (isa_and_nonnull<IfStmt>(doubt))
    return {doubt->getBeginLoc(),
            "this branch may run on every step, since a step may undo what it sets, and would have "
            "findings if so",
            "if it does, keep the value from step to step; if not, add "
            "`// NOLINT(tensor-unchecked-code)`"};
  if (doubt)
    return {
        doubt->getBeginLoc(),
        "this handler may run on every step, if every step throws, and would have findings if so",
        "if it does, test for the case with `if` to see them; if not, add "
        "`// NOLINT(tensor-unchecked-code)`"};
  const CXXRecordDecl *closure = closureOf(function);
  return {
      closure ? closure->getLocation() : function->getLocation(),
      fmt::format("{} may run on every step, by a call that could not be followed, and would "
                  "have findings if so",
                  closure ? "this lambda" : fmt::format("`{}`", function->getNameAsString())),
      "if it does, call it by name to see them; if not, add `// NOLINT(tensor-unchecked-code)`"};
}

/// One for each piece of code that a step may reach, on the targets that would object to what it
/// does.
void reportDoubts(const Program &program, Diagnoses &found) {
  using Fault = std::function<Behaviour(const Target &)>;
  llvm::MapVector<std::pair<const FunctionDecl *, const Stmt *>, std::vector<Fault>> faults;
  for (const Occurrence &use : program.doubtfulOccurrences)
    faults[{use.heat.function, use.heat.doubt}].emplace_back(
        [situation = situationOf(use)](const Target &target) {
          return target.stack->on(situation);
        });
  for (const Site &site : program.doubtfulStatements)
    if (const std::optional<TorchCall> call =
            isa<CallExpr>(site.stmt) ? TorchCall::of(site.stmt) : std::nullopt;
        call && site.frame->valueOf(call->expr).mayBeOnDevice())
      faults[{site.heat.function, site.heat.doubt}].emplace_back(
          [name = call->name, isInPlace = call->isInPlace](const Target &target) {
            return onTorchCall(*target.stack, name, isInPlace);
          });
  for (auto &[code, own] : faults) {
    auto [place, message, help] = describeDoubt(code.first, code.second);
    Diagnosis &diagnosis = found.emplace_back(diagnosisAt(program, place, std::move(message)));
    diagnosis.finding.help = help;
    diagnosis.behaviourOn = [all = std::move(own)](const Target &target) {
      for (const Fault &fault : all)
        if (Behaviour doubt = inDoubt(fault(target), target); doubt.effect == Effect::Unknown)
          return doubt;
      return Behaviour();
    };
  }
}

} // namespace

void checkUncheckedCode(const Program &program, const Settings & /*settings*/, Diagnoses &found) {
  for (const Gap &gap : program.gaps) {
    auto [message, help] = describeGap(gap);
    Diagnosis &diagnosis = found.emplace_back(diagnosisAt(program, gap.place, std::move(message)));
    diagnosis.finding.help = help;
    diagnosis.behaviourOn = mayHideBlocker;
  }
  reportDoubts(program, found);
}

} // namespace tidy::cxx
