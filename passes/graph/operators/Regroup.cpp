// Operators that move elements without changing them: axes are merged, split, joined or repeated.

#include "passes/graph/operators/Demands.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

/// For the operators that keep the elements in row-major order.
void reinterpretAs(Node &node, Shape shape) {
  node.out().shape = std::move(shape);
  node.out().values = node.in(0).values;
}

/// The size that -1 stands for. Equal sizes cancel first, which also works where one of them is 0.
Expr remainingSize(Node &node, Shape input, llvm::ArrayRef<Expr> others) {
  Expr divisor = 1;
  for (Expr size : others) {
    if (auto *match = llvm::find(input, size); match != input.end())
      input.erase(match);
    else
      divisor = divisor * size;
  }
  Expr dividend = product(input);
  if (dividend.isConstant() && divisor.isConstant() && divisor != 0 &&
      floorMod(dividend, divisor) != 0 && product(node.shape(0)).isConstant() &&
      product(node.shape(0)) != 0)
    node.fail("cannot split the elements of {} into groups of {}", textOf(node.shape(0)),
              product(others).str());
  const Expr remaining = floorDiv(dividend, divisor);
  if (!remaining.isConstant() && !node.mayAssumeNothing())
    node.wantEqual(dividend, remaining * divisor);
  return remaining;
}

/// The size that a symbolic entry of a Reshape stands for: it might be 0, which copies the input's
/// size, or -1.
Expr sizeOfEntry(Node &node, Expr entry, size_t axis, bool hasRemainder) {
  const std::optional<Shape> &input = node.in(0).shape;
  const Expr total = input ? product(*input) : Expr::unknown();
  // A factor of the input's size is 0 only if the input is empty.
  if (provablyAtMost(1, entry) ||
      (total != 0 && floorDiv(total, entry) * entry == total && total.isValid()))
    return entry;
  const int64_t lowest = rangeOf(entry).low;
  // With no -1 to take up the difference, a copied size would break the number of elements.
  if (node.symbols().isExpressible(entry) && !hasRemainder && lowest != -1)
    return entry;
  if (lowest >= 0 && (node.intAttr("allowzero", 0) != 0 || !input || axis >= input->size()))
    return entry;
  if (lowest >= 0)
    return max(entry, isEqual(entry, 0) * (*input)[axis]);
  if (node.symbols().isExpressible(entry) && lowest != -1)
    return entry;
  return node.sizeLike(entry, provablyAtMost(1, total) ? std::optional(total) : std::nullopt);
}

/// The same with no assumption. `target` is the shape as it is written.
Expr exactSizeOfEntry(Node &node, llvm::ArrayRef<Expr> target, size_t axis) {
  const Expr entry = target[axis];
  const std::optional<Shape> &input = node.in(0).shape;
  auto copiedAt = [&](size_t place) -> Expr {
    if (node.intAttr("allowzero", 0) != 0 || (input && place >= input->size()))
      return 0;
    return input ? (*input)[place] : Expr::unknown();
  };
  auto isMultiple = [&](Expr size) {
    return size.isValid() && floorDiv(size, entry) * entry == size;
  };
  if (provablyAtMost(1, entry) || (provablyAtMost(0, entry) && isMultiple(copiedAt(axis))))
    return entry;

  // Where no other size can be 0 or -1, the number of elements decides.
  const Expr total = input ? product(*input) : Expr::unknown();
  Shape others;
  for (auto [place, size] : llvm::enumerate(target))
    if (place != axis)
      others.push_back(size == 0 ? copiedAt(place) : size);
  if (total.isValid() && llvm::all_of(others, [](Expr size) { return provablyAtMost(1, size); }))
    return entry * product(others) == total || node.symbols().isExpressible(entry)
               ? floorDiv(total, product(others))
               : sizeOfEntry(node, entry, axis, /*hasRemainder=*/false);
  if (provablyAtMost(0, entry) && input)
    return max(entry, isEqual(entry, 0) * copiedAt(axis));
  return node.sizeLike(entry, provablyAtMost(1, total) ? std::optional(total) : std::nullopt);
}

