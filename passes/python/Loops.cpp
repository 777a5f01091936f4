// Finds the loops whose every trip is a step, and carries values round a loop.

#include "passes/python/Interpreter.h"

#include "llvm/ADT/SmallSet.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

Value countedBy(ValueStore &store, const Value &source, Origin origin) {
  return store.mapLeaves(store.nextOf(source), [&](Value leaf) {
    if (leaf.number == Origin{Origin::Index, nullptr})
      leaf.number = origin;
    return leaf;
  });
}

bool yieldsItself(const Node &loop) {
  return findWithin(loop, [&](const Node &node) {
    return node.is(Kind::Yield) &&
           findAround(node, [](const Node &above) { return above.isLoop(); }) == &loop;
  });
}

bool yieldsSteps(const Value &source) { return source.generator && source.generator->yieldsSteps; }

} // namespace

size_t Interpreter::runBody(const Node &loop, const Value &source, Origin::Cause counts) {
  const size_t start = frame->mark();
  if (loop.is(Kind::While)) {
    noteBranch(loop, loop[0], truthOf(loop[0]).number, true);
    execute(loop[1]);
  } else {
    bind(loop[0], countedBy(store, source, {counts, &loop}));
    execute(loop[2]);
  }
  const Frame::Changes changes = frame->rewind(start);
  llvm::SmallVector<std::pair<StringRef, llvm::hash_code>> before;
  for (const StringRef name : llvm::make_first_range(changes))
    if (const Value *value = frame->find(name))
      before.emplace_back(name, value->outline());
  merge(changes, {});
  size_t learnt = 0;
  for (const auto &[name, outline] : before)
    if (const llvm::hash_code now = frame->find(name)->outline(); now != outline)
      learnt = llvm::hash_combine(learnt, name, now);
  return learnt;
}

Interpreter::Work Interpreter::tryBody(const Node &loop, const Value &source,
                                       Origin::Cause counts) {
  const bool isNested = context.isTrial;
  const llvm::SaveAndRestore trial(context.isTrial, true);
  const llvm::SaveAndRestore own(work, Work());
  // A value may take several trips to get to its use. Within a trial, the outer loop repeats.
  llvm::SmallSet<size_t, 4> seen;
  seen.insert(0);
  bool hasLearnt = false;
  do
    hasLearnt = seen.insert(runBody(loop, source, counts)).second;
  while (hasLearnt && !isNested && mayFollow(loop));
  return work;
}

void Interpreter::runSteps(const Node &loop, const Value &source, const Work &body) {
  const llvm::SaveAndRestore hot(context.heat, Heat{Heat::Step, &loop});
  const llvm::SaveAndRestore own(work);
  tryBody(loop, source, Origin::Counter);
  runBody(loop, source, Origin::Counter);
  feedSteps(source, loop);

  const auto known =
      llvm::find_if(program.loops, [&](const StepLoop &other) { return other.node == &loop; });
  if (known == program.loops.end())
    program.loops.push_back(
        {&loop, body.update, body.update || body.findsGradients, body.endsStep, source});
  else if (!known->source.is(Type::Loader) || source.place == Place::Device)
    known->source = source;
}

void Interpreter::executeLoop(const Node &loop) {
  const bool isFor = loop.is(Kind::For);
  const Value source = isFor ? iteratorOf(evaluate(loop[1]), loop[1]) : Value();
  if (context.heat.level != Heat::Cold) {
    if (isFor && source.extent.isData())
      noteBranch(loop, loop[1], source.extent, true);
    const llvm::SaveAndRestore inner(context.heat.isInner, true);
    if (!context.isTrial)
      tryBody(loop, source, Origin::Index);
    runBody(loop, source, Origin::Index);
  } else if (frame->feedsSteps && yieldsItself(loop)) {
    const llvm::SaveAndRestore hot(context.heat, Heat{Heat::Step, &loop});
    runBody(loop, source, Origin::Counter);
    feedSteps(source, loop);
  } else {
    const bool isOverEpochs = isFor && hasPart(loop[0].text, {"epoch"});
    const Origin::Cause counts = isOverEpochs ? Origin::Schedule : Origin::Index;
    const Work body = tryBody(loop, source, counts);
    // A test's loop is over its cases. An update after an inner loop of updates only flushes what
    // is left.
    const bool isSteps =
        !isInTest() && (body.findsGradients || (body.update && !body.holdsUpdates) ||
                        ((body.runsModel || yieldsSteps(source)) && !body.holdsSteps));
    work.holdsSteps |= isSteps || body.holdsSteps;
    work.holdsUpdates |= body.update || body.holdsUpdates;
    const bool isOwn = body.showsFramework || (program.isMain() && !takenLoops.contains(&loop));
    if (!context.isTrial && isSteps && isOwn) {
      runSteps(loop, source, body);
    } else if (!context.isTrial) {
      const llvm::SaveAndRestore own(work);
      runBody(loop, source, counts);
    }
  }
  execute(loop[isFor ? 3 : 2]);
}

Value Interpreter::runClauses(const Node &comprehension, const Value &source,
                              Origin::Cause counts) {
  const size_t start = frame->mark();
  bind(comprehension[1][0], countedBy(store, source, {counts, &comprehension}));
  for (const Node *clause : comprehension.children.drop_front(2))
    if (clause->is(Kind::IfClause))
      noteBranch(*clause, (*clause)[0], truthOf((*clause)[0]).number, false);
    else
      bind((*clause)[0], store.nextOf(evaluate((*clause)[1])));
  Value items = store.listOf(evaluate(comprehension[0]));
  items.isDict = comprehension[0].is(Kind::Pair);
  frame->rewind(start);
  return items;
}

Value Interpreter::comprehend(const Node &node) {
  const Value source = iteratorOf(evaluate(node[1][1]), node[1][1]);
  bool isSteps = false;
  if (context.heat.level == Heat::Cold && !context.isTrial && !isInTest()) {
    const llvm::SaveAndRestore trial(context.isTrial, true);
    const llvm::SaveAndRestore own(work, Work());
    runClauses(node, source, Origin::Index);
    isSteps = (work.runsModel || work.findsGradients || work.update || yieldsSteps(source)) &&
              !work.holdsSteps && (work.showsFramework || program.isMain());
  }
  const llvm::SaveAndRestore outside(context.heat);
  if (!isSteps) {
    context.heat.isInner = true;
    return runClauses(node, source, Origin::Index);
  }
  context.heat = {Heat::Step, &node};
  feedSteps(source, node);
  Value items = runClauses(node, source, Origin::Counter);
  if (node.text.starts_with("("))
    items.generator = new (store.memory) Generator{.yieldsSteps = true};
  return items;
}

} // namespace tidy::python
