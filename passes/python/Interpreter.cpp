#include "passes/python/Interpreter.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

/// Real files need under 10 evaluations for each node.
constexpr int64_t fuelForEachNode = 50;
constexpr int64_t fuelForEachFile = 1'000'000;
/// A plain call takes 4, and Python itself stops at 1,000 calls.
constexpr unsigned maxDepth = 5000;

bool isFallback(const Node &target) {
  const Node &clause = statementOf(target).up().up();
  return clause.is(Kind::Other) && clause.text.starts_with("except");
}

} // namespace

const Argument *Call::find(int position, StringRef keyword) const {
  bool isCounted = true;
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    isCounted &= argument.keyword.empty();
    if (isCounted ? std::cmp_equal(index, position)
                  : !keyword.empty() && argument.keyword == keyword)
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
  return llvm::count_if(arguments, [](const Argument &each) { return each.keyword.empty(); });
}

bool Call::isAllKeywords() const {
  return llvm::none_of(arguments, [](const Argument &each) {
    return each.keyword.empty() || each.keyword.starts_with("*");
  });
}

bool Call::takesDeviceTensor() const {
  return llvm::any_of(arguments,
                      [](const Argument &each) { return each.value.holdsDeviceTensor(); });
}

Call Call::withoutFirst() const {
  return {node, name, {arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end()}};
}

void Interpreter::Work::add(const Work &more) {
  update = more.update ? more.update : update;
  for (auto flag : {&Work::runsModel, &Work::findsGradients, &Work::endsStep, &Work::usesDevice,
                    &Work::holdsSteps, &Work::holdsUpdates, &Work::showsFramework})
    this->*flag |= more.*flag;
}

Interpreter::Interpreter(Program &program, const llvm::DenseSet<const Node *> &takenLoops)
    : program(program), scopes(program.scopes), framework(program.framework),
      takenLoops(takenLoops), store(program.store), strings(store.memory) {}

void Interpreter::run() {
  fuel = fuelForEachFile + (fuelForEachNode * program.tree.nodes.size());
  root = &scopes.module();
  frame = &frameOf(*root);
  indexClasses();
  execute(*root->node);

  // Callers go first, so that what they call is seen with their values.
  llvm::DenseSet<StringRef> called;
  for (const Node *node : program.tree.nodes)
    if (node->is(Kind::Call))
      called.insert(node->calleeName());
  for (const Scope &scope : scopes.all)
    if (scope.node->is(Kind::Function))
      functionValue(scope);
  // The fields of a plain object are best known from the call that makes it.
  auto isCalled = [&](const Scope &function) {
    const Scope *owner = function.owner();
    return called.contains(function.node->word) ||
           (owner && called.contains(owner->node->word) && instanceOf(*owner).is(Type::Object));
  };
  for (const Scope &scope : scopes.all)
    if (scope.isFunction() && (heatOnEntry(scope).level != Heat::Cold ||
                               (!reached.contains(&scope) && !isCalled(scope) &&
                                !scope.parent->isFunction() && !functionValue(scope).wrapper)))
      runRoot(scope);

  size_t next = 0;
  auto traceTheRest = [&] {
    for (; next < tracers.size(); ++next)
      trace(tracers[next]->inner, {tracers[next]->tracer}, *tracers[next], true);
  };
  for (const Scope &scope : scopes.all) {
    traceTheRest();
    if (scope.isFunction() && !reached.contains(&scope))
      runRoot(scope);
  }
  // A hook may register another.
  for (size_t next = 0; next < hooks.size();)
    runAsStep(*hooks[next++], false);
  traceTheRest();
  finishStrategies();
  runSuspects();
  std::erase_if(program.events, [&](const Event &event) {
    return event.what == Event::PadToLongest && paddedFurther.contains(event.node);
  });
}

void Interpreter::runRoot(const Scope &function) {
  root = &function;
  context = {};
  llvm::SmallVector<Value> parameters;
  for (size_t index = 0; index < function.parameters().size(); ++index)
    parameters.push_back(guessParameter(function, index));
  enter(function, parameters, absent());
}

bool Interpreter::mayFollow(const Node &at) {
  if (fuel >= 0 && depth < maxDepth)
    return true;
  noteGap(fuel < 0 ? Gap::Effort : Gap::CallDepth, at);
  return false;
}

/// All that follows the first place is in doubt too, so only that is named.
void Interpreter::noteGap(Gap::Cause cause, const Node &at) {
  if (llvm::none_of(program.gaps, [&](const Gap &gap) { return gap.cause == cause; }))
    program.gaps.push_back({cause, at.begin, at.end()});
}

bool Interpreter::isForeign(StringRef path) const {
  const Framework owner = frameworkOf(path);
  return owner != framework && program.use.has(owner);
}

bool Interpreter::isInTest() const {
  return scopes.holdsTests &&
         ((root != &scopes.module() && root->node->word != "main") ||
          llvm::any_of(stack, [](const Scope *function) { return function->isTest(); }));
}

Frame &Interpreter::frameOf(const Scope &scope) {
  std::shared_ptr<Frame> &latest = frames[&scope];
  if (!latest)
    latest = std::make_shared<Frame>(scope);
  return *latest;
}

Value Interpreter::evaluateIn(const Scope &scope, const Node &node) {
  const llvm::SaveAndRestore inScope(frame, &frameOf(scope));
  const llvm::SaveAndRestore once(context, Context());
  return evaluate(node);
}

