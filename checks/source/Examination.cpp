#include "checks/source/Examination.h"

#include "checks/source/Regions.h"
#include "lint/support/Files.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

constexpr size_t longestQuotation = 48;
/// Of a longer chain, the calls in the middle are only counted.
constexpr size_t mostCalls = 6;

const FrameworkFacts *backendOf(const Target &target) {
  return backendFacts(target.stack->pythonModule);
}

Conditions deviceOf(const Target &target) {
  if (target.stack->tracer == Tracer::Compile || target.stack->tracer == Tracer::Export)
    return always;
  if (backendOf(target) && backendOf(target)->isXla())
    return onXlaDevices;
  return target.stack->on(Situation::CudaDevice).effect <= Effect::Advises ? onCudaDevices
                                                                           : onOtherDevices;
}

/// Whether a guard keeps the code from the runs that count, where a region says which those are.
bool isGuarded(const Examination &file, const Event &event, const Target &target) {
  const Conditions when = event.when & deviceOf(target);
  if (target.stack->tracer == Tracer::Capture &&
      llvm::any_of(event.reach.enclosures,
                   [](const Enclosure &each) { return each.region == Region::Captured; }))
    return (when & whenCaptured) == 0;
  if (target.stack->tracer == Tracer::Export)
    return (when & whenExported) == 0;
  const bool isCompiled =
      target.stack->tracer == Tracer::Compile || isEnclosed(file, event, target);
  return (when & whenCompiled) == 0 ||
         (!isCompiled && (when & whenCaptured) == 0 && (when & whenGuarded) != 0);
}

StringRef describe(Origin::Cause cause) {
  switch (cause) {
  case Origin::Read:
    return "a value that is read from a tensor";
  case Origin::Copied:
    return "a tensor that is copied to the host";
  case Origin::Count:
    return "the number of elements that are selected";
  case Origin::Counter:
    return "a counter that advances with each step,";
  case Origin::Schedule:
    return "a counter that advances with each epoch,";
  case Origin::Clock:
    return "a clock that is read";
  case Origin::Random:
    return "a random number that is drawn";
  case Origin::Longest:
    return "the longest length in the batch, found";
  case Origin::Unpadded:
    return "a text that is not padded,";
  default:
    return "the contents of a batch, which reach the host";
  }
}

/// Of a call, the name; of a subscript, what is in the brackets. A chain may start lines earlier.
StringRef focusOf(const Node &place) {
  const Node &callee = place[0];
  if (place.has(InMacro))
    return place.text();
  if (place.is(Kind::Subscript) && place.word().starts_with("index") &&
      callee.end() < place.end() && callee.start >= place.start)
    return StringRef(callee.end(), place.end() - callee.end())
        .drop_until([](char c) { return c == 'i'; })
        .take_front(place.word().size());
  if (place.is(Kind::Subscript) && place[1].start <= place.last().end())
    return {place[1].start, static_cast<size_t>(place.last().end() - place[1].start)};
  if (!place.is(Kind::Call) || callee.text().empty())
    return place.text();
  return callee.is(Kind::Attribute) && callee.text().ends_with(callee.word())
             ? callee.text().take_back(callee.word().size())
             : callee.text();
}

bool isOnOneLine(const Unit &unit, const Node &one, const Node &other) {
  return unit.holds(one) && unit.holds(other) &&
         unit.source->startOfLine(unit.offsetOf(one.start)) ==
             unit.source->startOfLine(unit.offsetOf(other.start));
}

} // namespace

const FrameworkFacts *Examination::backendFor(const Target &target) const {
  const FrameworkFacts *facts = uses(Framework::Torch) ? backendOf(target) : nullptr;
  return facts && facts->isXla() && analysis.isCxx() ? nullptr : facts;
}

SmallVector<const FrameworkFacts *> Examination::backends() const {
  SmallVector<const FrameworkFacts *> all;
  for (const Target &target : targets)
    if (const FrameworkFacts *facts = backendFor(target); facts && !llvm::is_contained(all, facts))
      all.push_back(facts);
  all.resize(std::max<size_t>(all.size(), 1));
  return all;
}