void inferReshape(Node &node) {
  std::optional<Shape> target = node.sizesOrAttr(1, "shape");
  if (!target)
    return node.rankFromValues(1);
  const std::optional<Shape> &input = node.in(0).shape;
  Shape others;
  const bool hasRemainder = llvm::is_contained(*target, Expr(-1));
  const Shape written = *target;
  Expr *inferred = nullptr;
  for (auto [axis, size] : llvm::enumerate(*target)) {
    if (size == -1 && !inferred) {
      inferred = &size;
      continue;
    }
    if (size.isConstant() && size.offset < 0)
      node.fail("has the negative size {} in its shape", size.offset);
    if (size == 0 && node.intAttr("allowzero", 0) == 0)
      size = input ? node.dim(0, static_cast<int64_t>(axis)) : Expr::unknown();
    else if (!size.isConstant())
      size = node.mayAssumeNothing() ? exactSizeOfEntry(node, written, axis)
                                     : sizeOfEntry(node, size, axis, hasRemainder);
    others.push_back(size);
  }

  if (inferred && input && llvm::is_contained(others, Expr(0)) &&
      provablyAtMost(1, product(*input)))
    node.failWith("set `allowzero` to 0, so that a 0 copies the input's size",
                  "has both 0 and -1 in its shape, with `allowzero` = 1");
  if (inferred) {
    *inferred = input ? remainingSize(node, *input, others) : Expr::unknown();
  } else if (input) {
    Expr before = product(*input);
    Expr after = product(*target);
    if (before.isConstant() && after.isConstant() && before != after)
      node.fail("cannot arrange {} ({}) as {} ({})", textOf(*input),
                counted(before.offset, "element"), textOf(*target), after.offset);
    // What is left once the free sizes that both sides share are cancelled must be equal too.
    auto isFactorOf = [](Expr size, Expr total) { return floorDiv(total, size) * size == total; };
    for (Expr size : llvm::concat<const Expr>(*input, std::as_const(*target)))
      if (before != after && !size.isConstant() && isFactorOf(size, before) &&
          isFactorOf(size, after)) {
        before = floorDiv(before, size);
        after = floorDiv(after, size);
      }
    if (before.isConstant() || after.isConstant())
      node.mayEqual(before, after);
    else
      node.wantEqual(before, after);
  }
  reinterpretAs(node, *target);
}

void inferFlatten(Node &node) {
  llvm::ArrayRef<Expr> shape = node.shape(0);
  int64_t axis = node.intAttr("axis", 1);
  size_t split = axis == std::ssize(shape) ? shape.size() : node.axisIn(axis, shape.size());
  reinterpretAs(node, {product(shape.take_front(split)), product(shape.drop_front(split))});
}

void inferSqueeze(Node &node) {
  const Shape &input = node.shape(0);
  std::optional<Integers> axes = node.integersOrAttr(1, "axes");
  if (!axes)
    return node.rankFromValues(1);
  for (int64_t &axis : *axes)
    axis = node.axisIn(axis, input.size());
  Shape shape;
  for (auto [axis, dim] : llvm::enumerate(input)) {
    std::optional<bool> isOne = areEqual(dim, 1);
    if (axes->empty() && !isOne)
      return; // The rank depends on a size.
    bool isDropped = axes->empty() ? *isOne : llvm::is_contained(*axes, static_cast<int64_t>(axis));
    if (!isDropped)
      shape.push_back(dim);
    else if (!node.mayEqual(dim, 1))
      node.fail("cannot drop axis {} of {}, which is not 1", axis, textOf(input));
  }
  reinterpretAs(node, shape);
}

void inferUnsqueeze(Node &node) {
  std::optional<Integers> axes = node.integersOrAttr(1, "axes");
  if (!axes)
    return node.rankFromValues(1);
  Shape shape = node.shape(0);
  *axes = node.axesIn(*axes, shape.size() + axes->size());
  llvm::sort(*axes);
  for (int64_t axis : *axes)
    shape.insert(shape.begin() + axis, 1);
  reinterpretAs(node, shape);
}

