#include "checks/source/Regions.h"
#include "lint/targets/TorchSupport.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

constexpr const char *helpForMissing =
    "express it in operators that the target has, or take it out of the step";

void checkCall(Examination &file, const Occurrence &event) {
  const StringRef name = StringRef(event.name).rtrim('_');
  const bool mayBeOwn = !file.analysis.isCxx() && file.unit.pathOf((*event.at)[0]).empty() &&
                        llvm::is_contained(file.analysis.company.ownMethods, event.name);
  const BehaviourOn onCall =
      orAsCompiled(file, event, Situation::MissingOp,
                   [name](const Target &target) { return onTorchCall(*target.stack, name); });
  auto behaviourOn = [onCall, mayBeOwn](const Target &target) {
    Behaviour behaviour = onCall(target);
    if (mayBeOwn && behaviour.effect > Effect::Unknown) {
      behaviour.effect = Effect::Unknown;
      behaviour.cost += "; but this may be the project's own method of that name";
    }
    return behaviour;
  };
  for (const bool isUnknown : {false, true}) {
    Diagnosis &diagnosis = file.report(
        "unsupported-op", event,
        fmt::format("`{}` is not {}supported", name, isUnknown ? "known to be " : ""),
        isUnknown ? "try it on the chip, and list it in a target file of your own" : helpForMissing,
        [=](const Target &target) {
          const Behaviour behaviour = behaviourOn(target);
          return (behaviour.effect == Effect::Unknown) == isUnknown ? behaviour : Behaviour();
        });
    diagnosis.isRemark = mayBeOwn;
    diagnosis.finding.op = name;
    diagnosis.finding.subject = isUnknown ? "unlisted " + name.str() : name.str();
  }
}

/// A layer is judged where it is made, since its `forward` is PyTorch's.
void checkLayers(Examination &file) {
  for (const Node &call : file.unit.nodes) {
    const std::string path = call.is(Kind::Call) ? file.unit.pathOf(call[0]) : "";
    const StringRef name = isUnder(path, "torch.nn") && roleOf(path) == Role::Layer
                               ? functionOfLayer(lastPartOf(path))
                               : "";
    if (!name.empty())
      file.report("unsupported-op", call, fmt::format("`{}` is not supported", lastPartOf(path)),
                  helpForMissing,
                  [name](const Target &target) {
                    const Behaviour behaviour = onTorchCall(*target.stack, name);
                    return behaviour.effect > Effect::Unknown && !target.stack->pythonModule.empty()
                               ? behaviour
                               : Behaviour();
                  })
          .finding.op = name;
  }
}

} // namespace

void checkUnsupportedOp(Examination &file) {
  const Occurrence *first = nullptr;
  for (const Occurrence &event : file.occurrences()) {
    if (event.what != Event::Operator)
      continue;
    if (file.uses(Framework::TensorFlow)) {
      const Uncompiled &call = tensorFlowXlaFacts().uncompiled.at(event.name);
      file.report(
          "unsupported-op", event,
          fmt::format("`{}` {}, which XLA cannot compile", lastPartOf(event.name), call.what),
          call.instead, underJitCompile(event, [](const Target &) { return Behaviour(); }));
      continue;
    }
    if (!first || std::pair(static_cast<bool>(event.reach.doubt), event.at->start) <
                      std::pair(static_cast<bool>(first->reach.doubt), first->at->start))
      first = &event;
    checkCall(file, event);
  }
  if (file.backend)
    checkLayers(file);
  if (first)
    file.report("unsupported-op", *first, "this file's operators cannot be checked",
                "ask the vendor; if you have their list, put it in a target file of your own",
                [](const Target &target) { return target.stack->onUnpublished(); });
}

} // namespace tidy::source
