#include "passes/python/Interpreter.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

/// Whether the block ends the loop or the program, and so runs at most once.
bool endsTheRun(const Node &block, const Heat &heat) {
  const Node &last = block.last();
  if (last.is(Kind::Raise) ||
      (last.is(Kind::Statement) && isOneOf(last[0].calleeName(), {"exit", "quit"})))
    return true;
  const Node *loop = findAround(block, [](const Node &node) { return node.isLoop(); });
  return last.is(Kind::Break, Kind::Return) && loop && loop == heat.cause;
}

bool stepsOptimizer(const Node &code) {
  return findWithin(code, [](const Node &node) {
    const StringRef name = node.calleeName();
    return isOneOf(name, {"backward", "optimizer_step", "apply_gradients", "zero_grad"}) ||
           (name == "step" && hasPart(node[0][0].text, {"opt", "scaler"}));
  });
}

/// Lazy set-up, a timer or a new best: the arm sets what the condition reads, and only it does.
bool changesItsCondition(const Node &branch, const Heat &heat) {
  if (branch[2].exists())
    return false;
  return findWithin(branch[1], [&](const Node &node) {
    const bool isFilled = node.calleeName() == "fill_";
    const Node &changed = isFilled ? node[0][0] : node;
    if (!(isFilled || (node.is(Kind::Name, Kind::Attribute) && isTarget(node))) ||
        node.up().is(Kind::AugAssign) || !mentions(branch[0], changed))
      return false;
    // A cache that every call empties is filled by every call.
    if (changed.is(Kind::Attribute))
      return changed[0].word == "self" &&
             llvm::none_of(branch.up().children, [&](const Node *other) {
               const Node &reset = (*other)[0];
               return other->is(Kind::Statement) && reset.is(Kind::Assign) &&
                      areSame(reset[0], changed) && reset[1].word == "None";
             });
    return heat.cause && heat.cause->isLoop() && heat.cause->contains(branch) &&
           !findWithin(*heat.cause, [&](const Node &other) {
             return other.is(Kind::Name) && other.word == changed.word && isTarget(other) &&
                    !branch.contains(other) && !other.up().is(Kind::AugAssign);
           });
  });
}

} // namespace

bool Interpreter::execute(const Node &statement) {
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  switch (statement.kind) {
  case Kind::Block:
    return executeBlock(statement);
  case Kind::If:
    return executeIf(statement);
  case Kind::With:
    return executeWith(statement);
  case Kind::For:
  case Kind::While:
    executeLoop(statement);
    return true;
  case Kind::Return:
    frame->returned = store.join(frame->returned, evaluate(statement[0]));
    return false;
  case Kind::Break:
  case Kind::Continue:
    return false;
  case Kind::Raise: {
    const llvm::SaveAndRestore once(context.heat, Heat());
    evaluate(statement[0]);
    return false;
  }
  case Kind::Assert: {
    const llvm::SaveAndRestore always(context.heat, isInTest() ? Heat() : context.heat);
    truthOf(statement[0]);
    context.heat = {};
    evaluate(statement[1]);
    return true;
  }
  case Kind::Decorated:
    return execute(statement.last());
  case Kind::Function:
    if (frame->scope.variables.lookup(statement.word).bindings > 1)
      frame->set(statement.word, functionValue(scopes.openedBy(statement)));
    return true;
  case Kind::Class: {
    const llvm::SaveAndRestore inClass(frame, &frameOf(scopes.openedBy(statement)));
    return execute(statement.last());
  }
  case Kind::Statement:
    for (const Node *expression : statement.children)
      evaluate(*expression);
    return true;
  case Kind::Import:
  case Kind::ImportFrom:
    executeImport(statement);
    return true;
  case Kind::Other:
  case Kind::Match:
    executeOthers(statement);
    return true;
  default:
    return true;
  }
}

/// An import takes the place of what its name held, as after `torch = None`.
void Interpreter::executeImport(const Node &statement) {
  for (const Node *item : statement.children.drop_front(statement.is(Kind::ImportFrom) ? 1 : 0)) {
    const StringRef name = item->is(Kind::As) ? (*item)[1].word : item->word.split('.').first;
    if (frame->find(name))
      frame->set(name, declaredValue(frame->scope, name));
  }
}

