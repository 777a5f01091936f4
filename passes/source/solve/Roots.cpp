// The functions that run on every step whoever calls them, and the order in which a file is run.
#include "passes/source/solve/Solver.h"
#include "passes/source/solve/Spread.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

bool declaresTensors(const Node &node) {
  return node.declared == Declared::Tensor || node.declared == Declared::Tensors;
}

/// A pattern may spell `Agent::act` or `Agent.act`, in either language.
std::string withDots(StringRef name) { return llvm::join(llvm::split(name, "::"), "."); }

const std::set<StringRef> &rootMethods() {
  static const std::set<StringRef> names = [] {
    std::set<StringRef> all;
    for (const RootRule &rule : rootRules())
      for (const StringRef name : rule.methods.words.keys())
        all.insert(name);
    return all;
  }();
  return names;
}

} // namespace

bool namesFunction(StringRef pattern, StringRef module, const Scope &function) {
  const std::string own = withDots(pattern);
  const std::string whole = withDots((module + "." + function.qualifiedName).str());
  return fitsPattern(own, withDots(function.title())) || fitsPattern(own, whole) ||
         fitsPattern("*." + own, whole);
}

bool Solver::isNamedIn(ArrayRef<std::string> patterns, const Scope &function) {
  if (patterns.empty() || function.node->isLambda())
    return false;
  const std::string module = record.about(*function.unit).text;
  return llvm::any_of(patterns, [&](const std::string &pattern) {
    return namesFunction(pattern, module, function);
  });
}

/// `owner` is the class that has the function, itself or by inheritance.
const RootRule *Solver::findRule(const Scope &function, const Scope *owner) {
  if (isNamedIn(record.options.removedRoots, function))
    return nullptr;
  static const RootRule addedRoot{.what = namedInSettings.str()};
  if (isNamedIn(record.options.addedRoots, function))
    return &addedRoot;
  const Value instance = owner ? Value{.type = Type::Object, .scope = owner} : Value();
  auto isOf = [&](const WordList &names) {
    return derivesFrom(instance, [&](StringRef name) { return names.has(name); });
  };
  const bool isTyped = function.unit->language == Language::Cxx;
  const auto *found = llvm::find_if(rootRules(), [&](const RootRule &rule) {
    return rule.methods.has(function.name()) && (owner || rule.takesFunctions) &&
           (rule.frameworks.empty() || llvm::is_contained(rule.frameworks, framework)) &&
           (rule.classes.empty() || isOf(rule.classes)) && !isOf(rule.unless) &&
           (rule.tensors == 0 ||
            (isTyped && llvm::count_if(function.parameters(), declaresTensors) >=
                            static_cast<int>(rule.tensors)));
  });
  if (found == rootRules().end() || found->collates)
    return found == rootRules().end() ? nullptr : found;
  if (isOf(wordList("input-classes")))
    return nullptr;
  const Framework maker = frameworkOfModel(instance);
  // A model need not derive from `Module`, but a `forward` that gives no tensor is something else.
  if (isTyped && maker == Framework::None && !declaresTensors(*function.node))
    return nullptr;
  if (maker != Framework::None)
    return maker == framework ? found : nullptr;
  // A class with no base may be any framework's, and is told by what it uses.
  record.use(function);
  auto isOwnName = [&](const Node &node) {
    return node.is(Kind::Name) && frameworkOf(function.unit->pathOf(node)) == framework;
  };
  const bool isOwn = framework == use.main || findWithin(*function.node, isOwnName) ||
                     (isTorch() && (*owner->node)[0].count > 0);
  return isOwn ? found : nullptr;
}

const RootRule *Solver::ruleFor(const Scope &function) {
  if (const auto known = rules.find(&function); known != rules.end())
    return known->second;
  const RootRule *rule = findRule(function, function.owner());
  return rules[&function] = rule;
}

void Solver::noteRoot(const Node &node, StringRef what) {
  if (!context.isTrial && !context.doubt && !isInTest() && round.roots.insert(&node).second)
    round.summary.roots.push_back({record.spotOf(&node), what.str()});
}

void Solver::runRoot(const Scope &function, const Scope *owner) {
  root = &function;
  context = {};
  activity = {};
  const RootRule *rule = ruleFor(function);
  SmallVector<Value> parameters;
  for (size_t index = 0; index < function.parameters().size(); ++index)
    parameters.push_back(guessParameter(function, index, rule));
  if (owner && !parameters.empty() && parameters.front().scope)
    parameters.front() = instanceOf(*owner);
  if (rule)
    noteRoot(*function.node, rule->what);
  if (rule && function.name() == "forward")
    round.summary.forwards.push_back(record.spotOf(function.node));
  const Activity did = enter(function, parameters, absent()).activity;
  if (did.entersRegion && !(rule && rule->isInModel))
    addEntry(nullptr, function.node, {Region::Outside});
  if (rule && !rule->collates) {
    context.pace = stepAt(*function.node);
    runDecorators(function, parameters, absent());
  }
  if (!rule && (did.runsModel || did.findsLoss) && !did.holdsSteps && !home.holdsTests &&
      function.node->ordinal == 0 && !isNamedAsNoStep(function.name()) &&
      !isNamedIn(record.options.removedRoots, function))
    round.summary.uncalled.push_back(
        {record.spotOf(function.node),
         did.runsModel ? "a function that runs a module" : "a function that works out a loss"});
}

