#include "checks/source/Regions.h"

#include "passes/source/library/Dynamo.h"

namespace tidy::source {
namespace {

/// Whether the device is still waited for, where a tracer takes the construct in.
bool stillWaits(const Occurrence &event) {
  if (event.what == Event::Read)
    return isOneOf(event.name, {"item", "float", "int"});
  return event.what != Event::Print && event.what != Event::Validation &&
         event.what != Event::MaskedFill && event.what != Event::Branch &&
         (event.what != Event::Copy || isOneOf(event.name, {"cpu", "to", "tolist", "copy_", ""}));
}

Behaviour whenTraced(const Occurrence &event, const Stack &stack, Mode mode, Behaviour plain) {
  if (!stillWaits(event))
    return {};
  if (stack.tracer == Tracer::None)
    return plain;
  if (stack.tracer == Tracer::Capture)
    return regionFault("split-capture");
  if (event.waits())
    return mode >= Mode::Exported && event.what == Event::HiddenWait ? Behaviour()
                                                                     : regionFault("traced-wait");
  return regionFault("traced-size");
}

/// The vendors' stacks say themselves what a break costs, where it is not fatal.
Behaviour withOwnCost(Behaviour broken, const Stack &stack, Situation situation) {
  if (stack.whenCompiled.empty() || broken.effect == Effect::Refuses)
    return broken;
  Behaviour own = stack.whenCompiled[static_cast<size_t>(situation)];
  own.cost += StringRef(broken.cost).drop_front(regionFault("break").cost.size());
  return own;
}

} // namespace

Mode modeOf(const Examination &file, const Target &target, Region region) {
  const Stack &stack = *target.stack;
  const bool isInPython = file.uses(Framework::Torch) && !file.analysis.isCxx();
  const bool isCompiled = isInPython && (region == Region::Compiled || region == Region::Whole);
  const Mode compiled = region == Region::Whole ? Mode::Whole : Mode::Compiled;
  switch (stack.tracer) {
  case Tracer::None:
    return isCompiled && !stack.whenCompiled.empty() ? compiled : Mode::Plain;
  case Tracer::Compile:
    return isInPython && region >= Region::Unexported ? compiled : Mode::Outside;
  case Tracer::Export:
    if (!isInPython || region < Region::Disabled || region == Region::Unexported)
      return Mode::Outside;
    return region == Region::StrictlyExported ? Mode::StrictlyExported : Mode::Exported;
  case Tracer::Capture:
    if (!file.uses(Framework::Torch))
      return Mode::Plain;
    if (region == Region::Outside || region == Region::Disabled)
      return Mode::Outside;
    return isCompiled ? compiled : Mode::Captured;
  }
  llvm_unreachable("every tracer has its modes");
}

bool countsAsWritten(const Examination &file, const Target &target, Region region) {
  const Mode mode = modeOf(file, target, region);
  return (mode == Mode::Compiled && region == Region::Compiled) || mode == Mode::Whole ||
         (mode == Mode::Exported && region == Region::Exported) || mode == Mode::StrictlyExported ||
         (mode == Mode::Captured && region == Region::Captured);
}

bool isEnclosed(const Examination &file, const Event &event, const Target &target) {
  return llvm::any_of(event.reach.enclosures, [&](const Enclosure &each) {
    return countsAsWritten(file, target, each.region);
  });
}

Behaviour worstOver(const Examination &file, const Event &event, const Target &target,
                    llvm::function_ref<Behaviour(Mode)> behaviourIn) {
  Behaviour worst;
  for (const Enclosure &each : event.reach.enclosures)
    if (Behaviour own = behaviourIn(modeOf(file, target, each.region)); own.effect > worst.effect)
      worst = std::move(own);
  return worst;
}

const Behaviour &regionFault(StringRef name) { return regionFacts().faults.at(name).behaviour; }

std::optional<Behaviour> onBreak(StringRef form, Mode mode, const Node *at) {
  const Probe *probe = probeOf(form);
  if (!probe || !isTracedByPython(mode))
    return std::nullopt;
  const std::string &entry = mode == Mode::Compiled   ? probe->byDefault
                             : mode == Mode::Whole    ? probe->whole
                             : mode == Mode::Exported ? probe->exported
                                                      : probe->strictlyExported;
  if (entry.empty())
    return std::nullopt;
  Behaviour broken = regionFault(mode == Mode::Compiled ? "break"
                                 : mode == Mode::Whole  ? "fatal-break"
                                                        : "failed-export");
  if (const std::string link = linkToBreak(entry); !link.empty())
    broken.cost += "; see " + link;
  const Node *loop =
      at && mode == Mode::Compiled ? findAround(*at, std::mem_fn(&Node::isLoop)) : nullptr;
  if (loop && loop->body().contains(*at) &&
      findAround(*loop, [](const Node &above) { return above.is(Kind::Function); }))
    broken.cost += "; in a loop, that leaves the whole function uncompiled";
  return broken;
}

BehaviourOn inRegions(const Examination &file, const Occurrence &event, Situation situation,
                      BehaviourOn plainly) {
  return [&file, &event, situation, plainly = std::move(plainly)](const Target &target) {
    return worstOver(file, event, target, [&](Mode mode) {
      Behaviour plain = plainly(target);
      if (mode == Mode::Outside)
        return plain.effect == Effect::Accepts ? plain : regionFault("outside");
      if (!isTracedByPython(mode))
        return plain;
      const std::string form = formOf(file, event);
      if (!probeOf(form))
        return plain.effect > Effect::Advises && target.stack->tracer == Tracer::None
                   ? plain
                   : regionFault("unprobed");
      const std::optional<Behaviour> broken = onBreak(form, mode, event.at);
      if (!broken)
        return whenTraced(event, *target.stack, mode, plain);
      if (mode != Mode::Compiled && isOneOf(form, {"branch-on-count", "branch-on-read"}))
        if (const Settled settled = settledByCheck(*event.about); settled != Settled::No)
          return settled == Settled::Yes ? Behaviour() : regionFault("unsettled-test");
      return withOwnCost(*broken, *target.stack, situation);
    });
  };
}

BehaviourOn orAsCompiled(const Examination &file, const Event &event, Situation situation,
                         BehaviourOn eagerly) {
  return [&file, &event, situation, eagerly = std::move(eagerly)](const Target &target) {
    Behaviour behaviour = eagerly(target);
    const Stack &stack = *target.stack;
    const Behaviour &eager = stack.on(situation);
    const size_t start = behaviour.cost.find(eager.cost);
    if (stack.whenCompiled.empty() || behaviour.effect != eager.effect ||
        start == std::string::npos || !isEnclosed(file, event, target))
      return behaviour;
    Behaviour compiled = stack.whenCompiled[static_cast<size_t>(situation)];
    compiled.cost = behaviour.cost.replace(start, eager.cost.size(), compiled.cost);
    return compiled;
  };
}

BehaviourOn whenReplayed(const Examination &file, const Occurrence &event, StringRef fault,
                         bool needsRegion) {
  return [&file, &event, fault, needsRegion](const Target &target) {
    return worstOver(file, event, target, [&](Mode mode) {
      return mode == Mode::Captured && (!needsRegion || isEnclosed(file, event, target))
                 ? regionFault(fault)
                 : Behaviour();
    });
  };
}

Situation situationOf(Origin::Cause cause) {
  return cause == Origin::Count ? Situation::DataDependentShape : Situation::HostSync;
}

Behaviour costOfCause(const Examination &file, const Event &event, const Target &target) {
  const bool isCount = event.cause == Origin::Count;
  const Situation situation = situationOf(event.cause);
  return worstOver(file, event, target, [&](Mode mode) {
    if (mode == Mode::Plain || mode == Mode::Captured)
      return target.stack->on(situation);
    const std::optional<Behaviour> broken = onBreak(isCount ? "masked-read" : "item", mode);
    return broken                                 ? withOwnCost(*broken, *target.stack, situation)
           : target.stack->tracer == Tracer::None ? target.stack->on(situation)
                                                  : regionFault("outside");
  });
}

Purpose purposeOf(const Examination &file, const Event &event) {
  Purpose purpose;
  for (const Target &target : file.targets)
    for (const Enclosure &each : event.reach.enclosures) {
      const Mode mode = modeOf(file, target, each.region);
      purpose.traces |= isTracedByPython(mode);
      purpose.captures |= mode == Mode::Captured || each.region == Region::Captured;
      purpose.runsPlainly |= mode == Mode::Plain;
    }
  return purpose;
}

} // namespace tidy::source
