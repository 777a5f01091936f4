// Which arms of a branch run on every step.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

/// Whether the block ends the loop or the program, and so runs at most once.
bool endsTheRun(const Node &block, const Node *stepLoop) {
  const Node &last = block.last();
  if (last.is(Kind::Raise) ||
      (last.is(Kind::Statement) && isOneOf(last[0].calleeName(), {"exit", "quit"})))
    return true;
  if (!last.is(Kind::Break, Kind::Return))
    return false;
  const Node *left =
      findAround(block, [](const Node &node) { return node.isLoop() || node.is(Kind::Switch); });
  return left && left == stepLoop;
}

bool isBlank(const Node &value) {
  return isOneOf(value.word(), {"None", "False"}) || literalNumber(value) == 0;
}

/// Whether the statement sets a latch back, so that its branch is taken again.
bool reopens(const Node &assignment, const Node &latch) {
  if (!assignment.is(Kind::Assign) || !areSame(assignment[0], latch[0]))
    return false;
  const bool closesBlank = latch.is(Kind::Assign) && isBlank(latch[1]);
  return assignment[1].is(Kind::Constant, Kind::Number) && isBlank(assignment[1]) != closesBlank;
}

/// Whether a statement that runs whenever the branch does, in the same step, undoes the latch.
bool alwaysReopens(const Node &branch, const Node &latch, const Node *loop) {
  return findAround(branch, [&](const Node &block) {
    if (!block.is(Kind::Block) || (loop && loop->contains(branch) && !loop->contains(block)))
      return false;
    for (const Node &statement : block.children()) {
      if (statement.is(Kind::Statement) && reopens(statement[0], latch))
        return true;
      if (findWithin(statement, [](const Node &part) {
            return part.is(Kind::Return, Kind::Continue, Kind::Break);
          }))
        break;
    }
    return false;
  });
}

/// Whether this change to what the condition reads shuts the branch, for later steps.
bool shutsBranch(const Node &change, const Node &branch, const Value &condition) {
  const Node &changed = change[0];
  // A timer moves on. An average that is set from data, or a flag, leaves the branch open.
  if (change.is(Kind::AugAssign))
    return change.word() == "+" && !condition.number.isData() && branch[0].is(Kind::Compare) &&
           !isOneOf(branch[0].word(), {"==", "!="}) && !change[1].is(Kind::Number);
  if (!condition.number.isData())
    return !(changed.declared == Declared::Bool && !change[1].is(Kind::Constant));
  return !mentions(change[1], changed) && !change[1].is(Kind::Compare, Kind::Boolean) &&
         changed.declared != Declared::Tensor &&
         (changed.declared != Declared::Bool || change[1].is(Kind::Constant));
}

/// Lazy set-up, a timer or a new best: the assignment by which a branch shuts itself off; or null.
const Node *latchOf(const Node &branch, const Value &condition, const Unit &unit,
                    const Node *loop) {
  if (branch[2].exists() && unit.language == Language::Python)
    return nullptr;
  return findWithin(branch[1], [&](const Node &change) {
    const bool isFilled = change.is(Kind::Call) && isOneOf(change.calleeName(), {"fill_", "zero_"});
    const Node &changed = isFilled ? change[0][0] : change[0];
    if (!(isFilled || change.is(Kind::Assign, Kind::AugAssign)) ||
        !changed.is(Kind::Name, Kind::Attribute) || !mentions(branch[0], changed) ||
        (!isFilled &&
         (!shutsBranch(change, branch, condition) || alwaysReopens(branch, change, loop))))
      return false;
    const Variable *variable = changed.is(Kind::Name) ? unit.variableOf(changed) : nullptr;
    if (!variable)
      return changed.is(Kind::Attribute) &&
             (isOneOf(changed[0].word(), {"self", "this"}) || changed[0].declaredClass != 0);
    if (&unit.scopeOf(*variable) != &unit.around(branch))
      return true;
    return loop && loop->isLoop() && loop->contains(branch) &&
           !findWithin(loop->body(), [&](const Node &other) {
             return areSame(other, changed) && isTarget(other) && !branch.contains(other) &&
                    !other.up().is(Kind::AugAssign);
           });
  });
}

