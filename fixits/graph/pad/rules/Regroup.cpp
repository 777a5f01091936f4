// Operators that merge, split, join or repeat axes.

#include "fixits/graph/pad/Relation.h"

namespace tidy {
namespace {

using Factors = llvm::SmallVector<Factor, 4>;

std::optional<Expr> exactQuotient(Expr a, Expr b) {
  const Expr quotient = floorDiv(a, b);
  return quotient.isValid() && quotient * b == a ? std::optional(quotient) : std::nullopt;
}

/// Takes an axis of the given size off one end of the factors, if that moves no element.
std::optional<Axis> takeAxis(const PadStep &step, Factors &factors, Expr size, bool fromFront) {
  Factors rest = factors;
  Factors taken;
  auto take = [&](Factor factor) { taken.insert(fromFront ? taken.end() : taken.begin(), factor); };
  while (size != 1) {
    if (rest.empty())
      return std::nullopt;
    Factor &next = fromFront ? rest.front() : rest.back();
    if (std::optional<Expr> remaining = exactQuotient(size, next.size)) {
      size = *remaining;
      take(next);
      rest.erase(&next);
      continue;
    }
    // A factor splits in two only if the inner one is full.
    const std::optional<Expr> other = next.mask ? std::nullopt : exactQuotient(next.size, size);
    const Expr inner = fromFront && other ? *other : size;
    const std::optional<Expr> room = exactQuotient(next.capacity, inner);
    if (!other || !room || step.capacities.varies(inner))
      return std::nullopt;
    take({size, fromFront ? *room : size});
    next = {*other, fromFront ? *other : *room};
    break;
  }
  factors = rest;
  return Axis(taken);
}

void padReshape(PadStep &step) {
  Shape sizes = step.resultShape();
  // One size that has no formula is what the others leave.
  auto isOpen = [&](Expr size) { return !step.knows(size); };
  if (llvm::count_if(sizes, isOpen) == 1) {
    Expr &open = *llvm::find_if(sizes, isOpen) = 1;
    open = floorDiv(product(step.operand(0).sizes()), product(sizes));
  }
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    // An entry that came from data may be 0 or -1, which stand for other sizes.
    if (step.knows(size) || !step.source.is("Reshape"))
      continue;
    const Padded input = step.operand(0);
    const Wire entries = step.exact(1);
    auto stated = [&](size_t index) {
      const Wire entry = entries.element(index);
      return index < input.rank() && step.intAttr("allowzero", 0) == 0
                 ? where(equal(entry, 0), input.length(index), entry)
                 : entry;
    };
    Wire others = step.builder.size(1);
    for (size_t index = 0; index < sizes.size(); ++index)
      others = index == axis ? others : others * stated(index);
    const Wire total = step.builder.size(product(input.sizes()));
    step.define(size, where(stated(axis) < 0, total / max(others, 1), stated(axis)));
  }
  step.give(reshaped(step, step.operand(0), sizes));
}

void padConcat(PadStep &step) {
  std::vector<Padded> parts;
  for (size_t input = 0; input < step.inputCount(); ++input)
    if (step.shape(input) != Shape{0})
      parts.push_back(step.operand(input));
  const Shape &sizes = step.resultShape();
  step.give(joined(step, parts, step.axisIn(step.intAttr("axis"), sizes.size()), sizes));
}

void padExpand(PadStep &step) {
  const Shape &sizes = step.resultShape();
  Padded input = step.operand(0);
  input.axes.insert(input.axes.begin(), sizes.size() - input.rank(), Axis::full(1));
  input = input.with(input.wire.reshape(capacitiesOf(input.axes)));
  Axes layout;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    if (input.axes[axis] == Axis::full(1))
      layout.push_back(step.axisOf(size));
    else
      layout.push_back(alignAxes(step, {{&input, axis}}, size, true));
  }
  step.give(input.wire.expand(capacitiesOf(layout)), layout);
}

/// The copies become an outer factor, so nothing has to close the gaps between them.
void padTile(PadStep &step) {
  const Padded input = step.operand(0);
  const std::optional<Shape> repeats = step.sizes(1);
  if (!repeats)
    step.fail("has a number of repeats that is not known");
  Axes layout;
  Shape copies;
  for (auto [axis, count] : llvm::zip(input.axes, *repeats)) {
    Factors factors = {{count, copies.emplace_back(step.capacities.of(count))}};
    factors.append(axis.factors);
    layout.emplace_back(factors);
  }
  const Wire tiled = step.copy({input.wire, step.builder.sizes(copies)}).front();
  step.give(step.builder.shaped(tiled, capacitiesOf(layout)), layout);
}