/// What an import or a definition gives a name; unset for any other.
Value Interpreter::declaredValue(const Scope &binder, StringRef name) {
  const auto found = binder.variables.find(name);
  if (found == binder.variables.end() || !found->second.first)
    return {};
  const Variable &variable = found->second;
  if (!variable.imported.empty())
    return {.type = Type::Library, .path = variable.imported};
  if (variable.first->is(Kind::Function))
    return functionValue(scopes.openedBy(*variable.first));
  if (variable.first->is(Kind::Class))
    return {.type = Type::Class, .scope = &scopes.openedBy(*variable.first)};
  return {};
}

Value Interpreter::lookUp(StringRef name) {
  if (const Value *local = frame->find(name))
    return *local;
  const Scope *binder = frame->scope.binderOf(name);
  if (!binder)
    return {.type = Type::Library, .path = name};
  if (const Value *outer = frameOf(*binder).find(name))
    return *outer;
  const Value declared = declaredValue(*binder, name);
  return declared.is(Type::Unset) ? Value::unknown() : declared;
}

/// Adds what the function's uses of a name say of a value that comes from outside.
Value Interpreter::refined(Value value, const Node &name) const {
  if (!value.is(Type::Unknown, Type::MaybeTensor, Type::Tensor) || framework != Framework::Torch)
    return value;
  const auto found = frame->scope.variables.find(name.word);
  if (found == frame->scope.variables.end())
    return value;
  const Usage &usage = found->second.usage;
  // Only the first value of a name that is bound again is what a later `to(device)` moves.
  if (usage.isMovedToDevice && value.is(Type::Unknown) && context.heat.isStep() &&
      found->second.first == &name && !context.heat.isInModel &&
      findAround(name,
                 [&](const Node &above) { return above.is(Kind::For) && above[0].contains(name); }))
    return {
        .type = Type::MaybeTensor, .place = Place::Host, .number = fresh(Origin::HostData, name)};
  if (usage.asTensor && !usage.asContainer && found->second.bindings == 1)
    value.type = Type::Tensor;
  if (usage.asMask && value.element == Element::Unknown && found->second.bindings == 1)
    value.element = Element::Bool;
  return value;
}

void Interpreter::bindItems(const Node &target, const Value &value) {
  const bool matches = value.isItemised && !value.maker && !value.items.empty() &&
                       !target.hasSplat() &&
                       (value.items.size() == target.children.size() || value.isSize);
  const Value each = matches ? Value() : store.itemOf(value);
  for (auto [index, item] : llvm::enumerate(target.children))
    bind(*item, matches ? value.items[std::min(index, value.items.size() - 1)] : each);
}

void Interpreter::setField(const Scope &owner, StringRef name, const Value &value) {
  // Whatever a field was made from, another method sees a setting.
  const Value setting = store.mapLeaves(value, [](Value leaf) {
    leaf.number = leaf.extent = {};
    leaf.shape = nullptr;
    return leaf;
  });
  Value &field = fields[{&owner, name}];
  field = store.join(field, setting);
}

void Interpreter::bindAttribute(const Node &target, const Value &value) {
  const Value object = evaluate(target[0]);
  frame->set(target.text, value);
  if (object.scope && object.is(Type::Object, Type::Model) && !runSetter(object, target, value))
    setField(*object.scope, target.word, value);
}

void Interpreter::bind(const Node &target, const Value &value) {
  if (target.is(Kind::Tuple, Kind::List))
    return bindItems(target, value);
  if (target.is(Kind::Splat))
    return bind(target[0], store.listOf(value));
  const Value given = value.is(Type::Unset) ? Value::unknown() : value;
  if (target.is(Kind::Attribute) || frame->scope.isClass())
    noteForward(target, given);
  if (target.is(Kind::Name)) {
    // What stands in for an import that has failed is not what the program runs with.
    if (isFallback(target) && declaredValue(frame->scope, target.word).is(Type::Library))
      return;
    frame->set(target.word, refined(given, target));
  } else if (target.is(Kind::Attribute)) {
    bindAttribute(target, given);
  } else if (target.is(Kind::Subscript)) {
    subscript(target, true);
    if (given.extent.cause == Origin::Longest && target.last().is(Kind::Slice))
      paddedFurther.insert(given.extent.at);
    if (const Value *held = frame->find(target[0].text); held && held->is(Type::Container))
      frame->set(target[0].text, store.withItem(*held, given));
  }
}

void Interpreter::record(const Node &node, const Value &value) {
  if (context.isTrial || suspected || !node.exists())
    return;
  Value &known = program.values[node.id];
  known = known.is(Type::Unset) ? value : store.join(known, value);
}

void Interpreter::emit(Event event) {
  const bool setsShapes = event.what == Event::PadToLongest ||
                          (event.what == Event::Sized && event.origin.cause == Origin::Longest);
  if (event.heat.level == Heat::Cold)
    event.heat = context.heat;
  event.suspect = suspected;
  if (!context.isTrial &&
      (event.heat.isStep() || (event.heat.level == Heat::Collates && setsShapes)) &&
      emitted.insert({event.node, event.what}).second)
    program.events.push_back(event);
}

Origin Interpreter::fresh(Origin::Cause cause, const Node &at) const {
  return context.heat.level == Heat::Cold ? Origin() : Origin{cause, &at};
}

Origin Interpreter::read(Event::What what, const Node &at, const Argument &tensor, StringRef name) {
  if (tensor.value.place == Place::Host ||
      !tensor.value.is(Type::Tensor, Type::MaybeTensor, Type::Unknown))
    return tensor.value.number;
  if (!context.heat.isStep())
    return {};
  emit({what, &at, tensor.node, name});
  return {what == Event::Copy ? Origin::Copied : Origin::Read, &at};
}

} // namespace tidy::python
