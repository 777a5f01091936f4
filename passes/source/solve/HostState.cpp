// What changes on the host from step to step. A captured graph keeps what it first saw, and a
// compiled one is compiled again.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

bool isField(const Node &node) {
  return node.is(Kind::Attribute) && isOneOf(node[0].word(), {"self", "this"});
}

/// The code that decides how long a list lives: the class of a field, or else the loop of steps.
const Node *keeperOf(const Node &holder, const Frame &frame, const Node *step) {
  if (isField(holder))
    return frame.scope.owner() ? frame.scope.owner()->node : nullptr;
  return holder.is(Kind::Name) && step && step->isLoop() && step->contains(holder) ? step : nullptr;
}

/// Whether code that runs with the steps gives the name a new value, or removes some of its items.
bool isSetBack(const Node &holder, const Node &keeper, const Node &except) {
  return findWithin(keeper, [&](const Node &use) {
    if (use.kind != holder.kind || use.word() != holder.word() || except.contains(use))
      return false;
    const Node *method = findAround(use, [](const Node &each) { return each.is(Kind::Function); });
    const Node &user = use.up();
    return !(keeper.is(Kind::Class) && method && among<"constructors">(method->word())) &&
           ((isTarget(use) && !user.is(Kind::AugAssign)) ||
            among<"removes-item">(methodCalledOn(use).calleeName()) ||
            (user.is(Kind::Subscript) && user.up().is(Kind::Delete)));
  });
}

} // namespace

Origin Solver::noteHostValue(Origin origin) {
  if (origin.at && isTorch())
    emit({.what = Event::HostValue, .node = origin.at, .origin = origin});
  return origin;
}

void Solver::noteFrozen(const Node &at, const Argument &number) {
  const Value &value = number.value;
  const Origin origin = value.number;
  const bool changes = origin.cause == Origin::Random || origin.cause == Origin::Counter ||
                       origin.cause == Origin::Clock;
  // A test that holds on every hundredth step is meant to stay outside the graph.
  if (changes && origin.at && isTorch() && !value.isOnDevice() && value.odds == Odds::Even)
    emit({.what = Event::Frozen, .node = &at, .subject = number.node, .origin = origin});
}

void Solver::notePosition(const Node &at, const Argument &position, const Value &tensor) {
  if (!isTorch() ||
      !(tensor.isOnDevice() || (tensor.mayBeTensor() && tensor.place == Place::Device)))
    return;
  const Value &value = position.value;
  if (value.is(Type::Number) && value.number.cause == Origin::Counter) {
    emit({Event::Recompile, &at, position.node, "position", value.number});
    noteFrozen(at, position);
  } else if (value.isList && value.extent.isVarying()) {
    emit({Event::Recompile, &at, position.node, "length", value.extent});
  }
}

bool Solver::noteCounter(const Node &assignment, const Value &old, const Value &change) {
  const Node &target = assignment[0];
  const Variable *variable = target.is(Kind::Name) ? frame->unit.variableOf(target) : nullptr;
  const bool isGlobal = variable && variable->scope == 0 && frame->scope.isFunction();
  if (!(target.is(Kind::Attribute) || isGlobal) || !old.is(Type::Number) ||
      !change.is(Type::Number) || !(change.constant || (change.isSize && isField(target))) ||
      !context.pace.isStep() || findAround(assignment, std::mem_fn(&Node::isLoop)))
    return false;
  // Dynamo makes a constant of an integer that a module or a global holds, and of no other.
  const Scope *owner = frame->scope.owner();
  const bool isUsed = findWithin(*frame->scope.node, [&](const Node &use) {
    return areSame(use, target) && !assignment.contains(use) && !use.up().is(Kind::Global);
  });
  if (isTorch() && old.element != Element::Float && change.element != Element::Float &&
      ((isGlobal && isUsed) || (isField(target) && owner && factsOf(*owner).isModel)) &&
      !findWithin(*frame->scope.node, [&](const Node &other) {
        return other.is(Kind::Assign) && &other != &assignment && areSame(other[0], target) &&
               statementOf(other).up().up().is(Kind::Function);
      }))
    emit({Event::Recompile, &assignment, &target, "counter"});
  return true;
}

void Solver::noteSetting(const Node &target, const Value &model, const Value &value) {
  if (!isTorch() || !isInStep() || context.pace.isInModel || !model.is(Type::Model) ||
      !value.is(Type::Number) || value.number.cause != Origin::Counter ||
      value.element != Element::Integer)
    return;
  const Scope *forward = forwardOf(model);
  if (forward)
    record.use(*forward);
  if (forward && findWithin(*forward->node, [&](const Node &use) {
        return isField(use) && use.word() == target.word();
      }))
    emit({.what = Event::Recompile,
          .node = &target,
          .subject = &target,
          .name = "counter",
          .within = forward});
}

