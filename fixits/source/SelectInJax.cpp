#include "fixits/source/Arms.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// Whether the arm is cheap, and its gradient is zero wherever it is not taken.
bool isTameArm(const Node &arm) {
  return !findWithin(arm, [](const Node &part) {
    return (part.is(Kind::Call) &&
            !isOneOf(part.calleeName(), {"abs", "clip", "maximum", "minimum", "zeros_like",
                                         "ones_like", "nan_to_num", "relu", "tanh"})) ||
           (part.is(Kind::Binary) && !isOneOf(part.word(), {"+", "-", "*"}) &&
            !(part.word() == "/" && literalNumber(part[1])));
  });
}

/// A call that is not JAX's own may print, or make the parameters of a layer.
const Node *foreignCallIn(const FixBuilder &fix, const Node &arm) {
  return findWithin(arm, [&](const Node &part) {
    if (!part.is(Kind::Call))
      return part.is(Kind::Assign, Kind::Yield);
    const Scope *own = fix.unit.definitionOf(fix.unit.variableOf(part[0]));
    const std::string path = fix.unit.certainPathOf(part[0]);
    return !(isUnder(path, "jax") || isUnder(path, "optax") || fix.isHostQuery(part) ||
             (own && own->isFunction()) ||
             (part[0].is(Kind::Attribute) && fix.guessOf(part[0][0]).mayBeTensor()));
  });
}

} // namespace

Fix selectInJax(const Analysis &analysis, const Node &branch) {
  if (!branch.is(Kind::If, Kind::Conditional))
    return {};
  FixBuilder fix(analysis, branch);
  const std::optional<Arms> arms = armsOf(fix, branch);
  auto isArray = [&](const Node *value) {
    const Guess guess = fix.guessOf(*value);
    return guess.mayBeTensor() || guess.is(Type::Number);
  };
  if (!arms || !llvm::all_of(arms->choices, [&](const Choice &choice) {
        return llvm::all_of(choice.values, isArray);
      }))
    return fix.refuse("the arms do more than choose between two arrays");
  const SplitTest test = arms->hasOneArm
                             ? splitTest(fix, {&branch[0]}, TestUse::InJax)
                             : SplitTest{"", liftCondition(fix, branch[0], TestUse::InJax)};
  if (test.test.empty())
    return fix.refuse(notAPlainTest);
  for (const Node *arm : arms->code)
    if (const Node *call = foreignCallIn(fix, *arm))
      return fix.refuse(fmt::format("`{}` may have side effects, and both arms would now be traced",
                                    (*call)[0].text()));
  for (const Choice &choice : arms->choices)
    requireOneShape(fix, choice);
  const bool isTame = llvm::all_of(arms->code, [](const Node *arm) { return isTameArm(*arm); });
  if (!isTame && arms->choices.size() == 1 && arms->preparation.empty()) {
    if (llvm::any_of(arms->choices.front().values,
                     [](const Node *value) { return literalNumber(*value); }))
      return fix.refuse("one arm is a Python number, and `lax.cond` needs one shape and type");
    if (branch[0].text().contains("keepdims"))
      return fix.refuse("`lax.cond` takes only a condition with no axes");
    fix.risk("both arms are traced, and must give one shape and type");
    writeChoices(fix, *arms, test, [&](const std::string &taken, const Choice &choice) {
      return fmt::format("{}({}, lambda: {}, lambda: {})", fix.spell("jax.lax", "cond"), taken,
                         choice.texts[0], choice.texts[1]);
    });
    return fix.finish("run one arm with `lax.cond`");
  }
  if (!isTame)
    return fix.refuse("the arms have several statements, and a NaN in the untaken one would reach "
                      "the gradient");
  fix.risk("the arms' shapes and types may differ, and `where` would broadcast and promote them");
  writeChoices(fix, *arms, test, [&](const std::string &taken, const Choice &choice) {
    return fmt::format("{}({}, {}, {})", fix.spell("jax.numpy", "where"), taken, choice.texts[0],
                       choice.texts[1]);
  });
  return fix.finish("compute both arms and select with `jnp.where`");
}

} // namespace tidy::source