/// `del`, `try`, `match` and their clauses.
void Interpreter::executeOthers(const Node &statement) {
  if (statement.text.starts_with("del"))
    evaluate(statement[0]);
  for (const Node *part : statement.children)
    if (part->is(Kind::IfClause))
      noteBranch(*part, (*part)[0], truthOf((*part)[0]).number, true);
    else if (statement.is(Kind::Match) && !part->is(Kind::Block))
      noteBranch(statement, *part, truthOf(*part).number, true);
  const bool isHandler = statement.text.starts_with("except");
  const bool isOptional = isHandler || statement.text.starts_with("case");
  const size_t start = frame->mark();
  for (const Node *part : statement.children)
    if (part->is(Kind::Block, Kind::Other))
      executeArm(*part, isHandler);
  if (isOptional)
    merge(frame->rewind(start), {});
}

bool Interpreter::executeBlock(const Node &block) {
  const llvm::SaveAndRestore whole(context.heat);
  bool goesOn = true;
  for (const Node *statement : block.children)
    goesOn &= execute(*statement);
  return goesOn;
}

bool Interpreter::executeArm(const Node &arm, bool isRare) {
  if (!isRare || stepsOptimizer(arm))
    return execute(arm);
  const llvm::SaveAndRestore seldom(context.heat, Heat());
  const llvm::SaveAndRestore unchanged(work);
  return execute(arm);
}

/// After `isinstance`, a value that is no tensor on this side must not be taken for one.
void Interpreter::narrow(const Node &condition, bool holds) {
  if (condition.is(Kind::Not))
    return narrow(condition[0], !holds);
  if (condition.is(Kind::Boolean) && (condition.word == "and") == holds)
    for (const Node *side : condition.children)
      narrow(*side, holds);
  const Node &tested = condition.argument(0);
  if (!isOneOf(condition.calleeName(), {"isinstance", "is_tensor"}) || !tested.is(Kind::Name))
    return;
  const bool namesTensor = condition.calleeName() == "is_tensor" ||
                           hasPart(condition[2].text, {"tensor", "jax.", "jnp.", "parameter"});
  if (Value value = lookUp(tested.word);
      namesTensor != holds && value.is(Type::Tensor, Type::MaybeTensor, Type::Unknown)) {
    if (holds && hasPart(condition[2].text, {"list", "tuple", "dict"}))
      frame->set(tested.word, store.listOf(Value::maybeTensor(Place::Unknown)));
    else if (holds && framework == Framework::Torch && condition[2].text.contains("nn."))
      frame->set(tested.word, {Type::Model});
    else
      frame->set(tested.word, {.type = Type::Unknown, .place = Place::Host});
  }
}

void Interpreter::merge(const Frame::Changes &one, const Frame::Changes &other) {
  auto current = [&](StringRef name) {
    const Value *value = frame->find(name);
    return value ? *value : declaredValue(frame->scope, name);
  };
  llvm::SmallDenseMap<StringRef, const Value *, 8> second;
  for (const auto &[name, value] : other)
    second[name] = &value;
  for (const auto &[name, value] : one) {
    const Value *alternative = second.lookup(name);
    frame->set(name, store.join(value, alternative ? *alternative : current(name)));
    second.erase(name);
  }
  for (const auto &[name, value] : other)
    if (second.contains(name))
      frame->set(name, store.join(current(name), value));
}