void Solver::noteRebinding(const Node &assignment, const Value &value) {
  const Node &target = assignment[0];
  if (!isTorch() || !isInStep() || !value.mayBeTensor() || value.place == Place::Host)
    return;
  const Node &source = assignment[1];
  const bool isUpdate = assignment.is(Kind::AugAssign);
  // In C++ and in Python alike, `=` gives the name another tensor.
  const bool combines =
      isUpdate || ((source.is(Kind::Binary) || source.calleeName() == "lerp" ||
                    (source.calleeName() == "detach" && source[0][0].is(Kind::Binary))) &&
                   mentions(source, target));
  const bool isCapturedHere = context.opening.region == Region::Captured &&
                              frame->scope.node->contains(*context.opening.at);
  const bool isTotal =
      isCapturedHere && target.is(Kind::Name) &&
      (isUpdate || (isOneOf(source.word(), {"+", "-"}) && areSame(source[0], target)));
  if (!combines || !(isField(target) || isTotal))
    return;
  // What this step has set earlier is no state.
  const char *start = isTotal ? context.opening.at->start : frame->scope.node->start;
  if (!findWithin(*frame->scope.node, [&](const Node &other) {
        return other.start >= start && other.start < target.start && areSame(other, target) &&
               isTarget(other) && !(isField(target) && other.up().up().up().up().is(Kind::If));
      }))
    emit({Event::Rebound, &assignment, &target});
}

Value Solver::resized(const Call &call, Value list) {
  const Node &holder = call.operand(0);
  const Node *keeper = isInStep() && isTorch() && list.isList && !context.doubt
                           ? keeperOf(holder, *frame, context.pace.cause)
                           : nullptr;
  if (!keeper || isSetBack(holder, *keeper, *call.node))
    return list;
  const bool shrinks = among<"removes-item">(call.name);
  if (shrinks && findWithin(*keeper, [&](const Node &use) {
        return areSame(use, holder) && among<"adds-item">(methodCalledOn(use).calleeName());
      }))
    return list;
  list.extent = {Origin::Counter, call.node};
  if (isField(holder) && !shrinks && factsOf(*frame->scope.owner()).isModel)
    emit({Event::Recompile, call.node, &holder, "list"});
  return list;
}

void Solver::noteUpdate(const Call &call) {
  // A scaler steps the optimizer that it is given.
  const bool isScaled = call.value(1).is(Type::Optimizer);
  const Value &optimizer = call.value(isScaled ? 1 : 0);
  if (isTorch() && optimizer.is(Type::Optimizer) && optimizer.maker &&
      isUnder(optimizer.path, "torch.optim"))
    emit({.what = Event::Update,
          .node = call.node,
          .subject = round.schedulers.lookup(optimizer.maker),
          .name = lastPartOf(optimizer.path),
          .origin = {Origin::None, optimizer.maker},
          .amount = isScaled ? 1.0 : 0.0});
}

void Solver::noteFreshFunction(const Call &call, const Argument &function) {
  const Node *step = context.pace.isStep() ? context.pace.cause
                                           : findAround(*call.node, std::mem_fn(&Node::isLoop));
  if (isTorch() || context.pace.isTraced || !function.value.is(Type::Function) || !step ||
      call.name == "associative_scan" || isRemembered())
    return;
  const Node &written = *function.node;
  const Scope *code = function.value.scope;
  // A `def` makes a new function each time that it runs, and so does naming a method.
  const bool isNested =
      code && code->parent == &frame->scope && frame->scope.isFunction() &&
      (!step->isLoop() || !frame->scope.node->contains(*step) || step->contains(*code->node));
  // These two keep nothing from one call to the next, whatever they are given.
  const bool forgets = call.name == "map" || framework == Framework::TensorFlow;
  if (!forgets && !written.isLambda() && !written.is(Kind::Call) && !isNested &&
      !(function.value.isBound && written.is(Kind::Attribute)))
    return;
  // Only a function that is run where it is wrapped makes its loop one of steps.
  if (callOf(*call.node).exists() || !isOneOf(call.name, {"jit", "pmap", "function"}))
    activity.runsModel = activity.showsFramework = true;
  emit({Event::Recompile, call.node, &written, "closure"});
}

void Solver::noteFreshDefinition(const Node &definition) {
  if (isTorch() || !isInStep() || context.pace.isTraced || definition.decorators().empty() ||
      isRemembered())
    return;
  if (const Wrapper *wrapper = functionValue(frame->unit.openedBy(definition)).wrapper;
      wrapper && wrapper->tracer && !wrapper->options.empty() &&
      roleOf(wrapper->options.back().value.path) == Role::Compile)
    emit({Event::Recompile, wrapper->tracer, nullptr, "closure"});
}

void Solver::noteStaticArgument(const Node &at, const Argument &argument) {
  const Value &value = argument.value;
  if (framework == Framework::Jax && !context.pace.isTraced && argument.node->isLambda())
    emit({Event::Recompile, &at, argument.node, "closure"});
  if (!isTorch() && !context.pace.isTraced && value.is(Type::Number) &&
      value.number.cause == Origin::Counter && value.element != Element::Bool &&
      value.odds == Odds::Even)
    emit({Event::Recompile, &at, argument.node, "static", value.number});
}

} // namespace tidy::source
