// What a step may reach by a call that could not be followed. A function that the file keeps as a
// value is run as if a step did reach it, and what is found there is a doubt, and no finding. What
// another file may hold is left to `spread`, as an open call.
#include "passes/source/solve/Solver.h"

#include "llvm/Support/xxhash.h"

namespace tidy::source {
namespace {

void forEachFunction(const Value &value, llvm::function_ref<void(const Scope &)> visit) {
  if (value.wrapper)
    forEachFunction(value.wrapper->inner, visit);
  else if (value.is(Type::Function) && value.scope)
    visit(*value.scope);
  else if (value.is(Type::Container, Type::Choice))
    for (const Value &item : value.items)
      forEachFunction(item, visit);
}

/// Whether this is a callee, an argument or a part of one.
bool isInCall(const Node &node) {
  const Node &user = node.up();
  return user.is(Kind::Call) ||
         (user.is(Kind::Keyword, Kind::Splat, Kind::Tuple, Kind::List, Kind::Dict, Kind::Pair) &&
          isInCall(user));
}

/// As in `torch._check(ok, lambda: f"got {n}")`, which calls it only to fail.
bool isLazyMessage(const Scope &function) {
  return function.node->isLambda() && function.parameters().empty() &&
         (*function.node)[1][0][0].is(Kind::String);
}

bool isOperator(StringRef method) {
  return method.starts_with("__") &&
         llvm::none_of(std::array{"init", "new", "repr", "str", "state", "reduce", "copy", "call",
                                  "del", "attr", "iter"},
                       [&](StringRef part) { return method.contains(part); });
}

} // namespace

void Solver::suspect(const Value &value, bool isTraced) {
  forEachFunction(value, [&](const Scope &function) {
    round.suspects.insert({&function, isTraced});
    if (context.pace.isRare())
      noteRoot(*function.node, "a function that may be compiled, or that a model may call back");
  });
}

void Solver::noteUse(const Node &node, const Value &value) {
  const Node &user = node.up();
  if (&frame->unit != &home || !guesses)
    return;
  if (value.is(Type::Function) && !isInCall(node) &&
      !user.is(Kind::Attribute, Kind::Compare, Kind::Opaque) &&
      !(user.is(Kind::Assign) && user.has(Declares) && !frame->scope.isClass() &&
        frame->scope.parent))
    forEachFunction(value, [&](const Scope &function) { round.escaped.insert(&function); });
  if (value.is(Type::Object) && value.scope && value.scope->unit == &home && isInStep() &&
      home.language == Language::Python &&
      user.is(Kind::Binary, Kind::Unary, Kind::AugAssign, Kind::Subscript, Kind::With, Kind::For,
              Kind::ForClause) &&
      !derivesFrom(value, among<"input-classes">))
    for (const Node &method : (*value.scope->node)[1].children())
      if (method.is(Kind::Function) && isOperator(method.word()))
        round.suspects.insert({&home.openedBy(method), context.pace.isTraced});
}

void Solver::noteCompiled(StringRef path, const Value &function) {
  if (function.is(Type::Function) && frameworkOf(path) == framework && !isInTest() &&
      among<"may-compile">(lastPartOf(path)) && !path.starts_with("torch.fx.") &&
      !path.contains("ignore") && !path.contains("unused"))
    suspect(function, !isTorch());
}

void Solver::addOpenCall(OpenCall open, const Call &call) {
  if (!isInStep() || isInTest())
    return;
  open.arguments = call.node->hasSplat() ? UINT16_MAX : call.arguments.size();
  open.givesTensor = call.takesDeviceTensor();
  if (!round.opened
           .insert(mixed(llvm::xxh3_64bits(open.name + "." + open.base + open.hint),
                         open.target.module, open.target.piece, open.arguments, open.givesTensor,
                         context.doubt != nullptr, &frame->scope, context.opening.region) >>
                   1)
           .second ||
      (context.when & ordinarily) == 0)
    return;
  open.framework = framework;
  open.reach = reachOf(context.pace);
  open.reach.calls.push_back(record.spotOf(call.node));
  round.summary.openCalls.push_back(std::move(open));
}

void Solver::noteOpenCall(const Value &callee, const Call &call) {
  if (call.isMethod) {
    const Value &receiver = call.value(0);
    const bool isOpen =
        receiver.is(Type::Unknown, Type::MaybeTensor, Type::Unreadable) ||
        (receiver.is(Type::Object, Type::Model) && !receiver.scope && receiver.path.empty());
    if (isOpen && receiver.place != Place::Host && frame->unit.language == Language::Python &&
        isInStep() && !among<"common-methods">(call.name) &&
        (!receiver.is(Type::Unknown, Type::MaybeTensor) || !isTensorMethod(call)))
      addOpenCall({.name = call.name.str()}, call.withoutFirst());
    // A field that was not seen to be set may hold anything.
    if (isInStep() && receiver.is(Type::Object, Type::Model) && receiver.scope &&
        &frame->unit == &home && frame->unit.language == Language::Python) {
      round.callsUnknown = true;
      addOpenCall({.hint = call.name.str()}, call.withoutFirst());
    }
  } else if (callee.is(Type::Unknown, Type::MaybeTensor, Type::Model, Type::Unset) && isInStep() &&
             !(isUnder(callee.path, "torch.nn") && !callee.path.ends_with("Sequential"))) {
    round.callsUnknown |= &frame->unit == &home;
    if (!callee.is(Type::Model))
      addOpenCall({.hint = callee.isFromTable ? "" : call.name.str()}, call);
  }
  if (llvm::none_of(call.arguments,
                    [](const Argument &each) {
                      return each.value.is(Type::Function, Type::Container, Type::Choice);
                    }) ||
      &frame->unit != &home || among<"defers-function">(call.name))
    return;
  for (const Argument &argument : ArrayRef(call.arguments).drop_front(call.isMethod ? 1 : 0)) {
    if (callee.is(Type::Library))
      noteCompiled(callee.path, argument.value);
    if (framework == Framework::Jax && among<"defines-derivative">(call.name))
      suspect(argument.value, true);
    else if (isInStep())
      suspect(argument.value, context.pace.isTraced);
    else if (among<"stores-function">(call.name) && !among<"function-takers">(call.name))
      forEachFunction(argument.value,
                      [&](const Scope &function) { round.escaped.insert(&function); });
  }
}

void Solver::runSuspects() {
  for (const Scope &function : home.scopes)
    for (const Node &decorator : function.decorators())
      if (const Node &name = withoutArguments(decorator);
          name.is(Kind::Attribute) && name.word() == "register" && function.isFunction())
        if (const Scope *generic = home.definitionOf(home.variableOf(name[0]));
            generic && round.stepped.contains(generic))
          round.suspects.insert({&function, round.traced.contains(generic)});
  for (size_t next = 0, nextEscaped = 0;; ++next) {
    for (; round.callsUnknown && nextEscaped < round.escaped.size(); ++nextEscaped)
      round.suspects.insert({round.escaped[nextEscaped], false});
    if (next == round.suspects.size())
      break;
    const auto [function, isTraced] = round.suspects.begin()[next];
    record.use(*function);
    if (round.stepped.contains(function) || round.traced.contains(function) || function->isTest() ||
        isLazyMessage(*function) || isMeantToWait(*function) || function->name() == "__init__" ||
        function->isDecorated("cached_property") || ruleFor(*function) ||
        isNamedIn(record.options.removedRoots, *function))
      continue;
    context = {.doubt = function->node};
    runAsStep(*function, isTraced);
  }
}

} // namespace tidy::source
