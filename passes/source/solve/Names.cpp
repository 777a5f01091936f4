// Variables, imports and fields.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

/// What other code sees of a value that is stored.
Value asStored(Value value) {
  value.isExact &= value.is(Type::Options);
  value.extent = value.extent.cause == Origin::Count ? value.extent : Origin();
  if (value.is(Type::Number))
    value.holds = value.holds == 0 || value.fails == 0 ? value.fails = always : value.holds;
  return value;
}

/// Whether a step that has read the first would have gone another way with the second.
bool differsToStep(const Value &old, const Value &now, bool isTyped) {
  const Origin number = now.anyNumber();
  return ((number.isData() || number.isVarying()) && number.cause != old.anyNumber().cause) ||
         (now.isOnDevice() && !old.mayBeTensor()) ||
         (now.is(Type::Function, Type::Choice) && now.outline() != old.outline() && isTyped) ||
         (isTyped && (now.place != old.place || now.element != old.element) && now.mayBeTensor());
}

} // namespace

Frame &Solver::frameOf(const Scope &scope) {
  std::shared_ptr<Frame> &latest = round.frames[&scope];
  if (!latest)
    latest = std::make_shared<Frame>(scope);
  return *latest;
}

/// The file's own code runs once, at the latest when one of its variables is needed.
void Solver::runModule() {
  if (round.frames.contains(&home.module()))
    return;
  const llvm::SaveAndRestore inModule(frame, &frameOf(home.module()));
  const llvm::SaveAndRestore kept(guesses, record.guessesOf(home.module()));
  const llvm::SaveAndRestore once(context, Context());
  const llvm::SaveAndRestore unchanged(activity);
  const llvm::SaveAndRestore unlimited(fuelAtLimit, std::optional<int64_t>());
  execute(home.root());
}

/// Of another file, only the statements that set or fill the variable are run.
void Solver::runStatementsFor(const Variable &variable, const Unit &unit) {
  if (!round.settled.insert(&variable).second)
    return;
  const llvm::SaveAndRestore inModule(frame, &frameOf(unit.module()));
  const llvm::SaveAndRestore notKept(guesses, static_cast<Guess *>(nullptr));
  const llvm::SaveAndRestore once(context, Context{.isTrial = true});
  const llvm::SaveAndRestore unchanged(activity);
  const llvm::SaveAndRestore limit(
      fuelAtLimit, std::optional(fuel - (setUpAllowance * record.options.generosity)));
  const Node *last = nullptr;
  for (const Node *name : unit.pieces.front().nodes) {
    if (!name->is(Kind::Name) || unit.variableOf(*name) != &variable)
      continue;
    const Node &user = name->up();
    const bool isFilled =
        &user[0] == name && ((user.is(Kind::Subscript) && isTarget(user)) ||
                             (user.is(Kind::Attribute) && user.up().up().is(Kind::Statement)));
    // `Model = wrap(Model)` leaves it what it was declared as.
    if (user.is(Kind::Assign) && unit.definitionOf(&variable) && user[1].is(Kind::Call) &&
        mentions(user[1], *name))
      continue;
    const Node *statement = name;
    while (&statement->up() != &unit.root())
      statement = &statement->up();
    if ((isFilled || isTarget(*name)) && std::exchange(last, statement) != statement)
      execute(*statement);
  }
}

Value Solver::evaluateIn(const Scope &scope, const Node &node) {
  // A module's variables are found from any frame.
  const Scope outside{.unit = scope.unit, .node = scope.node};
  Frame empty(outside);
  const llvm::SaveAndRestore inScope(frame, scope.parent ? &frameOf(scope) : &empty);
  const llvm::SaveAndRestore notKept(guesses, static_cast<Guess *>(nullptr));
  const llvm::SaveAndRestore once(context, Context());
  const llvm::SaveAndRestore unchanged(activity);
  return evaluate(node);
}

Value Solver::valueOf(const Answer &answer, StringRef name) {
  if (answer.sort == Answer::Library || answer.sort == Answer::Package)
    return {.type = answer.sort == Answer::Library ? Type::Library : Type::Package,
            .path = answer.text};
  if (answer.sort == Answer::Missing)
    return {.type = Type::Unreadable, .path = answer.text.empty() ? name : answer.text};
  const Module &module = *record.program.find(answer.module);
  if (answer.sort == Answer::Broken)
    return {.type = Type::Unreadable, .path = module.interface.path};
  const Unit &unit = record.open(module);
  return valueOf(*unit.module().find(answer.text), unit);
}