bool isOptionalParameter(const Node &name, const Unit &unit) {
  const Variable *variable = unit.variableOf(name);
  return variable && variable->first && variable->first->up().is(Kind::Parameter) &&
         variable->first->up()[1].word() == "None";
}

/// `x.any()` or `x.sum() > 0`. Only a tensor or an array has these methods.
bool testsReduction(const Node &test, const Unit &unit) {
  const Node &call = test.is(Kind::Compare) && !test.word().starts_with("is") ? test[0] : test;
  return isOneOf(call.calleeName(), {"all", "any", "max", "mean", "min", "sum"}) &&
         call.count == 1 && call[0].is(Kind::Attribute) &&
         !isOneOf(call[0][0].word(), {"self", "cls"}) && unit.pathOf(call[0]).empty();
}

Odds opposite(Odds odds) {
  return odds == Odds::Even ? odds
                            : (odds == Odds::RarelyTrue ? Odds::RarelyFalse : Odds::RarelyTrue);
}

Conditions runsWhen(const Value &condition, bool holds) {
  return holds ? condition.holds : condition.fails;
}
bool isRuledOut(const Value &condition, bool holds) {
  return condition.isExact && runsWhen(condition, holds) == 0;
}
bool isSeldom(const Value &condition, bool holds) {
  return condition.odds == (holds ? Odds::RarelyTrue : Odds::RarelyFalse);
}

} // namespace

bool Solver::savesCheckpoint(const Node &block, const Unit &unit, bool followsCalls) {
  if (const auto [known, isNew] = checkpointers.try_emplace({&block, followsCalls}); !isNew)
    return known->second;
  bool saves = false;
  for (const Node &statement : block.children()) {
    const Node &call = statement[0];
    if (!statement.is(Kind::Statement) || !call.is(Kind::Call))
      continue;
    if (call.calleeName().contains("save") && roleOf(unit.pathOf(call[0])) == Role::Save) {
      // One tensor is no checkpoint, though a branch that saves one is for saving.
      saves |= followsCalls || call.argument(0).declared != Declared::Tensor;
    } else if (followsCalls && call[0].has(Resolved)) {
      const Value callee = linked(unit.symbols[call[0].link - 1].id, false);
      if (callee.scope)
        record.use(*callee.scope);
      saves |= callee.scope && savesCheckpoint((*callee.scope->node)[1], *callee.scope->unit, true);
    }
  }
  return checkpointers[{&block, followsCalls}] = saves;
}

bool Solver::endsInFailure(const Node &block) {
  const Node &callee = block.last()[0][0];
  if (!isInStep() || !block.last().is(Kind::Statement) || !block.last()[0].is(Kind::Call) ||
      !(callee.is(Kind::Name) || !frame->unit.pathOf(callee).empty()))
    return false;
  const Value function = evaluate(callee);
  if (!function.is(Type::Function) || !function.scope)
    return false;
  record.use(*function.scope);
  const Node &body = (*function.scope->node)[1];
  return body.last().is(Kind::Raise) &&
         !findWithin(body, [](const Node &part) { return part.is(Kind::Return); });
}

void Solver::noteReset(const Node &assignment) {
  const Node &target = assignment[0];
  // A cache that is dropped only when it no longer fits is soon left alone.
  if (!isInStep() || context.doubt || !target.is(Kind::Attribute) ||
      !assignment[1].is(Kind::Constant) || assignment[1].word() != "None" ||
      findAround(assignment, [&](const Node &above) {
        return above.is(Kind::If) && mentions(above[0], target);
      }))
    return;
  needsRound |= resets.insert(target.word()).second && latches.contains(target.word());
}

bool Solver::executeRarely(llvm::function_ref<bool()> code) {
  const Activity before = std::exchange(activity, {});
  const size_t start = frame->mark();
  bool goesOn = false;
  {
    const llvm::SaveAndRestore seldom(context);
    context.pace = {};
    context.isInRareArm = true;
    goesOn = code();
  }
  // An update on every Nth batch is gradient accumulation: that is the real step.
  if (!activity.trains()) {
    activity = {};
  } else if (!context.pace.isRare()) {
    frame->rewind(start);
    goesOn = code();
  }
  activity.add(before);
  return goesOn;
}

