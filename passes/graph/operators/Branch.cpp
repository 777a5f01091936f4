// If: one branch where the condition is known, else what the two have in common.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

void setOutputs(Node &node, std::vector<Fact> results) {
  if (results.size() != node.outputCount())
    node.fail("has {}, but a branch gives {}", counted(node.outputCount(), "output"),
              results.size());
  for (auto [output, result] : llvm::enumerate(results))
    node.out(output) = std::move(result);
}

Fact merge(Node &node, Expr condition, const Fact &ifTrue, const Fact &ifFalse) {
  const Dependence &steering = node.in(0).dependence;
  Symbols &symbols = node.symbols();
  auto mergeSizes = [&](Expr a, Expr b) {
    if (symbols.isExpressible(condition))
      if (Expr selected = select(condition, a, b); selected.isValid())
        return selected;
    if (!a.isValid() || !b.isValid())
      return Expr::unknown();
    Dependence dependence{false, node.blame(steering, 0)};
    if (!steering.followsData())
      dependence.add(symbols.dependenceOf((a * 2 - b).symbols()));
    return symbols.add(dependence, {std::max<int64_t>(rangeOf(min(a, b)).low, 0), INT64_MAX},
                       max(a, b));
  };
  Fact result = join(ifTrue, ifFalse, mergeSizes,
                     [&](const Scalar &a, const Scalar &b) { return choose(condition, a, b); });
  result.dependence.add(steering);
  if (result.hasOpenShape()) {
    result.shapeCauses.add(symbols.shapeCausesOf(ifTrue));
    result.shapeCauses.add(symbols.shapeCausesOf(ifFalse));
    if (ifTrue.shape && ifFalse.shape)
      result.shapeCauses.add(node.blame(steering, 0));
  }
  return result;
}

void inferIf(Node &node) {
  const Expr condition = node.in(0).uniform().integer();
  if (condition.isConstant())
    return setOutputs(node, node.run(condition != 0 ? "then_branch" : "else_branch", {}));

  node.steer({Steering::Condition, node.in(0).dependence, 0});
  llvm::Expected<std::vector<Fact>> ifTrue = node.tryBranch(condition, /*isThen=*/true);
  llvm::Expected<std::vector<Fact>> ifFalse = node.tryBranch(condition, /*isThen=*/false);
  if (!ifTrue && !ifFalse)
    node.fail("can run neither branch: {}; {}", llvm::toString(ifTrue.takeError()),
              llvm::toString(ifFalse.takeError()));
  // A branch that cannot run with these sizes gives no result, so the other one's stands.
  if (!ifTrue || !ifFalse) {
    llvm::consumeError((ifTrue ? ifFalse : ifTrue).takeError());
    node.steer({.role = Steering::Condition,
                .dependence = node.in(0).dependence,
                .operand = 0,
                .ruledOut = ifTrue ? "else_branch" : "then_branch"});
    return setOutputs(node, std::move(ifTrue ? *ifTrue : *ifFalse));
  }
  if (ifTrue->size() != ifFalse->size())
    node.fail("has branches that give {} and {} outputs", ifTrue->size(), ifFalse->size());
  for (auto [result, other] : llvm::zip(*ifTrue, *ifFalse))
    result = merge(node, condition, result, other);
  setOutputs(node, std::move(*ifTrue));
}

} // namespace

void addBranch(Registry &registry) {
  registry.add(onnxDomain, "If", {.shapes = inferIf, .takesAnything = true});
}

} // namespace tidy
