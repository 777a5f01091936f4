#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// The loop or the comprehension around a use of a name that binds it; else null.
const Node *loopThatBinds(const Node &use) {
  return findAround(use, [&](const Node &above) {
    const Node &head = above.is(Kind::Comprehension) && above.count == 2 ? above[1] : above;
    return head.is(Kind::For, Kind::ForClause) && mentions(head[0], use) && !head[1].contains(use);
  });
}

/// A list of tensors is walked in the same way, but has no shape.
bool isOneTensor(const FixBuilder &fix, const Node &node) {
  const Guess guess = fix.guessOf(node);
  return guess.isOnDevice() ||
         (guess.mayBeTensor() && findWithin(*fix.scope.node, [&](const Node &use) {
            return use.is(Kind::Attribute) && isOneOf(use.word(), {"shape", "size", "dim"}) &&
                   areSame(use[0], node);
          }));
}

} // namespace

Fix readAtOnce(const Analysis &analysis, const Node &read, Purpose purpose) {
  FixBuilder fix(analysis, read);
  const Node *item = fix.tensorReadBy(read);
  const Variable *variable = item && item->is(Kind::Name) ? fix.unit.variableOf(*item) : nullptr;
  const Node *loop = variable && !analysis.isCxx() ? loopThatBinds(*item) : nullptr;
  if (!loop)
    return {};
  const Node &head = loop->is(Kind::Comprehension) ? (*loop)[1] : *loop;
  const bool counts = FixBuilder::callsBuiltin(head[1], {"enumerate"}) && head[0].count == 2;
  const Node &target = counts ? head[0][1] : head[0];
  const Node &tensor = counts ? head[1][1] : head[1];
  // One graph can hold the reads of floats one by one, but not as a list.
  if (!areSame(target, *item) || !isOneTensor(fix, tensor) ||
      (purpose.traces && fix.guessOf(tensor).element != Element::Integer))
    return {};
  for (const Node *use : fix.usesOf(*variable)) {
    if (use == &target || (!loop->contains(*use) && loopThatBinds(*use)))
      continue;
    const Node &method = methodCalledOn(*use);
    if (!loop->contains(*use) || fix.tensorReadBy(method.exists() ? method : use->up()) != use)
      return fix.refuse(fmt::format("`{}` is used as a tensor too", use->word()));
    if (method.exists())
      fix.replace(method, fix.text(*use));
  }
  fix.risk(fmt::format("`{}` must be a tensor that the loop does not change", tensor.text()));
  fix.replace(tensor, fix.operand(tensor) + ".flatten().tolist()");
  return fix.finish("read all the elements at once, with `tolist`");
}

} // namespace tidy::source
