#include "passes/source/Flow.h"

#include "passes/source/Operations.h"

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
      slotOf(code.variable).hasEscaped = true;
    if (code.kind == Code::Escape || code.kind == Code::Foreign)
      code.effect = Effect::Anything;

    if (code.kind == Code::Branch)
      code.children.front()->isOnlyRead = true;
    // A chain of plain reads is judged as it ends: `x.detach().sum()` keeps no way to `x`.
    if (code.kind != Code::Call || !isView(code))
      for (Code *child : code.children)
        settleUse(*child);
    if (code.effect == Effect::Anything)
      forgetShapes();
    if (code.maySwitchMode())
      lastSwitch = &code;
    code.value = converted(code.value, code.declared);
    if (code.value.shape == 0)
      code.value.shape = ++shapes;
  }

private:
  struct Slot {
    Certain value;
    /// The shape is void in any later era.
    unsigned era = 0;
    bool hasEscaped = false;
    /// The place of the earliest assignment that may have given the value.
    unsigned assignedAt = 0;
  };
  using State = llvm::DenseMap<const Variable *, Slot>;

  Slot &slotOf(const Variable *variable) {
    return state.try_emplace(variable, Slot{variable->declared}).first->second;
  }

  bool isPrivate(const Variable *variable) {
    return variable->exposure.empty() && !slotOf(variable).hasEscaped;
  }

  /// Unknown code may reshape any tensor in place.
  void forgetShapes() {
    ++era;
    exposedShapes.clear();
  }

  void settleUse(Code &code) {
    if (code.kind == Code::Use && code.isPrivate && !code.isOnlyRead)
      slotOf(code.variable).value.isSole = false;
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
    Slot &slot = slotOf(code.variable);
    if (std::exchange(slot.era, era) != era || slot.value.shape == 0)
      slot.value.shape = ++shapes;
    code.value = slot.value;
    if (lastSwitch && lastSwitch->last > slot.assignedAt)
      code.switcher = lastSwitch;
    // Through another name, the elements may have become anything that the type holds.
    code.value.counts &= slot.value.isSole || slot.value.types == DType::Bool;
  }

  void assign(Code &code) {
    if (code.declares)
      state.erase(code.variable);
    // A member's name may now mean another object's.
    exposedShapes.clear();
    if (!isPrivate(code.variable)) {
      code.effect = code.declares ? Effect::None : Effect::Anything;
      return;
    }
    Certain value = converted(converted(code[0].value, code.declared), code.variable->declared);
    // In `a = b = f()` there are two names.
    value.isSole = code[0].isTemporary() && code.parent->kind == Code::Sequence;
    slotOf(code.variable) = {.value = value, .era = era, .assignedAt = code.last};
  }

  void walkBranch(Code &branch) {
    walk(*branch.children[0]);
    State other = state;
    walk(*branch.children[1]);
    std::swap(state, other);
    walk(*branch.children[2]);
    for (const auto &entry : other)
      slotOf(entry.first);
    for (auto &[variable, slot] : state) {
      const Slot first = other.try_emplace(variable, Slot{variable->declared}).first->second;
      slot = {either(slot.value, first.value), std::min(slot.era, first.era),
              slot.hasEscaped || first.hasEscaped, std::min(slot.assignedAt, first.assignedAt)};
    }
  }

  /// Each part starts from what no part can change, and so does the code after them.
  void walkRegion(Code &region) {
    const State before = state;
    routine.findWithin(region, [&](const Code &part) {
      if (!part.variable || !part.variable->exposure.empty())
        return false;
      Slot &slot = slotOf(part.variable);
      slot.value.isSole = false;
      slot.hasEscaped |= part.kind == Code::Escape;
      if (part.kind == Code::Assign) {
        region.atEntry.emplace_back(part.variable, before.lookup(part.variable).value);
        slot.value = part.variable->declared;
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
  llvm::DenseMap<const Variable *, unsigned> exposedShapes;
  const Code *lastSwitch = nullptr;
  unsigned era = 1;
  unsigned shapes = Certain::noAxes;
};

} // namespace

void followValues(const Routine &routine, Code &root) { Flow(routine).walk(root); }

} // namespace tidy::source