std::string Examination::named(StringRef member) const {
  return fmt::format("`{}{}`",
                     !analysis.isCxx()         ? "torch."
                     : member.starts_with("_") ? "at::"
                                               : "torch::",
                     member);
}

Location Examination::locationOf(Spot spot) const {
  const Unit &own = analysis.program.find(spot.module)->unit();
  const Node &node = analysis.program.nodeAt(spot);
  return own.source->positionOf(
      own.offsetOf(node.is(Kind::Call) ? focusOf(node).data() : node.start), 0);
}

std::string Examination::placeOf(Spot spot, const Finding &finding) const {
  const Location at = locationOf(spot);
  std::string line = at.cell > 0 ? fmt::format("cell {}, line {}", at.cell, at.line)
                                 : fmt::format("line {}", at.line);
  if (at.path == finding.location->path)
    return line;
  const StringRef root = analysis.program.root;
  const StringRef path = liesIn(at.path, root)
                             ? StringRef(at.path).drop_front(root.size()).ltrim('/')
                             : StringRef(at.path).rsplit('/').second;
  return at.cell > 0 ? fmt::format("{}, {}", path, line) : fmt::format("{}:{}", path, at.line);
}

std::vector<const Node *> Examination::callsOf(std::initializer_list<StringRef> names) const {
  std::vector<const Node *> calls;
  for (const Node &node : unit.nodes)
    if (node.is(Kind::Call) && isOneOf(node.calleeName(), names) && node.up().exists())
      calls.push_back(&node);
  return calls;
}

Diagnosis &Examination::report(StringRef rule, const Node &place, std::string message,
                               std::string help, BehaviourOn behaviourOn) {
  const StringRef focus = focusOf(place);
  const unsigned begin = unit.offsetOf(focus.begin());
  return found.emplace_back(Finding{.rule = rule.str(),
                                    .message = std::move(message),
                                    .location = unit.source->positionOf(begin, focus.size()),
                                    .help = std::move(help)},
                            begin, std::move(behaviourOn), &place);
}

void Examination::addReach(Finding &finding, const Occurrence &event) const {
  const Program &program = analysis.program;
  const Reach &reach = event.reach;
  if (!reach.cause || reach.cause == event.node)
    return;
  auto functionAt = [&](Spot spot) -> const Scope & {
    const Unit &own = program.find(spot.module)->unit();
    const Node &node = program.nodeAt(spot);
    return node.is(Kind::Function) ? own.openedBy(node) : own.around(node);
  };
  const Node &cause = program.nodeAt(reach.cause);
  const std::string place = placeOf(reach.cause, finding);
  const std::string name = cause.is(Kind::Function) ? functionAt(reach.cause).title() : "";
  finding.chain.push_back({"runs",
                           cause.isLoop() || cause.is(Kind::Comprehension)
                               ? fmt::format("in every step of the {}loop at {}",
                                             reach.trains ? "training " : "", place)
                           : name.empty() && reach.own.region == Region::Captured
                               ? "in every replay of the graph"
                           : name.empty() ? "in what is traced at " + place
                           : reach.frequency == Frequency::PerBatch
                               ? fmt::format("for every batch that `{}` puts together", name)
                           : reach.isTraced ? fmt::format("while `{}` is traced", name)
                                            : fmt::format("in every call of `{}`", name),
                           locationOf(reach.cause)});
  const size_t count = reach.calls.size();
  for (auto [index, call] : llvm::enumerate(reach.calls)) {
    if (count > mostCalls && index == mostCalls / 2)
      finding.chain.push_back(
          {"calls", counted(count - mostCalls, "more function"), locationOf(call)});
    if (count > mostCalls && index >= mostCalls / 2 && index < count - (mostCalls / 2))
      continue;
    const Scope &callee = functionAt(index + 1 < count ? reach.calls[index + 1] : event.node);
    finding.chain.push_back(
        {"calls",
         fmt::format("{} at {}", callee.node->isLambda() ? "a lambda" : "`" + callee.title() + "`",
                     placeOf(call, finding)),
         locationOf(call)});
  }
}

