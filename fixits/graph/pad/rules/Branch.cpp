// If: the one branch that can run; or both, and a `Where` between their results; or, where the
// branch may stay, an If whose two sides have the same static shapes.

#include "fixits/graph/pad/Rules.h"

namespace tidy {
namespace {

constexpr std::array<llvm::StringRef, 2> branchNames = {"then_branch", "else_branch"};

Obstacle blameOrigins(PadStep &step, Expr size) {
  Obstacle obstacle{
      step.source,
      refusalAt(step.source, "stays a branch, and gives a size that differs between its sides")};
  for (const Cause *cause : step.symbols().dependenceOf(size.symbols()).causes)
    if (cause->node)
      obstacle.blamed.push_back(cause->node);
  return obstacle;
}

/// A branch's results with the shapes of the If's, and after them each size that only it knows.
Wires conformed(PadStep &step, llvm::ArrayRef<Padded> results, Shape &openSizes) {
  Wires wires;
  Wires lengths;
  openSizes.clear();
  for (auto [output, result] : llvm::enumerate(results)) {
    Padded tensor = result;
    if (!tensor.isPadded() && !step.capacities.hasVaryingShape(step.result(output))) {
      wires.push_back(tensor.wire);
      continue;
    }
    if (!step.result(output).shape)
      step.fail("has branches whose results differ in rank");
    for (auto [axis, size] : llvm::enumerate(step.resultShape(output))) {
      if (!step.capacities.varies(size)) {
        // The size stays dynamic outside, so what pads it inside has to stay dynamic too.
        if (!tensor.axes[axis].isFull())
          throw blameOrigins(step, tensor.axes[axis].size());
        continue;
      }
      if (!step.knows(size)) {
        openSizes.push_back(size);
        lengths.push_back(tensor.length(axis));
      }
      tensor = tensor.relaid(axis, step.axisOf(size));
    }
    wires.push_back(tensor.wire);
  }
  wires.append(lengths);
  return wires;
}

void giveAll(PadStep &step, llvm::ArrayRef<Wire> wires, const Shape &openSizes) {
  for (auto [size, length] : llvm::zip(openSizes, wires.take_back(openSizes.size())))
    step.define(size, length);
  for (auto [output, wire] : llvm::enumerate(wires.drop_back(openSizes.size()))) {
    if (step.capacities.hasVaryingShape(step.result(output)))
      step.give(wire, {}, output);
    else
      step.give(Padded::exact(wire), output);
  }
}

void selectBetween(PadStep &step, Wire condition) {
  std::array<Wires, 2> sides;
  Shape openSizes;
  for (size_t side : {0, 1}) {
    const Wire isTaken = step.guard & (side == 0 ? condition : ~condition);
    sides[side] =
        conformed(step, step.inlineGraph(step.source.findSubgraph(branchNames[side]), {}, isTaken),
                  openSizes);
  }
  Wires selected;
  for (auto [ifTrue, ifFalse] : llvm::zip(sides[0], sides[1])) {
    // `Where` would broadcast them without a word.
    if (ifTrue.shape() != ifFalse.shape())
      step.fail("has branches whose results, {} and {}, are not known to have one shape",
                textOf(ifTrue.shape()), textOf(ifFalse.shape()));
    selected.push_back(where(condition, ifTrue, ifFalse).expand(ifTrue.shape()));
  }
  giveAll(step, selected, openSizes);
}

void keepBranches(PadStep &step) {
  llvm::SmallVector<Builder::Subgraph, 2> branches;
  Shape openSizes;
  const bool reportsExcess = step.bounds().hasPending();
  bool hasBound = false;
  for (llvm::StringRef name : branchNames) {
    auto fill = [&](llvm::ArrayRef<Wire>) {
      Wires results;
      const Wire isExceeded = step.bounds().inside([&] {
        results = conformed(step, step.inlineGraph(step.source.findSubgraph(name), {}, step.guard),
                            openSizes);
      });
      hasBound = hasBound || isExceeded;
      if (reportsExcess)
        results.push_back(isExceeded ? isExceeded : step.builder.scalar(DType::Bool, 0));
      return results;
    };
    branches.push_back({name, step.builder.subgraph({}, fill)});
  }
  llvm::SmallVector<Fact> facts;
  for (size_t output = 0; output < step.source.getNumResults(); ++output) {
    Fact &fact = facts.emplace_back(step.result(output));
    fact.values = nullptr;
    if (fact.shape)
      for (Expr &size : *fact.shape)
        size = step.capacities.of(size);
  }
  facts.append(openSizes.size(), {.dtype = DType::Int64, .shape = Shape(), .dependence = {true}});
  facts.append(reportsExcess, {.dtype = DType::Bool, .shape = Shape(), .dependence = {true}});
  const Wires results =
      step.builder.copyAs(step.source, step.exact(0).reshape({}), facts, branches);
  if (hasBound)
    step.bounds().addFromSubgraph(results.back());
  giveAll(step, llvm::ArrayRef(results).drop_back(reportsExcess), openSizes);
}

void padIf(PadStep &step) {
  const Expr known = step.in(0).uniform().integer();
  for (size_t side : {0, 1}) {
    // The original fails wherever it takes a branch that cannot run with these sizes.
    if (known.isConstant() ? (known != 0) != (side == 0)
                           : step.builder.analysis().steering.lookup(step.source).ruledOut !=
                                 branchNames[1 - side])
      continue;
    for (auto [output, result] : llvm::enumerate(
             step.inlineGraph(step.source.findSubgraph(branchNames[side]), {}, step.guard)))
      step.give(result, output);
    return;
  }
  const Wire condition = step.exact(0).reshape({});
  const Dependence &steering = step.in(0).dependence;
  if (step.isLeftAlone() || !(steering.onData || steering.isConstant() || step.isRefusedBranch() ||
                              step.capacities.varies(steering.causes)))
    return keepBranches(step);
  selectBetween(step, condition);
}

} // namespace

void addBranchRules(PadRules &rules) { rules.add("If", {padIf, PadRule::Always}); }

} // namespace tidy
