#include "fixits/graph/masks/FiniteMasks.h"

#include "fixits/graph/adapt/Replacer.h"
#include "fixits/graph/masks/Levels.h"
#include "passes/graph/ValueRanges.h"

namespace tidy {
namespace {

class MaskRewriter {
public:
  MaskRewriter(ModelFile &file, ShapeAnalysis &analysis, int64_t opset)
      : replacer(file, analysis, opset), builder(replacer.builder), levels(std::in_place, builder) {
  }

  FiniteMasks run() {
    FiniteMasks result;
    std::vector<ir::NodeOp> comparisons;
    for (ir::NodeOp node : builder.analysis().nodes) {
      if (node.is("Equal") || node.is("Less") || node.is("Greater"))
        comparisons.push_back(node);
      try {
        if ((node.is("Softmax") || node.is("Exp")) && rewriteExponential(node))
          result.nodes.push_back(node.getLabel().str());
      } catch (const Conflict &conflict) {
        result.left.push_back(refusalAt(node, conflict.message));
      }
    }
    // Models compare a mask with its own constant, as they build it.
    for (ir::NodeOp node : result.nodes.empty() ? std::vector<ir::NodeOp>() : comparisons) {
      try {
        // What was made for a softmax lies further on.
        builder.forgetShared();
        levels.emplace(builder);
        rewriteComparison(node);
      } catch (const Conflict &) { // NOLINT(bugprone-empty-catch): its constant is reported.
      }
    }
    result.hasChanged = !result.nodes.empty() || !result.left.empty() || !builder.made.empty();
    if (result.hasChanged)
      replacer.commit();
    return result;
  }

private:
  /// The tensor of which `value` is the difference from its greatest elements, and their axes.
  std::optional<std::pair<Wire, Integers>> asShifted(mlir::Value value) const {
    auto difference = value.getDefiningOp<ir::NodeOp>();
    auto top = difference && difference.is("Sub")
                   ? difference.getOperand(1).getDefiningOp<ir::NodeOp>()
                   : nullptr;
    if (!top || !top.is("ReduceMax") || top.getOperand(0) != difference.getOperand(0))
      return std::nullopt;
    const NodeView view(builder.extension, top);
    const std::optional<Integers> axes = view.integersOrAttr(1, "axes");
    if (!axes || axes->empty() || view.intAttr("keepdims", 1) == 0)
      return std::nullopt;
    return std::pair(builder.wire(top.getOperand(0)), view.axesIn(*axes, view.shape(0).size()));
  }

  /// `Softmax(x)`, `Exp(x - max(x))`, or `Softmax(x - max(x) + bias)` as padding writes it.
  bool rewriteExponential(ir::NodeOp node) {
    Wire scores = replacer.start(node).front();
    if (scores.dtype() != DType::Float32 || !scores.fact().count())
      return false;
    const NodeView view(builder.extension, node);
    auto shifted = asShifted(scores.value);
    Integers axes = shifted ? shifted->second : Integers();
    Wire bias;
    double margin = 0;
    if (node.is("Softmax")) {
      const bool flattens = view.opset() < 13;
      const size_t axis = view.axisIn(view.intAttr("axis", flattens ? 1 : -1), scores.rank());
      axes = axesFrom(axis, flattens ? scores.rank() : axis + 1);
      if (auto sum = scores.value.getDefiningOp<ir::NodeOp>(); sum && sum.is("Add")) {
        const ValueRange range =
            rangeOfValues(builder.analysis(), builder.extension.file, sum.getOperand(1));
        margin = range.high - range.low;
        shifted = margin < largestHalf / 4 ? asShifted(sum.getOperand(0)) : std::nullopt;
        bias = builder.wire(sum.getOperand(1));
      }
      if (shifted && shifted->second != axes)
        return false;
    } else if (!shifted) {
      return false;
    }

    const Wire masked = shifted ? shifted->first : scores;
    const Levelled parts = levels->of(masked.value);
    if (!parts.level)
      return false;
    if (parts.inputs > 0 && parts.inputs + parts.products > 1)
      view.fail("adds an input of the model to its scores, which may be a mask of the same size");
    Wire logits = withSmallNumbers(parts, masked.shape(), axes, shifted ? margin : 0);
    if (shifted)
      logits = logits - logits.reduce("ReduceMax", axes, true);
    replacer.replace(node, builder.copy(node, shifted && bias ? logits + bias : logits));
    return true;
  }