/// A base class in another file calls what this one overrides.
void Solver::runInheritedRoots(const Scope &heir) {
  const std::vector<const Scope *> lineage = factsOf(heir).lineage;
  // A base class that cannot be read may make any method a root.
  for (const StringRef base : std::vector(factsOf(heir).ancestry))
    if (isBrokenFile(base))
      noteGap(Gap::BrokenFile, (*heir.node)[0][0], base);
  llvm::StringSet<> seen;
  for (const Scope *ancestor : lineage)
    for (const StringRef name : rootMethods())
      if (const Variable *variable = ancestor->find(name);
          variable && seen.insert(name).second && ancestor != &heir)
        if (const Scope *method = ancestor->unit->definitionOf(variable);
            const RootRule *rule =
                method && method->isFunction() ? findRule(*method, &heir) : nullptr) {
          rules[method] = rule;
          runRoot(*method, &heir);
        }
}

void Solver::runAsStep(const Scope &function, bool isTraced) {
  root = &function;
  context = {.pace = stepAt(*function.node), .doubt = context.doubt};
  context.pace.isTraced = isTraced;
  context.pace.isInModel = true;
  SmallVector<Value> parameters;
  for (size_t index = 0; index < function.parameters().size(); ++index) {
    const Value guess = guessParameter(function, index, nullptr);
    const Node &parameter = function.parameters()[index];
    parameters.push_back(!guess.is(Type::Unknown) || parameter[1].exists() ? guess
                         : isTraced ? Value::tensor(Place::Device)
                                    : Value::maybeTensor(Place::Unknown));
  }
  // What a model has predicted is handed to the caller.
  if (const Outcome outcome = enter(function, parameters, absent());
      outcome.activity.runsModel && !outcome.activity.trains() && !outcome.activity.findsLoss)
    noteNeeded(outcome.value);
}

void Solver::runRoots() {
  runModule();
  // Callers go first, so that what they call is seen with their values.
  llvm::DenseSet<StringRef> called;
  for (const Node &node : home.nodes)
    if (node.is(Kind::Call))
      called.insert(node.calleeName());
  std::vector<const Scope *> functions;
  for (const Scope &scope : home.scopes)
    if (scope.isFunction()) {
      functions.push_back(&scope);
      functionValue(scope);
    }
  // The fields of a plain object are best known from the call that makes it.
  auto isCalled = [&](const Scope &function) {
    const Scope *owner = function.owner();
    return called.contains(function.name()) ||
           (owner && called.contains(owner->name()) && !factsOf(*owner).isModel);
  };
  for (const Scope *function : functions)
    if (!ruleFor(*function) && !round.reached.contains(function) && !isCalled(*function) &&
        !function->parent->isFunction() && !functionValue(*function).wrapper &&
        !(function->owner() && factsOf(*function->owner()).isModel))
      runRoot(*function);
  for (const Scope *function : functions)
    if (ruleFor(*function))
      runRoot(*function);
  for (const Scope &scope : home.scopes)
    if (scope.isClass() && !scope.variables.empty() && home.language == Language::Python)
      runInheritedRoots(scope);
  size_t next = 0;
  auto traceTheRest = [&] {
    for (; next < round.tracers.size(); ++next) {
      const Wrapper &tracer = *round.tracers[next];
      root = &home.module();
      context = {};
      trace(tracer.inner, {tracer.tracer}, tracer, true);
    }
  };
  for (const Scope *function : functions) {
    traceTheRest();
    if (!round.reached.contains(function))
      runRoot(*function);
  }
  // A hook may register another.
  for (size_t hook = 0; hook < round.hooks.size(); ++hook) {
    const auto [function, isTraced] = round.hooks.begin()[hook];
    context = {};
    noteRoot(*function->node, "a function that a model calls back");
    runAsStep(*function, isTraced);
  }
  traceTheRest();
  finishStrategies();
}

void Solver::addHook(const Value &function, bool isTraced) {
  if (function.wrapper)
    addHook(function.wrapper->inner, isTraced);
  else if (function.is(Type::Function) && function.scope && !isInTest() &&
           !isNamedIn(record.options.removedRoots, *function.scope))
    round.hooks.insert({function.scope, isTraced});
  else if (function.is(Type::Container, Type::Choice))
    for (const Value &item : function.items)
      addHook(item, isTraced);
}

void Solver::noteHook(const Call &call) {
  if (!isTorch() || !call.name.starts_with("register_") || !among<"registers-hook">(call.name) ||
      isInTest())
    return;
  const Value &hook = call.value(call.isMethod ? 1 : 0, "hook");
  // One whose handle is kept may be removed, and one under a condition may be for debugging.
  const bool stays = call.node->up().is(Kind::Statement) &&
                     !findAround(*call.node, [](const Node &above) { return above.is(Kind::If); });
  // It runs wherever its module does.
  if (const Scope *forward = call.isMethod ? forwardOf(call.value(0)) : nullptr;
      forward && hook.scope && hook.is(Type::Function))
    addEntry(forward->node, hook.scope->node, {});
  if (stays && hook.is(Type::Function))
    addHook(hook);
  else
    suspect(hook.is(Type::Object) ? memberOf(hook, "__call__").value_or(Value()) : hook, false);
}

void Solver::noteForward(const Node &target, const Value &function) {
  if (!isTorch() || target.word() != "forward" || isInTest())
    return;
  if (function.wrapper && function.wrapper->inner.opening && target.is(Kind::Attribute))
    replace(target[0], enclosed(evaluate(target[0]), *function.wrapper->inner.opening));
  else if (function.opening && target.is(Kind::Attribute))
    replace(target[0], enclosed(evaluate(target[0]), *function.opening));
  else if (function.is(Type::Function) && function.scope)
    addHook(function);
  else if (const Node &assignment = target.up(); assignment.is(Kind::Assign))
    // As in `MethodType(patched, model)`.
    forEachWithin(assignment[1], [&](const Node &part) {
      if (part.is(Kind::Name))
        suspect(lookUp(part), false);
    });
}

} // namespace tidy::source
