// Operators that read or write at positions: slices, pads, gathers and scatters.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

/// Where a slice of one axis starts, and how it goes on.
struct Stretch {
  Expr start = 0;
  int64_t step = 1;
  Expr size;
};

/// A position counted from the front. Exporters write the limits of int32 or int64 for "the end".
Expr fromFront(Expr position, Expr dim) {
  if (position.isConstant() && (!dim.isConstant() || dim.offset < INT32_MAX)) {
    if (position.offset >= INT32_MAX)
      return dim;
    if (position.offset <= -INT32_MAX)
      return -1;
  }
  // tf2onnx computes an end as `-crop + INT32_MAX * (crop == 0)`.
  const Expr isOpen = multiplesOf(position, INT32_MAX);
  const Expr rest = position - isOpen * INT32_MAX;
  const Interval flag = rangeOf(isOpen);
  if (flag.low == 0 && flag.high == 1 && provablyAtMost(-(1 << 30), rest)) {
    if (isOpen == isEqual(rest, 0) && provablyAtMost(rest, 0))
      return dim + rest;
    return select(isOpen, dim, select(isLess(rest, 0), rest + dim, rest));
  }
  return select(isLess(position, 0), position + dim, position);
}

Stretch sliceAxis(Expr dim, Expr start, Expr end, int64_t step) {
  step = std::clamp<int64_t>(step, -INT32_MAX, INT32_MAX);
  start = fromFront(start, dim);
  if (step > 0) {
    end = min(fromFront(end, dim), dim);
    start = start.isConstant() ? max(start, 0) : start;
    return {max(start, 0), step, ceilDiv(max(min(end, end - start), 0), step)};
  }
  // ONNX Runtime reads these two as "to the far end" in either direction.
  end = end == INT32_MAX || end == INT64_MAX ? -1 : fromFront(end, dim);
  start = min(max(start, 0), dim - 1);
  return {start, step, ceilDiv(max(start - max(min(end, dim), -1), 0), -step)};
}

void inferSlice(Node &node) {
  const Shape &input = node.shape(0);
  Shape &shape = node.out().shape.emplace(input);
  std::optional<Shape> starts = node.sizesOrAttr(1, "starts");
  std::optional<Shape> ends = node.sizesOrAttr(2, "ends");
  std::optional<Integers> axes = node.integersOrAttr(3, "axes");
  std::optional<Shape> steps = node.sizesOrAttr(4, "steps");
  if (!starts || !ends || !axes || !steps) {
    for (Expr &dim : shape)
      dim = node.sizeFromValues(!starts ? 1 : !ends ? 2 : !axes ? 3 : 4, dim);
    return;
  }
  if (axes->empty())
    llvm::append_range(*axes, llvm::seq<int64_t>(starts->size()));
  if (steps->empty())
    steps->assign(starts->size(), 1);
  if (!llvm::all_equal({starts->size(), ends->size(), axes->size(), steps->size()}))
    node.fail("has starts, ends, axes and steps of different lengths");

  llvm::SmallVector<Stretch> stretches(input.size());
  for (auto [axis, start, end, step] :
       llvm::zip(node.axesIn(*axes, input.size()), *starts, *ends, *steps)) {
    if (step == 0)
      node.fail("has a step of 0");
    stretches[axis] = step.isConstant() ? sliceAxis(input[axis], start, end, step.offset)
                                        : Stretch{Expr::unknown(), 1, Expr::unknown()};
    shape[axis] = stretches[axis].size.isValid()
                      ? stretches[axis].size
                      : node.sizeLike(max(start, 0) + max(end, 0) + step * step, input[axis]);
  }
  if (node.in(0).uniform().isKnown())
    node.out().values = node.in(0).values;
  else if (llvm::all_of(stretches, [](const Stretch &s) { return s.start.isConstant(); }))
    node.fold([&](llvm::ArrayRef<int64_t> index) {
      Integers source;
      for (auto [position, stretch] : llvm::zip(index, stretches))
        source.push_back(stretch.start.offset + position * stretch.step);
      return node.in(0).at(source);
    });
}

