#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

/// A plain call takes 4, and Python itself stops at 1,000 calls.
constexpr unsigned maxDepth = 5000;
/// A value may take a round for each field that it passes through.
constexpr unsigned maxRounds = 64;

/// These count wherever they happen.
bool isRegardlessOfSteps(Event::What what) {
  return what == Event::OutsideStrategy || what == Event::Unfollowed || what >= Event::Needed;
}

/// Whether the function returns a tensor that it has made on the host.
bool fillsHostTensor(const Frame &frame) {
  const Variable *result = frame.unit.variableOf((*frame.scope.node)[1].last()[0]);
  return (*frame.scope.node)[1].last().is(Kind::Return) && result && result->bindings == 1 &&
         &frame.unit.scopeOf(*result) == &frame.scope && frame[*result].is(Type::Tensor) &&
         frame[*result].place == Place::Host;
}

} // namespace

const Argument *Call::find(int position, StringRef keyword) const {
  bool isCounted = true;
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    isCounted &= argument.hasPosition();
    if ((isCounted && std::cmp_equal(index, position)) ||
        (!keyword.empty() && argument.keyword == keyword))
      return &argument;
  }
  return nullptr;
}

const Value &Call::value(int position, StringRef keyword) const {
  static const Value nothing;
  const Argument *argument = find(position, keyword);
  return argument ? argument->value : nothing;
}

const Node &Call::operand(int position, StringRef keyword) const {
  const Argument *argument = find(position, keyword);
  return argument ? *argument->node : absent();
}

size_t Call::positionalCount() const {
  return llvm::count_if(arguments, std::mem_fn(&Argument::hasPosition));
}

bool Call::isAllKeywords() const {
  return llvm::none_of(arguments,
                       [](const Argument &each) { return each.keyword.empty() || each.isSplat(); });
}

bool Call::takesDeviceTensor() const {
  return llvm::any_of(arguments,
                      [](const Argument &each) { return each.value.holdsDeviceTensor(); });
}

Origin Call::anyNumber() const {
  Origin origin;
  for (const Argument &argument : arguments)
    origin = origin.with(argument.value.anyNumber());
  return origin;
}

Call Call::withoutFirst() const {
  return {node, name, {arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end()}};
}

Call Call::with(ArrayRef<Value> values) const {
  Call call{node};
  for (const Value &value : values)
    call.arguments.push_back({"", node, value});
  return call;
}

void Solver::Activity::add(const Activity &more) {
  update = more.update ? more.update : update;
  for (auto flag :
       {&Activity::runsModel, &Activity::findsGradients, &Activity::findsLoss, &Activity::endsStep,
        &Activity::stepsEnvironment, &Activity::waits, &Activity::usesDevice, &Activity::holdsSteps,
        &Activity::holdsUpdates, &Activity::showsFramework, &Activity::entersRegion})
    this->*flag |= more.*flag;
}

Solver::Solver(Record &record, const Unit &home, const FrameworkUse &use, Framework framework)
    : record(record), home(home), use(use), framework(framework) {
  for (const Scope &scope : home.scopes)
    if (scope.isClass() && (*scope.node)[0].count > 0)
      heirs.push_back(&scope);
}

void Solver::run(const Scope *only) {
  // A field may be read in one function before its value is seen in another.
  for (unsigned count = 1; runRound(only), needsRound && fuel >= 0; ++count)
    if (count == maxRounds) {
      noteGap(Gap::Effort, home.root()[0]);
      break;
    }
  for (const Node *call : round.paddedFurther)
    std::erase_if(round.summary.events, [spot = record.spotOf(call)](const Event &event) {
      return event.node == spot && (event.what == Event::PadToLongest ||
                                    (event.what == Event::Sized && !event.followsData()));
    });
  Summary &all = record.summary;
  for (const Event &event : round.summary.events)
    if (event.what <= Event::Copy && round.rollouts.contains(event.reach.cause))
      all.events.push_back({.what = Event::Needed, .node = event.node, .framework = framework});
  llvm::append_range(all.events, round.summary.events);
  llvm::append_range(all.roots, round.summary.roots);
  llvm::append_range(all.openCalls, round.summary.openCalls);
  llvm::append_range(all.entries, round.summary.entries);
  llvm::append_range(all.forwards, round.summary.forwards);
  llvm::append_range(all.uncalled, round.summary.uncalled);
  llvm::append_range(all.called, round.summary.called);
}

void Solver::runRound(const Scope *only) {
  round = Round();
  decorated.clear();
  imports.clear();
  for (const auto &entry : classes)
    entry.second->isConstructed = false;
  needsRound = false;
  for (auto &[key, field] : fields)
    field.isRead = false;
  fuel = fuelForEachFile + (fuelForEachNode * home.nodes.size());
  root = &home.module();
  context = {};
  Frame outside(*root);
  frame = &outside;
  if (only)
    runAsStep(*only, false);
  else
    runRoots();
  runSuspects();
  frame = nullptr;
}

bool Solver::mayFollow(const Node &at) {
  if (fuel >= 0 && depth < maxDepth)
    return true;
  noteGap(fuel < 0 ? Gap::Effort : Gap::CallDepth, at);
  return false;
}