/// What an import or a definition gives a variable; unset for any other.
Value Solver::declaredValue(const Variable &variable, const Unit &unit) {
  if (const Scope *definition = variable.imported.empty() ? unit.definitionOf(&variable) : nullptr)
    return definition->isFunction() ? functionValue(*definition)
                                    : Value{.type = Type::Class, .scope = definition};
  if (variable.imported.empty())
    return {};
  if (among<"core-packages">(variable.imported.split('.').first))
    return Value::library(variable.imported);
  // The first entry ends a cycle of imports.
  if (const auto [known, isNew] = imports.try_emplace(&variable, Value::unknown()); !isNew)
    return known->second;
  const Value value = valueOf(
      record.ask({Query::Import, record.moduleOf(unit).interface.path, variable.imported.str()}),
      variable.imported);
  return imports[&variable] = value;
}

Value Solver::valueOf(const Variable &variable, const Unit &unit) {
  const Scope &scope = unit.scopeOf(variable);
  const bool isOwn = &scope == &frame->scope;
  if (isOwn && !(*frame)[variable].is(Type::Unset) && !variable.usage.isShared)
    return (*frame)[variable];
  const bool isOnlyDeclared = (variable.bindings == 1 && !variable.usage.isShared) ||
                              (!variable.imported.empty() && !isOwn);
  if (const Value declared = isOnlyDeclared ? declaredValue(variable, unit) : Value();
      !declared.is(Type::Unset))
    return declared;
  if (!scope.parent && &unit == &home)
    runModule();
  else if (!scope.parent)
    runStatementsFor(variable, unit);
  Value value = frameOf(scope)[variable];
  if (value.is(Type::Unset))
    value = declaredValue(variable, unit);
  if (variable.usage.isShared && !scope.parent) {
    Field &field = fieldOf(scope, variable.name);
    field.isRead = true;
    value = store.join(value, field.value);
  }
  // Another file may set it, so what this one starts it with proves nothing.
  if (value.is(Type::Options) && !scope.parent && unit.language == Language::Cxx)
    value.place = Place::Unknown;
  return value.type <= Type::None ? Value::unknown() : value.loosened();
}

Value Solver::memberOfPackage(const Value &package, StringRef name) {
  const Answer &answer = record.ask({Query::Member, package.path.str(), name.str()});
  return answer.sort == Answer::Missing ? Value::unknown() : valueOf(answer, name);
}

Value Solver::anyMemberOf(const Value &package) {
  Value all;
  for (const StringRef name :
       llvm::split(record.ask({Query::Members, package.path.str()}).text, ' ')) {
    if (name.empty() || among<"one-off-functions">(name))
      continue;
    if (const Value member = memberOfPackage(package, name); member.is(Type::Function, Type::Class))
      all = store.join(all, member);
  }
  return all.orUnknown();
}

Value Solver::linked(StringRef symbol, bool isVirtual) {
  Value found;
  llvm::StringSet<> seen;
  const auto &functions = record.ask({Query::Symbol, "", symbol.str()}).functions;
  // Each unit has its own copy of what a header defines.
  const uint64_t own = record.moduleOf(frame->unit).id;
  for (const bool isHere : {true, false}) {
    // Two programs of one project may each have a function of this name.
    const bool takesAll = !isHere && !isVirtual && seen.empty();
    for (const auto &[spot, id] : functions)
      if ((spot.module == own) == isHere && (isVirtual || id == symbol) &&
          (seen.insert(id).second || takesAll)) {
        const Unit &unit = record.open(*record.program.find(spot.module));
        found = store.join(
            found, {.type = Type::Function, .scope = &unit.openedBy(record.program.nodeAt(spot))});
      }
  }
  return found;
}

Value Solver::lookUp(const Node &name) {
  const Unit &unit = frame->unit;
  if (name.has(Resolved))
    return linked(unit.symbols[name.link - 1].id, unit.symbols[name.link - 1].isVirtual)
        .orUnknown();
  if (const Variable *variable = unit.variableOf(name))
    return valueOf(*variable, unit);
  if (roleOf(name.word()) == Role::None &&
      llvm::any_of(unit.imported, [](StringRef path) { return path.ends_with("*"); }))
    if (const Answer &answer =
            record.ask({Query::Member, record.moduleOf(unit).stem().str(), name.word().str()});
        answer.sort != Answer::Missing)
      return valueOf(answer, name.word());
  return Value::library(name.word());
}

