// Operators that make a tensor from sizes or attributes, and those that read sizes.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

void inferConstant(Node &node) {
  Fact &result = node.out();
  for (llvm::StringRef name : {"value", "sparse_value"}) {
    if (std::optional<Fact> tensor = node.factAttr(name)) {
      result = *tensor;
      return;
    }
  }
  std::vector<Scalar> values;
  if (node.hasAttr("value_int")) {
    result = Fact::scalar(DType::Int64, Expr(node.intAttr("value_int")));
  } else if (node.hasAttr("value_string")) {
    result = {Fact::Tensor, DType::String, Shape()};
  } else if (node.hasAttr("value_strings")) {
    result = {Fact::Tensor, DType::String, Shape{node.lengthOfAttr("value_strings")}};
  } else if (std::optional<llvm::ArrayRef<int64_t>> integers = node.intsAttr("value_ints")) {
    result = {Fact::Tensor, DType::Int64, Shape{std::ssize(*integers)}};
    if (node.mayFold(std::ssize(*integers)))
      for (int64_t value : *integers)
        values.emplace_back(value);
  } else if (node.hasAttr("value_float") || node.hasAttr("value_floats")) {
    const bool isList = node.hasAttr("value_floats");
    std::vector<double> reals = node.floatsAttr(isList ? "value_floats" : "value_float");
    result = {Fact::Tensor, DType::Float32, isList ? Shape{std::ssize(reals)} : Shape()};
    if (node.mayFold(std::ssize(reals)))
      llvm::transform(reals, std::back_inserter(values), Scalar::ofReal);
  } else {
    node.fail("has no value");
  }
  if (!values.empty())
    result.setValues(std::move(values));
}

Fact fillOf(const Node &node) {
  return node.factAttr("value").value_or(Fact::scalar(DType::Float32, Scalar::ofReal(0)));
}

void inferConstantOfShape(Node &node) {
  node.out().shape = node.sizes(0);
  if (node.out().shape)
    node.out().setValues({fillOf(node).uniform()});
  else
    node.rankFromValues(0);
}

void inferRange(Node &node) {
  const DType dtype = node.in(0).dtype;
  const Scalar start = node.in(0).uniform();
  const Scalar limit = node.in(1).uniform();
  const Scalar delta = node.has(2) ? node.in(2).uniform() : Expr(1);
  if (delta.number() == 0.0)
    node.fail("has a step of 0");
  Expr steps =
      isIntegral(dtype)
          ? ceilDiv(limit.integer() - start.integer(), delta.integer())
          : ((limit - start).storedAs(dtype == DType::Float64 ? dtype : DType::Float32) / delta)
                .ceil()
                .integer();
  if (steps == Expr::unknown()) {
    size_t decisive = 1;
    for (size_t input : {2, 0, 1})
      if (node.has(input) && !node.in(input).dependence.isConstant() &&
          (node.in(input).dependence.followsData() || !node.in(decisive).dependence.followsData()))
        decisive = input;
    steps = node.sizeFromValues(decisive);
  }
  node.out().shape = Shape{max(steps, 0)};
  // A runtime may add the step up or multiply it, and fractions would tell the two apart.
  node.fold([&](llvm::ArrayRef<int64_t> index) {
    return Scalar(start.integer() + delta.integer() * index[0]).storedAs(dtype);
  });
}

void inferShape(Node &node) {
  const Fact &input = node.in(0);
  if (!input.shape) {
    node.out().shape = Shape{Expr::unknown()};
    return;
  }
  const int64_t rank = std::ssize(*input.shape);
  auto position = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = position(node.intAttr("start", 0));
  const int64_t end = std::max(start, position(node.intAttr("end", rank)));
  node.out().shape = Shape{end - start};
  node.out().setValues({input.shape->begin() + start, input.shape->begin() + end});
}

void inferSize(Node &node) {
  node.out().shape = Shape();
  if (node.in(0).shape)
    node.out().setValues({product(node.shape(0))});
}

void inferEyeLike(Node &node) { node.out().shape = node.shapeOfRank(0, 2); }

void inferRandom(Node &node) { node.out().shape = node.sizesOrAttr(0, "shape"); }

void inferMultinomial(Node &node) {
  node.out().shape = {node.shapeOfRank(0, 2)[0], node.intAttr("sample_size", 1)};
}

void inferMelWeights(Node &node) {
  node.out().shape = {floorDiv(node.size(1), 2) + 1, node.size(0)};
}

} // namespace

void addGenerate(Registry &registry) {
  registry.add(onnxDomain, "Constant", {inferConstant});
  registry.add(onnxDomain, "ConstantOfShape",
               {.shapes = inferConstantOfShape,
                .types = [](Node &node) { node.out().dtype = fillOf(node).dtype; },
                .sizeInputs = {0}});
  registry.add(onnxDomain, "Range", {.shapes = inferRange, .sizeInputs = {1, 0, 2}});
  registry.add(ortDomain, "Range", {inferRange});
  registry.add(onnxDomain, "Shape",
               {.shapes = inferShape, .takesAnything = true, .shapeOnlyInput = 0});
  registry.add(onnxDomain, "Size",
               {.shapes = inferSize, .takesAnything = true, .shapeOnlyInput = 0});
  registry.add(onnxDomain, "EyeLike",
               {.shapes = inferEyeLike, .types = typeFromAttr("dtype"), .shapeOnlyInput = 0});

  const Inference spectral = typeFromAttr("output_datatype", DType::Float32);
  registry.add(onnxDomain, "BlackmanWindow HammingWindow HannWindow",
               {[](Node &node) { node.out().shape = Shape{node.size(0)}; }, spectral});
  registry.add(onnxDomain, "MelWeightMatrix", {inferMelWeights, spectral});

  auto addRandom = [&](llvm::StringRef names, Inference shapes, DType fallback) {
    registry.add(
        onnxDomain, names,
        {.shapes = std::move(shapes), .types = typeFromAttr("dtype", fallback), .isRandom = true});
  };
  addRandom("RandomNormal RandomUniform", inferRandom, DType::Float32);
  addRandom("Bernoulli RandomNormalLike RandomUniformLike", keepShape, DType::Unknown);
  addRandom("Multinomial", inferMultinomial, DType::Int32);
}

} // namespace tidy