/// Only where some target minds regions.
void Examination::addRegion(Finding &finding, const Occurrence &event) const {
  const Enclosure *shown = nullptr;
  for (const Enclosure &each : event.reach.enclosures)
    if ((!shown || each.region > shown->region) && llvm::any_of(targets, [&](const Target &target) {
          return countsAsWritten(*this, target, each.region);
        }))
      shown = &each;
  if (!shown || !shown->opener)
    return;
  const char *what = shown->region == Region::Captured   ? "captured"
                     : shown->region >= Region::Exported ? "exported"
                                                         : "compiled";
  finding.chain.push_back({"within",
                           fmt::format("what is {} at {}", what, placeOf(shown->opener, finding)),
                           locationOf(shown->opener)});
}

void Examination::offerFix(Diagnosis &diagnosis, const Occurrence &event) const {
  diagnosis.makeFix = [&] { return fixFor(analysis, event, purposeOf(*this, event)); };
  diagnosis.fixesAnyFramework = true;
}

/// What follows from a read or a selection, and costs no more, has no finding of its own.
void Examination::addFollowers(Finding &finding, const Occurrence &event) const {
  std::vector<std::string> places;
  const auto after = llvm::partition_point(
      analysis.occurrences, [&](const Occurrence &other) { return other.node < event.node; });
  for (auto other = after; other != analysis.occurrences.end() && other->node == event.node;
       ++other) {
    if (other->what != Event::Decides)
      continue;
    const Node &follower = analysis.program.nodeAt(other->subject);
    const Situation situation = follower.isLoop() ? Situation::DataDependentLoop
                                : follower.is(Kind::Call, Kind::Subscript)
                                    ? Situation::DataDependentShape
                                    : Situation::DataDependentBranch;
    const std::string place = placeOf(other->subject, finding);
    if (!isOnOneLine(unit, follower, *event.at) && !llvm::is_contained(places, place) &&
        llvm::any_of(targets, [&](const Target &target) {
          return target.stack->on(situation).effect <=
                 target.stack->on(situationOf(other->cause)).effect;
        }))
      places.push_back(place);
  }
  if (!places.empty())
    finding.notes.push_back(
        fmt::format("it also decides a branch or a size at {}{}",
                    llvm::join(ArrayRef(places).take_front(4), ", "),
                    places.size() > 4 ? fmt::format(" and {} more", places.size() - 4) : ""));
}

