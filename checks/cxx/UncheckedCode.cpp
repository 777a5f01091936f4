// Code that was not analysed.

#include "checks/cxx/Explain.h"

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

} // namespace

void checkUncheckedCode(const Program &program, const Settings & /*settings*/, Diagnoses &found) {
  for (const Gap &gap : program.gaps) {
    auto [message, help] = describeGap(gap);
    Diagnosis &diagnosis = found.emplace_back(diagnosisAt(program, gap.place, std::move(message)));
    diagnosis.finding.help = help;
    diagnosis.behaviourOn = mayHideBlocker;
  }
}

} // namespace tidy::cxx