/// After `isinstance`, a value that is no tensor on this side must not be taken for one.
void Solver::narrow(const Node &condition, bool holds) {
  if (condition.is(Kind::Not))
    return narrow(condition[0], !holds);
  if (condition.is(Kind::Boolean) && (condition.word() == "and") == holds)
    for (const Node &side : condition.children())
      narrow(side, holds);
  const bool asksPlace =
      condition.is(Kind::Attribute) && condition.word() == (holds ? "is_cpu" : "is_cuda");
  const Node &tested = asksPlace ? condition[0] : condition.argument(0);
  const Variable *variable = tested.is(Kind::Name) ? frame->unit.variableOf(tested) : nullptr;
  if (!variable || &frame->unit.scopeOf(*variable) != &frame->scope ||
      !(asksPlace || isOneOf(condition.calleeName(), {"isinstance", "is_tensor"})))
    return;
  Value value = (*frame)[*variable];
  if (!value.is(Type::Tensor, Type::MaybeTensor, Type::Unknown))
    return;
  auto names = [&](std::initializer_list<StringRef> parts) {
    return findWithin(condition[2], [&](const Node &part) {
      return llvm::any_of(parts,
                          [&](StringRef each) { return part.word().contains_insensitive(each); });
    });
  };
  const bool namesTensor =
      condition.calleeName() == "is_tensor" || names({"tensor", "jax", "jnp", "parameter"});
  if (asksPlace)
    value.place = Place::Host;
  else if (namesTensor && holds && isTorch() && !condition[2].is(Kind::Tuple, Kind::Binary))
    value.type = Type::Tensor;
  else if (namesTensor == holds)
    return;
  else if (holds && names({"list", "tuple", "dict"}))
    value = store.listOf(Value::maybeTensor(Place::Unknown));
  else if (holds && isTorch() && condition[2][0].lastName() == "nn")
    value = {Type::Model};
  else if (const Value kind = holds ? evaluate(condition[2]) : Value(); kind.is(Type::Class))
    value = instanceOf(*kind.scope);
  else
    value = {.type = Type::Unknown, .place = Place::Host};
  frame->set(*variable, value);
}

bool Solver::executeArm(const Node &branch, bool holds, const Value &condition) {
  const Node &arm = branch[holds ? 1 : 2];
  narrow(branch[0], holds);
  if (!arm.exists())
    return true;
  const llvm::SaveAndRestore own(context);
  context.when &= runsWhen(condition, holds);
  context.isDecidedByData |= condition.number.isData();
  bool isRare =
      context.when == 0 || (isSeldom(condition, holds) && !context.isWhole) ||
      (arm.is(Kind::Block) && (endsTheRun(arm, context.pace.cause) || endsInFailure(arm)));
  if (!isRare && holds && context.pace.isStep() && !context.isWhole) {
    const Node *latch = latchOf(branch, condition, frame->unit, context.pace.cause);
    const StringRef name = latch && (*latch)[0].is(Kind::Attribute) ? (*latch)[0].word() : "";
    latches.insert(name);
    if (!name.empty() && resets.contains(name))
      context.doubt = &branch;
    else
      isRare = latch || savesCheckpoint(arm, frame->unit, true);
  }
  return isRare ? executeRarely([&] { return execute(arm); }) : execute(arm);
}

bool Solver::executeIf(const Node &branch) {
  execute(branch[3]);
  const Value condition = truthOf(branch[0]);
  const Activity before = std::exchange(activity, {});
  std::array<Frame::Changes, 2> changes;
  std::array<bool, 2> goesOn{};
  for (const size_t side : {0, 1}) {
    const size_t start = frame->mark();
    goesOn[side] = !isRuledOut(condition, side == 0) && executeArm(branch, side == 0, condition);
    changes[side] = frame->rewind(start);
    // What only another kind of device does says nothing of the values here.
    if (runsWhen(condition, side == 0) == 0)
      changes[side].clear();
  }
  // A helper that holds no tensor skips no work of the device by leaving early.
  const bool skipsWork = !(goesOn[0] && goesOn[1]) && condition.number.isData() &&
                         llvm::any_of(frame->values, [](const Value &value) {
                           return value.holdsDeviceTensor() || value.is(Type::Model, Type::Object);
                         });
  {
    // Where a guard settles the test, no data is asked.
    const llvm::SaveAndRestore open(
        context.when, static_cast<Conditions>(context.when & condition.holds & condition.fails));
    noteBranch(branch, branch[0], condition.number, activity.usesDevice || skipsWork);
  }
  if (activity.usesDevice || (context.pace.isInModel && !(goesOn[0] && goesOn[1])))
    noteFrozen(branch, {"", &branch[0], condition});
  activity.add(before);
  if (goesOn[0] == goesOn[1]) {
    merge(changes[0], changes[1]);
    return goesOn[0];
  }
  // The rest of the block is part of the arm that goes on. `executeBlock` sees to that.
  for (const auto &[variable, value] : changes[goesOn[0] ? 0 : 1])
    frame->set(*variable, value);
  if (branch.up().is(Kind::Block)) {
    context.when &= runsWhen(condition, goesOn[0]);
    context.isInRareArm |= isSeldom(condition, goesOn[0]);
  }
  return true;
}

