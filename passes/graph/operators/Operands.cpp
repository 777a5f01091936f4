// What operators demand of the operands that do not decide their results: biases, scales, indices
// and the like. Each of these runs after the operator's shape rule.

#include "passes/graph/operators/Demands.h"

namespace tidy {
namespace {

size_t indexedAxis(const Node &node) {
  return node.axisIn(node.intAttr("axis", 0), node.shape(0).size());
}

void demandOfGather(Node &node) { expectIndices(node, 1, node.shape(0)[indexedAxis(node)]); }

void demandOfGatherElements(Node &node) {
  expectWithin(node, 1, node.shape(0), indexedAxis(node));
  demandOfGather(node);
}

void demandOfScatterElements(Node &node) {
  expectShape(node, 2, node.shape(1));
  demandOfGatherElements(node);
}

void demandOfTuples(Node &node) {
  const int64_t first = node.intAttr("batch_dims", 0);
  for (int64_t column = 0; column < node.dim(1, -1).constant().value_or(0); ++column)
    expectIndices(node, 1, node.dim(0, first + column), column);
}

void demandOfScatterNd(Node &node) {
  const std::optional<int64_t> depth = node.dim(1, -1).constant();
  if (!depth)
    return;
  if (*depth > std::ssize(node.shape(0)))
    node.fail("indexes more axes than {} has", textOf(node.shape(0)));
  Shape updates(llvm::drop_end(node.shape(1)));
  llvm::append_range(updates, llvm::drop_begin(node.shape(0), *depth));
  expectShape(node, 2, updates);
  demandOfTuples(node);
}

void demandOfTensorScatter(Node &node) {
  Shape update = node.shapeOfAtLeast(0, 2);
  const size_t axis = node.axisIn(node.intAttr("axis", -2), update.size());
  if (axis == 0)
    node.failWith("set `axis` to that of the sequence", "writes along axis 0, which is the batch");
  expectWithin(node, 1, update);
  if (node.textAttr("mode", "linear") == "linear")
    expectUpTo(node, 2, update[axis] - node.shape(1)[axis]);
  update[axis] = anySize();
  expectShape(node, 1, update);
  expectShape(node, 2, update.front());
}

void demandOfReverseSequence(Node &node) {
  expectShape(node, 1, node.dim(0, node.intAttr("batch_axis", 1)));
  expectUpTo(node, 1, node.dim(0, node.intAttr("time_axis", 0)));
}

Inference embeddingOperands(bool mayHavePositions) {
  return [=](Node &node) {
    relate(node, "b s, b s, _ h, _ h, _ h, h, h, b s");
    expectUpTo(node, 0, node.dim(2, 0) - 1);
    if (node.has(4))
      expectUpTo(node, 1, node.dim(4, 0) - 1);
    if (mayHavePositions && node.has(8))
      expectUpTo(node, 8, node.dim(3, 0) - 1);
    else
      expectWithin(node, 0, {anySize(), node.dim(3, 0)});
  };
}

/// The target has the input's axes but the classes.
void demandOfLoss(Node &node) {
  Shape target = node.shapeOfAtLeast(0, 2);
  target.erase(target.begin() + 1);
  expectWithin(node, 1, target);
  if (!node.hasAttr("ignore_index"))
    expectIndices(node, 1, node.dim(0, 1));
}

void describeIndexing(Registry &registry) {
  registry.setDemands(onnxDomain, "Gather", [](Node &node) {
    if (!node.in(1).values) // Its rule has checked those that are listed.
      demandOfGather(node);
    else
      node.wantBelow(1, node.shape(0)[indexedAxis(node)]);
  });
  registry.setDemands(onnxDomain, "GatherElements", demandOfGatherElements);
  registry.setDemands(onnxDomain, "Scatter ScatterElements", demandOfScatterElements);
  registry.setDemands(onnxDomain, "GatherND", demandOfTuples);
  registry.setDemands(ortDomain, "GatherND", demandOfTuples);
  registry.setDemands(onnxDomain, "ScatterND", demandOfScatterNd);
  registry.setDemands(onnxDomain, "TensorScatter", demandOfTensorScatter);
  registry.setDemands(onnxDomain, "ReverseSequence", demandOfReverseSequence);
  registry.setDemands(onnxDomain, "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
                      demandOfLoss);
  registry.setDemands(ortDomain, "EmbedLayerNormalization", embeddingOperands(true));
  registry.setDemands(ortDomain, "QEmbedLayerNormalization", embeddingOperands(false));
  registry.setDemands(mlDomain, "ArrayFeatureExtractor",
                      [](Node &node) { expectUpTo(node, 1, node.dim(0, -1) - 1); });
  registry.setDemands(onnxDomain, "GroupedMatMul",
                      [](Node &node) { expectUpTo(node, 2, node.dim(1, 0) - 1); });
  registry.setDemands(onnxDomain, "RoiAlign", [](Node &node) {
    relate(node, "*, r _, r");
    expectUpTo(node, 2, node.dim(0, 0) - 1);
  });
  registry.setDemands(onnxDomain, "MaxUnpool", [](Node &node) {
    expectShape(node, 1, node.shape(0));
    if (node.out().shape)
      expectUpTo(node, 1, product(*node.out().shape) - 1);
  });
}

void demandOfBatchNorm(Node &node) {
  if (node.intAttr("spatial", 1) != 0 && node.shape(0).size() > 1)
    for (size_t input : {1, 2, 3, 4})
      expectShape(node, input, node.dim(0, 1));
}

void demandOfLayerNorm(Node &node) {
  const llvm::ArrayRef<Expr> input = node.shape(0);
  const Expr normalised =
      product(input.drop_front(node.axisIn(node.intAttr("axis", -1), input.size())));
  for (size_t weights : {1, 2})
    if (node.has(weights) && node.in(weights).count() != 0 &&
        areEqual(product(node.shape(weights)), normalised) != true)
      expectStretch(node, weights, input);
}

void demandOfGroupNorm(Node &node) {
  expectMultiple(node, node.dim(0, 1), node.intAttr("num_groups"), "its channels");
  // Before opset 21, each group had one scale.
  const Expr count = node.opset() < 21 ? node.intAttr("num_groups") : node.dim(0, 1);
  for (size_t weights : {1, 2})
    if (node.in(weights).count().value_or(1) != 1)
      expectCount(node, weights, count);
}

void demandOfSkipLayerNorm(Node &node) {
  // The kernel repeats `skip` along the batch, whatever its own is.
  relate(node, "... h, *, h, h, h");
  Shape skip(node.shapeOfAtLeast(1, 2).size(), anySize());
  skip.end()[-2] = node.dim(0, -2);
  skip.back() = node.dim(0, -1);
  expectShape(node, 1, skip);
}

void demandOfQuantization(Node &node) {
  const Shape &input = node.shape(0);
  const int64_t axis = node.intAttr("axis", 1);
  if (node.in(1).count() == 1)
    expectCount(node, 2, 1);
  // ONNX Runtime fuses a bias away before it would look at the axis.
  if (node.in(1).count().value_or(1) == 1 || axis < -std::ssize(input) || axis >= std::ssize(input))
    return;
  Shape scales = {node.dim(0, axis)};
  if (const int64_t block = node.intAttr("block_size", 0); block > 0) {
    scales = input;
    scales[node.axisIn(axis, input.size())] = ceilDiv(node.dim(0, axis), block);
  }
  expectShape(node, 1, scales);
  expectShape(node, 2, scales);
}

void describeScales(Registry &registry) {
  registry.setDemands(onnxDomain, "BatchNormalization", demandOfBatchNorm);
  registry.setDemands(onnxDomain, "InstanceNormalization", signature("_ c _ ..., c, c"));
  registry.setDemands(onnxDomain, "GroupNormalization", demandOfGroupNorm);
  registry.setDemands(onnxDomain, "LpNormalization", [](Node &node) {
    if (node.hasAttr("axis"))
      node.axisIn(node.intAttr("axis"), node.shape(0).size());
  });
  registry.setDemands(onnxDomain,
                      "LayerNormalization RMSNormalization SimplifiedLayerNormalization",
                      demandOfLayerNorm);
  registry.setDemands(ortDomain, "SkipLayerNormalization SkipSimplifiedLayerNormalization",
                      demandOfSkipLayerNorm);
  registry.setDemands(ortDomain, "BiasGelu FastGelu", [](Node &node) {
    if (node.has(1))
      relate(node, "... h, h");
  });
  for (llvm::StringRef domain : {onnxDomain, ortDomain})
    registry.setDemands(domain, "DequantizeLinear QuantizeLinear", demandOfQuantization);
  registry.setDemands(ortDomain, "QLinearAdd QLinearMul", singleValues({1, 2, 4, 5, 6, 7}));
  registry.setDemands(ortDomain,
                      "QLinearAveragePool QLinearGlobalAveragePool QLinearLeakyRelu QLinearSigmoid",
                      singleValues({1, 2, 3, 4}));
  registry.setDemands(onnxDomain, "QLinearMatMul", singleValues({1, 2, 6, 7}));
  registry.setDemands(ortDomain, "QGemm", singleValues({1, 2, 7, 8}));
  registry.setDemands(ortDomain, "DynamicQuantizeMatMul",
                      [](Node &node) { expectCount(node, 4, node.dim(1, -1)); });
  registry.setDemands(ortDomain, "MatMulNBits", signature("*, *, *, *, *, @N"));
  registry.setDemands(ortDomain, "MoE QMoE", [](Node &node) {
    expectShape(node, 1,
                {product(llvm::ArrayRef(node.shapeOfAtLeast(0, 1)).drop_back()), node.dim(2, 0)});
  });
}

void expectKernelShape(Node &node, size_t weights) {
  if (node.lengthOfAttr("kernel_shape") == 0)
    return;
  Shape shape(2, anySize());
  llvm::append_range(shape, *node.intsAttr("kernel_shape"));
  expectShape(node, weights, shape);
}

Inference convolutionOperands(size_t weights, size_t bias) {
  return [=](Node &node) {
    expectKernelShape(node, weights);
    expectMultiple(node, node.dim(weights, 0), node.intAttr("group", 1), "its output channels");
    expectShape(node, bias, node.dim(weights, 0));
  };
}

void demandOfQuantizedConv(Node &node) {
  convolutionOperands(3, 8)(node);
  singleValues({1, 2, 6, 7})(node);
  for (size_t input : {4, 5})
    if (node.in(input).count().value_or(1) != 1)
      expectShape(node, input, node.dim(3, 0));
}

void demandOfDeformConv(Node &node) {
  convolutionOperands(1, 3)(node);
  const llvm::ArrayRef<Expr> kernel = llvm::ArrayRef(node.shape(1)).drop_front(2);
  Shape samples = *node.out().shape;
  samples[1] = product(kernel) * node.intAttr("offset_group", 1);
  expectShape(node, 4, samples);
  samples[1] = samples[1] * std::ssize(kernel);
  expectShape(node, 2, samples);
}

void demandOfConvTranspose(Node &node) {
  expectKernelShape(node, 1);
  expectShape(node, 2, (*node.out().shape)[1]);
  expectMultiple(node, node.dim(1, 0), node.intAttr("group", 1), "its input channels");
  // ONNX Runtime also takes an `output_shape` that starts with the batch and the channels.
  const int64_t axes = std::ssize(node.shape(0)) - 2;
  const int64_t given = node.lengthOfAttr("output_shape");
  if (given != 0 && given != axes && given != axes + 2)
    node.failWith("give one size for each spatial axis",
                  "has {} in `output_shape` where its input needs {}", counted(given, "value"),
                  axes);
  if (node.opset() < 11 || node.lengthOfAttr("output_padding") == 0)
    return;
  for (auto [axis, extra] : llvm::enumerate(*node.intsAttr("output_padding"))) {
    int64_t limit = 1;
    for (llvm::StringRef name : {"strides", "dilations"})
      if (node.lengthOfAttr(name) > 0)
        limit = std::max(limit, (*node.intsAttr(name))[axis]);
    if (extra >= limit)
      node.failAtAnySize("keep it below the stride or the dilation, and add the rest with a Pad",
                         "has {} in `output_padding`, which must be below {}", extra, limit);
  }
}

void demandOfResize(Node &node) {
  if (node.textAttr("coordinate_transformation_mode") != "tf_crop_and_resize" || !node.has(1))
    return;
  const int64_t rank = std::ssize(node.shape(0));
  const int64_t count = node.in(1).count().value_or(0);
  if (count != 0 && count != 2 * rank && !node.hasAttr("axes"))
    node.failWith("give it a start for each axis, and then an end for each",
                  "has {} in `roi` where its input needs {}", counted(count, "value"), 2 * rank);
}

void demandOfAffineGrid(Node &node) {
  if (const std::optional<Shape> &grid = node.out().shape)
    expectShape(node, 0, {grid->front(), grid->back(), grid->back() + 1});
}

void demandOfGridSample(Node &node) {
  Shape grid(node.shape(0).size(), anySize());
  grid.front() = node.dim(0, 0);
  grid.back() = std::ssize(grid) - 2;
  expectShape(node, 1, grid);
}

void describeImages(Registry &registry) {
  registry.setDemands(onnxDomain, "Conv", convolutionOperands(1, 2));
  registry.setDemands(ortDomain, "FusedConv", convolutionOperands(1, 2));
  registry.setDemands(onnxDomain, "ConvInteger", convolutionOperands(1, SIZE_MAX));
  for (llvm::StringRef domain : {onnxDomain, ortDomain})
    registry.setDemands(domain, "QLinearConv", demandOfQuantizedConv);
  registry.setDemands(onnxDomain, "DeformConv", demandOfDeformConv);
  registry.setDemands(onnxDomain, "ConvTranspose", demandOfConvTranspose);
  registry.setDemands(onnxDomain, "Resize", demandOfResize);
  registry.setDemands(onnxDomain, "MaxRoiPool", [](Node &node) {
    expectShape(node, 1, {anySize(), 5});
    if (node.lengthOfAttr("pooled_shape") != 2 && node.isInferredOnLoad(0) &&
        node.isInferredOnLoad(1))
      node.failAtAnySize("give it a height and a width", "has {} in `pooled_shape`, but needs 2",
                         counted(node.lengthOfAttr("pooled_shape"), "value"));
  });
  registry.setDemands(onnxDomain, "AffineGrid", demandOfAffineGrid);
  registry.setDemands(onnxDomain, "GridSample", demandOfGridSample);
  registry.setDemands(ortDomain, "GridSample", demandOfGridSample);
  registry.setDemands(onnxDomain, "NonMaxSuppression", signature("b n 4, b _ n"));
}

/// Every input but the first is a list.
void demandOfLists(Node &node) {
  for (size_t input = 1; input < node.inputCount(); ++input)
    expectShape(node, input, anySize());
}

void demandOfPad(Node &node) {
  expectCount(node, 2, 1);
  expectShape(node, 3, anySize());
  if (node.textAttr("mode") != "reflect")
    return;
  const std::optional<Integers> pads = node.integersOrAttr(1, "pads");
  const std::optional<Integers> axes =
      node.has(3) ? node.integers(3) : llvm::to_vector<4>(llvm::seq<int64_t>(node.shape(0).size()));
  if (!pads || !axes || pads->size() != 2 * axes->size())
    return;
  for (auto [index, pad] : llvm::enumerate(*pads)) {
    const int64_t axis = (*axes)[index % axes->size()];
    if (pad > 0)
      node.wantAtMost(Expr(pad) + 1, node.dim(0, axis));
    // Before opset 19, the specification's own example reflects more than the axis holds.
    if (const std::optional<int64_t> size = node.dim(0, axis).constant();
        size && pad >= *size && node.opset() >= 19)
      node.failWith(
          "pad by less than the axis is long, in several steps if need be, or use another `mode`",
          "reflects {} along axis {}, whose size of {} allows {}", counted(pad, "element"), axis,
          *size, *size - 1);
  }
}

void expectRealOrComplex(const Node &node) {
  if (const std::optional<int64_t> parts = node.dim(0, -1).constant(); parts > 2)
    node.failWith("add a last axis of size 1 to a real signal, with Unsqueeze",
                  "needs a last axis of size 1 (real) or 2 (complex), not {}", *parts);
}

void demandOfDft(Node &node) {
  // ONNX Runtime takes a matrix as a batch of real signals.
  const int64_t rank = std::ssize(node.shape(0));
  if (rank <= 2)
    return;
  expectRealOrComplex(node);
  if (const int64_t axis = node.intAttr("axis", 1); axis == -1 || axis == rank - 1)
    node.failWith("set `axis` to that of the signal",
                  "transforms its last axis, which holds the real and imaginary parts");
}

void describeParameters(Registry &registry) {
  registry.setDemands(onnxDomain, "BlackmanWindow HammingWindow HannWindow If", singleValues({0}));
  registry.setDemands(onnxDomain, "Loop", singleValues({0, 1}));
  registry.setDemands(onnxDomain, "Dropout Trilu", singleValues({1}));
  registry.setDemands(onnxDomain, "CumProd CumSum", [](Node &node) {
    expectCount(node, 1, 1);
    if (const std::optional<int64_t> axis = node.in(1).uniform().integer().constant())
      node.axisIn(*axis, node.shape(0).size());
  });
  registry.setDemands(onnxDomain, "Clip", singleValues({1, 2}));
  registry.setDemands(onnxDomain, "Range", singleValues({0, 1, 2}));
  registry.setDemands(onnxDomain, "MelWeightMatrix", singleValues({0, 1, 2, 3, 4}));
  registry.setDemands(onnxDomain, "STFT", [](Node &node) {
    singleValues({1, 3})(node);
    if (node.shape(0).size() == 3)
      expectRealOrComplex(node);
    if (node.has(3) && node.in(3).uniform().integer().isValid())
      expectShape(node, 2, node.in(3).uniform().integer());
  });
  registry.setDemands(onnxDomain, "TopK", signature("*, 1"));
  registry.setDemands(
      onnxDomain,
      "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin "
      "ReduceProd ReduceSum ReduceSumSquare Reshape Slice Split Squeeze Tile",
      demandOfLists);
  registry.setDemands(onnxDomain, "Pad", demandOfPad);
  registry.setDemands(onnxDomain, "DFT", demandOfDft);
  registry.setDemands(onnxDomain, "OneHot", [](Node &node) {
    expectCount(node, 1, 1);
    expectShape(node, 2, Expr(2));
  });
}

/// The length of each row of a table, if that is a number.
std::optional<int64_t> featureCount(const Node &node) {
  const Shape &table = node.shape(0);
  return table.empty() || table.size() > 2 ? std::nullopt : table.back().constant();
}

/// One of the lists has an entry for each feature.
Inference listOfFeatures(std::vector<llvm::StringRef> names, bool mayBeShared) {
  return [names = std::move(names), mayBeShared](Node &node) {
    const std::optional<int64_t> features = featureCount(node);
    for (llvm::StringRef name : names)
      if (const int64_t length = node.lengthOfAttr(name);
          features && length > (mayBeShared ? 1 : 0) && length != *features)
        node.failWith("give it one for each column of its input", "has {} in `{}` for {}",
                      counted(length, "value"), name, counted(*features, "column"));
  };
}

void describeTables(Registry &registry) {
  registry.setDemands(mlDomain, "Scaler",
                      listOfFeatures({"scale", "offset"}, /*mayBeShared=*/true));
  registry.setDemands(
      mlDomain, "ZipMap",
      listOfFeatures({"classlabels_int64s", "classlabels_strings"}, /*mayBeShared=*/false));
  registry.setDemands(mlDomain, "LinearRegressor", [](Node &node) {
    const int64_t given = node.lengthOfAttr("coefficients");
    const Expr needed = Expr(featureCount(node).value_or(0)) * node.intAttr("targets", 1);
    if (needed.isConstant() && given < needed.offset)
      node.failWith("give each target one for each column of its input",
                    "has {} where its input needs {}", counted(given, "coefficient"),
                    needed.offset);
  });
}

} // namespace

void describeOperands(Registry &registry) {
  describeIndexing(registry);
  describeScales(registry);
  describeImages(registry);
  describeParameters(registry);
  describeTables(registry);
}

} // namespace tidy