Diagnosis &Examination::report(StringRef rule, const Occurrence &event, std::string message,
                               std::string help, BehaviourOn behaviourOn) {
  const Node &origin = analysis.program.nodeAt(event.origin);
  const bool isAtSubject = event.what == Event::Branch || event.what == Event::Print ||
                           (event.what == Event::Break && event.followsData()) ||
                           (event.what == Event::Frozen && !event.at->is(Kind::Subscript)) ||
                           (event.what == Event::Typed && analysis.isCxx() &&
                            event.about->exists() && event.about->is(Kind::Library));
  const Node &place = isAtSubject ? *event.about : *event.at;
  const bool isFromHere =
      origin.exists() && (place.contains(origin) || isOnOneLine(unit, origin, place));
  const bool follows = event.followsData() &&
                       (!isFromHere || event.cause == Origin::Count || event.what == Event::Break);
  // The program may need the values, but not a wait for each.
  const Node *loop = findAround(*event.at, std::mem_fn(&Node::isLoop));
  const bool isOneOfMany = event.what == Event::Read && event.about->is(Kind::Subscript) && loop &&
                           loop != &analysis.program.nodeAt(event.reach.cause);
  const bool isNeeded =
      analysis.find(Event::Needed, *event.at) && !event.reach.isTraced && !isOneOfMany;
  Diagnosis &diagnosis = report(
      rule, place, std::move(message), std::move(help),
      [=, this, &event, behaviourOn = std::move(behaviourOn)](const Target &target) {
        Behaviour behaviour = behaviourOn(target);
        if (behaviour.effect == Effect::Accepts || (event.when & deviceOf(target)) == 0 ||
            (follows && (event.reach.isTraced ||
                         behaviour.effect <= costOfCause(*this, event, target).effect)))
          return Behaviour();
        const bool isExcused = isNeeded && !isEnclosed(*this, event, target);
        if (behaviour.effect > Effect::Advises && (isExcused || isGuarded(*this, event, target))) {
          behaviour.effect = Effect::Advises;
          behaviour.cost += isExcused ? "; but the program cannot do without this value"
                            : target.stack->tracer == Tracer::Export
                                ? "; but the code runs only in training, when it is not exported, "
                                  "or under a flag for debugging"
                                : "; but the code runs only when it is not compiled, or under a "
                                  "flag for debugging";
        }
        return behaviour;
      });
  diagnosis.doubt = use.isAssumed       ? unit.around(*event.at).node
                    : event.reach.doubt ? &analysis.program.nodeAt(event.reach.doubt)
                                        : nullptr;
  diagnosis.reach = &event.reach;
  Finding &finding = diagnosis.finding;
  if (event.what == Event::Update)
    finding.chain.push_back(
        {"from", "the call at " + placeOf(event.origin, finding), locationOf(event.origin)});
  else if (origin.exists() && &origin != event.at && !(event.followsData() && isFromHere))
    finding.chain.push_back(
        {"from", fmt::format("{} at {}", describe(event.cause), placeOf(event.origin, finding)),
         locationOf(event.origin)});
  addReach(finding, event);
  addRegion(finding, event);
  addFollowers(finding, event);
  return diagnosis;
}

BehaviourOn inSituation(Situation situation) {
  return [situation](const Target &target) { return target.stack->on(situation); };
}

BehaviourOn onEveryTarget(const Fault &fault) {
  return [&fault](const Target &target) {
    return target.chip.title.starts_with(fault.chips) ? fault.behaviour : Behaviour();
  };
}

BehaviourOn onTracer(const Examination &file, StringRef fault) {
  return onEveryTarget(
      (file.uses(Framework::Jax) ? jaxFacts() : tensorFlowFacts()).faults.at(fault));
}

BehaviourOn underJitCompile(const Event &event, BehaviourOn otherwise) {
  return llvm::any_of(event.reach.enclosures,
                      [](const Enclosure &each) { return each.region == Region::Whole; })
             ? onEveryTarget(tensorFlowFacts().faults.at("not-compiled"))
             : std::move(otherwise);
}

BehaviourOn onBackends(const Fault &fault, const FrameworkFacts *only) {
  return [&fault, only](const Target &target) {
    const FrameworkFacts *backend = backendOf(target);
    return backend && (!only || backend == only) ? onEveryTarget(fault)(target) : Behaviour();
  };
}

BehaviourOn onBackends(Situation situation) {
  return [situation](const Target &target) {
    return backendOf(target) ? target.stack->on(situation) : Behaviour();
  };
}

BehaviourOn onBackends(StringRef fault) {
  return [fault](const Target &target) {
    if (const FrameworkFacts *backend = backendOf(target))
      for (const FrameworkFacts *facts : {backend, &cudaFacts()})
        if (const auto found = facts->faults.find(fault); found != facts->faults.end())
          return onEveryTarget(found->second)(target);
    return Behaviour();
  };
}

std::string quoted(const Node &node, StringRef otherwise) {
  const StringRef text =
      node.is(Kind::Convert) && node.word() == "->" ? node[0].text() : node.text();
  const bool fits = !text.empty() && text.size() <= longestQuotation && !node.has(InMacro) &&
                    text.find_first_of("\r\n`") == StringRef::npos;
  return fits ? fmt::format("`{}`", text) : otherwise.str();
}

std::string sizeOf(const Event &sized) {
  return sized.name.empty() ? "the length of this slice"
                            : fmt::format("the size that `{}` is given", sized.name);
}

} // namespace tidy::source
