// Operators that slide a window along axes. Where one reaches past the real end, the padding must
// hold what the operator's own padding would.

#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

struct Window {
  int64_t kernel, stride, dilation;
  /// What the original adds at each end. With SAME and a stride, that depends on the size.
  Expr before, after;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
};

int64_t entryOf(const PadStep &step, llvm::StringRef name, size_t index, int64_t fallback) {
  return std::cmp_less(index, step.lengthOfAttr(name)) ? (*step.intsAttr(name))[index] : fallback;
}

Window windowOf(const PadStep &step, size_t index, Expr kernel, Expr size) {
  if (!kernel.isConstant())
    step.fail("has a kernel whose size is not a number");
  Window window{kernel.offset, entryOf(step, "strides", index, 1),
                entryOf(step, "dilations", index, 1), 0, 0};
  const llvm::StringRef mode = step.textAttr("auto_pad");
  if (mode.starts_with("SAME")) {
    if (window.dilation > 1)
      step.fail("has both SAME padding and a dilation, on which runtimes disagree");
    // The total padding may then be negative, and a runtime may crop for that, or fail.
    if (window.stride - window.span() > (step.source.getOpType().ends_with("Pool") ? 1 : 2))
      step.fail("has SAME padding and a stride well above its kernel, on which runtimes disagree");
    const Expr total =
        max((ceilDiv(size, window.stride) - 1) * window.stride + window.span() - size, 0);
    window.before = floorDiv(total + (mode == "SAME_LOWER" ? 1 : 0), 2);
    window.after = total - window.before;
  } else if (mode != "VALID") {
    window.before = entryOf(step, "pads", index, 0);
    window.after = entryOf(step, "pads", step.shape(0).size() - 2 + index, 0);
  }
  return window;
}

/// ONNX Runtime also places a window on an axis that is shorter than it by less than a stride.
bool reachesPastEnd(const PadStep &step, const Window &window, Expr size) {
  return window.after != 0 || step.intAttr("ceil_mode", 0) != 0 ||
         (window.stride > 1 && step.source.getOpType().ends_with("Pool") &&
          !provablyAtMost(window.span(), size + window.before));
}

/// For each place of the window, the number by which AveragePool divides along one axis.
Wire tapsOf(const PadStep &step, const Window &window, Expr size, Expr places) {
  const bool countsPads = step.intAttr("count_include_pad", 0) != 0;
  // ONNX Runtime's older kernel counts even what hangs over the padding.
  if (countsPads && step.opset() < 19 && step.intAttr("ceil_mode", 0) == 0)
    return step.builder.size(window.kernel).expand({places});
  const Wire start = step.builder.iota(places) * window.stride - window.before;
  const Wire end = min(start + window.span(), countsPads ? size + window.after : size);
  const Wire skipped =
      countsPads ? start.literal(0) : (max(0 - start, 0) + (window.dilation - 1)) / window.dilation;
  return max((end - start + (window.dilation - 1)) / window.dilation - skipped, 1);
}

/// MaxPool numbers the places of the flattened input, padding included.
Wire realIndices(const PadStep &step, Wire places, Axes axes) {
  if (step.intAttr("storage_order", 0) != 0)
    std::reverse(axes.begin() + 2, axes.end());
  Wire indices = places.literal(0);
  Expr stride = 1;
  for (const Axis &axis : llvm::reverse(axes)) {
    const Expr room = max(axis.capacity(), 1);
    indices = indices + places % room * stride;
    places = places / room;
    stride = stride * axis.size();
  }
  return indices;
}

/// For MaxPool: each place outside the real ones repeats the nearest that the same windows see.
/// `offset` places come before the first real one.
Padded repeatedForMaximum(const Padded &input, size_t axis, Expr offset, const Axis &result,
                          int64_t dilation) {
  if (offset == 0 && dilation == 1 && result == input.axes[axis])
    return input.filledWithLast(axis);
  const Expr size = input.axes[axis].size();
  const Wire places = input.wire.builder->iota(result.capacity()) - offset;
  const Wire sources = places - (max(places - size + 1, 0) + (dilation - 1)) / dilation * dilation;
  Padded repeated = input.moved(axis, sources, result);
  if (provablyAtMost(dilation, size))
    return repeated;
  // A window that steps over the whole axis gives the lowest number in ONNX Runtime.
  return repeated.with(where(((sources > -1) | (places < 0)).along(axis, input.rank()),
                             repeated.wire, input.wire.lowest()));
}

