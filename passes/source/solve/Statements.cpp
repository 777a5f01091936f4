#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

bool isMainGuard(const Node &statement) {
  return statement.is(Kind::If) && statement[0][0].word() == "__name__";
}

/// `if (n > longest) longest = n;`, in a loop.
bool keepsLargest(const Node &assignment) {
  const Node &guard = statementOf(assignment).up().up();
  const Node &test = assignment[1].is(Kind::Conditional) ? assignment[1][0] : guard[0];
  return (guard.is(Kind::If) || assignment[1].is(Kind::Conditional)) && test.is(Kind::Compare) &&
         isOneOf(test.word(), {"<", ">", "<=", ">="}) && mentions(test, assignment[0]) &&
         findAround(assignment, std::mem_fn(&Node::isLoop));
}

bool isSelf(const Node &node) {
  return node.is(Kind::Name) && isOneOf(node.word(), {"self", "this"});
}

} // namespace

bool Solver::execute(const Node &statement) {
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  switch (statement.kind) {
  case Kind::Block:
    return executeBlock(statement.children());
  case Kind::If:
    return (isMainGuard(statement) && &frame->unit != &home) || executeIf(statement);
  case Kind::With:
    return executeWith(statement);
  case Kind::Try:
    return executeTry(statement);
  case Kind::Switch:
    return executeSwitch(statement);
  case Kind::For:
  case Kind::While:
    return executeLoop(statement);
  case Kind::Return:
    frame->returned = store.join(frame->returned, evaluate(statement[0]));
    return false;
  case Kind::Break:
  case Kind::Continue:
    for (size_t index = frame->tripStart; index < frame->mark(); ++index)
      frame->atJumps.emplace_back(frame->trail[index].first, (*frame)[*frame->trail[index].first]);
    return false;
  case Kind::Assert:
    executeAssert(statement);
    return true;
  case Kind::Function:
    noteFreshDefinition(statement);
    if (const Variable *variable = frame->scope.find(statement.word());
        variable && variable->bindings > 1 && variable->imported.empty())
      frame->set(*variable, functionValue(frame->unit.openedBy(statement)));
    return true;
  case Kind::Class: {
    noteBreak(statement, "class-definition");
    if (&frame->unit != &home)
      return true;
    const llvm::SaveAndRestore inClass(frame, &frameOf(frame->unit.openedBy(statement)));
    execute(statement[1]);
    return true;
  }
  case Kind::Raise:
  case Kind::Delete:
  case Kind::Statement: {
    const llvm::SaveAndRestore once(context.pace,
                                    statement.is(Kind::Raise) ? Pace() : context.pace);
    for (const Node &expression : statement.children())
      evaluate(expression);
    return !statement.is(Kind::Raise);
  }
  case Kind::Import:
    if (statement.up().up().is(Kind::Try) && &statement.up().up()[0] == &statement.up())
      noteBreak(statement, "failed-import");
    executeImport(statement);
    return true;
  default:
    return true;
  }
}

bool Solver::executeBlock(ArrayRef<Node> statements) {
  const llvm::SaveAndRestore whole(context);
  for (const Node &statement : statements) {
    const bool wasRare = context.isInRareArm;
    // What follows the end of a module or a class is still there to be called.
    if (!execute(statement) && frame->scope.isFunction())
      return false;
    noteCaptureBound(statement);
    // `if step % 100: continue` leaves the rest of the block to a rare step.
    if (context.isInRareArm && !wasRare) {
      context.isInRareArm = false;
      return executeRarely([&] { return executeBlock({&statement + 1, statements.end()}); });
    }
    if (context.when == 0)
      context.pace = {};
  }
  return statements.empty() || !statements.back().is(Kind::Raise, Kind::Break, Kind::Continue);
}

void Solver::executeAssert(const Node &statement) {
  const llvm::SaveAndRestore outside(context.pace, isInTest() ? Pace() : context.pace);
  truthOf(statement[0]);
  context.pace = {};
  evaluate(statement[1]);
}

/// An import takes the place of what its name held, as after `torch = None`.
void Solver::executeImport(const Node &statement) {
  for (const Node &item : statement.children().drop_front())
    if (const Variable *variable = frame->unit.variableOf(item[0]);
        variable && variable->bindings > 1 && &frame->unit.scopeOf(*variable) == &frame->scope &&
        !(*frame)[*variable].is(Type::Unset))
      frame->set(*variable, declaredValue(*variable, frame->unit));
}

bool Solver::executeWith(const Node &statement) {
  const llvm::SaveAndRestore outside(context);
  for (const Node &item : statement.children().drop_back()) {
    const Node &manager = item.is(Kind::Assign) ? item[1] : item;
    const Value value = evaluate(manager);
    for (const StringRef name : {"__enter__", "__exit__"})
      callSpecial(value, name, {&manager});
    if (item.is(Kind::Assign))
      bind(item[0],
           value.is(Type::Loader, Type::Container, Type::Object) ? value : Value::unknown());
    context.isInStrategy |=
        manager.calleeName().contains("scope") || manager.word().contains("scope");
    context.skipsGradients |= among<"no-gradients">(manager.calleeName());
    if (value.is(Type::Object) && value.path.ends_with("Lock"))
      noteBreak(manager, "with-lock");
    if (isTorch() && value.is(Type::Object) && roleOf(value.path) == Role::Capture)
      beginCapture(manager, statement.last());
    if (among<"runs-eagerly">(manager.calleeName()))
      context.pace = {};
  }
  return execute(statement.last());
}

