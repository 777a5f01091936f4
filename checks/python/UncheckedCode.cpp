// Code that was not analysed.

#include "checks/python/Explain.h"

namespace tidy::python {
namespace {

/// The message and the help.
std::pair<std::string, const char *> describeGap(const Gap &gap) {
  switch (gap.cause) {
  case Gap::Syntax:
    return {"this cell is not checked: " + gap.detail,
            "correct the cell, or make it a raw cell if it is not meant to run"};
  case Gap::UnknownMagic:
    return {
        fmt::format("this cell is not checked: `{}` is an unknown magic, and what follows it is "
                    "not Python",
                    gap.detail),
        "keep the code that runs a model in plain cells"};
  case Gap::OtherProgram:
    return {fmt::format("this cell is not checked: `{}` hands it to another program, and it "
                        "uses a framework",
                        gap.detail),
            "move that code into a file of its own, and check the file"};
  case Gap::OtherKernel:
    return {
        fmt::format("no cell is checked: the notebook's kernel runs `{}`, not Python", gap.detail),
        "export the model to ONNX and check that, or exclude the notebook"};
  case Gap::OtherFramework:
    return {
        fmt::format("this file is not checked: there are rules for PyTorch, JAX and TensorFlow, "
                    "but not for `{}`",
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
  case Gap::CallDepth:
    return {"calls are nested too deeply here, so what they reach is not checked",
            "shorten the chain of calls, or read the functions at its end yourself"};
  case Gap::Effort:
    return {"the analysis reached its limit of work here, so later calls and loops are not checked",
            "split the file, or move the helpers that are called in very many ways out of it"};
  }
  llvm_unreachable("every cause is described");
}

} // namespace

void weakenToDoubt(const Program &program, Diagnosis &diagnosis) {
  const Finding &fault = diagnosis.finding;
  const bool isAssumed = program.use.isAssumed;
  const Node &function = *diagnosis.suspect->node;
  const std::string name =
      function.is(Kind::Lambda)     ? "the lambda at " + program.document.placeOf(function.begin)
      : function.is(Kind::Function) ? fmt::format("`{}`", diagnosis.suspect->title())
                                    : "this code";
  diagnosis.finding = {
      .rule = uncheckedCode.str(),
      .message =
          isAssumed
              ? fmt::format("{} may be part of a PyTorch model, by a base class from another file; "
                            "if so, {}",
                            name, fault.message)
              : fmt::format(
                    "{} may run on every step, by a call that could not be followed; if so, {}",
                    name, fault.message),
      .location = fault.location,
      .places = fault.places,
      .help =
          isAssumed
              ? "if it is, add `import torch` to have it checked; if not, exclude the file"
              : fmt::format("if it does, {}; if not, add `# noqa: {}`", fault.help, uncheckedCode)};
  diagnosis.makeFix = nullptr;
  diagnosis.behaviourOn = [ifItRuns = std::move(diagnosis.behaviourOn)](const Target &target) {
    return inDoubt(ifItRuns(target), target);
  };
}

void reportGap(Examination &file, const Gap &gap) {
  auto [message, help] = describeGap(gap);
  file.found.emplace_back(Finding{.rule = uncheckedCode.str(),
                                  .message = std::move(message),
                                  .location = file.program.document.locate(gap.begin, gap.end),
                                  .help = help},
                          gap.begin, mayHideBlocker);
}

} // namespace tidy::python