void inferTranspose(Node &node) {
  const Shape &input = node.shape(0);
  Integers order = llvm::to_vector<4>(llvm::reverse(llvm::seq<int64_t>(input.size())));
  if (node.lengthOfAttr("perm") > 0)
    order = node.axesIn(*node.intsAttr("perm"), input.size());
  if (order.size() != input.size())
    node.fail("permutes {} axes of {}", order.size(), textOf(input));
  Shape &shape = node.out().shape.emplace();
  for (int64_t axis : order)
    shape.push_back(input[axis]);
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    Integers source(index.size());
    for (auto [axis, position] : llvm::zip(order, index))
      source[axis] = position;
    return node.in(0).at(source);
  });
}

/// Joins the inputs `first`, `first + step` and so on.
void concatenate(Node &node, size_t first, size_t step) {
  // PyTorch lets an empty vector stand for nothing, whatever the rank of the others.
  llvm::SmallVector<size_t> parts;
  for (size_t input = first; input < node.inputCount(); input += step)
    if (node.shape(input) != Shape{0})
      parts.push_back(input);
  if (parts.empty())
    parts.push_back(first);

  Shape shape = node.shape(parts.front());
  const size_t axis = node.axisIn(node.intAttr("axis", 1), shape.size());
  for (size_t input : llvm::drop_begin(parts)) {
    const Shape &next = node.shapeOfRank(input, shape.size());
    if (next[axis] != shape[axis])
      node.mayBeEmpty(shape[axis]);
    // ONNX Runtime does not look at the other axes of an input that has no elements.
    const bool isFirstEmpty = shape[axis] == 0;
    for (auto [index, dim] : llvm::enumerate(shape)) {
      if (index == axis)
        dim = dim + next[index];
      else if (isFirstEmpty && next[axis] != 0)
        dim = next[index];
      else if (next[axis] != 0 && dim != next[index] &&
               (llvm::is_contained(shape, Expr(0)) || llvm::is_contained(next, Expr(0))) &&
               dim.isConstant() && next[index].isConstant())
        throw Unfamiliar{"an empty input whose other axes differ from the rest"};
      else if (next[axis] != 0)
        dim = node.same(dim, next[index], fmt::format("axis {} of its inputs", index));
    }
  }
  node.out().shape = shape;
  if (step > 1)
    return;
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    Integers source(index);
    for (size_t input : parts) {
      Expr length = node.shape(input)[axis];
      if (!length.isConstant())
        break;
      if (source[axis] < length.offset)
        return node.in(input).at(source);
      source[axis] -= length.offset;
    }
    return Scalar();
  });
}

Shape equalParts(Node &node, Expr total) {
  const auto count = static_cast<int64_t>(node.outputCount());
  if (count == 0)
    node.fail("has no outputs");
  // The kernel would cut equal parts, as it did before opset 18.
  if (node.opset() >= 18 && !node.hasAttr("num_outputs") && !node.has(1) && total.isConstant() &&
      node.isInferredOnLoad(0))
    node.failAtAnySize(fmt::format("set `num_outputs` to {}", count),
                       "has neither the input `split` nor `num_outputs`, and needs one at opset {}",
                       node.opset());
  if (!node.hasAttr("num_outputs") && total.isConstant() && total.offset % count != 0)
    node.fail("cannot cut an axis of size {} into {} equal parts", total.offset, count);
  if (!node.hasAttr("num_outputs")) {
    node.wantEqual(total, floorDiv(total, count) * count);
    return Shape(count, floorDiv(total, count));
  }
  Shape parts(count, ceilDiv(total, count));
  parts.back() = total - parts.front() * (count - 1);
  return parts;
}

