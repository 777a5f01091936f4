// Constructors, the standard library, and torch's classes other than the tensor.

#include "passes/cxx/Evaluator.h"

#include "clang/AST/DeclTemplate.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace tidy::cxx {
namespace {

bool drawsRandomNumber(const FunctionDecl *callee) {
  const auto *method = dyn_cast<CXXMethodDecl>(callee);
  if (!method)
    return isOneOf(identifierOf(callee), {"rand", "random", "rand_r", "drand48", "lrand48"});
  const StringRef owner = identifierOf(method->getParent());
  return method->getOverloadedOperator() == OO_Call && isWithin(method, "std") &&
         (owner.ends_with("_distribution") || owner.ends_with("_engine") ||
          owner == "random_device");
}

/// By a library other than torch, which calls a tensor's `<<`.
bool printsTensors(const CallExpr *call) {
  const FunctionDecl *callee = call->getDirectCallee();
  return llvm::any_of(call->arguments(), [&](const Expr *argument) {
    const CXXRecordDecl *record = argument->getType()->getAsCXXRecordDecl();
    if (identifierOf(callee) == "streamed" && isWithin(callee, "fmt"))
      return isTensor(argument->getType());
    return identifierOf(callee).starts_with("copy") && identifierOf(record) == "ostream_iterator" &&
           identifierOf(classArgumentOf(record, 0)) == "Tensor" &&
           isTorch(classArgumentOf(record, 0));
  });
}

/// What each of the function's parameters gets, if a library passes it pieces of `whole`.
SmallVector<Value> partsFor(const FunctionDecl *function, const Value &whole) {
  return llvm::map_to_vector(function->parameters(), [&](const ParmVarDecl *parameter) {
    return partOf(whole, parameter->getType());
  });
}

/// The braces of `Batch other{batch}`.
bool isCopy(const Expr *list) {
  const auto *braces = dyn_cast<InitListExpr>(list);
  return braces && braces->isTransparent();
}

/// A tuple has one `Value`, which cannot say which of several numbers is data.
bool mixesNumbers(QualType type, ArrayRef<const Expr *> members) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return isOneOf(identifierOf(record), {"tuple", "pair"}) &&
         llvm::count_if(members, [](const Expr *e) { return e->getType()->isArithmeticType(); }) >
             1;
}

} // namespace

uint32_t Evaluator::hostMembersOf(QualType type, ArrayRef<const Expr *> members,
                                  const Value &joined) const {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record || members.size() < 2 ||
      (isLibrary(record) && !isOneOf(identifierOf(record), {"tuple", "pair"})))
    return joined.hostMembers;
  uint32_t bits = 0;
  for (auto [index, member] : llvm::enumerate(members.take_front(32)))
    bits |= static_cast<uint32_t>(valueOf(member).place == Place::Host) << index;
  return bits;
}

Value Evaluator::evaluateConstruction(const CXXConstructExpr *construct) {
  const CXXConstructorDecl *constructor = construct->getConstructor();
  const ArrayRef arguments(construct->getArgs(), construct->getNumArgs());
  const QualType type = construct->getType();
  const bool copies = constructor->isCopyOrMoveConstructor();
  if (!isLibrary(constructor) && (!copies || constructor->isUserProvided()))
    for (const FunctionDecl *body : dataflow.functions.implementationsOf(constructor))
      callUser(construct, body, valuesWithDefaults(construct, arguments));
  if (copies)
    return valueOf(arguments.front());
  if (!isLibrary(constructor))
    return arguments.empty() ? Value() : Value::unknown(type);
  followLibrary(construct);
  if (isTorchType(type, "Slice"))
    return {.number = sizeBetween(arguments.empty() ? nullptr : arguments[0],
                                  arguments.size() > 1 ? arguments[1] : nullptr)};
  if (isDevice(type) || isTorchType(type, "TensorOptions"))
    return describeDevice(construct, arguments);

  Value joined;
  for (auto [index, argument] : llvm::enumerate(arguments))
    // The count in `std::vector<float>(n)` is none of its elements.
    if (index > 0 || !argument->getType()->isIntegerType() || !isWithin(constructor, "std") ||
        identifierOf(constructor->getParent()) != "vector")
      joined.join(valueOf(argument));
  if (mixesNumbers(type, arguments))
    joined.number = {};
  joined.hostMembers = hostMembersOf(type, arguments, joined);
  return isTensor(type) || isTorchType(type, "TensorIndex") ? joined : partOf(joined, type);
}

Value Evaluator::evaluateList(const Expr *list, ArrayRef<const Expr *> entries) {
  Value joined;
  for (const Value &entry : valuesOf(entries))
    joined.join(entry);
  joined.hostMembers = hostMembersOf(list->getType(), entries, joined);
  if (const CXXRecordDecl *record = list->getType()->getAsCXXRecordDecl();
      record && !isLibrary(record) && record->isAggregate() && !isCopy(list))
    fillAggregate(list, record, entries);
  return joined;
}

