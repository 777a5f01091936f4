#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// Whether all that the target gets elsewhere is a tensor, and it gets one before.
bool alwaysHoldsTensor(const FixBuilder &fix, const Node &target) {
  SmallVector<const Node *> values = valuesOfField(fix.unit, target);
  if (const Variable *variable = target.is(Kind::Name) ? fix.unit.variableOf(target) : nullptr)
    for (const Node *use : fix.usesOf(*variable))
      if (assignedTo(*use).exists())
        values.push_back(&assignedTo(*use));
  return llvm::all_of(values, [&](const Node *value) {
    return !literalNumber(*value) && !value->is(Kind::Constant) &&
           fix.guessOf(*value).is(Type::Tensor, Type::MaybeTensor, Type::Unknown, Type::Unset);
  });
}

/// Whether the target starts as `tensor(0)`, into which `copy_` would truncate a float.
bool startsAsInteger(const FixBuilder &fix, const Node &target) {
  const Scope *holder = target.is(Kind::Attribute) ? fix.scope.owner() : &fix.scope;
  return holder && findWithin(*holder->node, [&](const Node &made) {
           const Node &user = made.up();
           return made.calleeName() == "tensor" && fix.unit.language == Language::Python &&
                  literalNumber(made[1]) && made[1].text().find_first_of(".e") == StringRef::npos &&
                  !made.argument(-1, "dtype").exists() &&
                  (user.calleeName() == "register_buffer" ? user[1] : user[0]).word() ==
                      target.word();
         });
}

/// Whether the value is worked out from the target element by element, and so has its shape.
bool isElementwiseIn(const FixBuilder &fix, const Node &value, const Node &target) {
  const std::optional<TensorCall> call = fix.analysis.tensorCallAt(value);
  return areSame(value, target) ||
         (call && (call->has(Trait::Elementwise) || call->name == "detach") &&
          llvm::any_of(call->operands,
                       [&](const Node *each) { return isElementwiseIn(fix, *each, target); }));
}

} // namespace

Fix copyInPlace(const Analysis &analysis, const Occurrence &rebinding) {
  const Node &target = *rebinding.about;
  FixBuilder fix(analysis, target);
  const Node &user = target.up();
  const bool isInput = rebinding.name == "input";
  const Node &loop = user.is(Kind::Tuple) ? user.up() : user;
  if (user.is(Kind::AugAssign) || !alwaysHoldsTensor(fix, target))
    return fix.refuse(fmt::format("`{}` must first be a tensor on the device", target.text()));
  const std::string name = fix.operand(target);
  fix.risk(fmt::format("`{}` keeps its shape, type and device, and whatever else holds it, such as "
                       "`backward`, sees the change",
                       name));
  if (loop.is(Kind::For) && target.is(Kind::Name) && !analysis.isCxx()) {
    const std::string item = fix.freshName("next_" + name);
    fix.replace(target, item);
    fix.insertLineBefore(loop.body()[0], fmt::format("{}.copy_({})", name, item));
    return fix.finish("fill it with `copy_`");
  }
  const Node &value = assignedTo(target);
  const Node &assignment = user.is(Kind::Tuple) ? user.up() : user;
  if (!value.exists() || value.is(Kind::Assign) || assignment.has(Declares) ||
      !assignment.up().is(Kind::Statement))
    return fix.refuse("it is not set by a plain assignment");
  if (!isInput && !isElementwiseIn(fix, value, target))
    return fix.refuse("the new value may have another shape");
  if (!isInput && findWithin(*fix.scope.node, [&](const Node &use) {
        return use.end() <= assignment.start && areSame(use, target) && !isTarget(use) &&
               !use.up().is(Kind::Compare);
      }))
    return fix.refuse("the old value is read before, and `backward` or another name may hold it");
  if (startsAsInteger(fix, target) && fix.guessOf(value).element != Element::Integer)
    return fix.refuse(
        fmt::format("`{}` starts as an integer, and `copy_` would cut off a fraction", name));
  if (&assignment == &user) {
    fix.replace(assignment, fmt::format("{}.copy_({})", name, fix.text(value)));
    return fix.finish("fill it with `copy_`");
  }
  // The other items may read the old value.
  const std::string item = fix.freshName("next_" + target.word().str());
  fix.replace(target, item);
  fix.insertLineAfter(assignment.up(), fmt::format("{}.copy_({})", name, item));
  return fix.finish("fill it with `copy_`");
}

} // namespace tidy::source