void inferPad(Node &node) {
  const Shape &input = node.shape(0);
  Shape &shape = node.out().shape.emplace(input);
  std::optional<Shape> pads = node.sizesOrAttr(1, node.hasAttr("paddings") ? "paddings" : "pads");
  std::optional<Integers> axes = node.integersOrAttr(3, "axes");
  if (!pads || !axes) {
    for (Expr &dim : shape)
      dim = node.sizeFromValues(pads ? 3 : 1);
    return;
  }
  if (!node.has(3))
    llvm::append_range(*axes, llvm::seq<int64_t>(input.size()));
  if (pads->size() != 2 * axes->size())
    node.fail("has {} for {} axes; it needs two for each", counted(pads->size(), "pad"),
              axes->size());
  Shape before(input.size(), 0);
  for (auto [index, axis] : llvm::enumerate(node.axesIn(*axes, input.size()))) {
    before[axis] = (*pads)[index];
    shape[axis] = shape[axis] + (*pads)[index] + (*pads)[index + axes->size()];
  }

  if (node.textAttr("mode", "constant") != "constant" || !constantsOf(before) ||
      !constantsOf(input))
    return;
  std::vector<double> value = node.floatsAttr("value");
  Scalar fill = node.has(2) ? node.in(2).uniform() : Scalar::ofReal(value.empty() ? 0 : value[0]);
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    Integers source;
    for (auto [position, offset, dim] : llvm::zip(index, before, input)) {
      Expr shifted = Expr(position) - offset;
      if (!shifted.isValid() || shifted.offset < 0 || shifted.offset >= dim.offset)
        return fill.storedAs(node.out().dtype);
      source.push_back(shifted.offset);
    }
    return node.in(0).at(source);
  });
}

void inferCenterCropPad(Node &node) {
  Shape &shape = node.out().shape.emplace(node.shape(0));
  Integers axes = node.hasAttr("axes") ? node.axesIn(*node.intsAttr("axes"), shape.size())
                                       : llvm::to_vector<4>(llvm::seq<int64_t>(shape.size()));
  std::optional<Shape> sizes = node.sizes(1);
  // ONNX Runtime runs the operator's definition, which makes something of these.
  if (sizes && sizes->size() == 1 && axes.size() > 1)
    throw Unfamiliar{"one size for several axes"};
  if (sizes && llvm::any_of(*sizes, [](Expr size) { return provablyAtMost(size, -1); }))
    throw Unfamiliar{"a negative size"};
  if (sizes && sizes->size() != axes.size())
    node.fail("has {} for {} axes", counted(sizes->size(), "size"), axes.size());
  for (auto [index, axis] : llvm::enumerate(axes))
    shape[axis] = sizes ? (*sizes)[index] : node.sizeFromValues(1);
}

/// An index as a position from the front, if both it and the axis are numbers.
std::optional<int64_t> positionOf(const Node &node, const Scalar &index, Expr dim) {
  std::optional<int64_t> position = index.integer().constant();
  if (!position || !dim.isConstant())
    return std::nullopt;
  if (*position < -dim.offset || *position >= dim.offset)
    node.fail("has the index {} on an axis of size {}", *position, dim.offset);
  return *position < 0 ? *position + dim.offset : *position;
}

Shape gatheredShape(const Node &node, size_t axis) {
  Shape shape = node.shape(0);
  shape.insert(shape.erase(shape.begin() + axis), node.shape(1).begin(), node.shape(1).end());
  return shape;
}

void inferGather(Node &node) {
  const size_t axis = node.axisIn(node.intAttr("axis", 0), node.shape(0).size());
  const size_t indexRank = node.shape(1).size();
  node.out().shape = gatheredShape(node, axis);
  if (node.in(1).values && node.out().count() != 0)
    for (const Scalar &index : *node.in(1).values)
      positionOf(node, index, node.shape(0)[axis]);
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    std::optional<int64_t> position =
        positionOf(node, node.in(1).at(index.slice(axis, indexRank)), node.shape(0)[axis]);
    if (!position)
      return node.in(0).uniform();
    Integers source(index.take_front(axis));
    source.push_back(*position);
    llvm::append_range(source, index.drop_front(axis + indexRank));
    return node.in(0).at(source);
  });
}