void Evaluator::fillAggregate(const Expr *at, const CXXRecordDecl *record,
                              ArrayRef<const Expr *> entries) {
  auto defaults = std::make_unique<Frame>(function);
  // In a field's initialiser, `this` is the aggregate.
  Evaluator inner(dataflow, *defaults);
  size_t index = record->getNumBases();
  for (const FieldDecl *field : record->fields()) {
    const Expr *entry = index < entries.size() ? entries[index] : nullptr;
    ++index;
    const Expr *initialiser = entry || record->isUnion() ? nullptr : field->getInClassInitializer();
    if (const auto *implied = dyn_cast_or_null<CXXDefaultInitExpr>(entry))
      initialiser = implied->getExpr();
    if (initialiser)
      inner.runDefault(initialiser, false);
    else if (!entry)
      continue;
    const Value value = initialiser ? inner.valueOf(initialiser) : valueOf(entry);
    inner.state[{nullptr, field}] = value;
    dataflow.remember(field, value);
  }
  if (!defaults->parts.empty())
    frame.defaults[at] = std::move(defaults);
}

/// The initialiser is in no function, and so in no control-flow graph.
void Evaluator::runDefault(const Expr *expr, bool isRare) {
  const auto *choice = dyn_cast<ConditionalOperator>(expr);
  for (const Stmt *child : expr->children()) {
    const auto *part = dyn_cast_or_null<Expr>(child);
    if (!part || isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr>(expr))
      continue;
    const bool isRareArm =
        choice && part != choice->getCond() &&
        valueOf(choice->getCond()).odds ==
            (part == choice->getTrueExpr() ? Odds::RarelyTrue : Odds::RarelyFalse);
    runDefault(part, isRare || isRareArm);
  }
  Value value = evaluate(expr);
  frame.values[expr] = std::move(value);
  if (!isRare)
    frame.parts.push_back(expr);
}

/// Runs what a library calls of the user's code, though no call of it is written.
void Evaluator::followLibrary(const Expr *call) {
  const Invocation invocation = asInvocation(call);
  const Emplacement made = asEmplacement(call);
  const auto fitting = dataflow.functions.constructorsFor(made);
  if (isThread(made.record))
    startThread(call, made.arguments);
  else if (isa<CXXConstructExpr>(call) && isThread(invocation.owner))
    startThread(call, invocation.arguments);
  else if (made.record && made.record->isAggregate() && !isLibrary(made.record) && !made.isPacked)
    fillAggregate(call, made.record, made.arguments);
  else if (!fitting.empty() && fitting.front()->isDependentContext())
    dataflow.skippedTemplates[call] = fitting.front();
  else if (fitting.size() == 1)
    callUser(call, fitting.front(),
             made.isPacked ? partsFor(fitting.front(), valueOf(made.arguments.back()))
                           : valuesOf(made.arguments));

  for (const FunctionDecl *body : dataflow.functions.operatorsBehind(call)) {
    if (body->isDependentContext()) {
      dataflow.skippedTemplates[call] = body;
      continue;
    }
    Value elements = isa<CallExpr>(call) ? valueOf(receiverOf(cast<CallExpr>(call))) : Value();
    for (const Value &argument : valuesOf(invocation.arguments))
      elements.join(argument);
    callUser(call, body, partsFor(body, elements));
  }
}

void Evaluator::startThread(const Expr *call, ArrayRef<const Expr *> arguments) {
  const FunctionDecl *held = arguments.empty() ? nullptr : valueOf(arguments.front()).callable;
  if (!held)
    return;
  const auto bodies = dataflow.functions.bodiesOfCallable(held);
  if (bodies.empty() && closureOf(held))
    dataflow.skippedTemplates[call] = held;
  // A method's object, or a stop token, puts the two lists out of step at the start.
  for (const FunctionDecl *body : bodies) {
    SmallVector<Value> given = valuesOf(arguments.drop_front().take_back(body->getNumParams()));
    given.insert(given.begin(), body->getNumParams() - given.size(), Value());
    callUser(call, body, given);
  }
}

