// Code that was not analysed.
#include "lint/findings/UncheckedCode.h"
#include "checks/source/Examination.h"
#include "checks/source/Sites.h"
#include "lint/support/Files.h"
#include "passes/source/ir/Comments.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

/// The message and the help.
std::pair<std::string, const char *> describeGap(const Gap &gap, const Program &program) {
  switch (gap.cause) {
  case Gap::Syntax:
    return {"this cell is not checked: " + gap.detail,
            "correct the cell, or make it a raw cell if it is not meant to run"};
  case Gap::UnknownMagic:
    return {
        fmt::format(
            "this cell is not checked: `{}` is an unknown magic, and what follows it is not Python",
            gap.detail),
        "keep the code that runs a model in plain cells"};
  case Gap::OtherProgram:
    return {
        fmt::format(
            "this cell is not checked: `{}` hands it to another program, and it uses a framework",
            gap.detail),
        "move that code into a file of its own, and check the file"};
  case Gap::OtherKernel:
    return {
        fmt::format("no cell is checked: the notebook's kernel runs `{}`, not Python", gap.detail),
        "export the model to ONNX and check that, or exclude the notebook"};
  case Gap::OtherFramework:
    return {fmt::format("this file is not checked: there are rules for PyTorch, JAX and "
                        "TensorFlow, but not for `{}`",
                        gap.detail),
            "export the model to ONNX and check that, or exclude the file"};
  case Gap::OtherModel:
    return {fmt::format("this model is not checked: there are rules for PyTorch, JAX and "
                        "TensorFlow, but not for `{}`",
                        gap.detail),
            "export the model to ONNX and check that"};
  case Gap::CodeInText:
    return {fmt::format("the code that `{}` runs is not checked", gap.detail),
            "write it as plain code"};
  case Gap::Spelling:
    return {fmt::format("calls of `{}` are not checked: Python reads some of its letters as others",
                        gap.detail),
            "spell the name with plain letters"};
  case Gap::Template:
    return {
        fmt::format(
            "`{}` is not fully checked: it is a template, and this file makes no instance of it",
            gap.detail),
        "check it together with a source file that uses it, or instantiate it explicitly"};
  case Gap::GenericLambda:
    return {"this generic lambda is not checked: only a library's function calls it",
            "give its parameters their types in place of `auto`"};
  case Gap::Nesting:
    return {"this code is nested too deeply to be checked",
            "split it into several statements or functions"};
  case Gap::BrokenFile: {
    const StringRef path = liesIn(gap.detail, program.root)
                               ? StringRef(gap.detail).drop_front(program.root.size()).ltrim('/')
                               : gap.detail;
    return {fmt::format(
                "this code is not followed: it may lead into `{}`, which does not parse or compile",
                path),
            "check that file to see why, and correct it"};
  }
  case Gap::MissingModule:
    return {
        fmt::format("this call is not followed: `{}` is not among the project's files", gap.detail),
        "if it is Python, generate it or take it out of `exclude`; if it is compiled, check its "
        "source"};
  case Gap::CallDepth:
    return {"calls are nested too deeply here, so what they reach is not checked",
            "shorten the chain of calls, or read the functions at its end yourself"};
  case Gap::Effort:
    return {"the analysis reached its limit of work here, so later calls and loops are not checked",
            "split the file, or move the helpers that are called in very many ways out of it"};
  }
  llvm_unreachable("every cause is described");
}

Diagnosis &reportAt(Examination &file, unsigned begin, unsigned end, std::string message,
                    const char *help) {
  FaultSite site = siteOfGap(file.unit, begin, message);
  return file.found.emplace_back(
      Finding{.rule = uncheckedCode.str(),
              .message = std::move(message),
              .location = file.unit.source->positionOf(begin, end - begin),
              .sites = {std::move(site)},
              .help = help},
      begin, mayHideBlocker);
}

void reportNoRoots(Examination &file) {
  const Unit &unit = file.unit;
  const Node *use = findWithin(unit.root(), [&](const Node &node) {
    return file.analysis.isCxx()
               ? node.declared == Declared::Tensor && !node.has(Implicit)
               : node.is(Kind::Name) && frameworkOf(unit.pathOf(node)) != Framework::None;
  });
  // With no function and no loop, nothing can run more than once.
  const bool mayRepeat = findWithin(unit.root(), [](const Node &node) {
    return node.isLoop() ||
           (node.is(Kind::Function, Kind::Comprehension) && node.word() != deviceFunction);
  });
  if (use && mayRepeat && !unit.holdsTests && !file.use.isAssumed)
    reportAt(
        file, unit.offsetOf(use->start), unit.offsetOf(use->end()),
        "no model, loop of steps or other root was found in the project, so no code is known to "
        "run on every step",
        "name what does in `roots` in tensor-tidy.toml, or check the project that calls this code")
        .isRemark = true;
}