void inferSplit(Node &node) {
  const Shape &input = node.shape(0);
  const size_t axis = node.axisIn(node.intAttr("axis", 0), input.size());
  std::optional<Shape> parts = node.sizesOrAttr(1, "split");
  if (!parts)
    parts = Shape(node.outputCount(), Expr::unknown());
  else if (parts->empty())
    parts = equalParts(node, input[axis]);
  if (parts->size() != node.outputCount())
    node.fail("has {} for {}", counted(parts->size(), "size"),
              counted(node.outputCount(), "output"));

  Expr start = 0;
  for (auto [output, part] : llvm::enumerate(*parts)) {
    node.out(output).shape = input;
    (*node.out(output).shape)[axis] =
        node.symbols().isExpressible(part) || !part.isValid() ? part : min(part, input[axis]);
    if (start.isConstant())
      node.fold(
          [&](llvm::ArrayRef<int64_t> index) {
            Integers source(index);
            source[axis] += start.offset;
            return node.in(0).at(source);
          },
          output);
    start = start + part;
  }
  if (start.isValid())
    node.same(input[axis], start, "the axis and the sum of its parts");
}

void inferExpand(Node &node) {
  std::optional<Shape> target = node.sizes(1);
  if (!target)
    return node.rankFromValues(1);
  node.out().shape = node.broadcast(node.shape(0), *target);
  if (node.in(0).uniform().isKnown())
    node.out().values = node.in(0).values;
  else
    node.fold([&](llvm::ArrayRef<int64_t> index) { return node.in(0).at(index); });
}

void inferTile(Node &node) {
  const Shape &input = node.shape(0);
  std::optional<Shape> repeats = node.sizes(1);
  if (repeats && repeats->size() != input.size())
    node.fail("has {} for {}", counted(repeats->size(), "repeat"), textOf(input));
  Shape &shape = node.out().shape.emplace(input);
  for (auto [axis, dim] : llvm::enumerate(shape))
    dim = dim * (repeats ? (*repeats)[axis] : node.sizeFromValues(1));
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    Integers source;
    for (auto [position, dim] : llvm::zip(index, input))
      source.push_back(position % std::max<int64_t>(dim.offset, 1));
    return node.in(0).at(source);
  });
}

void inferDepthToSpace(Node &node) {
  const Shape &input = node.shapeOfRank(0, 4);
  Expr block = node.positiveAttr("blocksize");
  expectMultiple(node, input[1], block * block, "its channels");
  node.out().shape = {input[0], floorDiv(input[1], block * block), input[2] * block,
                      input[3] * block};
}

void inferSpaceToDepth(Node &node) {
  const Shape &input = node.shapeOfRank(0, 4);
  Expr block = node.positiveAttr("blocksize");
  expectMultiple(node, input[2], block, "its height");
  expectMultiple(node, input[3], block, "its width");
  node.out().shape = {input[0], input[1] * block * block, floorDiv(input[2], block),
                      floorDiv(input[3], block)};
}

} // namespace

void addRegroup(Registry &registry) {
  registry.add(onnxDomain, "Identity",
               {.shapes = [](Node &node) { node.out() = node.in(0); }, .takesAnything = true});
  registry.add(onnxDomain, "Reshape", {.shapes = inferReshape, .takesAnything = true});
  registry.add(onnxDomain, "Flatten", {inferFlatten});
  registry.add(onnxDomain, "Squeeze", {.shapes = inferSqueeze, .sizeInputs = {1}});
  registry.add(onnxDomain, "Unsqueeze", {.shapes = inferUnsqueeze, .sizeInputs = {1}});
  registry.add(ortDomain, "ExpandDims", {inferUnsqueeze});
  registry.add(onnxDomain, "Transpose", {inferTranspose});
  registry.add(onnxDomain, "Concat", {[](Node &node) { concatenate(node, 0, 1); }});
  registry.add(ortDomain, "QLinearConcat",
               {[](Node &node) { concatenate(node, 2, 3); }, typeOfInput(1)});
  registry.add(onnxDomain, "Split", {.shapes = inferSplit, .sizeInputs = {1}});
  registry.add(onnxDomain, "Expand", {.shapes = inferExpand, .sizeInputs = {1}});
  registry.add(onnxDomain, "Tile", {.shapes = inferTile, .sizeInputs = {1}});
  registry.add(onnxDomain, "DepthToSpace", {inferDepthToSpace});
  registry.add(onnxDomain, "SpaceToDepth", {inferSpaceToDepth});
  registry.add(onnxDomain, "ReverseSequence", {keepShape});
}

} // namespace tidy