void Solver::noteBranch(const Node &node, const Node &condition, Origin origin, bool steersDevice) {
  noteRandomBranch(condition, origin);
  if (!origin.isData() || isStaged())
    return;
  // Bookkeeping on a number that was read earlier costs nothing more, unless that read is traced.
  if (!steersDevice && !condition.contains(*origin.at))
    return noteBreak(node, origin.cause == Origin::Count ? "branch-on-count" : "branch-on-read",
                     &condition, origin);
  emit({.what = Event::Branch, .node = &node, .subject = &condition, .origin = origin});
  if (!context.pace.isInModel && namesAny(condition, among<"stop-tokens">)) {
    noteNeeded(origin);
    emit({Event::Needed, &node});
  }
}

Value Solver::truthOf(const Node &node) {
  Value value = evaluate(node);
  value = callSpecial(value, "__bool__", {&node}).value_or(value);
  Value truth = Value::ofNumber(value.is(Type::Container) ? value.extent : value.number);
  truth.odds = value.odds;
  if (value.isExact && value.is(Type::None, Type::Number, Type::Text)) {
    const bool holds = value.is(Type::Text) ? !value.path.empty() : value.constant.value_or(0) != 0;
    truth.isExact = true;
    (holds ? truth.fails : truth.holds) = 0;
  } else if (value.is(Type::Number) && !value.constant) {
    truth.holds = value.holds;
    truth.fails = value.fails;
  }
  if (among<"compile-guards">(node.calleeName()) && truth.holds == always) {
    truth.holds = whenCompiled | whenExported;
    truth.fails = always & ~truth.holds;
  }
  // A model is exported to predict.
  if (node.is(Kind::Attribute) && node.word() == "training")
    truth.holds &= ~whenExported;
  if (node.is(Kind::Compare) && node[1].word() == "None" && context.pace.isInModel &&
      among<"labels">(node[0].word()) && isOptionalParameter(node[0], frame->unit))
    (node.word() == "is" ? truth.fails : truth.holds) &= ~whenExported;
  if (node.is(Kind::Name, Kind::Attribute) && !context.pace.isRare() && !truth.isExact &&
      among<"rare-flags">(node.word()))
    truth.holds &= whenGuarded;
  const Variable *variable = frame->unit.variableOf(node);
  if (!statementOf(node).is(Kind::Assert))
    noteHostRead(node, {"", &node, value},
                 value.mayBeTensor() && value.number.cause >= Origin::Random
                     ? "branch-on-host-tensor"
                     : "branch-on-constant-tensor");
  if (context.pace.isInModel && value.is(Type::Unknown, Type::Number) && !value.number.isData() &&
      !statementOf(node).is(Kind::Assert) && testsReduction(node, frame->unit))
    noteBreak(node, "branch-on-buffer", &node);
  if (value.isOnDevice() && !isStaged() && !(variable && variable->usage.asContainer))
    truth.number = read(Event::Read, node, {"", &node, value}, "bool");
  return truth;
}

