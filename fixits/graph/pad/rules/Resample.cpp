// Operators that read an image at computed coordinates.

#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

class Resizer {
public:
  explicit Resizer(PadStep &step)
      : step(step), input(step.operand(0)), sizes(step.resultShape()), scales(input.rank()),
        mode(step.textAttr("mode", "nearest")),
        coordinates(step.textAttr("coordinate_transformation_mode", "half_pixel")),
        rounding(step.textAttr("nearest_mode", "round_prefer_floor")),
        hasSizes(step.has(3) && step.in(3).count() != 0),
        listed(step.lengthOfAttr("axes") > 0 ? step.axesIn(*step.intsAttr("axes"), input.rank())
                                             : input.allAxes()) {}

  void run() {
    if (coordinates == "tf_crop_and_resize" ||
        step.textAttr("keep_aspect_ratio_policy", "stretch") != "stretch")
      step.fail("crops or keeps the aspect ratio, for which there is no rule for padding");
    findScales();
    const Integers changed =
        llvm::filter_to_vector<4>(listed, [&](int64_t axis) { return scales[axis] != 1.0; });
    input = input.packed(changed);
    const Padded original = input;
    if (llvm::all_of(changed, [&](int64_t axis) { return ignoresLength(axis); })) {
      input = keepOperator(changed);
    } else {
      if (step.intAttr("antialias", 0) != 0 || (mode != "nearest" && !isReal(input.wire.dtype())))
        step.fail(
            "antialiases or interpolates integers at coordinates that depend on the real size");
      for (int64_t axis : input.allAxes()) {
        if (llvm::is_contained(changed, axis) || (mode != "nearest" && isInterpolated(axis))) {
          input = input.packed(static_cast<size_t>(axis));
          input = interpolate(axis);
        }
      }
    }
    step.give(copiedIfUnchanged(original, changed));
  }

private:
  void findScales() {
    llvm::fill(scales, 1.0);
    for (auto [index, axis] : llvm::enumerate(listed)) {
      const Expr from = input.axes[axis].size();
      if (hasSizes) {
        const Expr ratio = floorDiv(sizes[axis], from);
        scales[axis] = ratio.isConstant() && ratio * from == sizes[axis]
                           ? std::optional<double>(ratio.offset)
                           : std::nullopt;
        if (!step.knows(sizes[axis]))
          step.define(sizes[axis], step.exact(3).element(index));
        continue;
      }
      scales[axis] = step.in(2).at(static_cast<int64_t>(index)).number();
      if (!step.knows(sizes[axis]))
        step.define(sizes[axis], (lengthOf(from) * scaleOf(axis)).cast(DType::Int64));
    }
  }

  Wire lengthOf(Expr size) const { return step.builder.size(size).cast(DType::Float32); }

  /// ONNX Runtime interpolates along an axis of the image even at a scale of 1. There a neighbour
  /// has the weight 0, which matters if it is infinite or NaN.
  bool isInterpolated(int64_t axis) const {
    if (input.rank() < 4)
      return true;
    const bool hasChannelsLast = input.rank() == 4 && scales[1] != 1.0;
    return hasChannelsLast ? axis == 1 || axis == 2 : axis >= 2;
  }

  Wire scaleOf(int64_t axis) const {
    if (scales[axis] == 1.0)
      return step.builder.scalar(DType::Float32, 1);
    return hasSizes ? lengthOf(sizes[axis]) / lengthOf(input.axes[axis].size())
                    : step.exact(2).element(llvm::find(listed, axis) - listed.begin());
  }

  /// Whether an element is read from the same place whatever the real size, but for the far edge.
  bool ignoresLength(int64_t axis) const {
    if (input.axes[axis].isFull())
      return !step.capacities.varies(sizes[axis]);
    return scales[axis] && step.intAttr("exclude_outside", 0) == 0 &&
           step.intAttr("antialias", 0) == 0 &&
           (coordinates == "half_pixel" || coordinates == "asymmetric" ||
            coordinates == "tf_half_pixel_for_nn" ||
            (coordinates == "pytorch_half_pixel" && *scales[axis] >= 2));
  }