/// Values of fewer than 8 bits are packed along the last axis of a uint8 table.
void inferQuantizedGather(Node &node) {
  Shape shape =
      gatheredShape(node, node.axisIn(node.intAttr("gather_axis", 0), node.shape(0).size()));
  if (node.in(0).dtype == DType::UInt8 && !shape.empty())
    shape.back() = shape.back() * floorDiv(8, node.intAttr("bits", 4));
  node.out().shape = shape;
}

void inferGatherElements(Node &node) {
  const size_t axis = node.axisIn(node.intAttr("axis", 0), node.shape(0).size());
  node.out().shape = node.shapeOfRank(1, node.shape(0).size());
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    std::optional<int64_t> position = positionOf(node, node.in(1).at(index), node.shape(0)[axis]);
    Integers source(index);
    source[axis] = position.value_or(0);
    return position ? node.in(0).at(source) : Scalar();
  });
}

/// Appends the position that the last axis of the indices holds at `row`. False if it is not known.
bool appendTuple(const Node &node, llvm::ArrayRef<int64_t> row, Integers &position) {
  Integers index(row);
  index.push_back(0);
  for (; index.back() < node.dim(1, -1).offset; ++index.back()) {
    std::optional<int64_t> next =
        positionOf(node, node.in(1).at(index), node.dim(0, std::ssize(position)));
    if (!next)
      return false;
    position.push_back(*next);
  }
  return true;
}

void inferGatherNd(Node &node) {
  llvm::ArrayRef<Expr> data = node.shape(0);
  llvm::ArrayRef<Expr> rows = llvm::ArrayRef(node.shapeOfAtLeast(1, 1)).drop_back();
  const int64_t batchRank = node.intAttr("batch_dims", 0);
  std::optional<int64_t> depth = node.dim(1, -1).constant();
  if (!depth)
    return;
  if (batchRank < 0 || batchRank > std::ssize(rows) || *depth > std::ssize(data) - batchRank)
    node.fail("indexes more axes than {} has", textOf(data));
  Shape &shape = node.out().shape.emplace(rows);
  llvm::append_range(shape, data.drop_front(batchRank + *depth));
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    Integers source(index.take_front(batchRank));
    if (!appendTuple(node, index.take_front(rows.size()), source))
      return Scalar();
    llvm::append_range(source, index.drop_front(rows.size()));
    return node.in(0).at(source);
  });
}

/// Writes each update to the position that `place` gives for its index, if all of that is known.
void foldScatter(Node &node, llvm::function_ref<bool(llvm::ArrayRef<int64_t>, Integers &)> place) {
  keepShape(node);
  std::optional<int64_t> updateCount = node.in(2).count();
  if (node.textAttr("reduction", "none") != "none" || !node.in(1).values || !node.in(1).count() ||
      !updateCount || !node.mayFold(*updateCount))
    return;
  node.fold([&](llvm::ArrayRef<int64_t> index) { return node.in(0).at(index); });
  if (!node.out().values)
    return;
  std::vector<Scalar> elements = *node.out().values;
  bool isKnown = true;
  forEachIndex(*constantsOf(node.shape(2)), [&](llvm::ArrayRef<int64_t> index) {
    Integers position;
    isKnown = isKnown && place(index, position) && position.size() == node.shape(0).size();
    int64_t offset = 0;
    for (auto [dim, coordinate] : llvm::zip(node.shape(0), position)) {
      isKnown = isKnown && coordinate < dim.offset;
      offset = offset * dim.offset + coordinate;
    }
    if (isKnown)
      elements[offset] = node.in(2).at(index);
  });
  node.out().setValues(std::move(elements));
  if (!isKnown)
    node.out().values = nullptr;
}

void inferScatterNd(Node &node) {
  const size_t rowRank = node.shapeOfAtLeast(1, 1).size() - 1;
  foldScatter(node, [&](llvm::ArrayRef<int64_t> index, Integers &position) {
    if (index.size() < rowRank || !appendTuple(node, index.take_front(rowRank), position))
      return false;
    llvm::append_range(position, index.drop_front(rowRank));
    return true;
  });
}

