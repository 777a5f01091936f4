#include "passes/cxx/Evaluator.h"

#include "clang/AST/DeclTemplate.h"
#include "clang/AST/StmtCXX.h"

#include <set>

namespace tidy::cxx {
namespace {

/// A loop is run again for each variable that a value passes through against the order of the code.
constexpr unsigned maxVisitsPerBlock = 256;

bool describesTensors(QualType type) {
  const auto *record = type.getNonReferenceType()->getAsCXXRecordDecl();
  if (const auto *instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(record);
      instance && identifierOf(instance) == "optional")
    return describesTensors(instance->getTemplateArgs()[0].getAsType());
  return isDevice(type) || isTorchType(type, "TensorOptions") || isTorchType(type, "ScalarType") ||
         (identifierOf(record) == "TypeMeta" && isWithin(record, "caffe2"));
}

bool isText(QualType type) {
  const CXXRecordDecl *record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return derivesFrom(record, "std", "basic_string") || derivesFrom(record, "std", "ios_base");
}

std::optional<Slot> slotOf(const Expr *expr) {
  expr = expr->IgnoreParenImpCasts();
  if (const auto *reference = dyn_cast<DeclRefExpr>(expr))
    return Slot{reference->getDecl()};
  const auto *member = dyn_cast<MemberExpr>(expr);
  const auto *field = member ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr;
  if (!field)
    return std::nullopt;
  const Expr *base = member->getBase()->IgnoreParenImpCasts();
  if (isa<CXXThisExpr>(base))
    return Slot{nullptr, field};
  const auto *reference = dyn_cast<DeclRefExpr>(base);
  return reference ? std::optional(Slot{reference->getDecl(), field}) : std::nullopt;
}

bool isGlobal(const ValueDecl *decl) {
  const auto *variable = dyn_cast_or_null<VarDecl>(decl);
  return variable && variable->hasGlobalStorage();
}

Element elementNamed(StringRef scalarType) {
  if (scalarType == "Bool")
    return Element::Bool;
  if (isOneOf(scalarType, {"Char", "Short", "Int", "Long"}))
    return Element::Integer;
  return isOneOf(scalarType, {"Half", "BFloat16", "Float", "Double"}) ? Element::Float
                                                                      : Element::Unknown;
}

/// A global that is made from constants by torch's own functions, with no device in sight.
bool startsOnHost(const VarDecl *global) {
  return global->getInit() && TorchCall::of(global->getInit()) &&
         !anyWithin(global->getInit(), [](const Stmt *stmt) {
           const auto *reference = dyn_cast<DeclRefExpr>(stmt);
           const auto *member = dyn_cast<MemberExpr>(stmt);
           return isa<StringLiteral>(stmt) ||
                  (member && identifierOf(member->getMemberDecl()) == "cuda") ||
                  (reference && !reference->getType()->isArithmeticType() &&
                   (isDevice(reference->getType()) || !isLibrary(reference->getDecl())));
         });
}

} // namespace

Value partOf(const Value &whole, QualType type) {
  Value part;
  if (type.isNull() || isText(type))
    return part;
  if (carriesTensors(type)) {
    part = whole;
    part.shape = whole.shape.renamed(Shape::unknown());
  } else if (describesTensors(type)) {
    part = {whole.place, whole.element};
  } else {
    part.isSize = whole.isSize;
    part.callable = whole.callable;
    part.extent = whole.extent.only({Origin::PartialBatch});
  }
  part.number = whole.number;
  part.odds = Odds::Even;
  return part;
}

Value memberOf(const Value &whole, size_t index, QualType type) {
  Value member = partOf(whole, type);
  if (index < 32 && (whole.hostMembers >> index & 1U) != 0 && carriesTensors(type))
    member.place = Place::Host;
  member.hostMembers = 0;
  return member;
}

void Evaluator::run() {
  const CFG &cfg = *function.cfg;
  std::vector<std::optional<State>> atEnd(cfg.getNumBlockIDs());
  std::vector<unsigned> visits(cfg.getNumBlockIDs());
  // Clang numbers the blocks from the exit backwards.
  auto isEarlier = [](const CFGBlock *a, const CFGBlock *b) {
    return a->getBlockID() > b->getBlockID();
  };
  std::set<const CFGBlock *, decltype(isEarlier)> pending = {&cfg.getEntry()};
  while (!pending.empty()) {
    const CFGBlock &block = *pending.extract(pending.begin()).value();
    std::optional<State> start;
    SmallVector<const CFGBlock *> sources(block.preds());
    llvm::erase_if(sources,
                   [](const CFGBlock *before) { return !before || before->hasNoReturnElement(); });
    for (auto [from, dispatch] : function.throws)
      if (dispatch == &block)
        sources.push_back(from);
    for (const CFGBlock *before : sources) {
      if (!atEnd[before->getBlockID()])
        continue;
      State incoming = stateOnEdge(*before, block, *atEnd[before->getBlockID()]);
      if (start)
        joinInto(*start, incoming);
      else
        start = std::move(incoming);
    }
    state = start ? std::move(*start) : frame.entry;
    if (&block == &cfg.getEntry())
      for (auto &[slot, value] : state)
        value = slot.field ? value : withEvidence(slot.variable, value);
    runBlock(block);
    // Otherwise each block of a long function would copy every variable before it.
    std::erase_if(state, [&](const auto &entry) {
      const auto last = function.lastUse.find(entry.first.variable);
      return last != function.lastUse.end() && block.getBlockID() < last->second;
    });

    std::optional<State> &end = atEnd[block.getBlockID()];
    if (end == state)
      continue;
    if (++visits[block.getBlockID()] > maxVisitsPerBlock) {
      if (dataflow.functions.usesTorch(function.decl))
        dataflow.noteGap({Gap::Unsettled, function.decl->getLocation(), function.decl});
      continue;
    }
    end = std::move(state);
    for (const CFGBlock *next : block.succs())
      if (next)
        pending.insert(next);
    for (auto [from, dispatch] : function.throws)
      if (from == &block)
        pending.insert(dispatch);
  }

  frame.exit = atEnd[cfg.getExit().getBlockID()].value_or(frame.entry);
  for (const auto &[slot, value] : frame.exit)
    if (!slot.variable)
      dataflow.remember(slot.field, value);
  for (const auto &[stmt, value] : frame.values)
    if (isa<ReturnStmt>(stmt))
      frame.result.join(value);
}

void Evaluator::runBlock(const CFGBlock &block) {
  for (const CFGElement &element : block) {
    if (std::optional<CFGInitializer> initialiser = element.getAs<CFGInitializer>())
      if (const FieldDecl *field = initialiser->getInitializer()->getMember())
        state[{nullptr, field}] = valueOf(initialiser->getInitializer()->getInit());
    const std::optional<CFGStmt> item = element.getAs<CFGStmt>();
    if (!item)
      continue;
    const Stmt *stmt = item->getStmt();
    // A `?:` has its event from the block that it ends.
    if (!isa<ConditionalOperator>(stmt))
      frame.events.erase(stmt);
    frame.callees.erase(stmt);
    if (const auto *expr = dyn_cast<Expr>(stmt)) {
      Value value = evaluate(expr);
      // `false` agrees with any rare condition, as in `if (quiet) return false;`.
      const auto *truth = dyn_cast<CXXBoolLiteralExpr>(expr);
      if (value.odds == Odds::Unset && !(truth && !truth->getValue()))
        value.odds = Odds::Even;
      frame.values[stmt] = std::move(value);
    } else if (const auto *exit = dyn_cast<ReturnStmt>(stmt)) {
      Value value = valueOf(exit->getRetValue());
      frame.values[stmt] = std::move(value);
    } else if (const auto *declaration = dyn_cast<DeclStmt>(stmt)) {
      for (const Decl *decl : declaration->decls())
        if (const auto *variable = dyn_cast<VarDecl>(decl))
          declare(variable, stmt);
    }
  }
  const Stmt *terminator = block.getTerminatorStmt();
  if (const Expr *condition = terminator ? conditionOf(terminator) : nullptr) {
    frame.events.erase(terminator);
    if (const Origins origins = valueOf(condition).number; origins.hasData())
      note(terminator, {Event::Branch, condition, origins});
  }
}

State Evaluator::stateOnEdge(const CFGBlock &from, const CFGBlock &to, State atEnd) const {
  // After `for (auto &t : tensors) t = t.cpu();` they have all moved.
  if (const auto *loop = dyn_cast_or_null<CXXForRangeStmt>(from.getTerminatorStmt())) {
    const VarDecl *element = loop->getLoopVariable();
    const std::optional<Slot> range = slotOf(loop->getRangeInit());
    if (*from.succ_begin() != &to && range && atEnd.contains(*range) && atEnd.contains({element}) &&
        isTensor(element->getType()) && element->getType()->isReferenceType())
      atEnd[*range].place = atEnd[{element}].place;
    return atEnd;
  }
  // After `if (x.is_cuda()) x = x.cpu();` the tensor is on the host on both paths.
  const Expr *test = from.succ_size() == 2 ? written(from.getLastCondition()) : nullptr;
  bool holds = test && *from.succ_begin() == &to;
  if (const auto *negation = dyn_cast_or_null<UnaryOperator>(test);
      negation && negation->getOpcode() == UO_LNot) {
    test = negation->getSubExpr();
    holds = !holds;
  }
  const std::optional<TorchCall> call = TorchCall::of(test);
  if (call && call->name == (holds ? "is_cpu" : "is_cuda"))
    if (const std::optional<Slot> slot = slotOf(call->argument(0)); slot && atEnd.contains(*slot))
      atEnd[*slot].place = Place::Host;
  return atEnd;
}

void Evaluator::joinInto(State &total, const State &more) const {
  // A field that one path leaves alone holds there what it held before.
  State untouched;
  for (const auto &[slot, value] : more)
    if (slot.field && !total.contains(slot))
      untouched[slot] = read(slot, total);
  total.merge(untouched);
  for (auto &[slot, value] : total)
    if (slot.field && !more.contains(slot))
      value.join(read(slot, more));
  for (const auto &[slot, value] : more)
    total[slot].join(value);
}

void Evaluator::declare(const VarDecl *variable, const Stmt *declaration) {
  Value value = valueOf(variable->getInit());
  const auto *loop = dyn_cast_or_null<CXXForRangeStmt>(function.parents.getParent(declaration));
  if (loop && loop->getLoopVariable() == variable) {
    const LoopRole role = dataflow.loops.roleOf(loop);
    if (conditionOf(loop))
      value.number = Origins({counterOf(role), declaration});
    if (value.number.has({Origin::Counter, declaration}))
      value.number.add({Origin::Stepped, declaration});
    if (role == LoopRole::Training)
      for (Origin origin : valueOf(loop->getRangeInit()).extent.only({Origin::PartialBatch}))
        note(declaration, {Event::PartialBatch, cast<Expr>(origin.at)});
  }
  if (isTensor(variable->getType()) && value.shape == Shape::unknown())
    value.shape = Shape(variable);
  if (isGlobal(variable))
    return dataflow.remember(variable, value);
  // What an earlier run of a loop left in its variable says nothing of this range.
  if (loop && loop->getRangeStmt() == declaration)
    state.erase({loop->getLoopVariable()});
  std::erase_if(state, [&](const auto &entry) { return entry.first.variable == variable; });
  state[{variable}] = withEvidence(variable, value);
  if (const auto *parts = dyn_cast<DecompositionDecl>(variable))
    for (auto [index, binding] : llvm::enumerate(parts->bindings()))
      state[{binding}] = withEvidence(binding, memberOf(value, index, binding->getType()));
}

Value Evaluator::withEvidence(const ValueDecl *variable, Value value) const {
  if (value.place == Place::Unknown && function.moved.contains(variable))
    value.place = Place::Host;
  if (value.element == Element::Unknown && function.masks.contains(variable))
    value.element = Element::Bool;
  return value;
}

Value Evaluator::read(Slot slot, const State &from) const {
  if (auto found = from.find(slot); found != from.end())
    return found->second;
  if (!slot.field)
    return dataflow.recall(slot.variable);
  if (!slot.variable)
    return withEvidence(slot.field, dataflow.recall(slot.field));
  const Value whole = read({slot.variable}, from);
  if (isLibrary(slot.field))
    return whole.place == Place::Unset
               ? Value::unknown(slot.field->getType())
               : memberOf(whole, slot.field->getFieldIndex(), slot.field->getType());
  // What is remembered of a field mixes all objects; this one may be known to be on the host.
  Value value = dataflow.recall(slot.field);
  if (whole.place == Place::Host && carriesTensors(slot.field->getType()))
    value.place = Place::Host;
  return value;
}

Value Evaluator::readVariable(const DeclRefExpr *reference) const {
  const ValueDecl *decl = reference->getDecl();
  if (const auto *callee = dyn_cast<FunctionDecl>(decl))
    return {.callable = callee};
  const StringRef name = enumeratorOf(reference);
  if (!name.empty() && isTorchType(reference->getType(), "ScalarType"))
    return {.element = elementNamed(name)};
  if (!name.empty() && isDevice(reference->getType()))
    return name == "CPU" ? Value::namedCpu() : Value{.place = Place::Device};
  Value value = read({decl}, state);
  if (isGlobal(decl) && value.place == Place::Unknown && startsOnHost(cast<VarDecl>(decl)))
    value.place = Place::Host;
  return value;
}

Value Evaluator::readMember(const MemberExpr *member) const {
  if (const std::optional<Slot> slot = slotOf(member))
    return read(*slot, state);
  const ValueDecl *decl = member->getMemberDecl();
  if (!isa<FieldDecl>(decl))
    return {};
  return read({decl, cast<FieldDecl>(decl)}, State{{{decl}, valueOf(member->getBase())}});
}

void Evaluator::assign(const Expr *target, const Value &value) {
  const std::optional<Slot> slot = slotOf(target);
  // A field of `*this` is remembered as the function leaves it.
  const ValueDecl *named = namedBy(target);
  if (named && (isGlobal(named) || (isa<FieldDecl>(named) && (!slot || slot->variable))) &&
      !isLibrary(named))
    dataflow.remember(named, value);
  if (!slot)
    return addTo(target, value);
  if (isGlobal(slot->variable))
    return;
  if (!slot->field)
    std::erase_if(state, [&](const auto &entry) { return entry.first.variable == slot->variable; });
  state[*slot] = slot->field ? value : withEvidence(slot->variable, value);
}

void Evaluator::addTo(const Expr *container, const Value &value) {
  const ValueDecl *root = rootOf(container);
  if (!root || isa<FunctionDecl, EnumConstantDecl>(root))
    return;
  const Value added = partOf(value, root->getType());
  if (isGlobal(root))
    return dataflow.remember(root, added);
  const auto *field = dyn_cast<FieldDecl>(root);
  const Slot slot = field ? Slot{nullptr, field} : Slot{root};
  Value total = read(slot, state).join(added);
  state[slot] = withEvidence(root, std::move(total));
}

} // namespace tidy::cxx