/// `fill` is the operator's own padding value, which MaxPool does not need.
void slide(PadStep &step, const Shape &kernel, const Operand &fill) {
  const bool isMaximum = step.source.is("MaxPool");
  Padded input = step.operand(0);
  const size_t count = input.rank() - 2;
  // A pool passes its channels through, and a convolution sums over them.
  const size_t passed = step.source.getOpType().ends_with("Pool") ? 2 : 1;
  step.requireUnpadded(input, axesFrom(passed, 2));
  auto leading = [&] { return llvm::ArrayRef<Axis>(input.axes).take_front(passed); };
  if (!input.isPadded(axesFrom(2, input.rank())) && !step.isUsed(1))
    return step.give(step.copy(input.wire).front(), leading());

  input = input.packed(axesFrom(step.isUsed(1) ? 0 : 2, input.rank()));
  const Axes original = input.axes;
  llvm::SmallVector<Window, 3> windows;
  llvm::SmallVector<Window, 3> fixed;
  Integers exposed;
  Integers pads(2 * count);
  for (size_t index = 0; index < count; ++index) {
    const Axis &axis = original[index + 2];
    const Window window = windows.emplace_back(windowOf(step, index, kernel[index], axis.size()));
    if (step.isUsed(1) && !axis.isFull() && window.dilation > 1 &&
        !provablyAtMost(window.dilation, axis.size()))
      step.fail("gives indices, and has a dilation that may step over the whole axis");
    Window &used = fixed.emplace_back(window);
    if (!window.before.isConstant() || !window.after.isConstant()) {
      const Expr room =
          (ceilDiv(axis.capacity(), window.stride) - 1) * window.stride + window.span();
      input = isMaximum
                  ? repeatedForMaximum(input, index + 2, window.before, Axis::full(room), 1)
                  : input.placed(index + 2, window.before, Axis::full(room), fill.like(input.wire));
      used.before = used.after = 0;
    } else if (reachesPastEnd(step, window, axis.size()) && isMaximum && !axis.isFull()) {
      input = repeatedForMaximum(input, index + 2, 0, axis, window.dilation);
    } else if (reachesPastEnd(step, window, axis.size())) {
      exposed.push_back(static_cast<int64_t>(index) + 2);
    }
    pads[index] = used.before.offset;
    pads[count + index] = used.after.offset;
  }
  input = input.filled(exposed, fill);
  const Attributes explicitPads = {Attribute::without("auto_pad"), {"pads", pads}};
  const Wires results = step.copy(input.wire, explicitPads);
  Wire result = results.front();
  if (step.isUsed(1) && input.axes != original)
    step.fail("gives indices, and has SAME padding with a stride");
  if (step.isUsed(1))
    step.give(realIndices(step, results[1], original), leading(), 1);

  for (size_t index = 0; index < count && step.source.is("AveragePool"); ++index) {
    const size_t axis = index + 2;
    if (input.axes[axis] == original[axis] &&
        (original[axis].isFull() || !llvm::is_contained(exposed, axis)))
      continue;
    const Wire divided = tapsOf(step, fixed[index], input.wire.dim(axis), result.dim(axis));
    const Wire wanted = tapsOf(step, windows[index], original[axis].size(), result.dim(axis));
    result = result * (divided.cast(DType::Float32) / wanted.cast(DType::Float32))
                          .cast(result.dtype())
                          .along(axis, result.rank());
  }
  step.give(result, leading());
}

Rewrite convolution(size_t weights, std::optional<size_t> zeroPoint = std::nullopt) {
  return [=](PadStep &step) {
    slide(step, Shape(llvm::drop_begin(step.shape(weights), 2)),
          zeroPoint && step.has(*zeroPoint) ? Operand(step.exact(*zeroPoint).reshape({}))
                                            : Operand(0));
  };
}

void padPool(PadStep &step) {

  const llvm::ArrayRef<int64_t> kernel = *step.intsAttr("kernel_shape");
  slide(step, Shape(kernel.begin(), kernel.end()), 0);
}

void padConvTranspose(PadStep &step) {
  const Integers spatial = axesFrom(2, step.shape(0).size());
  const Padded input = step.operand(0).packed(spatial);
  step.requireUnpadded(input, step.lengthOfAttr("output_shape") > 0 ? axesFrom(1, input.rank())
                                                                    : Integers{1});
  step.give(step.copy(input.filled(spatial, 0).wire).front(), input.axes.front());
}

void padDft(PadStep &step) {
  const Padded input = step.operand(0);
  const std::optional<Integers> axes =
      step.has(2) ? step.integers(2) : Integers{step.intAttr("axis", step.opset() < 20 ? 1 : -2)};
  if (!axes || axes->size() != 1)
    step.fail("has an axis that is not constant");
  const int64_t axis = step.axisIn(axes->front(), input.rank());
  if (step.capacities.varies(step.resultShape()[axis]) || input.isPadded(axis))
    step.fail("transforms the padded axis, and every frequency depends on its real length");
  step.requireUnpadded(input, static_cast<int64_t>(input.rank()) - 1);
  Axes layout = input.axes;
  layout[axis] = Axis::full(step.resultShape()[axis]);
  layout.back() = Axis::full(step.resultShape().back());
  step.give(step.copy(input.wire).front(), layout);
}

/// ONNX's own inference has the wrong default for `onesided`, and would reject the declared shape.
void padStft(PadStep &step) {
  Relation(step, step.shape(0).size() == 2 ? "b T -> b _ _ _" : "b T _ -> b _ _ _")
      .finish({{"onesided", step.intAttr("onesided", 1)}});
}

} // namespace

void addWindowRules(PadRules &rules) {
  rules.add("Conv", {convolution(1)});
  rules.add("ConvInteger", {convolution(1, 2)});
  rules.add("QLinearConv", {convolution(3, 2)});
  rules.add("ConvTranspose", {padConvTranspose});
  rules.add("AveragePool LpPool MaxPool", {padPool});
  rules.add("DFT", {padDft});
  rules.add("STFT", {padStft, PadRule::UnlessLeftAlone});
}

} // namespace tidy