const Value *Solver::heldBy(const Node &attribute) const {
  const Variable *variable = frame->unit.variableOf(attribute);
  return variable && &frame->unit.scopeOf(*variable) == &frame->scope &&
                 (*frame)[*variable].type > Type::None
             ? &(*frame)[*variable]
             : nullptr;
}

/// Adds what the function's uses of a variable say of a value that comes from outside.
Value Solver::refined(Value value, const Node &name, const Variable &variable) const {
  if (!value.is(Type::Unknown, Type::MaybeTensor, Type::Tensor) || !isTorch())
    return value;
  const Usage &usage = variable.usage;
  if (usage.asModel && !usage.asTensor && !value.is(Type::Tensor))
    return {Type::Model};
  // Only the first value of a variable is what a later `to(device)` moves.
  if (usage.isMovedToDevice && variable.first == &name && value.place == Place::Unknown) {
    if (value.is(Type::Tensor) && frame->unit.language == Language::Cxx)
      value.place = Place::Host;
    else if (value.is(Type::Unknown) && context.pace.isStep() && !context.pace.isInModel &&
             findAround(name, [&](const Node &above) {
               return above.is(Kind::For) && above[0].contains(name);
             }))
      return {
          .type = Type::MaybeTensor, .place = Place::Host, .number = fresh(Origin::HostData, name)};
  }
  const bool isOnly = variable.bindings == 1 || variable.declared != Declared::Nothing;
  if (!usage.asContainer && (isOnly || variable.first == &name) &&
      ((usage.asTensor && isOnly) ||
       (usage.likeTensor && value.is(Type::MaybeTensor) && value.place != Place::Host)))
    value.type = Type::Tensor;
  if (usage.asMask && value.element == Element::Unknown && isOnly)
    value.element = Element::Bool;
  return value;
}

Value Solver::conformed(const Value &value, const Node &node, const Unit &unit) {
  auto asTensor = [&](const Value &given) {
    Value leaf = store.leafOf(given);
    if (!leaf.mayBeTensor())
      leaf = Value::tensor(leaf.place == Place::Host ? Place::Host : Place::Unknown);
    leaf.type = Type::Tensor;
    return leaf;
  };
  if (node.isDeclaredNumber()) {
    Value number = value.is(Type::Number) ? value : Value::ofNumber(value.anyNumber());
    number.isSize |= value.isSize;
    number.element = node.declared == Declared::Bool      ? Element::Bool
                     : node.declared == Declared::Integer ? Element::Integer
                                                          : Element::Float;
    return number;
  }
  const bool isVague = value.is(Type::Unset, Type::Unknown, Type::MaybeTensor);
  switch (node.declared) {
  case Declared::Text:
    return value.is(Type::Text) ? value : Value{Type::Text};
  case Declared::Array:
    return value.is(Type::Array) ? value : Value{Type::Array, Place::Host};
  case Declared::Tensor:
    return value.is(Type::Tensor, Type::None) ? value : asTensor(value);
  case Declared::Mask:
    return value.is(Type::Tensor, Type::None) ? value
                                              : Value::tensor(Place::Unknown, Element::Bool);
  case Declared::Tensors:
    if (value.is(Type::None) && unit.language == Language::Cxx)
      return store.tupleOf({});
    return isVague || value.is(Type::Tensor) ? store.listOf(asTensor(value)) : value;
  case Declared::Batch: {
    Value batch = asTensor(value);
    batch.place = batch.place == Place::Unknown ? Place::Host : batch.place;
    return value.is(Type::Container) && value.isItemised ? value : store.listOf(batch);
  }
  case Declared::Container:
    return isVague || value.is(Type::None) ? store.listOf(isVague ? value.orUnknown() : Value())
                                           : value;
  case Declared::Device:
  case Declared::DeviceKind:
    return value.is(Type::Options) ? value
           : value.is(Type::Text) && !value.path.empty()
               ? Value{.type = Type::Options,
                       .place = value.path == "cpu" ? Place::Host : Place::Device,
                       .isExact = true,
                       .path = {}}
               : Value{Type::Options, Place::Unknown};
  case Declared::Options:
    return value.is(Type::Options, Type::Library)
               ? value
               : Value{Type::Options, Place::Unset, Element::Unknown};
  case Declared::Optimizer:
    return isVague ? Value{Type::Optimizer} : value;
  case Declared::Model:
  case Declared::Object:
    // A library's layer is not what it was made from.
    if (!isVague && !value.is(Type::None) &&
        !(node.declared == Declared::Model &&
          value.is(Type::Number, Type::Options, Type::Tensor, Type::Library) &&
          unit.language == Language::Cxx))
      return value;
    return {.type = node.declared == Declared::Model ? Type::Model : Type::Object,
            .place = isVague && value.place == Place::Host ? Place::Host : Place::Unset,
            .scope = node.declaredClass != 0 ? &unit.scopes[node.declaredClass - 1] : nullptr};
  default:
    return value;
  }
}