void inferScatterElements(Node &node) {
  const size_t axis = node.axisIn(node.intAttr("axis", 0), node.shape(0).size());
  node.shapeOfRank(2, node.shape(0).size());
  foldScatter(node, [&](llvm::ArrayRef<int64_t> index, Integers &position) {
    std::optional<int64_t> target = positionOf(node, node.in(1).at(index), node.shape(0)[axis]);
    position.assign(index.begin(), index.end());
    position[axis] = target.value_or(0);
    return target.has_value();
  });
}

void inferTrilu(Node &node) {
  node.out().shape = node.shapeOfAtLeast(0, 2);
  std::optional<int64_t> diagonal = node.has(1) ? node.in(1).uniform().integer().constant() : 0;
  if (!diagonal)
    return;
  const bool upper = node.intAttr("upper", 1) != 0;
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    int64_t distance = index.back() - index[index.size() - 2];
    bool isKept = upper ? distance >= *diagonal : distance <= *diagonal;
    return isKept ? node.in(0).at(index) : Scalar(Expr(0)).storedAs(node.out().dtype);
  });
}

void inferOneHot(Node &node) {
  Shape shape = node.shape(0);
  const Expr depth = node.in(1).uniform().castTo(DType::Int64).integer();
  const size_t axis = node.axisIn(node.intAttr("axis", -1), shape.size() + 1);
  shape.insert(shape.begin() + axis, depth.isValid() ? depth : node.sizeFromValues(1));
  node.out().shape = shape;
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    Integers source(index);
    source.erase(source.begin() + axis);
    Expr hot = node.in(0).at(source).castTo(DType::Int64).integer();
    return choose(isEqual(fromFront(hot, depth), index[axis]), node.in(2).at({1}),
                  node.in(2).at({0}));
  });
}

void inferCrop(Node &node) {
  Shape shape = node.shapeOfRank(0, 4);
  if (node.lengthOfAttr("scale") == 2) {
    llvm::copy(*node.intsAttr("scale"), shape.begin() + 2);
  } else if (node.lengthOfAttr("border") == 4) {
    llvm::ArrayRef<int64_t> border = *node.intsAttr("border"); // Left, top, right, bottom.
    shape[2] = shape[2] - border[1] - border[3];
    shape[3] = shape[3] - border[0] - border[2];
  }
  node.out().shape = shape;
}

} // namespace

void addIndex(Registry &registry) {
  registry.add(onnxDomain, "Slice DynamicSlice", {.shapes = inferSlice, .sizeInputs = {1, 2}});
  registry.add(onnxDomain, "CenterCropPad", {inferCenterCropPad});
  registry.add(onnxDomain, "Crop", {inferCrop});
  registry.add(onnxDomain, "Gather", {inferGather});
  registry.add(onnxDomain, "GatherElements", {inferGatherElements});
  registry.add(onnxDomain, "ScatterND", {inferScatterNd});
  registry.add(onnxDomain, "Scatter ScatterElements", {inferScatterElements});
  registry.add(onnxDomain, "TensorScatter", {keepShape});
  registry.add(onnxDomain, "OneHot", {.shapes = inferOneHot, .sizeInputs = {1}});
  for (llvm::StringRef domain : {onnxDomain, ortDomain}) {
    registry.add(domain, "Pad", {.shapes = inferPad, .sizeInputs = {1}});
    registry.add(domain, "GatherND", {inferGatherNd});
    registry.add(domain, "Trilu", {inferTrilu});
  }
  registry.add(ortDomain, "GatherBlockQuantized", {inferQuantizedGather, typeOfInput(2)});
  registry.add(ortDomain, "TorchEmbedding", {signature("_ e, ... -> ... e")});

  constexpr llvm::StringRef embedding = "b s, *, _ h -> b s h, b, b s h";
  registry.add(ortDomain, "EmbedLayerNormalization",
               {signature(embedding), typesAre({2, DType::Int32, 2})});
  registry.add(ortDomain, "QEmbedLayerNormalization",
               {signature(embedding), typesAre({8, DType::Int32})});
}

} // namespace tidy
