#include "passes/source/certain/Flow.h"

#include "passes/source/certain/Operations.h"

namespace tidy::source {
namespace {

Certain either(const Certain &one, const Certain &other) {
  if (one.kind != other.kind)
    return {};
  return {.kind = one.kind,
          .types = one.types | other.types,
          .constant = one.constant == other.constant ? one.constant : std::nullopt,
          .shape = one.hasShapeOf(other) ? one.shape : 0,
          .mayBeUndefined = one.mayBeUndefined || other.mayBeUndefined,
          .isDense = one.isDense && other.isDense,
          .isSole = one.isSole && other.isSole,
          .counts = one.counts && other.counts};
}

/// What a value becomes in a place of this type.
Certain converted(const Certain &value, const Certain &declared) {
  if (declared.kind == Certain::Number)
    return Certain::number(declared.types,
                           value.constant == 0 ? value.constant : declared.constant);
  return declared.isTensor() && !value.isTensor() ? declared : value;
}

class Flow {
public:
  explicit Flow(const Routine &routine) : routine(routine) {}

  void walk(Code &code) {
    if (code.kind == Code::Branch)
      walkBranch(code);
    else if (code.kind == Code::Region)
      walkRegion(code);
    else
      for (Code *child : code.children)
        walk(*child);

    if (code.kind == Code::Assign)
      assign(code);
    else if (code.kind == Code::Use)
      use(code);
    else if (code.kind == Code::Call)
      applyOperation(code);
    else if (code.kind == Code::Escape)
      holdingOf(code.variable).hasEscaped = true;
    if (code.kind == Code::Escape || code.kind == Code::Foreign)
      code.effect = Change::Anything;

    if (code.kind == Code::Branch)
      code.children.front()->isOnlyRead = true;
    // A chain of plain reads is judged as it ends: `x.detach().sum()` keeps no way to `x`.
    if (code.kind != Code::Call || !isView(code))
      for (Code *child : code.children)
        settleUse(*child);
    if (code.effect == Change::Anything)
      forgetShapes();
    if (code.maySwitchMode())
      lastSwitch = &code;
    code.value = converted(code.value, code.declared);
    if (code.value.shape == 0)
      code.value.shape = ++shapes;
  }

private:
  struct Holding {
    Certain value;
    /// The shape is void in any later era.
    unsigned era = 0;
    bool hasEscaped = false;
    /// The place of the earliest assignment that may have given the value.
    unsigned assignedAt = 0;
  };
  using State = llvm::DenseMap<const Slot *, Holding>;

  Holding &holdingOf(const Slot *variable) {
    return state.try_emplace(variable, Holding{variable->declared}).first->second;
  }

  bool isPrivate(const Slot *variable) {
    return variable->exposure.empty() && !holdingOf(variable).hasEscaped;
  }

  /// Unknown code may reshape any tensor in place.
  void forgetShapes() {
    ++era;
    exposedShapes.clear();
  }

  void settleUse(Code &code) {
    if (code.kind == Code::Use && code.isPrivate && !code.isOnlyRead)
      holdingOf(code.variable).value.isSole = false;
    if (code.kind != Code::Call || !isView(code))
      return;
    code.children.front()->isOnlyRead = code.isOnlyRead;
    for (Code *child : code.children)
      settleUse(*child);
  }

  void use(Code &code) {
    code.isPrivate = isPrivate(code.variable);
    if (!code.isPrivate) {
      code.value = code.variable->declared;
      code.value.shape = exposedShapes.try_emplace(code.variable, ++shapes).first->second;
      return;
    }
    Holding &held = holdingOf(code.variable);
    if (std::exchange(held.era, era) != era || held.value.shape == 0)
      held.value.shape = ++shapes;
    code.value = held.value;
    if (lastSwitch && lastSwitch->last > held.assignedAt)
      code.switcher = lastSwitch;
    // Through another name, the elements may have become anything that the type holds.
    code.value.counts &= held.value.isSole || held.value.types == DType::Bool;
  }

  void assign(Code &code) {
    if (code.declares)
      state.erase(code.variable);
    // A member's name may now mean another object's.
    exposedShapes.clear();
    if (!isPrivate(code.variable)) {
      code.effect = code.declares ? Change::None : Change::Anything;
      return;
    }
    Certain value = converted(converted(code[0].value, code.declared), code.variable->declared);
    // In `a = b = f()` there are two names.
    value.isSole = code[0].isTemporary() && code.parent->kind == Code::Sequence;
    holdingOf(code.variable) = {.value = value, .era = era, .assignedAt = code.last};
  }

  void walkBranch(Code &branch) {
    walk(*branch.children[0]);
    State other = state;
    walk(*branch.children[1]);
    std::swap(state, other);
    walk(*branch.children[2]);
    for (const auto &entry : other)
      holdingOf(entry.first);
    for (auto &[variable, held] : state) {
      const Holding first = other.try_emplace(variable, Holding{variable->declared}).first->second;
      held = {either(held.value, first.value), std::min(held.era, first.era),
              held.hasEscaped || first.hasEscaped, std::min(held.assignedAt, first.assignedAt)};
    }
  }

  /// Each part starts from what no part can change, and so does the code after them.
  void walkRegion(Code &region) {
    const State before = state;
    routine.findWithin(region, [&](const Code &part) {
      if (!part.variable || !part.variable->exposure.empty())
        return false;
      Holding &held = holdingOf(part.variable);
      held.value.isSole = false;
      held.hasEscaped |= part.kind == Code::Escape;
      if (part.kind == Code::Assign) {
        region.atEntry.emplace_back(part.variable, before.lookup(part.variable).value);
        held.value = part.variable->declared;
      }
      return false;
    });
    const State entry = state;
    for (Code *part : region.children) {
      forgetShapes();
      walk(*part);
      state = entry;
    }
    forgetShapes();
  }

  const Routine &routine;
  State state;
  llvm::DenseMap<const Slot *, unsigned> exposedShapes;
  const Code *lastSwitch = nullptr;
  unsigned era = 1;
  unsigned shapes = Certain::noAxes;
};

} // namespace

void followValues(const Routine &routine, Code &root) { Flow(routine).walk(root); }

} // namespace tidy::source