Solver::Field &Solver::fieldOf(const Scope &owner, StringRef name) {
  const bool isByName = owner.unit->language == Language::Cxx && owner.parent;
  return fields[{isByName ? static_cast<const void *>(strings.save(owner.qualifiedName).data())
                          : &owner,
                 name}];
}

void Solver::setField(const Scope &owner, StringRef name, const Value &value) {
  Value stored = store.mapLeaves(value, asStored);
  // Other code may choose another device.
  if (stored.is(Type::Options) && stored.place == Place::Host)
    stored.place = Place::Unknown;
  Field &field = fieldOf(owner, name);
  const Value joined = store.join(field.value, stored);
  // A join may forget, and so a field may come back to what it has been.
  needsRound |=
      field.isRead && differsToStep(field.value, joined, owner.unit->language == Language::Cxx) &&
      fieldChanges.insert(mixed(joined.outline(), &owner, llvm::hash_value(name)) >> 1).second;
  field.value = joined;
}

void Solver::bindItems(const Node &target, const Value &value) {
  const bool matches = value.isItemised && !value.isDict && !value.items.empty() &&
                       !target.hasSplat() && (value.items.size() == target.count || value.isSize);
  const Value each = matches ? Value() : store.itemOf(value);
  for (auto [index, item] : llvm::enumerate(target.children()))
    bind(item, matches ? value.items[std::min(index, value.items.size() - 1)] : each);
}

void Solver::bindAttribute(const Node &target, const Value &value) {
  const Value object = evaluate(target[0]);
  noteWriteBreak(target, object);
  noteSetting(target, object, value);
  if (const Variable *variable = frame->unit.variableOf(target))
    frame->set(*variable, value.loosened());
  if (const uint16_t owner = target[0].declaredClass)
    return setField(frame->unit.scopes[owner - 1], target.word(), value);
  // Whoever calls that module's function now calls this one.
  if (object.is(Type::Package) && value.is(Type::Function) && !isInTest())
    suspect(value, false);
  for (const Value &each : object.alternatives())
    if (each.scope && each.is(Type::Object, Type::Model) && !runSetter(each, target, value))
      setField(*each.scope, target.word(), value);
}

void Solver::bindName(const Node &target, const Value &value) {
  const Unit &unit = frame->unit;
  const Variable *variable = unit.variableOf(target);
  // What stands in for an import that has failed is not what the program runs with.
  if (!variable || (!variable->imported.empty() && statementOf(target).up().up().is(Kind::Handler)))
    return;
  const Value given = refined(conformed(value, target, unit), target, *variable);
  const Scope &scope = unit.scopeOf(*variable);
  if (&scope == &frame->scope)
    frame->set(*variable, given);
  else if (!scope.parent)
    setField(scope, variable->name, given);
  else
    frameOf(scope).set(*variable, store.join(frameOf(scope)[*variable], given));
}

void Solver::replace(const Node &holder, const Value &changed) {
  if (holder.is(Kind::Attribute))
    return bindAttribute(holder, changed);
  const Variable *variable = frame->unit.variableOf(holder);
  if (!variable || !variable->imported.empty())
    return;
  Frame &own = frameOf(frame->unit.scopeOf(*variable));
  (&own.scope == &frame->scope ? *frame : own).set(*variable, changed);
}

void Solver::bind(const Node &target, const Value &value) {
  if (target.is(Kind::Tuple, Kind::List))
    return bindItems(target, value);
  if (target.is(Kind::Splat))
    return bind(target[0], store.listOf(value));
  const Value given = value.orUnknown();
  if (target.is(Kind::Attribute) || frame->scope.isClass())
    noteForward(target, given);
  if (target.is(Kind::Name)) {
    bindName(target, given);
  } else if (target.is(Kind::Attribute)) {
    bindAttribute(target, given);
  } else if (target.is(Kind::Subscript)) {
    subscript(target, &given);
    if (given.extent.at && target.last().is(Kind::Slice))
      round.paddedFurther.insert(given.extent.at);
  } else {
    evaluate(target);
  }
}

} // namespace tidy::source