/// tf2onnx puts the batch where the channels are, and then the operator is written out.
void padBlocks(PadStep &step) {
  const Padded input = step.operand(0);
  if (!input.isPadded(1))
    return relateAndFinish(step, "n _ H W -> n _ _ _");
  const Expr block = step.intAttr("blocksize");
  const Shape &from = step.shape(0);
  const Shape &to = step.resultShape();
  Padded grid;
  if (step.source.is("SpaceToDepth"))
    grid = reshaped(step, input, {from[0], from[1], to[2], block, to[3], block})
               .transposed({0, 3, 5, 1, 2, 4});
  else if (step.textAttr("mode", "DCR") == "DCR")
    grid = reshaped(step, input, {from[0], block, block, to[1], from[2], from[3]})
               .transposed({0, 3, 4, 1, 5, 2});
  else
    grid = reshaped(step, input, {from[0], to[1], block, block, from[2], from[3]})
               .transposed({0, 1, 4, 2, 5, 3});
  step.give(reshaped(step, grid, to));
}

} // namespace

Padded reshaped(const PadStep &step, const Padded &tensor, const Shape &sizes) {
  auto roomFor = [&](Expr size) { return step.axisOf(size); };
  if (llvm::is_contained(sizes, Expr(0))) {
    const Axes layout = llvm::map_to_vector<4>(sizes, roomFor);
    return {tensor.wire.reshape(capacitiesOf(layout)), layout};
  }
  Factors factors;
  for (const Axis &axis : tensor.axes)
    factors.append(axis.factors);
  factors = Factors(Axis(factors).factors);

  // Axes that match at either end cost nothing.
  Axes front;
  Axes back;
  llvm::ArrayRef<Expr> middle = sizes;
  while (middle.size() > 1) {
    if (std::optional<Axis> axis = takeAxis(step, factors, middle.front(), true)) {
      front.push_back(*axis);
      middle = middle.drop_front();
    } else if (std::optional<Axis> last = takeAxis(step, factors, middle.back(), false)) {
      back.insert(back.begin(), *last);
      middle = middle.drop_back();
    } else {
      break;
    }
  }
  const Axis merged(factors);
  const Axes between = middle.size() == 1 ? Axes{merged} : llvm::map_to_vector<4>(middle, roomFor);
  Wire wire = tensor.wire;
  if (middle.size() != 1) {
    const Axes flat = {Axis::full(product(capacitiesOf(front))), merged,
                       Axis::full(product(capacitiesOf(back)))};
    factors.clear();
    for (const Axis &axis : between)
      factors.append(axis.factors);
    if (Axis(factors).capacity() != merged.capacity() || !Axis(factors).isPacked() ||
        !merged.isPacked())
      wire = Padded{wire.reshape(capacitiesOf(flat)), flat}.relaid(1, Axis(factors)).wire;
  }
  front.append(between);
  front.append(back);
  return {wire.reshape(capacitiesOf(front)), front};
}

Padded joined(const PadStep &step, std::vector<Padded> parts, size_t axis, const Shape &sizes) {
  Padded first = parts.front();
  llvm::erase_if(parts, [&](const Padded &part) { return part.axes[axis].size() == 0; });
  if (parts.empty())
    return first;
  Axes layout;
  for (auto [index, size] : llvm::enumerate(sizes)) {
    const auto members =
        llvm::map_to_vector(parts, [&](Padded &part) { return Member{&part, index}; });
    layout.push_back(index == axis ? Axis::full(0) : alignAxes(step, members, size, false));
  }

  // Each position skips the padding of the parts that end at or before it.
  Wires wires;
  Expr real = 0;
  Expr room = 0;
  llvm::SmallVector<std::pair<Expr, Expr>> gaps;
  for (const Padded &part : parts) {
    wires.push_back(part.packed(axis).wire);
    const Axis &along = part.axes[axis];
    real = real + along.size();
    room = room + along.capacity();
    if (!along.isFull() && &part != &parts.back())
      gaps.emplace_back(real, along.capacity() - along.size());
  }
  layout[axis] = Axis(real, room);
  const Padded whole{concatenate(wires, axis), layout};
  // Parts such as `n` and `16 - n` never fill their room together.
  const Axis result(real, step.capacities.within(real, room));
  if (gaps.empty())
    return whole.relaid(axis, result);
  const Wire places = step.builder.iota(result.capacity());
  Wire positions = places;
  for (const auto &[end, gap] : gaps)
    positions = positions + (places > end - 1).cast(DType::Int64) * gap;
  return whole.moved(axis, positions, result);
}

void addRegroupRules(PadRules &rules) {
  rules.add("Reshape", {.rewrite = padReshape, .readsSizes = true});
  rules.add("Flatten Squeeze Unsqueeze", {padReshape});
  rules.add("DepthToSpace SpaceToDepth", {padBlocks});
  rules.add("Concat", {padConcat});
  rules.add("Expand", {.rewrite = padExpand, .readsSizes = true});
  rules.add("Tile", {.rewrite = padTile, .readsSizes = true});
}

} // namespace tidy
