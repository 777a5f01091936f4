// What PyTorch compiles, exports and captures. The solver knows only the region that the function
// at hand has opened, and notes each call. `Enclosures` carries regions over those.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

bool isOn(const Value &option) { return option.constant == 1; }

Region regionOfCompile(const Call &call) {
  return isOn(call.value(-1, "fullgraph")) ? Region::Whole : Region::Compiled;
}

bool isInGraph(Region region) { return region >= Region::Compiled; }

} // namespace

const Scope *Solver::forwardOf(const Value &model) {
  const std::optional<Value> forward = memberOf(model, "forward");
  const Value *inner = forward ? &*forward : nullptr;
  while (inner && inner->wrapper)
    inner = &inner->wrapper->inner;
  return inner && inner->is(Type::Function) ? inner->scope : nullptr;
}

void Solver::addEntry(const Node *caller, const Node *callee, Opening within, bool isGuess) {
  if (!context.isTrial && !isInTest() &&
      round.entered.insert(mixed(isGuess, caller, callee, within.region) >> 1).second)
    round.summary.entries.push_back({record.spotOf(caller),
                                     record.spotOf(callee),
                                     {within.region, record.spotOf(within.at)},
                                     isGuess});
}

void Solver::noteEntry(const Scope &function) {
  // A call that a step makes only when it is not compiled puts its callee in no region.
  if ((context.pace.isStep() || context.tracedStep) && (context.when & ordinarily) != 0)
    addEntry(frame->scope.node, function.node, context.opening);
}

void Solver::notePart(const Value &model) {
  if (!model.is(Type::Model) || frame->scope.name() != "__init__" || !frame->scope.owner() ||
      frame->unit.language != Language::Python)
    return;
  if (const Scope *whole = forwardOf(instanceOf(*frame->scope.owner())), *part = forwardOf(model);
      whole && part)
    addEntry(whole->node, part->node, {}, true);
}

Region Solver::regionOfStep(const Activity &did) const {
  // The steps that warm a model up, beside its capture, are not captured.
  const bool warmsUp = findWithin(*frame->scope.node, [&](const Node &node) {
    return node.calleeName() == "capture_begin" ||
           (node.calleeName() == "graph" && roleOf(frame->unit.pathOf(node[0])) == Role::Capture);
  });
  return did.entersRegion || warmsUp || (did.runsModel && round.compilesParts.contains(root))
             ? Region::Outside
             : Region::Presumed;
}

void Solver::open(Opening opening) {
  if (context.opening.region != Region::Captured)
    context.opening = opening;
  context.isWhole =
      opening.region == Region::Whole || (context.isWhole && opening.region == Region::Compiled);
  activity.entersRegion |= isInGraph(opening.region);
}

void Solver::beginCapture(const Node &at, const Node &code) {
  if (isInTest())
    return;
  if (!context.pace.isStep()) {
    context.pace = stepAt(at);
    noteRoot(at, "a capture of a CUDA graph");
  }
  open({Region::Captured, &at});
  emit({Event::Capture, &at, &code});
}

void Solver::noteCaptureBound(const Node &statement) {
  const Node &call = statement[0];
  if (!isTorch() || !statement.is(Kind::Statement))
    return;
  if (call.calleeName() == "capture_begin" ||
      (call.calleeName() == "enter_context" && call[1].is(Kind::Call) &&
       roleOf(frame->unit.pathOf(call[1][0])) == Role::Capture)) {
    beginCapture(call, statement.up());
  } else if (call.calleeName() == "capture_end" && context.opening.region == Region::Captured) {
    context.pace = context.pace.cause == context.opening.at ? Pace() : context.pace;
    context.opening = {context.pace.isStep() ? Region::Outside : Region::Inherited};
  }
}

