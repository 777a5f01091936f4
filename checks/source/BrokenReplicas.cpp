#include "checks/source/Examination.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

void checkUpdates(Examination &file) {
  for (const Node *call : file.callsOf({"step"})) {
    const Node &stepped = (*call)[0][0];
    const bool isUpdate = llvm::any_of(file.occurrences(), [&](const Occurrence &loop) {
      return loop.what == Event::StepLoop && loop.about == call;
    });
    if (!isUpdate &&
        (!among<"optimizers">(stepped.lastName()) || among<"not-optimizers">(stepped.lastName())))
      continue;
    file.report("broken-replicas", *call,
                "nothing reduces the gradients of the replicas before this update",
                "step with `xm.optimizer_step(optimizer)`, or call "
                "`xm.reduce_gradients(optimizer)` first",
                onXla("unreduced-gradients"))
        .makeFix = [&file, call] { return reduceGradients(file.analysis, *call); };
  }
}

/// Whether a call at the top of a file starts the runtime, itself or in a function of the file.
bool startsRuntime(const Unit &unit, const Node &call, int depth = 2) {
  if (!call.is(Kind::Call))
    return false;
  if (among<"xla-starters">(unit.pathOf(call[0])))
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
    if (launch || (!scope.isFunction() && !branch))
      file.report(
          "broken-replicas", call, "this starts the XLA runtime before the replicas are launched",
          "ask for the device in the function that each replica runs", onXla("early-device"));
  }
}

} // namespace

void checkBrokenReplicas(Examination &file) {
  const Analysis &analysis = file.analysis;
  if (analysis.company.lacksReduction)
    checkUpdates(file);
  if (analysis.company.isSpawned)
    checkEarlyStarts(file);
  for (const Node *call : file.callsOf({"save"}))
    if (file.unit.pathOf((*call)[0]) == "torch_xla.core.xla_model.save" &&
        analysis.rankTestAround(*call))
      file.report("broken-replicas", *call, "only some replicas get to this `xm.save`",
                  "call it in every replica: only the first one writes", onXla("lone-save"));
}

} // namespace tidy::source
