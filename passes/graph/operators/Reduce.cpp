// Operators that reduce axes.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

using Combine = Scalar (*)(const Scalar &, const Scalar &);

Scalar sumOf(const Scalar &a, const Scalar &b) { return a + b; }
Scalar productOf(const Scalar &a, const Scalar &b) { return a * b; }

Shape reducedShape(const Shape &input, llvm::ArrayRef<int64_t> axes, bool keepDims) {
  Shape shape;
  for (auto [axis, dim] : llvm::enumerate(input)) {
    if (!llvm::is_contained(axes, static_cast<int64_t>(axis)))
      shape.push_back(dim);
    else if (keepDims)
      shape.push_back(1);
  }
  return shape;
}

void foldReduction(Node &node, llvm::ArrayRef<int64_t> axes, Combine combine) {
  const Fact &input = node.in(0);
  Expr reducedCount = 1;
  for (int64_t axis : axes)
    reducedCount = reducedCount * node.shape(0)[axis];
  if (combine == sumOf && input.uniform().integer().isValid())
    return node.out().setValues({input.uniform().integer() * reducedCount});
  if (input.uniform().isKnown() && combine != sumOf && combine != productOf &&
      provablyAtMost(1, reducedCount))
    return node.out().setValues({input.uniform()});

  std::optional<int64_t> count = input.count();
  if (!input.values || !count || count == 0 || !node.mayFold(*count))
    return;
  // Floats are followed only while they are whole, where the order of the terms cannot matter.
  std::vector<std::optional<Scalar>> totals(*count / reducedCount.offset);
  forEachIndex(*constantsOf(node.shape(0)), [&](llvm::ArrayRef<int64_t> index) {
    int64_t offset = 0;
    for (auto [axis, position] : llvm::enumerate(index))
      if (!llvm::is_contained(axes, static_cast<int64_t>(axis)))
        offset = offset * node.shape(0)[axis].offset + position;
    Scalar term = input.at(index);
    if (combine == sumOf || combine == productOf)
      term = term.integer();
    totals[offset] = totals[offset] ? combine(*totals[offset], term) : term;
  });
  std::vector<Scalar> results;
  results.reserve(totals.size());
  for (const std::optional<Scalar> &total : totals)
    results.push_back(total->storedAs(input.dtype));
  node.out().setValues(std::move(results));
}

/// `combine` is null for the reductions whose values are not followed.
void inferReduction(Node &node, Combine combine, size_t axesInput) {
  const Shape &input = node.shape(0);
  const bool keepDims = node.intAttr("keepdims", 1) != 0;
  std::optional<Integers> axes = node.integersOrAttr(axesInput, "axes");
  if (!axes) {
    std::optional<int64_t> count = node.in(axesInput).count();
    if (!keepDims && (!count || *count > std::ssize(input)))
      return node.rankFromValues(axesInput);
    Shape shape;
    for (Expr dim : llvm::ArrayRef(input).drop_back(keepDims ? 0 : *count))
      shape.push_back(keepDims && dim == 1 ? dim : node.sizeFromValues(axesInput));
    node.out().shape = shape;
    return;
  }
  if (axes->empty() && node.intAttr("noop_with_empty_axes", 0) == 0)
    llvm::append_range(*axes, llvm::seq<int64_t>(input.size()));
  // Unlike other operators, reductions let an axis repeat.
  for (int64_t &axis : *axes)
    axis = node.axisIn(axis, std::max<size_t>(input.size(), 1));
  llvm::sort(*axes);
  axes->erase(input.empty() ? axes->begin() : llvm::unique(*axes), axes->end());
  node.out().shape = reducedShape(input, *axes, keepDims);
  if (combine)
    foldReduction(node, *axes, combine);
}

Inference reduction(Combine combine = nullptr, size_t axesInput = 1) {
  return [=](Node &node) { inferReduction(node, combine, axesInput); };
}

void inferArgExtreme(Node &node) {
  const Shape &input = node.shape(0);
  int64_t axis = node.axisIn(node.intAttr("axis", 0), std::max<size_t>(input.size(), 1));
  node.out().shape = reducedShape(input, axis, node.intAttr("keepdims", 1) != 0);
}

void inferGlobalPool(Node &node) {
  Shape shape = node.shapeOfAtLeast(0, 2);
  const bool channelsLast = node.intAttr("channels_last", 0) != 0;
  std::fill(shape.begin() + (channelsLast ? 1 : 2), shape.end() - (channelsLast ? 1 : 0), 1);
  node.out().shape = shape;
}

void inferLoss(Node &node) {
  node.out().shape = node.textAttr("reduction", "mean") == "none" ? node.shape(1) : Shape();
  node.out(1).shape = node.shape(0);
}

} // namespace

void addReduce(Registry &registry) {
  registry.add(onnxDomain, "ReduceSum", {reduction(sumOf)});
  registry.add(onnxDomain, "ReduceProd", {reduction(productOf)});
  registry.add(onnxDomain, "ReduceMin", {reduction(minimum)});
  registry.add(onnxDomain, "ReduceMax", {reduction(maximum)});
  registry.add(onnxDomain,
               "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare",
               {reduction()});
  registry.add(onnxDomain, "ArgMax ArgMin", {inferArgExtreme});
  registry.add(onnxDomain, "GlobalAveragePool GlobalLpPool GlobalMaxPool", {inferGlobalPool});
  registry.add(onnxDomain, "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", {inferLoss});
  registry.add(onnxDomain, "Det", {signature("... m m -> ...")});
  registry.add(ortDomain, "QLinearGlobalAveragePool", {inferGlobalPool});
  registry.add(ortDomain, "QLinearReduceMean", {reduction(nullptr, /*axesInput=*/SIZE_MAX)});
  registry.add(ortDomain, "ReduceSumInteger", {reduction(), [](Node &node) {
                                                 node.out().dtype = node.in(0).dtype == DType::UInt8
                                                                        ? DType::UInt32
                                                                        : DType::Int32;
                                               }});
  registry.add(ortDomain, "IsAllFinite", {signature("* ->"), typeIs(DType::Bool)});
  registry.add(nchwcDomain, "GlobalAveragePool GlobalMaxPool", {inferGlobalPool});
}

} // namespace tidy
