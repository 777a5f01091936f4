// NonMaxSuppression, as a loop of fixed length that picks one box for each class on each trip.

#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

struct Boxes {
  /// Each is [batch, 1, boxes].
  std::array<Wire, 2> low, high;

  Wire area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

Boxes cornersOf(const PadStep &step, Wire boxes) {
  auto column = [&](int64_t index) {
    return boxes.slice(2, index, 1).reshape({boxes.dim(0), 1, boxes.dim(1)});
  };
  Boxes corners;
  for (int64_t side : {0, 1}) {
    const Wire a = column(side);
    const Wire b = column(side + 2);
    const bool isCentred = step.intAttr("center_point_box", 0) != 0;
    corners.low[side] = isCentred ? a - b / 2 : min(a, b);
    corners.high[side] = isCentred ? a + b / 2 : max(a, b);
  }
  return corners;
}

/// Whether each box overlaps the one that `isPicked` marks by more than the threshold.
Wire overlaps(const Boxes &boxes, Wire isPicked, Wire threshold) {
  auto picked = [&](Wire values) {
    return where(isPicked, values, 0).reduce("ReduceSum", 2, true);
  };
  Wire shared = threshold.literal(1);
  for (size_t side : {0, 1})
    shared = shared * max(min(boxes.high[side], picked(boxes.high[side])) -
                              max(boxes.low[side], picked(boxes.low[side])),
                          0);
  return (shared > 0) & (shared / (boxes.area() + picked(boxes.area()) - shared) > threshold);
}

void padSuppression(PadStep &step) {
  Builder &builder = step.builder;
  Padded boxes = step.operand(0);
  Padded scores = step.operand(1);
  boxes = boxes.packed({0, 1});
  scores = scores.packed(scores.allAxes());
  alignAxes(step, {{&boxes, 0}, {&scores, 0}}, scores.axes[0].size(), false);
  alignAxes(step, {{&boxes, 1}, {&scores, 2}}, scores.axes[2].size(), false);
  const Shape shape = scores.wire.shape();
  const Wire limit = step.has(2) ? step.exact(2).reshape({}) : builder.size(0);
  const Expr most = limit.fact().uniform().integer();
  const Expr trips = max(most.isConstant() ? min(most, shape[2]) : shape[2], 1);
  const Wire threshold = step.has(3) ? step.exact(3).reshape({}) : scores.wire.literal(0);

  Wire isCandidate = builder.scalar(DType::Bool, 1) & scores.mask(scores.allAxes());
  if (step.has(4))
    isCandidate = isCandidate & (scores.wire > step.exact(4).reshape({}));
  else
    step.requireNoNaN(1, "give it a `score_threshold`, or select the scores by a comparison first");
  const Wire floor = floorOf(scores.wire, isCandidate, 2);
  const Boxes corners = cornersOf(step, boxes.wire);
  const Wire places = builder.iota(shape[2]);
  const Wires picks = builder.emitLoop(
      trips, isCandidate.expand(shape), [&](Wire trip, llvm::ArrayRef<Wire> state) {
        const Wire isLeft = state.front();
        const Wire best = where(isLeft, scores.wire, floor).reduce("ReduceMax", 2, true);
        // The first of the best, which is a real box even if its score is the floor.
        const Wire index =
            where(isLeft & ~(scores.wire < best), places, shape[2]).reduce("ReduceMin", 2, true);
        const Wire isPicked = equal(places, index);
        return Wires{isLeft & ~isPicked & ~overlaps(corners, isPicked, threshold), index,
                     (index < shape[2]) & (trip < limit)};
      });

  // The original lists the boxes of each batch and class together, best first.
  const Shape grid = {shape[0], shape[1], trips};
  const Expr total = product(grid);
  auto byClass = [&](Wire stacked) { return stacked.transpose({1, 2, 0, 3}); };
  auto numbered = [&](size_t axis) { return builder.iota(grid[axis]).along(axis, 3).expand(grid); };
  const Wire rows = concatenate({numbered(0).reshape({total, 1}), numbered(1).reshape({total, 1}),
                                 byClass(picks[1]).reshape({total, 1})},
                                1);
  giveSelected(step, Padded::exact(rows), 0, byClass(picks[2]).reshape({total}));
}

} // namespace

void addSuppressRules(PadRules &rules) {
  rules.add("NonMaxSuppression", {padSuppression, PadRule::UnlessLeftAlone});
}

} // namespace tidy