/// Which code fixes a size that an export was told to leave free shows only when that runs.
void reportFreeSizes(Examination &file) {
  for (const Node *call : file.callsOf({"export"}))
    if (const Node &sizes = call->argument(-1, "dynamic_shapes");
        sizes.exists() && sizes.word() != "None" &&
        roleOf(file.unit.pathOf((*call)[0])) == Role::Export)
      file.report(
              uncheckedCode, sizes, "whether the model leaves these sizes free is not checked",
              "`len(x)`, `int`, `range` or a branch fixes a size; run the export, and check the "
              "`.pt2` archive that it saves",
              [](const Target &target) {
                return target.stack->tracer == Tracer::Export ? mayHideBlocker(target)
                                                              : Behaviour();
              })
          .isRemark = true;
}

} // namespace

std::optional<unsigned> checkUncheckedCode(Examination &file, bool hasRoots) {
  const Unit &unit = file.unit;
  std::vector<Gap> gaps = unit.gaps;
  for (const Occurrence &event : file.analysis.occurrences)
    if (event.what == Event::Unfollowed)
      gaps.push_back({static_cast<Gap::Cause>(event.amount), unit.offsetOf(event.at->start),
                      unit.offsetOf(event.at->end()), event.name});
  std::optional<unsigned> first;
  llvm::StringSet<> named;
  for (const Gap &gap : gaps) {
    // A file that is missing or broken is named once. It cannot see a function's own variables.
    const bool isElsewhere = gap.cause == Gap::MissingModule || gap.cause == Gap::BrokenFile;
    if (isElsewhere && !named.insert(gap.detail).second)
      continue;
    auto [message, help] = describeGap(gap, file.analysis.program);
    reportAt(file, gap.begin, gap.end, std::move(message), help).isRemark =
        gap.cause == Gap::MissingModule || (gap.cause == Gap::OtherFramework && hasRoots);
    first = first || isElsewhere ? first : gap.begin;
  }
  reportFreeSizes(file);
  if (!hasRoots && gaps.empty() && !file.uses(Framework::None))
    reportNoRoots(file);
  return first;
}

void weakenToDoubt(const Examination &file, Diagnosis &diagnosis) {
  const Finding &fault = diagnosis.finding;
  const Node &doubt = *diagnosis.doubt;
  const bool isHere = file.unit.holds(doubt);
  const std::string name =
      doubt.isLambda() && isHere
          ? "the lambda at " + file.unit.source->placeOf(file.unit.offsetOf(doubt.start))
      : doubt.is(Kind::Function) && isHere ? fmt::format("`{}`", file.unit.openedBy(doubt).title())
      : doubt.is(Kind::Function) && !doubt.isLambda() ? fmt::format("`{}`", doubt.word())
                                                      : "this code";
  const char *why =
      file.use.isAssumed ? "may be part of a PyTorch model, by a base class that was not found"
      : doubt.is(Kind::Handler) ? "may run on every step, if every step takes the exception handler"
      : doubt.is(Kind::If)
          ? "may run on every step, since a step may undo the set-up that guards it"
          : "may run on every step, by a call that could not be followed";
  diagnosis.finding = {
      .rule = uncheckedCode.str(),
      .message = fmt::format("{} {}; if so, {}", name, why, fault.message),
      .location = fault.location,
      .sites = fault.sites,
      .help =
          file.use.isAssumed
              ? "if it is, add `import torch` to have it checked; if not, exclude the file"
              : fmt::format("if it does, {}; if not, add `{}`", fault.help,
                            file.analysis.isCxx() ? "// NOLINT(" + checkName(uncheckedCode) + ")"
                                                  : ignoreComment({uncheckedCode.str()}))};
  diagnosis.makeFix = nullptr;
  diagnosis.behaviourOn = [ifItRuns = std::move(diagnosis.behaviourOn)](const Target &target) {
    return inDoubt(ifItRuns(target), target);
  };
}

} // namespace tidy::source