Value Evaluator::callLibrary(const CallExpr *call) {
  const FunctionDecl *callee = call->getDirectCallee();
  const StringRef name = identifierOf(callee);
  const Expr *receiver = receiverOf(call);
  const ArrayRef<const Expr *> arguments = argumentsOf(call);
  const QualType type = call->getType();
  Value given;
  for (const Value &argument : valuesOf(arguments))
    given.join(argument);
  Value operands = valueOf(receiver).join(given);

  followLibrary(call);
  if (printsTensors(call) && operands.mayBeOnDevice())
    note(call, {Event::Print});
  // An algorithm calls its lambda with elements of the other arguments.
  for (const Expr *argument : arguments) {
    const FunctionDecl *held = valueOf(argument).callable;
    if (!held || !closureOf(held) || name == "push_back" || name == "move")
      continue;
    if (bodiesOf(held).empty())
      dataflow.skippedTemplates[call] = held;
    for (const FunctionDecl *body : bodiesOf(held))
      callUser(call, body, partsFor(body, operands));
  }
  if (isTorch(callee))
    if (std::optional<Value> result = callTorchClass(call, operands))
      return *result;
  // `TORCH_WARN_ONCE` warns each time only under this switch, which is meant for tests.
  if (name == "get_warnAlways" && isTorch(callee))
    return {.odds = Odds::RarelyTrue};
  if (drawsRandomNumber(callee))
    return {.number = Origins({Origin::Random, call})};
  if (isOneOf(name, {"move", "forward"}))
    return given;
  if (receiver && isOneOf(name, {"push_back", "emplace_back", "push_front", "push", "emplace",
                                 "insert", "assign"}))
    addTo(receiver, given);
  // How many elements a container has is no data, even if they are.
  if (isOneOf(name, {"size", "ssize", "length"}) && type->isIntegerType())
    return {.isSize = true};
  if (type->isBooleanType() && (receiver || callee->isOverloadedOperator()) &&
      !(receiver && isTorchType(receiver->getType(), "Scalar")))
    return {};

  // The element of a container does not vary with its index, but with what the container holds.
  if (receiver && (callee->getOverloadedOperator() == OO_Subscript || name == "at"))
    operands = valueOf(receiver);
  // `min(batch, count - done)` differs only in the last step.
  if (name == "min")
    operands.number = operands.number.without(Origin::Counter);
  if (name == "max_element" && operands.isSize && !carriesTensors(type))
    operands.number.add({Origin::Longest, call});
  if (mixesNumbers(type, arguments))
    operands.number = {};
  if (isOneOf(name, {"make_pair", "make_tuple"}))
    operands.hostMembers = hostMembersOf(type, arguments, operands);
  if (const TemplateArgumentList *list = callee->getTemplateSpecializationArgs();
      name == "get" && !receiver && list && list->get(0).getKind() == TemplateArgument::Integral)
    return memberOf(operands, list->get(0).getAsIntegral().getLimitedValue(), type);
  const bool takesTensors =
      (receiver && carriesTensors(receiver->getType())) ||
      llvm::any_of(arguments, [](const Expr *e) { return carriesTensors(e->getType()); });
  if ((carriesTensors(type) && !takesTensors) || (isDevice(type) && operands.place == Place::Unset))
    return Value::unknown(type).join({.extent = operands.extent.only({Origin::PartialBatch})});
  return partOf(operands, type);
}

std::optional<Value> Evaluator::callTorchClass(const CallExpr *call, const Value &operands) {
  const FunctionDecl *callee = call->getDirectCallee();
  const StringRef name = identifierOf(callee);
  if (name == "synchronize" && isWithin(callee, "torch::cuda"))
    note(call, {Event::Synchronize});
  if (isTorchType(call->getType(), "TensorOptions")) {
    Value options = valueOf(receiverOf(call));
    const Value set = describeDevice(call, argumentsOf(call));
    if (set.place != Place::Unset)
      options = {.place = set.place, .element = options.element, .number = set.number};
    if (set.element != Element::Unset)
      options.element = set.element;
    return options;
  }
  // They move with their module.
  if (isOneOf(name, {"register_buffer", "register_parameter"}))
    return Value{.place = Place::Device, .element = operands.element, .shape = Shape(call)};
  if (!isWithin(callee, "torch::data"))
    return std::nullopt;

  if (name == "make_data_loader") {
    const bool mayDropLast = anyWithin(function.decl->getBody(), [](const Stmt *stmt) {
      const auto *member = dyn_cast<MemberExpr>(stmt);
      const auto *reference = dyn_cast<DeclRefExpr>(stmt);
      const auto *variable = reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
      if (member)
        return identifierOf(member->getMemberDecl()) == "drop_last" ||
               isTorchType(member->getType(), "DataLoaderOptions");
      return variable && !variable->isLocalVarDecl() &&
             isTorchType(variable->getType(), "DataLoaderOptions");
    });
    return mayDropLast ? Value() : Value{.extent = Origins({Origin::PartialBatch, call})};
  }
  if (!carriesTensors(call->getType()))
    return Value();
  return Value{.place = Place::Host,
               .element = Element::Unknown,
               .shape = Shape::unknown(),
               .number = Origins({Origin::HostData, call})};
}

/// The device and the element type that the arguments of a `Device` or a `TensorOptions` name.
Value Evaluator::describeDevice(const Expr *call, ArrayRef<const Expr *> arguments) const {
  Value described;
  for (const Expr *argument : arguments) {
    const Expr *plain = written(argument);
    const Value value = valueOf(plain);
    if (const auto *text = dyn_cast<StringLiteral>(plain);
        text && text->isOrdinary() && text->getString() == "cpu")
      return Value::namedCpu();
    if (value.place != Place::Unset || value.element != Element::Unset)
      described.join(value);
    else if (!plain->getType()->isArithmeticType() && !plain->getType()->isEnumeralType() &&
             !plain->isDefaultArgument() && !isTorchType(plain->getType(), "TensorOptions"))
      described.place = Place::Unknown;
  }
  if (described.place == Place::Unset && isDevice(call->getType()))
    described.place = Place::Unknown;
  return described;
}

} // namespace tidy::cxx
