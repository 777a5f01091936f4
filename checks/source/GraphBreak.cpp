#include "checks/source/Regions.h"
#include "passes/source/library/Dynamo.h"

namespace tidy::source {
namespace {

/// How a form that is no call is reported. `{}` is its subject.
struct Wording {
  StringRef form;
  const char *message;
  const char *help;
  StringRef rule = "graph-break";
};

constexpr const char *keepInPython =
    "work the number out with plain Python, such as `math`, or keep it as a tensor";
constexpr const char *makeInConstructor = "make it once, in `__init__`";
constexpr const char *guardLogging =
    "put it under `if not torch.compiler.is_compiling():`, or return the values and log them "
    "outside";
constexpr const char *checkFirst =
    "state what must hold with `torch._check` before the test, or select with `torch.where`";

constexpr std::array wordings = std::to_array<Wording>({
    {"branch-on-host-tensor", "this test depends on the values of {}, which is on the host",
     "decide it from a plain Python value, or select with `torch.where`",
     "data-dependent-control-flow"},
    {"branch-on-read", "this branch depends on a number that was read from a tensor", checkFirst,
     "data-dependent-control-flow"},
    {"branch-on-count", "this branch depends on a size that comes from tensor values", checkFirst,
     "data-dependent-control-flow"},
    {"masked-read", "the size of this selection depends on how many elements {} selects",
     "keep the full size, and mask with `where`", "data-dependent-shape"},
    {"shaped-", "the size of this result depends on the values of a tensor on the host",
     "work it out before the compiled function, or keep the full size and mask",
     "data-dependent-shape"},
    {"logger-method", "a logger is called", guardLogging},
    {"new-parameter", "a parameter is made on every call", makeInConstructor},
    {"new-buffer", "a buffer is made on every call", makeInConstructor},
    {"new-module", "a layer with parameters is made on every call", makeInConstructor},
    {"deepcopy-of-", "`deepcopy` copies {}", "use `clone` for a tensor, and copy a module once"},
    {"set-requires-grad", "`requires_grad` of {} is set", "set it before the compiled function"},
    {"factory-requiring-grad", "a tensor is made with `requires_grad`",
     "leave that out if no gradient of it is used, or else make it before the compiled function"},
    {"generator-argument", "a random generator is passed",
     "use the default generator, or draw the numbers before the compiled function"},
    {"legacy-variable", "a tensor is wrapped in `Variable`", "use the tensor itself"},
    {"read-grad-fn", "`grad_fn` of {} is read", "test `requires_grad`, or look at it outside"},
    {"backward-hook", "a hook for the gradient of {} is registered",
     "do its work in an `autograd.Function`, or register it outside the compiled function"},
    {"autograd-function-with-", "this autograd function defines `jvp` or `vjp`",
     "give the compiled code a class that has only `forward` and `backward`"},
    {"class-definition", "a class is defined on every call", "define it at the top of the module"},
    {"set-environment", "an environment variable is set", "set it before the compiled function"},
    {"with-lock", "a lock is taken", "take it around the compiled function"},
    {"scripted-module", "a TorchScript module is called",
     "compile the module itself, without `torch.jit`"},
    {"distribution-validated", "this distribution checks its parameters",
     "pass `validate_args=False`"},
    {"disabled-function", "a function is called that `torch.compiler.disable` takes out",
     "call it outside the compiled function, or make it a custom operator"},
    {"explicit-break", "`graph_break` is called", "remove it, or compile the two parts apart"},
    {"foreign-call", "this call runs outside PyTorch",
     "compute it with PyTorch's functions, or move it before or after the compiled function"},
    {"", "a value is read from {}, which is on the host, but is traced like any tensor",
     keepInPython},
});

/// A read on the device, at the same place, is the better name for it.
bool isNamedByData(const Analysis &analysis, const Occurrence &event) {
  return llvm::any_of(std::array{Event::Read, Event::Copy, Event::DataShaped, Event::MaskedRead,
                                 Event::Branch, Event::HiddenWait},
                      [&](Event::What what) { return analysis.find(what, *event.at); });
}

Behaviour breakOn(const Examination &file, const Occurrence &event, const Target &target) {
  const Probe *probe = probeOf(event.name);
  // A training step cannot do without its backward pass, so nobody means to compile that.
  if (probe && probe->what == "runs the backward pass" && !event.reach.isInModel &&
      !isEnclosed(file, event, target))
    return {};
  if ((event.when & whenCompiled) == 0)
    return {};
  return worstOver(file, event, target, [&](Mode mode) {
    const std::optional<Behaviour> broken = onBreak(event.name, mode);
    if (broken && mode == Mode::Compiled &&
        isOneOf(event.name, {"disabled-function", "explicit-break"}))
      return regionFault("meant-break");
    if (broken && event.followsData())
      if (const Settled settled = settledByCheck(*event.about); settled != Settled::No)
        return settled == Settled::Yes ? Behaviour() : regionFault("unsettled-test");
    return broken.value_or(Behaviour());
  });
}

} // namespace

void checkGraphBreak(Examination &file) {
  for (const Occurrence &event : file.occurrences()) {
    if (event.what != Event::Break || isNamedByData(file.analysis, event))
      continue;
    const Probe *probe = probeOf(event.name);
    const Wording &wording = *llvm::find_if(wordings, [&](const Wording &each) {
      return StringRef(event.name).starts_with(each.form);
    });
    const bool isCall = probe && !probe->what.empty();
    StringRef callee = event.name;
    callee.consume_back(".forward");
    callee.consume_front("builtins.");
    file.offerFix(file.report(isCall ? "graph-break" : wording.rule, event,
                              isCall ? fmt::format("`{}` {}", callee.ltrim('.'), probe->what)
                                     : fmt::format(fmt::runtime(wording.message),
                                                   quoted(*event.about, "a tensor")),
                              isCall ? probe->instead : wording.help,
                              [&](const Target &target) { return breakOn(file, event, target); }),
                  event);
  }
}

} // namespace tidy::source