bool Interpreter::executeIf(const Node &branch) {
  const Value condition = truthOf(branch[0]);
  const bool isSetUp = context.heat.isStep() && changesItsCondition(branch, context.heat);
  const Work before = std::exchange(work, {});
  std::array<Frame::Changes, 2> changes;
  std::array<bool, 2> goesOn{};
  for (const size_t side : {0, 1}) {
    const Node &arm = branch[side + 1];
    const llvm::SaveAndRestore own(context.heat);
    const size_t start = frame->mark();
    narrow(branch[0], side == 0);
    goesOn[side] = executeArm(
        arm, condition.odds == (side == 0 ? Odds::RarelyTrue : Odds::RarelyFalse) ||
                 (side == 0 && isSetUp) || (arm.is(Kind::Block) && endsTheRun(arm, context.heat)));
    changes[side] = frame->rewind(start);
  }
  noteBranch(branch, branch[0], condition.number, work.usesDevice || !goesOn[0] || !goesOn[1]);
  work.add(before);

  if (goesOn[0] == goesOn[1])
    merge(changes[0], changes[1]);
  else
    for (const auto &[name, value] : changes[goesOn[0] ? 0 : 1])
      frame->set(name, value);
  // `if step % 100: continue`, which leaves the rest of the block to a rare step.
  if (!goesOn[0] && condition.odds == Odds::RarelyFalse &&
      llvm::none_of(branch.up().children, [&](const Node *later) {
        return later->begin > branch.begin && stepsOptimizer(*later);
      }))
    context.heat = {};
  return goesOn[0] || goesOn[1];
}

void Interpreter::noteBranch(const Node &node, const Node &condition, Origin origin,
                             bool steersDevice) {
  if (!origin.isData() || isStaged())
    return;
  // What the host does with its own copy costs nothing more.
  if (origin.cause != Origin::Copied || steersDevice || condition.contains(*origin.at))
    emit({.what = Event::Branch, .node = &node, .subject = &condition, .origin = origin});
}

Value Interpreter::truthOf(const Node &node) {
  Value value = evaluate(node);
  value = callSpecial(value, "__bool__", {&node}).value_or(value);
  Value truth = Value::ofNumber(value.is(Type::Container) ? value.extent : value.number);
  truth.odds = value.odds;
  if (node.is(Kind::Name, Kind::Attribute) &&
      (hasPart(node.word, {"debug", "verbose", "dry_run", "profil", "should_log", "visuali"}) ||
       isOneOf(node.word, {"is_cuda", "is_cpu", "is_mps"})))
    truth.odds = Odds::RarelyTrue;
  const bool isContainer =
      node.is(Kind::Name) && frame->scope.variables.lookup(node.word).usage.asContainer;
  if (value.isOnDevice() && !isStaged() && !isContainer)
    truth.number = read(Event::Read, node, {"", &node, value}, "bool");
  return truth;
}

bool Interpreter::executeWith(const Node &statement) {
  const llvm::SaveAndRestore outside(context);
  for (const Node *item : statement.children.drop_back()) {
    const Node &manager = item->is(Kind::As) ? (*item)[0] : *item;
    const Value value = evaluate(manager);
    if (item->is(Kind::As))
      bind((*item)[1], value.is(Type::Loader, Type::Container) ? value : Value::unknown());
    context.isInStrategy |= hasPart(manager.text, {"scope"});
    if (isOneOf(manager.calleeName(), {"ensure_compile_time_eval", "init_scope"}))
      context.heat = {};
  }
  return execute(statement.last());
}

Value Interpreter::assign(const Node &assignment) {
  const Value value = evaluate(assignment[1]);
  bind(assignment[0], value);
  // A field outlives the call, so it grows with each.
  if (const Node &join = assignment[1];
      assignment[0].is(Kind::Attribute) && assignment[0][0].word == "self" &&
      value.extent == Origin{Origin::Joined, &join} && value.isOnDevice() &&
      llvm::any_of(join.argument(0).children,
                   [&](const Node *part) { return areSame(*part, assignment[0]); }))
    emit({Event::Growth, &join});
  return value;
}

void Interpreter::augment(const Node &assignment) {
  const Node &target = assignment[0];
  const Value old = target.is(Kind::Subscript) ? subscript(target, true) : evaluate(target);
  Value value = combine(assignment, assignment.word.drop_back(), old, evaluate(assignment[1]));
  const Node *cause = context.heat.cause;
  if (old.is(Type::Number) && value.is(Type::Number) && context.heat.isStep() && cause->isLoop() &&
      !context.heat.isInner && cause->contains(assignment) && target.is(Kind::Name) &&
      literalNumber(assignment[1]))
    value.number = value.number.with({Origin::Counter, cause});
  value.constant.reset();
  bind(target, value);
}

} // namespace tidy::python
