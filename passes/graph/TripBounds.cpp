#include "passes/graph/TripBounds.h"

#include "llvm/ADT/SetVector.h"

namespace tidy {
namespace {

/// Reasons about a trip after which the loop goes on: that settles the branches that would end it.
class Continuation {
public:
  Continuation(const ShapeAnalysis &analysis, ir::NodeOp loop)
      : analysis(analysis), loop(loop), body(loop.findSubgraph("body")) {
    conditions.insert(body.getYielded().front());
    for (size_t next = 0; next < conditions.size();) // The list grows meanwhile.
      addWhatFollowsFrom(conditions[next++]);
  }

  /// The tightest limit that a comparison of a counter gives; `INT64_MAX` if none does.
  int64_t mostTrips() const {
    int64_t most = INT64_MAX;
    for (mlir::Value condition : conditions) {
      auto test = condition.getDefiningOp<ir::NodeOp>();
      const bool isLess = test && (test.is("Less") || test.is("LessOrEqual"));
      if (!test || test.getNumOperands() != 2 ||
          !(isLess || test.is("Greater") || test.is("GreaterOrEqual")))
        continue;
      const Expr room = valueOf(test.getOperand(isLess)) - valueOf(test.getOperand(!isLess)) +
                        (test.getOpType().ends_with("Equal") ? 1 : 0);
      for (size_t index = 2; index < loop->getNumOperands(); ++index)
        most = std::min(most, tripsWithin(room, index));
    }
    return most;
  }

private:
  void addWhatFollowsFrom(mlir::Value condition) {
    auto node = condition.getDefiningOp<ir::NodeOp>();
    if (!node || !loop->isProperAncestor(node) || !analysis.factOf(condition) ||
        analysis.factOf(condition)->dtype != DType::Bool)
      return;
    if (llvm::any_of(std::array{"And", "Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze"},
                     [&](const char *type) { return node.is(type); }))
      conditions.insert_range(node.getInputs());
    const std::array branches = {node.findSubgraph("then_branch"),
                                 node.findSubgraph("else_branch")};
    const size_t output = cast<mlir::OpResult>(condition).getResultNumber();
    auto hasOutputs = [&](ir::GraphOp branch) {
      return branch && branch.getYielded().size() == node.getNumResults();
    };
    for (size_t side = 0; node.is("If") && llvm::all_of(branches, hasOutputs) && side < 2; ++side) {
      if (valueOf(ir::GraphOp(branches[1 - side]).getYielded()[output]) != 0)
        continue;
      conditions.insert(ir::GraphOp(branches[side]).getYielded()[output]);
      if (side == 0)
        conditions.insert(node.getOperand(0));
      taken[node] = branches[side];
    }
  }

  const Fact *factOf(mlir::Value value) const {
    while (ir::GraphOp branch = taken.lookup(value.getDefiningOp()))
      value = branch.getYielded()[cast<mlir::OpResult>(value).getResultNumber()];
    return analysis.factOf(value);
  }

  Expr valueOf(mlir::Value value) const {
    const Fact *fact = factOf(value);
    return fact && fact->count() == 1 && isIntegral(fact->dtype) ? fact->uniform().integer()
                                                                 : Expr::unknown();
  }

  /// The loop goes on only while `room` is positive. A carried number, or the size of a carried
  /// tensor, may use it up by a fixed step on each trip.
  int64_t tripsWithin(Expr room, size_t index) const {
    const std::array<mlir::Value, 3> values = {loop->getOperand(index),
                                               ir::GraphOp(body).getArguments()[index],
                                               ir::GraphOp(body).getYielded()[index - 1]};
    std::array<Shape, 3> counters;
    for (auto [value, numbers] : llvm::zip(values, counters)) {
      numbers = {valueOf(value)};
      if (const Fact *fact = factOf(value); fact && fact->kind == Fact::Tensor && fact->shape)
        numbers.append(*fact->shape);
    }
    int64_t most = INT64_MAX;
    for (auto [first, before, after] : llvm::zip(counters[0], counters[1], counters[2])) {
      const Expr step = after - before;
      if (!step.isConstant() || step == 0)
        continue;
      const Expr atFirst = room + (before - first) * (step.offset > 0 ? 1 : -1);
      if (analysis.symbols.isExpressible(atFirst))
        most = std::min(most, rangeOf(max(ceilDiv(atFirst, std::abs(step.offset)), 0) + 1).high);
    }
    return most;
  }

  const ShapeAnalysis &analysis;
  ir::NodeOp loop;
  ir::GraphOp body;
  /// The values that are true on such a trip.
  llvm::SetVector<mlir::Value> conditions;
  llvm::DenseMap<mlir::Operation *, ir::GraphOp> taken;
};

} // namespace

void assumeTripBounds(ShapeAnalysis &analysis) {
  if (!analysis.defects.empty())
    return;
  for (auto &[op, steering] : analysis.steering) {
    auto loop = cast<ir::NodeOp>(op);
    if (!loop.is("Loop") || !steering.trips.symbol() ||
        analysis.symbols.isExpressible(steering.trips))
      continue;
    const int64_t most = Continuation(analysis, loop).mostTrips();
    if (most >= rangeOf(steering.trips).high)
      continue;
    assumeAtMost(steering.trips, most);
    steering.maxTrips = most;
  }
}

} // namespace tidy