Value Solver::enclosed(Value callable, Opening opening) {
  if (callable.is(Type::Container))
    return store.mapLeaves(callable, [&](const Value &each) { return enclosed(each, opening); });
  if (callable.is(Type::Unknown, Type::Unreadable, Type::MaybeTensor) && isInGraph(opening.region))
    callable = {Type::Model};
  callable.opening = new (store.memory) Opening(opening);
  // A program compiles its own model. A library's function may be given anybody's.
  const bool isForAnyModel =
      (opening.region == Region::Compiled || opening.region == Region::Whole) &&
      (!root->isFunction() || isOneOf(root->name(), {"main", "train"}));
  // Only a run within the region checks the arms that are seldom taken.
  if (std::optional<Value> forward = opening.region == Region::Whole && isTorch()
                                         ? memberOf(callable, "forward")
                                         : std::nullopt) {
    forward->opening = callable.opening;
    traced(*forward, {}, *opening.at);
  }
  // It may be a trainer that calls it, out of sight.
  for (const Value &each : callable.alternatives()) {
    const Value *inner = &each;
    while (inner->wrapper)
      inner = &inner->wrapper->inner;
    const Scope *code = inner->is(Type::Function) ? inner->scope : forwardOf(*inner);
    const bool isLayer = inner->is(Type::Model) && !code && isUnder(inner->path, "torch.nn") &&
                         !inner->path.ends_with("Sequential");
    if (inner->is(Type::Model) && (code || isLayer) && opening.region <= Region::Whole &&
        isInGraph(opening.region) && context.pace.isRare())
      round.compilesParts.insert(root);
    if (code || (inner->is(Type::Model) && isForAnyModel && !isLayer))
      addEntry(nullptr, code ? code->node : nullptr, opening);
  }
  return callable;
}

Value Solver::callEnclosed(Value callee, Call call) {
  const Opening opening = *std::exchange(callee.opening, nullptr);
  if (opening.region == Region::Disabled)
    noteBreak(*call.node, "disabled-function");
  // To the tracer, a number that was read earlier is a number like any other.
  if (isInGraph(opening.region))
    for (Argument &argument : call.arguments)
      if (argument.value.is(Type::Number) && argument.value.number.isData())
        argument.value.number.cause = Origin::HostData;
  const llvm::SaveAndRestore outside(context);
  open(opening);
  return callValue(callee, call);
}

std::optional<Value> Solver::callRegion(Role role, StringRef path, const Call &call) {
  if (!isTorch() || frameworkOf(path) != Framework::Torch)
    return std::nullopt;
  const Argument *given = call.find(0, role == Role::Export ? "mod" : "fn");
  given = given ? given : call.find(-1, role == Role::Graphed ? "callables" : "model");
  // A decorator with options.
  if (!given && (role == Role::Disable || role == Role::Compile))
    return wrap(Value::library(path), call.arguments, *call.node);
  switch (given ? role : Role::None) {
  case Role::Disable:
  case Role::Opaque:
    return enclosed(given->value,
                    {role == Role::Disable ? Region::Disabled : Region::Opaque, call.node});
  case Role::Compile:
  case Role::Graphed: {
    if (role == Role::Compile && path != "torch.compile")
      return std::nullopt;
    if (isOn(call.value(-1, "disable")))
      return given->value;
    const Opening opening{role == Role::Graphed ? Region::Captured : regionOfCompile(call),
                          call.node};
    return store.mapLeaves(enclosed(given->value, opening), [&](const Value &each) {
      return each.is(Type::Function) ? traced(each, {}, *call.node) : each;
    });
  }
  case Role::Export:
    // The older exporter follows one run with TorchScript.
    if (call.value(-1, "dynamo").constant != 0)
      enclosed(given->value,
               {isOn(call.value(-1, "strict")) ? Region::StrictlyExported : Region::Exported,
                call.node});
    return Value::unknown();
  case Role::HigherOrder: {
    const Call operands = call.with(call.arguments.back().value.is(Type::Container)
                                        ? call.arguments.back().value.items
                                        : ArrayRef<Value>());
    // Its functions must each be one graph, wherever it is called.
    const llvm::SaveAndRestore outside(context);
    const llvm::SaveAndRestore own(activity.entersRegion);
    open({Region::Whole, call.node});
    Value result;
    for (const Argument &argument : call.arguments)
      if (argument.value.is(Type::Function, Type::Model))
        result = callValue(argument.value, operands);
    return result.orUnknown();
  }
  default:
    return std::nullopt;
  }
}

std::optional<Value> Solver::callRegionMethod(const Call &call) {
  const Value &receiver = call.value(0);
  if (!isTorch())
    return std::nullopt;
  if (call.name == "replay" && call.arguments.size() == 1 && !receiver.scope &&
      (receiver.path.ends_with("Graph") || namesAny(call.operand(0), among<"graphs">))) {
    activity.runsModel = activity.entersRegion = activity.usesDevice = true;
  } else if (call.name == "compile" && call.positionalCount() == 1 &&
             (receiver.is(Type::Model) ||
              (receiver.is(Type::Unknown) && among<"models">(call.operand(0).lastName())))) {
    replace(call.operand(0), enclosed(receiver, {regionOfCompile(call), call.node}));
  } else {
    return std::nullopt;
  }
  return Value{Type::None};
}

} // namespace tidy::source