  /// 1 where `x` is above 0, and otherwise 0. Few accelerators that compute in float16 have
  /// comparisons, so this is arithmetic; it is exact from 2^-24 on.
  Wire isPositive(Wire x) const {
    for (int step = 0; step < 2; ++step)
      x = builder.emit("Clip", {x * 0x1p12, x.literal(0), x.literal(1)});
    return x;
  }

  /// In each row the elements of the lowest level count, and the others vanish.
  Wire withSmallNumbers(const Levelled &parts, const Shape &shape, const Integers &axes,
                        double margin) const {
    auto alongRows = [&](Wire part) {
      Shape sizes = part.shape();
      sizes.insert(sizes.begin(), shape.size() - sizes.size(), 1);
      part = part.reshape(sizes);
      for (int64_t axis : axes)
        sizes[axis] = shape[axis];
      return part.expand(sizes);
    };
    const Wire level = alongRows(parts.level);
    const Wire least = level.reduce("ReduceMin", axes, true);
    auto exceeds = [&](double limit) {
      return isPositive(least - limit) + isPositive(least * -1 - limit);
    };
    Wire isHidden = parts.isBinary ? level - least : isPositive(level - least);
    if (!parts.isBinary && parts.lastLevel() < largestHalf) {
      // A row whose best element is an infinity has no softmax, so it gets 0 / 0.
      const Wire isPossible = 1 - exceeds(parts.lastLevel());
      isHidden = isHidden * (isPossible / isPossible);
    }
    const double vanishing = *vanishingOffset(level).number() - margin;
    if (!parts.finite)
      return (isHidden * vanishing).expand(shape);
    const Wire finite = alongRows(parts.finite);
    // With no upper limit, Clip turns an infinity into the largest float, which 0 can multiply.
    const Wire spread = builder.emit(
        "Clip", {finite.reduce("ReduceMax", axes, true) - finite.reduce("ReduceMin", axes, true),
                 finite.literal(0)});
    // The scores of a row that is masked throughout are lost in the mask.
    const Wire scores =
        parts.absorbs() ? finite * (1 - (parts.isBinary ? least : exceeds(0))) : finite;
    const Wire drop = isHidden * (vanishing - spread);
    // Twice the largest float is -inf again, so no masked element outweighs a score of -inf.
    return (scores + (parts.hasInfinity ? drop + drop : drop)).expand(shape);
  }

  void rewriteComparison(ir::NodeOp node) {
    const Wires operands = replacer.start(node);
    std::array sides = {levels->of(operands[0].value), levels->of(operands[1].value)};
    if ((!sides[0].level && !sides[1].level) || llvm::any_of(sides, [](const Levelled &side) {
          return side.inputs + side.products > 0 || (side.level && !side.absorbs());
        }))
      return;
    const double last = FLT_MAX / LevelFinder::commonUnit(sides[0], sides[1]);
    if (node.is("Greater"))
      std::swap(sides[0], sides[1]);
    const Wire zero = builder.scalar(DType::Float32, 0);
    for (Levelled &side : sides) {
      side.finite = side.finite ? side.finite : zero;
      side.level = side.level ? side.level : zero;
      // All infinities of one sign are equal.
      if (!side.isBinary && last == 1)
        side.level = where(side.level.apply("Abs") > 1, side.level.apply("Sign") * 2, side.level);
    }
    const auto &[a, b] = sides;
    const Wire isLevel = equal(a.level, b.level);
    const Wire isPlain = equal(a.level, 0);
    const Wire holds = node.is("Equal")
                           ? isLevel & (~isPlain | equal(a.finite, b.finite))
                           : (a.level > b.level) | (isLevel & isPlain & (a.finite < b.finite));
    replacer.replace(node, holds.expand(builder.wire(node.getResult(0)).shape()));
  }

  Replacer replacer;
  Builder &builder;
  std::optional<LevelFinder> levels;
};

} // namespace

FiniteMasks makeMasksFinite(ModelFile &file, ShapeAnalysis &analysis, int64_t opset) {
  return MaskRewriter(file, analysis, opset).run();
}

} // namespace tidy