  /// ONNX Runtime copies the input where no size changes, as with a small scale once it is rounded.
  Padded copiedIfUnchanged(Padded original, llvm::ArrayRef<int64_t> changed) const {
    if ((hasSizes && mode == "nearest") || !original.isPadded(changed) ||
        llvm::any_of(changed, [&](int64_t axis) {
          return scales[axis] && (*scales[axis] < 1 || *scales[axis] >= 2);
        }))
      return input;
    Wire isUnchanged;
    for (int64_t axis : changed)
      isUnchanged = isUnchanged & equal(original.length(axis), sizes[axis]);
    for (auto [index, axis] : llvm::enumerate(input.axes))
      original = original.relaid(index, axis);
    return input.with(where(isUnchanged, original.wire, input.wire));
  }

  Padded keepOperator(llvm::ArrayRef<int64_t> changed) {
    Integers repeated;
    for (int64_t axis : input.allAxes()) {
      const bool readsPastEnd = mode == "nearest"
                                    ? llvm::is_contained(changed, axis) &&
                                          (coordinates != "asymmetric" || rounding != "floor")
                                    : !changed.empty() && isInterpolated(axis);
      if (readsPastEnd && input.isPadded(axis))
        input = input.filledWithLast(repeated.emplace_back(axis));
    }
    // The original has no neighbour past its edge, where 0 times an infinite copy would be NaN.
    if (mode == "linear" && !repeated.empty() && isReal(input.wire.dtype()))
      input = input.with(where(input.mask(repeated) | input.wire.isFinite(), input.wire, 0));
    Wires inputs = {input.wire};
    if (hasSizes) {
      const Shape wanted = llvm::map_to_vector<4>(listed, [&](int64_t axis) {
        return input.isPadded(axis) ? input.wire.dim(axis) * static_cast<int64_t>(*scales[axis])
                                    : sizes[axis];
      });
      inputs.append({step.exact(1), step.exact(2), step.builder.sizes(wanted)});
    } else if (llvm::all_of(scales, [](std::optional<double> scale) { return scale; })) {
      std::vector<double> numbers;
      for (int64_t axis : listed)
        numbers.push_back(*scales[axis]);
      inputs.append(
          {step.exact(1), step.builder.constant(DType::Float32, std::ssize(numbers), numbers)});
    }
    Padded result = input.with(step.copy(inputs).front());
    for (int64_t axis : changed)
      result.axes[axis] =
          input.isPadded(axis) ? Axis(sizes[axis], result.wire.dim(axis)) : Axis::full(sizes[axis]);
    return result;
  }

  /// In float32 and in ONNX Runtime's order of operations, since a rounding picks the element.
  Wire coordinatesOf(int64_t axis, Expr capacity) const {
    const Wire place = step.builder.iota(capacity).cast(DType::Float32);
    const Wire from = lengthOf(input.axes[axis].size());
    const Wire to = lengthOf(sizes[axis]);
    if (coordinates == "align_corners")
      return place * (from - 1) / max(to - 1, 1);
    const Wire scale = scaleOf(axis);
    if (coordinates == "asymmetric")
      return place / scale;
    const Wire centre = (place + 0.5) / scale;
    if (coordinates == "half_pixel_symmetric")
      return from / 2 * (1 - to / (scale * from)) + centre - 0.5;
    if (coordinates == "pytorch_half_pixel")
      return where(to > 1, centre - 0.5, 0);
    return coordinates == "half_pixel" ? centre - 0.5 : centre;
  }

