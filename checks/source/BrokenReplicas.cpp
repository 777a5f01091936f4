#include "checks/source/Examination.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

/// Whether the file reduces the gradients of other optimizers by name, and never this one's.
bool isPassedOver(const Examination &file, const Node &optimizer) {
  const std::vector<const Node *> reducers = file.callsOf({"optimizer_step", "reduce_gradients"});
  return !reducers.empty() && llvm::all_of(reducers, [&](const Node *reducer) {
    return &file.unit.around(*reducer) == &file.unit.around(optimizer) &&
           !areSame(reducer->argument(0, "optimizer"), optimizer);
  }) && !file.unit.source->text().contains("DataParallel");
}

void checkUpdates(Examination &file) {
  for (const Node *call : file.callsOf({"step"})) {
    const Node &stepped = (*call)[0][0];
    const bool isUpdate =
        llvm::any_of(file.occurrences(),
                     [&](const Occurrence &loop) {
                       return loop.what == Event::StepLoop && loop.about == call;
                     }) ||
        (among<"optimizers">(stepped.lastName()) && !among<"not-optimizers">(stepped.lastName()));
    if (isUpdate && (file.analysis.company.lacksReduction || isPassedOver(file, stepped)))
      file.report("broken-replicas", *call,
                  "nothing reduces the gradients of the replicas before this update",
                  "step with `xm.optimizer_step(optimizer)`, or call "
                  "`xm.reduce_gradients(optimizer)` first",
                  onXla("unreduced-gradients"))
          .makeFix = [&file, call] { return reduceGradients(file.analysis, *call); };
  }
}

/// Whether only some ranks get to a call, in its function or at each of that one's calls in the
/// file.
bool isForSomeRanks(const Examination &file, const Node &call) {
  const Scope &scope = file.unit.around(call);
  std::vector<const Node *> callers = file.callsOf({scope.name()});
  std::erase_if(callers, [&](const Node *caller) {
    return file.unit.definitionOf(file.unit.variableOf((*caller)[0])) != &scope;
  });
  return file.analysis.rankTestAround(call) ||
         (!callers.empty() && llvm::all_of(callers, [&](const Node *caller) {
           return file.analysis.rankTestAround(*caller);
         }));
}

/// Whether a call at the top of a file starts the runtime, itself or in a function of the file.
bool startsRuntime(const Unit &unit, const Node &call, int depth = 2) {
  if (!call.is(Kind::Call))
    return false;
  if (among<"xla-starters">(unit.pathOf(call[0])) ||
      call.argument(call.calleeName() == "to" ? 0 : -1, "device").word() == "xla")
    return true;
  const Scope *function = unit.definitionOf(unit.variableOf(call[0]));
  return depth > 0 && function && function->isFunction() &&
         findWithin((*function->node)[1], [&](const Node &inner) {
           return &unit.around(inner) == function && startsRuntime(unit, inner, depth - 1);
         });
}

bool launches(const Unit &unit, const Node &call) {
  return call.is(Kind::Call) && roleOf(unit.pathOf(call[0])) == Role::Launch;
}

void checkEarlyStarts(Examination &file) {
  const Unit &unit = file.unit;
  for (const Node &call : unit.nodes) {
    if (!call.is(Kind::Call) || !call.up().exists() || !startsRuntime(unit, call))
      continue;
    const Scope &scope = unit.around(call);
    // The script of an imported file does not run, and one arm may do without replicas.
    const Node *branch = findAround(
        call, [&](const Node &above) { return above.is(Kind::Block) && above.up().is(Kind::If); });
    const Node *launch = findWithin(branch ? *branch : *scope.node, [&](const Node &other) {
      return launches(unit, other) && &unit.around(other) == &scope && call.end() <= other.end();
    });
    const bool isDefault =
        findAround(call, [](const Node &above) { return above.is(Kind::Parameter); });
    if (launch || isDefault || (!scope.isFunction() && !branch))
      file.report(
          "broken-replicas", call, "this starts the XLA runtime before the replicas are launched",
          "ask for the device in the function that each replica runs", onXla("early-device"));
  }
}

} // namespace

void checkBrokenReplicas(Examination &file) {
  const Analysis &analysis = file.analysis;
  if (analysis.company.isReplicated)
    checkUpdates(file);
  if (analysis.company.isSpawned)
    checkEarlyStarts(file);
  for (const Node *call : file.callsOf({"save"}))
    if (file.unit.pathOf((*call)[0]) == "torch_xla.core.xla_model.save" &&
        isForSomeRanks(file, *call))
      file.report("broken-replicas", *call, "only some replicas get to this `xm.save`",
                  "call it in every replica: only the first one writes", onXla("lone-save"));
}

} // namespace tidy::source