void Solver::noteGap(Gap::Cause cause, const Node &at, StringRef detail) {
  // All that follows a limit is in doubt too, so only the first place is named, in the task's file.
  const bool isLimit = cause >= Gap::CallDepth;
  if (isLimit && llvm::any_of(round.summary.events, [&](const Event &event) {
        return event.what == Event::Unfollowed && event.amount == static_cast<double>(cause);
      }))
    return;
  const Node *place = &at;
  for (size_t index = sites.size(); isLimit && index > 0 && !home.holds(*place);)
    place = sites[--index];
  const llvm::SaveAndRestore certain(context.isTrial, false);
  emit({.what = Event::Unfollowed,
        .node = place->exists() ? place : root->node,
        .name = detail,
        .amount = static_cast<double>(cause)});
}

bool Solver::isForeign(StringRef path) const {
  const Framework owner = frameworkOf(path);
  return owner != framework && use.has(owner);
}

bool Solver::isInTest() const {
  return home.holdsTests &&
         ((root != &home.module() && root->name() != "main") ||
          llvm::any_of(stack, [](const Scope *function) { return function->isTest(); }));
}

Reach Solver::reachOf(const Pace &pace) {
  Reach reach{.frequency = pace.frequency,
              .cause = record.spotOf(pace.cause),
              .trains = pace.trains,
              .isTraced = pace.isTraced,
              .doubt = record.spotOf(context.doubt),
              .isInModel = pace.isInModel,
              // Between rounds, no function is open.
              .function = record.spotOf(frame ? frame->scope.node : root->node),
              .own = {context.opening.region, record.spotOf(context.opening.at)}};
  if (pace.cause)
    for (const Node *site : ArrayRef(sites).drop_front(std::min<size_t>(pace.depth, sites.size())))
      if (site->exists())
        reach.calls.push_back(record.spotOf(site));
  return reach;
}

void Solver::emit(const Note &note) {
  const Pace &pace = note.pace ? *note.pace : context.pace;
  const bool setsShapes = note.what == Event::PadToLongest ||
                          (note.what == Event::Sized && note.origin.cause == Origin::Longest);
  if (context.isTrial || !note.node->exists() ||
      !(pace.isStep() || isRegardlessOfSteps(note.what) ||
        (pace.frequency == Frequency::PerBatch && setsShapes)))
    return;
  const bool isGuess = note.what < Event::Branch && note.place == Place::Unknown;
  const bool isBySubject = note.what == Event::Decides || note.what == Event::OnHost;
  const unsigned sort = note.what | (context.doubt ? 1 << 6 : 0) |
                        (note.origin.isData() ? 1 << 7 : 0) | (isGuess ? 1 << 8 : 0) |
                        (isBySubject ? note.subject->ordinal << 9 : 0);
  const bool mayRepeat =
      note.what == Event::StepLoop || note.what == Event::Feeds || note.what == Event::Argument;
  std::vector<Event> &events = round.summary.events;
  const auto [entry, isNew] = round.emitted.try_emplace({note.node, sort}, events.size());
  if (!isNew && !mayRepeat) {
    Event &known = events[entry->second];
    known.when |= context.when;
    known.reach.isInModel |= pace.isInModel;
    if (known.guess && known.guess != record.spotOf(root->node))
      known.guess = {};
    return;
  }
  events.push_back(
      {.what = note.what,
       .node = record.spotOf(note.node),
       .subject = record.spotOf(note.subject),
       .name = note.name.str(),
       .amount = note.amount,
       .cause = note.origin.cause,
       .origin = record.spotOf(note.origin.at),
       .reach = note.what < Event::Decides ? reachOf(pace) : Reach{.trains = pace.trains},
       .framework = framework,
       .when = context.when,
       .place = note.place,
       .guess = isGuess ? record.spotOf(root->node) : Spot()});
  if (note.origin.isData() && note.origin.at && note.origin.at->exists())
    events.back().reach.source = record.spotAround(*note.origin.at);
  if (note.within) {
    events.back().reach.function = record.spotOf(note.within->node);
    events.back().reach.own = {};
  }
  if ((note.what == Event::Branch || note.what == Event::Sized) && note.origin.isData() &&
      !note.node->contains(*note.origin.at) && !context.doubt)
    emit({.what = Event::Decides,
          .node = note.origin.at,
          .subject = note.node,
          .origin = {note.origin.cause},
          .pace = pace});
}

Origin Solver::fresh(Origin::Cause cause, const Node &at) const {
  return context.pace.isRare() ? Origin() : Origin{cause, &at};
}

Origin Solver::read(Event::What what, const Node &at, const Argument &tensor, StringRef name) {
  if (tensor.value.place == Place::Host && context.calledRoot && isInStep())
    emit({Event::OnHost, &at, context.calledRoot});
  if (tensor.value.place == Place::Host ||
      !tensor.value.is(Type::Tensor, Type::MaybeTensor, Type::Unknown))
    return tensor.value.number;
  // What is printed when a test of the data says so belongs to that test.
  if (!context.pace.isStep() || (what == Event::Print && context.isDecidedByData))
    return {};
  // A helper that builds targets element by element takes them from data that is on the host too.
  if (what == Event::Read && tensor.value.place == Place::Unknown &&
      tensor.node->is(Kind::Subscript) && frame->unit.language == Language::Cxx &&
      sites.size() > context.pace.depth && fillsHostTensor(*frame))
    return {};
  activity.waits = true;
  const Pace &pace = context.pace;
  if (what == Event::Copy && pace.predicts && !pace.isInModel && !pace.isInner &&
      !tensor.value.isScalar())
    emit({Event::Needed, &at});
  emit({.what = what,
        .node = &at,
        .subject = tensor.node,
        .name = name,
        .place = tensor.value.place});
  return {what == Event::Copy ? Origin::Copied : Origin::Read, &at};
}

} // namespace tidy::source