  Wire nearestTo(Wire x) const {
    if (coordinates == "half_pixel_symmetric")
      step.fail("picks the nearest element at coordinates that a runtime works out in float64");
    if (rounding == "floor" || rounding == "ceil")
      return x.apply(rounding == "floor" ? "Floor" : "Ceil");
    // ONNX Runtime takes what is this close to a half for a tie.
    constexpr double slack = 1e-6;
    const Wire below = x.apply("Floor");
    const Wire pastHalf = x - below - 0.5;
    const Wire goesUp = rounding == "round_prefer_ceil" ? ~(pastHalf < -slack) : pastHalf > slack;
    return below + goesUp.cast(x.dtype());
  }

  Wire weightAt(Wire offset) const {
    const Wire d = offset.apply("Abs");
    if (mode == "linear")
      return 1 - d;
    const double a = step.floatAttr("cubic_coeff_a", -0.75);
    return where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1,
                 ((a * d - 5 * a) * d + 8 * a) * d - 4 * a);
  }

  Padded interpolate(int64_t axis) const {
    const Axis &from = input.axes[axis];
    const Axis to =
        scales[axis] == 1.0 ? from
        : scales[axis] && *scales[axis] > 0 && *scales[axis] < INT32_MAX &&
                from.capacity().isConstant()
            ? Axis(sizes[axis], static_cast<int64_t>(static_cast<float>(*scales[axis]) *
                                                     static_cast<float>(from.capacity().offset)))
            : step.axisOf(sizes[axis]);
    Wire x = scales[axis] == 1.0 ? step.builder.iota(to.capacity()).cast(DType::Float32)
                                 : coordinatesOf(axis, to.capacity());
    const Wire last = lengthOf(from.size() - 1);
    if (mode == "linear")
      x = max(min(x, last), 0);
    auto read = [&](Wire place) {
      return input.moved(axis, min(place.cast(DType::Int64), from.size() - 1), to);
    };
    if (mode == "nearest")
      return read(nearestTo(x));

    const int reach = mode == "linear" ? 1 : 2;
    const bool excludesOutside = step.intAttr("exclude_outside", 0) != 0 && mode != "linear";
    Wire sum = input.wire.widened().literal(0);
    Wire total = x.literal(0);
    auto spread = [&](Wire weight) { return weight.cast(sum.dtype()).along(axis, input.rank()); };
    Padded tap;
    for (int offset = 1 - reach; offset <= reach; ++offset) {
      const Wire place = x.apply("Floor") + offset;
      Wire weight = weightAt(x - place);
      // At the far edge both taps read one element, and share its weight.
      if (mode == "linear")
        weight = where(x < last, weight, 0.5);
      if (excludesOutside)
        weight = where((place > -1) & (place < from.size()), weight, 0);
      tap = read(place);
      sum = sum + tap.wire.widened() * spread(weight);
      total = total + weight;
    }
    return tap.with((excludesOutside ? sum / spread(total) : sum).cast(input.wire.dtype()));
  }

  PadStep &step;
  Padded input;
  const Shape &sizes;
  /// Where the scale is a number.
  llvm::SmallVector<std::optional<double>, 4> scales;
  llvm::StringRef mode, coordinates, rounding;
  bool hasSizes;
  Integers listed;
};

/// A NaN among the coordinates would become an index.
Rewrite readingAt(llvm::StringRef text) {
  return [=](PadStep &step) {
    Relation relation(step, text);
    for (Padded &coordinates : llvm::drop_begin(relation.operands))
      coordinates = step.defused(coordinates, 0);
    relation.finish();
  };
}

} // namespace

void addResampleRules(PadRules &rules) {
  rules.add("Resize", {.rewrite = [](PadStep &step) { Resizer(step).run(); }, .readsSizes = true});
  rules.add("GridSample", {readingAt("n c _ _, n h w _ -> n c h w")});
  rules.add("RoiAlign", {.rewrite = readingAt("N c _ _, r _, r -> r c _ _"), .guardsInputs = true});
}

} // namespace tidy
