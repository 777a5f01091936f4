// Finds the loops whose every trip is a step, and carries values round a loop. A generator's loop
// and the loop that takes its items run in turn, so if one is over steps, both are.
#include "passes/source/solve/Solver.h"

#include "llvm/ADT/SmallSet.h"

namespace tidy::source {
namespace {

Value countedBy(ValueStore &store, const Value &source, Origin origin) {
  return store.mapLeaves(store.nextOf(source), [&](Value leaf) {
    if (leaf.number == Origin{Origin::Index, nullptr})
      leaf.number = origin;
    return leaf;
  });
}

Value carried(Value value) {
  if (value.extent.cause == Origin::Joined)
    value.extent.cause = Origin::Carried;
  return value;
}

bool yieldsItself(const Node &loop) {
  return findWithin(loop, [&](const Node &node) {
    return node.is(Kind::Yield) && findAround(node, std::mem_fn(&Node::isLoop)) == &loop;
  });
}

bool yieldsSteps(const Value &source) { return source.generator && source.generator->yieldsSteps; }

/// `i += n`, `++i` or `i = i + n`.
bool advances(const Node &change) {
  const bool isUpdate = change.is(Kind::AugAssign);
  const Node &sum = isUpdate ? change : change[1];
  return (isUpdate ||
          (change.is(Kind::Assign) && sum.is(Kind::Binary) && areSame(sum[0], change[0]))) &&
         isOneOf(sum.word(), {"+", "-"}) &&
         (sum[1].is(Kind::Number) || sum[1].declared == Declared::Integer);
}

} // namespace

/// A variable that a loop changes is no constant in any trip, and one that it advances counts them.
void Solver::forgetConstants(const Node &loop, Origin counts) {
  forEachWithin(loop, [&](const Node &node) {
    const Variable *variable = node.is(Kind::Name) ? frame->unit.variableOf(node) : nullptr;
    if (!variable || !(isTarget(node) || node.has(ByReference)) ||
        (loop.is(Kind::While) && loop[3].contains(node)) ||
        &frame->unit.scopeOf(*variable) != &frame->scope || (*frame)[*variable].is(Type::Unset))
      return;
    Value value = (*frame)[*variable];
    const bool isCounter = value.is(Type::Number) && advances(node.up()) &&
                           findAround(node, std::mem_fn(&Node::isLoop)) == &loop;
    if (!isCounter && !value.isExact)
      return;
    if (isCounter) {
      value.number = value.number.with(counts);
      value.constant.reset();
    }
    value.isExact = false;
    value.holds = value.fails = always;
    frame->set(*variable, value);
  });
}

uint64_t Solver::runTrip(const Node &loop, const Value &source, Origin counts) {
  const llvm::SaveAndRestore start(frame->tripStart, frame->mark());
  const llvm::SaveAndRestore outerJumps(frame->atJumps, Frame::Changes());
  if (loop.is(Kind::For))
    bind(loop[0], countedBy(store, source, counts));
  else if (loop[0].exists())
    noteBranch(loop, loop[0], truthOf(loop[0]).number, true);
  execute(loop.body());
  execute(loop[4]);
  Frame::Changes changes = frame->rewind(frame->tripStart);
  if (&loop == context.pace.cause)
    for (Frame::Changes *some : {&changes, &frame->atJumps})
      for (Value &value : llvm::make_second_range(*some))
        value = store.mapLeaves(value, carried);
  SmallVector<std::pair<const Variable *, uint64_t>> before;
  for (const Variable *variable : llvm::make_first_range(changes))
    if (!(*frame)[*variable].is(Type::Unset))
      before.emplace_back(variable, (*frame)[*variable].outline());
  merge(changes, {});
  for (const auto &jump : frame->atJumps)
    merge({jump}, {});
  // After `for (auto &t : tensors) t = t.cpu();` they have all moved.
  if (const Variable *item = loop.is(Kind::For) ? frame->unit.variableOf(loop[0]) : nullptr;
      item && loop[0].has(ByReference) && item->bindings > 1)
    replace(loop[1], store.listOf((*frame)[*item]));
  uint64_t learnt = 0;
  for (const auto &[variable, outline] : before)
    if (const uint64_t now = (*frame)[*variable].outline(); now != outline)
      learnt = mixed(learnt, variable, now);
  return learnt;
}

/// A value may take several trips to get to its use.
void Solver::runTrips(const Node &loop, const Value &source, Origin::Cause counts) {
  forgetConstants(loop, {counts, &loop});
  llvm::SmallSet<uint64_t, 4> seen;
  seen.insert(0);
  while (seen.insert(runTrip(loop, source, {counts, &loop})).second && !context.isTrial &&
         mayFollow(loop))
    ;
}

void Solver::noteSteps(const Node &loop) {
  noteRoot(loop, context.pace.trains ? "a training loop" : "a loop that runs a model");
  if (!context.pace.trains && among<"loads-data">(frame->scope.name()))
    round.rollouts.insert(record.spotOf(&loop));
}

void Solver::runSteps(const Node &loop, const Value &source, const Activity &body) {
  const llvm::SaveAndRestore outside(context);
  const llvm::SaveAndRestore own(activity, Activity());
  context.pace = stepAt(loop);
  context.pace.trains = body.trains();
  context.pace.predicts = !body.trains() && !body.findsLoss;
  context.isInRareArm = false;
  context.opening = {regionOfStep(body)};
  noteSteps(loop);
  runTrips(loop, source, Origin::Counter);
  feedSteps(source, loop);
  emit({.what = Event::StepLoop,
        .node = &loop,
        .subject = body.update,
        .name = source.is(Type::Loader) ? "loader" : "",
        .place = source.place});
  // With no update, nothing carries over from a step whose result is read.
  round.summary.events.back().endsStep =
      body.endsStep || activity.endsStep || (!body.update && activity.waits);
  if (source.is(Type::Loader) && source.maker)
    emit({Event::Feeds, source.maker});
}

/// An update after an inner loop of updates only flushes what is left, and a loop that only runs
/// the model, around another loop of steps, is over epochs, unless it acts in an environment.
bool Solver::takesSteps(const Activity &body, const Value &source) const {
  return !isInTest() && (body.findsGradients || (body.update && !body.holdsUpdates) ||
                         (body.stepsEnvironment && body.holdsSteps && !body.holdsUpdates) ||
                         ((body.runsModel || yieldsSteps(source)) && !body.holdsSteps));
}

bool Solver::executeLoop(const Node &loop) {
  const bool isFor = loop.is(Kind::For);
  if (!isFor)
    execute(loop[3]);
  const Value source = isFor ? iteratorOf(evaluate(loop[1]), loop[1]) : Value();
  if (!context.pace.isRare()) {
    if (isFor)
      noteBranch(loop, loop[1], source.extent, true);
    const llvm::SaveAndRestore inner(context.pace.isInner, true);
    runTrips(loop, source, Origin::Index);
  } else if (frame->feedsSteps && yieldsItself(loop)) {
    const llvm::SaveAndRestore fed(context.pace, stepAt(loop));
    runTrips(loop, source, Origin::Counter);
    feedSteps(source, loop);
  } else {
    const Activity before = std::exchange(activity, {});
    const size_t start = frame->mark();
    {
      const llvm::SaveAndRestore trial(context.isTrial, true);
      runTrips(loop, source, Origin::Index);
    }
    const Activity body = std::exchange(activity, before);
    const bool isSteps =
        takesSteps(body, source) &&
        !isNamedIn(record.options.removedRoots, frame->scope.isFunction() ? frame->scope : *root);
    // Another file's own task sees what such a loop does.
    const bool isPlainElsewhere = &frame->unit != &home && !isSteps && !body.holdsSteps;
    if (!context.isTrial && !isPlainElsewhere) {
      frame->rewind(start);
      const bool isMain = framework == use.main;
      const llvm::SaveAndRestore unchanged(activity);
      if (isSteps && (body.showsFramework || (isMain && !record.takenLoops.contains(&loop)))) {
        if (!isMain)
          record.takenLoops.insert(&loop);
        runSteps(loop, source, body);
      } else {
        runTrips(loop, source, body.holdsSteps ? Origin::Schedule : Origin::Index);
      }
    }
    activity.holdsSteps |= isSteps || body.holdsSteps;
    activity.holdsUpdates |= body.update || body.holdsUpdates;
    activity.usesDevice |= body.usesDevice;
  }
  execute(loop[isFor ? 3 : 2]);
  return true;
}

Value Solver::runClauses(const Node &comprehension, const Value &source, Origin::Cause counts) {
  const size_t start = frame->mark();
  bind(comprehension[1][0], countedBy(store, source, {counts, &comprehension}));
  for (const Node &clause : comprehension.children().drop_front(2))
    if (clause.is(Kind::IfClause)) {
      noteBranch(clause, clause[0], truthOf(clause[0]).number, false);
      narrow(clause[0], true);
    } else {
      bind(clause[0], store.nextOf(evaluate(clause[1])));
    }
  Value items = store.listOf(evaluate(comprehension[0]));
  items.isDict = comprehension[0].is(Kind::Pair);
  items.isList = comprehension.word() == "[";
  frame->rewind(start);
  return items;
}

Value Solver::comprehend(const Node &node) {
  const Value source = iteratorOf(evaluate(node[1][1]), node[1][1]);
  bool isSteps = false;
  Region region = Region::Presumed;
  if (context.pace.isRare() && !context.isTrial &&
      (yieldsSteps(source) ||
       findWithin(node[0], [](const Node &part) { return part.is(Kind::Call); }))) {
    const llvm::SaveAndRestore trial(context.isTrial, true);
    const llvm::SaveAndRestore own(activity, Activity());
    runClauses(node, source, Origin::Index);
    isSteps = takesSteps(activity, source) && !activity.holdsSteps &&
              (activity.showsFramework || framework == use.main);
    region = activity.entersRegion ? Region::Outside : region;
  }
  const llvm::SaveAndRestore outside(context);
  if (!isSteps) {
    context.pace.isInner = true;
    return runClauses(node, source, Origin::Index);
  }
  context.pace = stepAt(node);
  context.opening = {region};
  noteSteps(node);
  feedSteps(source, node);
  Value items = runClauses(node, source, Origin::Counter);
  activity.holdsSteps = true;
  if (node.word() == "(")
    items.generator = new (store.memory) Generator{.yieldsSteps = true};
  return items;
}

void Solver::yield(const Node &node) {
  Value item = evaluate(node[0]);
  const Node *cause = context.pace.cause;
  frame->yields = true;
  frame->yieldsSteps |= isInStep() && cause && cause->isLoop() && cause->contains(node);
  if (node.word() == "from") {
    frame->yieldsSteps |= yieldsSteps(item);
    if (frame->feedsSteps)
      feedSteps(item, node);
    item = store.itemOf(item);
  }
  frame->returned = store.join(frame->returned, store.listOf(item));
}

Value Solver::iteratorOf(const Value &value, const Node &at) {
  if (!value.is(Type::Object) || !value.scope || derivesFrom(value, [](StringRef name) {
        return name.contains_insensitive("dataset") || name.contains_insensitive("sampler");
      }))
    return value;
  const std::optional<Value> method = memberOf(value, "__iter__");
  if (!method || !method->is(Type::Function))
    return value;
  const Value iterator = callValue(*method, {&at});
  return iterator.generator ? iterator : value;
}

void Solver::feedSteps(const Value &source, const Node &at) {
  if (!source.generator || !source.generator->function || context.isTrial)
    return;
  const llvm::SaveAndRestore once(context.pace, Pace());
  const llvm::SaveAndRestore unchanged(activity);
  enter(*source.generator->function, source.generator->parameters, at, true);
}

} // namespace tidy::source