Value Solver::evaluateUnary(const Node &node) {
  if (node.is(Kind::Not)) {
    Value truth = truthOf(node[0]);
    truth.odds = opposite(truth.odds);
    std::swap(truth.holds, truth.fails);
    if (truth.isExact)
      truth.constant = truth.holds != 0;
    return truth;
  }
  Value value = evaluate(node[0]);
  if (value.constant)
    value.constant = node.word() == "-" ? std::optional(-*value.constant) : std::nullopt;
  value.isExact &= value.constant.has_value();
  // Nobody flips the bits of a tensor of indices.
  if (node.word() == "~" && value.element == Element::Unknown)
    value.element = Element::Bool;
  value.isIndicator = false;
  return value;
}

Value Solver::evaluateBoolean(const Node &node) {
  const bool needsBoth = node.word() == "and";
  const Node *user = &node;
  while (user->up().is(Kind::Boolean))
    user = &user->up();
  const bool isTested =
      node.declared == Declared::Bool ||
      (&user->up()[0] == user && user->up().is(Kind::Not, Kind::IfClause, Kind::Assert, Kind::If,
                                               Kind::While, Kind::Conditional));
  Value left = truthOf(node[0]);
  if (isRuledOut(left, needsBoth)) {
    left.constant = !needsBoth;
    return isTested || needsBoth ? left : Value::unknown();
  }
  const llvm::SaveAndRestore outside(context);
  context.when &= runsWhen(left, needsBoth);
  if (context.when == 0 || isSeldom(left, needsBoth))
    context.pace = {};
  const size_t start = frame->mark();
  narrow(node[0], needsBoth);
  const Value right = isTested ? truthOf(node[1]) : evaluate(node[1]);
  if (const Frame::Changes changes = frame->rewind(start);
      !changes.empty() &&
      findWithin(node[1], [](const Node &part) { return part.is(Kind::Assign); }))
    merge(changes, {});
  // Whatever tests the result may be testing this tensor.
  if (!isTested && needsBoth && right.isOnDevice() && right.element == Element::Bool && isTorch())
    return right;
  if (!isTested && !right.is(Type::Number))
    return right.is(Type::Model, Type::Options, Type::Optimizer, Type::Function, Type::Object) ||
                   (needsBoth && right.mayBeTensor())
               ? store.join(right, Value::unknown())
               : Value::unknown();
  Value truth = Value::ofNumber(left.number.with(right.number));
  truth.holds = needsBoth ? left.holds & right.holds : left.holds | right.holds;
  truth.fails = needsBoth ? left.fails | right.fails : left.fails & right.fails;
  truth.isExact = isTested && right.isExact && (truth.holds == 0 || truth.fails == 0);
  if (truth.isExact)
    truth.constant = truth.holds != 0;
  // `is_compiling() or is_tracing()` is a guard still.
  for (const auto &[guard, other] :
       {std::pair(&std::as_const(left), &right), std::pair(&right, &std::as_const(left))})
    if (!needsBoth && other->odds == Odds::RarelyTrue &&
        (guard->fails & ordinarily) != ordinarily && (guard->holds & whenGuarded) == 0 &&
        !truth.number.isData()) {
      truth.holds = guard->holds;
      return truth;
    }
  // `step % 100 == 0 or is_last` is as rare as its first side.
  const Odds telling = needsBoth ? Odds::RarelyTrue : Odds::RarelyFalse;
  if (left.odds == telling || right.odds == telling)
    truth.odds = telling;
  else if (!truth.number.isData() || left.odds == right.odds)
    truth.odds = std::max(left.odds, right.odds);
  return truth;
}

Value Solver::evaluateConditional(const Node &node) {
  const Value condition = truthOf(node[0]);
  const Activity before = std::exchange(activity, {});
  Value result;
  for (const bool holds : {true, false}) {
    if (isRuledOut(condition, holds))
      continue;
    const llvm::SaveAndRestore outside(context);
    context.when &= runsWhen(condition, holds);
    if (context.when == 0 || isSeldom(condition, holds))
      context.pace = {};
    const size_t start = frame->mark();
    narrow(node[0], holds);
    Value value = evaluate(node[holds ? 1 : 2]);
    value.isMade &= !isSeldom(condition, holds);
    result = store.join(result, value);
    frame->rewind(start);
  }
  noteBranch(node, node[0], condition.number, activity.usesDevice);
  if (activity.usesDevice)
    noteFrozen(node, {"", &node[0], condition});
  activity.add(before);
  return result;
}

} // namespace tidy::source