bool Solver::executeTry(const Node &statement) {
  const bool alwaysThrows = statement[0].last().is(Kind::Raise) && statement[0].count > 0 &&
                            !findWithin(statement[0], [](const Node &part) {
                              return part.is(Kind::Return, Kind::Continue, Kind::Break);
                            });
  const size_t start = frame->mark();
  bool goesOn = execute(statement[0]);
  // A handler may start anywhere, so nothing that the block sets is certain.
  for (const auto &[variable, value] : frame->rewind(start)) {
    Value loose = value;
    loose.isExact = false;
    if (loose.holds == 0 || loose.fails == 0)
      loose.holds = loose.fails = always;
    frame->set(*variable, loose);
  }
  for (const Node &part : statement.children().drop_front()) {
    if (part.is(Kind::Block)) {
      execute(part);
      continue;
    }
    const Value returned = frame->returned;
    const size_t before = frame->mark();
    bind(part[1], Value::unknown());
    const Node &last = part[2].last();
    const bool isExpected =
        namesAny(part[0], among<"expected-exceptions">) && !last.is(Kind::Raise, Kind::Break);
    const llvm::SaveAndRestore doubt(context.doubt,
                                     isExpected && !alwaysThrows ? &part : context.doubt);
    const bool recovers = alwaysThrows || isExpected
                              ? execute(part[2])
                              : executeRarely([&] { return execute(part[2]); });
    const Frame::Changes changes = frame->rewind(before);
    // What a failure falls back on says nothing of the usual step.
    if (recovers && (alwaysThrows || isExpected || !context.pace.isStep()))
      merge(changes, {});
    if (returned.type > Type::None && !isExpected)
      frame->returned = returned;
    goesOn |= recovers;
  }
  return goesOn;
}

bool Solver::executeSwitch(const Node &statement) {
  const Value subject = truthOf(statement[0]);
  noteBranch(statement, statement[0], subject.number, true);
  for (const Node &arm : statement.children().drop_front()) {
    if (arm[0].exists())
      noteBranch(arm, arm[0], truthOf(arm[0]).number, true);
    const size_t start = frame->mark();
    if (subject.odds == Odds::RarelyFalse && arm.word() != "default")
      executeRarely([&] { return execute(arm[1]); });
    else
      execute(arm[1]);
    merge(frame->rewind(start), {});
  }
  return true;
}

void Solver::merge(const Frame::Changes &one, const Frame::Changes &other) {
  auto current = [&](const Variable *variable) {
    const Value &value = (*frame)[*variable];
    // An attribute that one path leaves alone holds there what it held before.
    if (value.is(Type::Unset) && !variable->first && !variable->usage.isShared)
      return Value::unknown();
    return value.is(Type::Unset) ? declaredValue(*variable, frame->unit) : value;
  };
  llvm::SmallDenseMap<const Variable *, const Value *, 8> second;
  for (const auto &[variable, value] : other)
    second[variable] = &value;
  auto both = [&](const Variable *variable, const Value &value, const Value *alternative) {
    const bool isAttribute = !variable->first && !variable->usage.isShared;
    // Its field knows of both paths.
    frame->set(*variable, isAttribute && !alternative && (*frame)[*variable].is(Type::Unset)
                              ? Value()
                              : store.join(value, alternative ? *alternative : current(variable)));
  };
  for (const auto &[variable, value] : one) {
    both(variable, value, second.lookup(variable));
    second.erase(variable);
  }
  for (const auto &[variable, value] : other)
    if (second.contains(variable))
      both(variable, value, nullptr);
}

Value Solver::assign(const Node &assignment) {
  const Node &target = assignment[0];
  const Node &source = assignment[1];
  if (!source.exists() && !assignment.has(Declares))
    return {};
  const llvm::SaveAndRestore once(context.pace, assignment.has(Once) ? Pace() : context.pace);
  Value value = evaluate(source);
  if (value.isSize && value.is(Type::Number) && keepsLargest(assignment))
    value.number = value.number.with(fresh(Origin::Longest, assignment));
  if (source.is(Kind::Binary) && isOneOf(source.word(), {"+", "-"}) && areSame(source[0], target) &&
      value.is(Type::Number) && noteCounter(assignment, value, evaluate(source[1])))
    value = {
        .type = Type::Number, .element = value.element, .number = {Origin::Counter, &assignment}};
  bind(target, value);
  noteReset(assignment);
  noteRebinding(assignment, value);
  // A field outlives the call, so it grows with each.
  if (target.is(Kind::Attribute) && isSelf(target[0]) &&
      value.extent == Origin{Origin::Joined, &source} && value.isOnDevice() &&
      llvm::any_of(source.argument(0).children(),
                   [&](const Node &part) { return areSame(part, target); }))
    emit({Event::Growth, &source});
  return value;
}

Value Solver::augment(const Node &assignment) {
  const Node &target = assignment[0];
  const Value change = evaluate(assignment[1]);
  const Value selected = Value::tensor(Place::Unknown);
  const Value old = target.is(Kind::Subscript) ? subscript(target, &selected) : evaluate(target);
  Value value = combine(assignment, assignment.word(), old, change);
  if (noteCounter(assignment, old, change))
    value.number = value.number.with({Origin::Counter, &assignment});
  // A number cannot change in place.
  if (old.is(Type::Number))
    noteRebinding(assignment, value);
  value.constant.reset();
  value.isExact = false;
  if (!target.is(Kind::Subscript) && target.is(Kind::Name, Kind::Attribute))
    bind(target, value);
  return value;
}

} // namespace tidy::source
