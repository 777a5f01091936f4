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
constexpr const char *keepTensor = "keep it as a tensor, and use PyTorch's function";
constexpr const char *makeInConstructor = "make it once, in `__init__`";
constexpr const char *guardLogging =
    "put it under `if not torch.compiler.is_compiling():`, or return the values and log them "
    "outside";
constexpr const char *checkFirst =
    "state what must hold with `torch._check` before the test, or select with `torch.where`";

constexpr std::array wordings = std::to_array<Wording>({
    {"branch-on-read", "this branch depends on a number that was read from a tensor", checkFirst,
     "data-dependent-control-flow"},
    {"branch-on-count", "this branch depends on a size that comes from tensor values", checkFirst,
     "data-dependent-control-flow"},
    {"branch-on-buffer", "this test depends on the values of a tensor or an array",
     "compute both results and select with `torch.where`, or test it outside the compiled function",
     "data-dependent-control-flow"},
    {"branch-on-", "this test depends on the values of {}, which is on the host",
     "decide it from a plain Python value, or select with `torch.where`",
     "data-dependent-control-flow"},
    {"random-branch", "this branch depends on a random number, which Dynamo traces as a tensor",
     "decide outside the compiled function and pass a flag, or select with `torch.where`"},
    {"read-as-list-index", "{} was read from a tensor, and picks an item of a Python container",
     "stack the items, and index that tensor", "data-dependent-control-flow"},
    {"loop-over-selection", "the length of this list depends on tensor values",
     "give the tensor a fixed size, or keep it as a tensor", "data-dependent-shape"},
    {"math-of-read", "`math` needs the value of {}, which was read from a tensor", keepTensor},
    {"python-max-of-read", "Python compares {}, which was read from a tensor", keepTensor},
    {"length-of-selection", "`len` needs the size of {}, which depends on tensor values",
     "use `shape[0]`, which a tracer can leave open"},
    {"assert-function", "`torch._assert` reads {}", "use `torch._assert_async`"},
    {"failed-import", "this import may fail", "import it once, at the top of the module"},
    {"numpy-array-attribute", "the `dtype` of the array {} is read",
     "convert the array to a tensor first, or test its type outside the compiled function"},
    {"compare-data-pointers", "the addresses of two tensors are compared", "compare with `is`"},
    {"set-storage", "{} is given other memory", "make a view, with `as_strided`"},
    {"set-class", "the class of {} is changed", "change it before the compiled function"},
    {"set-data-of-other-type", "{} is given data of another type",
     "convert it once, or use a converted copy"},
    {"autograd-function-marking-dirty", "an autograd function changes its input in place",
     "return a new tensor"},
    {"autograd-function-with-repeated-input", "an autograd function is given {} twice",
     "pass a view of it, such as `x.view_as(x)`, the second time"},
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
    {"copy-of-", "`copy` copies {}", "use `clone` for a tensor, and `list` or `dict` for those"},
    {"numpy-random-number", "NumPy draws a number, which Python then reads",
     "draw it with `torch.rand` or `torch.randint`, and keep it as a tensor"},
    {"numpy", "{} is turned into an array", "compute with PyTorch's functions"},
    {"with-device", "`torch.device` is used as a context", "give the device to each factory"},
    {"identity-of-tensor", "`id` is asked of {}", "compare with `is`"},
    {"asynchronous-collective", "a collective is started with `async_op=True`",
     "leave that out: the compiler overlaps collectives itself"},
    {"set-requires-grad", "`requires_grad` of {} is set", "set it before the compiled function"},
    {"factory-requiring-grad", "a tensor is made with `requires_grad`",
     "leave that out if no gradient of it is used, or else make it before the compiled function"},
    {"generator-argument", "a random generator is passed",
     "use the default generator, or draw the numbers before the compiled function"},
    {"legacy-variable", "a tensor is wrapped in `Variable`", "use the tensor itself"},
    {"read-grad-fn", "`grad_fn` of {} is read", "test `requires_grad`, or look at it outside"},
    {"backward-hook", "a hook for the backward pass of {} is registered",
     "do its work in an `autograd.Function`, or register it on a module that is not compiled"},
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

const Wording &wordingOf(StringRef form) {
  return *llvm::find_if(wordings, [&](const Wording &each) { return form.starts_with(each.form); });
}

/// A read on the device, at the same place, is the better name for it.
bool isNamedByData(const Analysis &analysis, const Occurrence &event) {
  return !event.followsData() &&
         llvm::any_of(std::array{Event::Read, Event::Copy, Event::DataShaped, Event::MaskedRead,
                                 Event::Branch, Event::HiddenWait},
                      [&](Event::What what) { return analysis.find(what, *event.at); });
}

/// As the code does that prepares a batch, or that scores and shows a result.
bool worksOnHost(const Occurrence &event) {
  const StringRef form = event.name;
  const Probe *probe = probeOf(form);
  return probe && (isOneOf(probe->group, {"foreign", "io", "random"}) ||
                   (probe->group.empty() && !event.followsData() &&
                    (wordingOf(form).form.empty() || form.starts_with("numpy") ||
                     form.starts_with("shaped-") ||
                     isOneOf(form, {"foreign-call", "masked-read", "branch-on-constant-tensor"}))));
}

/// Dynamo gives a function up at a break in a loop, and so never gets to what follows that loop.
bool followsBrokenLoop(const Examination &file, const Occurrence &event) {
  const Scope &function = file.unit.around(*event.at);
  for (const Occurrence &other : file.occurrences()) {
    if (other.node.piece != event.node.piece || other.what != Event::Break ||
        !onBreak(other.name, Mode::Compiled) || other.followsData())
      continue;
    const Node &loop = statementOf(*other.at).up().up();
    if (loop.isLoop() && &file.unit.around(loop) == &function && loop.end() <= event.at->start &&
        loop.up().contains(*event.at) && !loop[1].contains(*other.at) &&
        !findAround(*other.at,
                    [](const Node &above) { return above.is(Kind::Conditional, Kind::Boolean); }))
      return true;
  }
  return false;
}

Behaviour breakOn(const Examination &file, const Occurrence &event, const Target &target) {
  const Probe *probe = probeOf(event.name);
  const bool isOnlyPresumed = !event.reach.isInModel && !isEnclosed(file, event, target);
  // A training step cannot do without its backward pass, so nobody means to compile that.
  if (isOnlyPresumed && probe && probe->group == "backward")
    return {};
  // Behind `is_compiling`, it is where it should be. A flag for debugging leaves a note.
  if ((event.when & (whenCompiled | whenExported)) == 0 && (event.when & whenCaptured) != 0)
    return {};
  return worstOver(file, event, target, [&](Mode mode) {
    const std::optional<Behaviour> broken = onBreak(event.name, mode, event.at);
    if (broken && isOnlyPresumed && worksOnHost(event))
      return regionFault("host-work");
    if (broken && event.name == "failed-import")
      return regionFault("may-break");
    if (broken && mode == Mode::Compiled && followsBrokenLoop(file, event))
      return regionFault("given-up");
    if (broken && mode == Mode::Compiled &&
        isOneOf(event.name, {"disabled-function", "explicit-break"}))
      return regionFault("meant-break");
    if (broken && StringRef(event.name).starts_with("branch-on-") && event.followsData())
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
    const Wording &wording = wordingOf(event.name);
    const bool isCall = probe && !probe->what.empty();
    const Node &callee = (*event.at)[0];
    Diagnosis &diagnosis = file.report(
        isCall ? "graph-break" : wording.rule, event,
        isCall ? fmt::format("{} {}", quoted(callee, fmt::format("`{}`", callee.lastName())),
                             probe->what)
               : fmt::format(fmt::runtime(wording.message), quoted(*event.about, "a tensor")),
        isCall ? probe->instead : wording.help,
        [&](const Target &target) { return breakOn(file, event, target); });
    // A lambda that makes a layer is nearly always a factory, which a constructor calls.
    diagnosis.isRemark =
        diagnosis.doubt && diagnosis.doubt->isLambda() && StringRef(event.name).starts_with("new-");
    file.offerFix(diagnosis, event);
  }
}

} // namespace tidy::source
