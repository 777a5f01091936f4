// Operators whose axes pass through, with broadcasting.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace tidy {
namespace {

using Operands = llvm::ArrayRef<Scalar>;
using Evaluate = Scalar (*)(Node &, Operands);

void broadcastInputs(Node &node) {
  // Before opset 7 the second operand broadcasts from an axis, and never widens the first.
  Shape shape = node.shape(0);
  for (size_t input = 1; input < node.inputCount() && node.opset() >= 7; ++input)
    shape = node.broadcast(shape, node.shape(input));
  node.out().shape = std::move(shape);
}

void foldElements(Node &node, size_t arity, Evaluate evaluate) {
  auto elementAt = [&](llvm::ArrayRef<int64_t> index) {
    llvm::SmallVector<Scalar, 3> operands;
    for (size_t input = 0; input < arity; ++input)
      operands.push_back(node.has(input) ? node.in(input).at(index) : Scalar());
    return evaluate(node, operands).storedAs(node.out().dtype);
  };
  auto isUniform = [&](size_t input) {
    return !node.has(input) || node.in(input).uniform().isKnown();
  };
  if (llvm::all_of(llvm::seq(arity), isUniform))
    node.out().setValues({elementAt({})});
  else
    node.fold(elementAt);
}

OperatorRule folding(Evaluate evaluate) {
  return {[=](Node &node) {
    broadcastInputs(node);
    if (node.opset() >= 7 || node.inputCount() == 1)
      foldElements(node, node.inputCount(), evaluate);
  }};
}

template <auto combine>
Scalar reduceOperands(Node &node, Operands x) {
  Scalar result = x.front();
  for (const Scalar &next : x.drop_front())
    result = combine(result, next).storedAs(node.out().dtype);
  return result;
}

Scalar plus(const Scalar &a, const Scalar &b) { return a + b; }

Scalar divide(Node &node, Operands x) {
  return isIntegral(node.out().dtype) ? truncDiv(x[0].integer(), x[1].integer()) : x[0] / x[1];
}

Scalar modulo(Node &node, Operands x) {
  Expr a = x[0].integer();
  Expr b = x[1].integer();
  return node.intAttr("fmod", 0) != 0 ? a - b * truncDiv(a, b) : floorMod(a, b);
}

Scalar power(Node &node, Operands x) {
  constexpr int64_t maxSymbolicExponent = 4;
  if (x[0].number() && x[1].number())
    return Scalar::ofReal(std::pow(*x[0].number(), *x[1].number())).castTo(node.out().dtype);
  std::optional<int64_t> exponent = x[1].integer().constant();
  if (!exponent || *exponent < 0 || *exponent > maxSymbolicExponent)
    return {};
  return product(Shape(*exponent, x[0].integer()));
}

Scalar squareRoot(Node &, Operands x) {
  return x[0].number() ? Scalar::ofReal(std::sqrt(*x[0].number())) : Scalar();
}

Scalar roundToEven(Node &, Operands x) {
  return x[0].number() ? Scalar::ofReal(std::nearbyint(*x[0].number())) : x[0].integer();
}

Scalar lessOrEqual(const Scalar &a, const Scalar &b) { return max(lessThan(a, b), equalTo(a, b)); }

void inferClip(Node &node) {
  keepShape(node);
  foldElements(node, std::min<size_t>(node.inputCount(), 3), [](Node &node, Operands x) {
    auto limit = [&](size_t input, llvm::StringRef name) -> std::optional<Scalar> {
      if (node.has(input))
        return x[input];
      std::vector<double> value = node.floatsAttr(name);
      return value.empty() ? std::nullopt : std::optional(Scalar::ofReal(value.front()));
    };
    Scalar result = x[0];
    if (std::optional<Scalar> lowest = limit(1, "min"))
      result = maximum(result, *lowest);
    if (std::optional<Scalar> highest = limit(2, "max"))
      result = minimum(result, *highest);
    return result;
  });
}

void inferCast(Node &node) {
  keepShape(node);
  foldElements(node, 1, [](Node &node, Operands x) { return x[0].castTo(node.out().dtype); });
}

void addFolding(Registry &registry) {
  auto add = [&](llvm::StringRef name, Evaluate evaluate) {
    registry.add(onnxDomain, name, folding(evaluate));
  };
  add("Add Sum", reduceOperands<plus>);
  add("Min", reduceOperands<minimum>);
  add("Max", reduceOperands<maximum>);
  add("Div", divide);
  add("Mod", modulo);
  add("Pow", power);
  add("Sqrt", squareRoot);
  add("Round", roundToEven);
  add("Sub", [](Node &, Operands x) { return x[0] - x[1]; });
  add("Mul", [](Node &, Operands x) { return x[0] * x[1]; });
  add("Neg", [](Node &, Operands x) { return -x[0]; });
  add("Abs", [](Node &, Operands x) { return maximum(x[0], -x[0]); });
  add("Relu", [](Node &, Operands x) { return maximum(x[0], Expr(0)); });
  add("Floor", [](Node &, Operands x) { return x[0].floor(); });
  add("Ceil", [](Node &, Operands x) { return x[0].ceil(); });
  add("Reciprocal", [](Node &, Operands x) { return Scalar::ofReal(1) / x[0]; });
  add("Sign", [](Node &, Operands x) -> Scalar {
    return lessThan(Expr(0), x[0]) - lessThan(x[0], Expr(0));
  });
  add("Equal", [](Node &, Operands x) -> Scalar { return equalTo(x[0], x[1]); });
  add("Less", [](Node &, Operands x) -> Scalar { return lessThan(x[0], x[1]); });
  add("Greater", [](Node &, Operands x) -> Scalar { return lessThan(x[1], x[0]); });
  add("LessOrEqual", [](Node &, Operands x) { return lessOrEqual(x[0], x[1]); });
  add("GreaterOrEqual", [](Node &, Operands x) { return lessOrEqual(x[1], x[0]); });
  add("Not", [](Node &, Operands x) -> Scalar { return 1 - x[0].integer(); });
  add("And", [](Node &, Operands x) -> Scalar { return min(x[0].integer(), x[1].integer()); });
  add("Or", [](Node &, Operands x) -> Scalar { return max(x[0].integer(), x[1].integer()); });
  add("Xor", [](Node &, Operands x) -> Scalar { return 1 - equalTo(x[0], x[1]); });
  add("Where", [](Node &, Operands x) { return choose(x[0].integer(), x[1], x[2]); });
  registry.add(onnxDomain, "Clip", {inferClip});
  registry.add(onnxDomain, "Cast", {inferCast, typeFromAttr("to")});
  registry.add(onnxDomain, "CastLike", {.shapes = inferCast, .shapeOnlyInput = 1});
}

void typeQuantized(Node &node) {
  if (node.has(2))
    node.out().dtype = node.in(2).dtype;
  else
    typeFromAttr("output_dtype", DType::UInt8)(node);
}

void typeDequantized(Node &node) {
  node.out().dtype = node.intAttr("output_dtype", 0) != 0
                         ? dtypeFromCode(node.intAttr("output_dtype"))
                         : node.in(1).dtype;
}

void addQuantizing(Registry &registry) {
  for (llvm::StringRef domain : {onnxDomain, ortDomain}) {
    registry.add(domain, "QuantizeLinear", {keepShape, typeQuantized});
    registry.add(domain, "DequantizeLinear", {keepShape, typeDequantized});
  }
  registry.add(onnxDomain, "DynamicQuantizeLinear", {signature("... -> ..., ,")});
  registry.add(ortDomain, "QuantizeWithOrder", {keepShape, typeIs(DType::Int8)});
  registry.add(ortDomain, "DequantizeWithOrder", {keepShape, typeFromAttr("to")});
  registry.add(ortDomain, "QLinearSigmoid QLinearLeakyRelu", {keepShape});
  registry.add(ortDomain, "QLinearAdd QLinearMul", {signature("..., *, *, ... -> ...")});
  registry.add(ortDomain, "QLinearWhere",
               {signature("..., ..., *, *, ... -> ..."), typeOfInput(1)});
  registry.add(ortDomain, "MulInteger", {signature("..., *, ... -> ..."), typeIs(DType::Int32)});
}

/// An optimiser's inputs are a rate, a step count, and then `groups` lists of equal length.
Inference optimiserStep(size_t groups) {
  return [=](Node &node) {
    size_t tensors = std::max<size_t>((node.inputCount() - 2) / groups, 1);
    for (size_t output = 0; output < node.outputCount(); ++output) {
      node.out(output).dtype = node.in(2 + output % tensors).dtype;
      node.out(output).shape = node.shape(2 + output % tensors);
    }
  };
}

void inferGradient(Node &node) {
  for (size_t output = 0; output < node.outputCount(); ++output) {
    node.out(output).dtype = node.in(output).dtype;
    node.out(output).shape = node.shape(output);
  }
}

void inferDropout(Node &node) {
  relate(node, "... -> ..., ...");
  if (node.has(2) && node.in(2).uniform().integer() != 0) // Training makes it random.
    node.out(0).dependence = node.out(1).dependence = {.onData = true};
}

void inferBitmaskDropout(Node &node) {
  keepShape(node);
  node.out(1).shape = Shape{ceilDiv(product(node.shape(0)), 32)};
}

void inferSplitActivation(Node &node) {
  Shape shape = node.shapeOfAtLeast(0, 1);
  shape.back() = floorDiv(shape.back(), 2);
  node.out().shape = shape;
}

} // namespace

void addElementwise(Registry &registry) {
  addFolding(registry);
  addQuantizing(registry);
  registry.add(onnxDomain,
               "Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh Elu Erf Exp Expm1 Gelu "
               "HardSigmoid HardSwish IsInf IsNaN LeakyRelu Log Log1p Mish RegexFullMatch Selu "
               "Shrink Sigmoid Sin Sinh Softplus Softsign Swish Tan Tanh ThresholdedRelu",
               {keepShape});
  registry.add(onnxDomain,
               "BitShift BitwiseAnd BitwiseOr BitwiseXor GeGLU Mean PRelu StringConcat SwiGLU",
               {broadcastInputs});
  registry.add(onnxDomain, "BitCast", {keepShape, typeFromAttr("to")});
  registry.add(onnxDomain, "Dropout", {inferDropout});

  // ONNX Runtime defines these in the default domain.
  registry.add(onnxDomain,
               "Affine ImageScaler MemcpyFromHost MemcpyToHost ParametricSoftplus Scale ScaledTanh",
               {keepShape});
  registry.add(ortDomain,
               "BiasAdd BiasGelu FastGelu GatedAdd Gelu QOrderedGelu QuickGelu SampleOp ScaledSiLU",
               {keepShape});
  registry.add(ortDomain, "BiasDropout", {signature("... -> ..., ..."), typeIs(DType::Bool, 1)});
  registry.add(ortDomain, "BitmaskBiasDropout BitmaskDropout",
               {inferBitmaskDropout, typeIs(DType::UInt32, 1)});
  registry.add(ortDomain, "BiasSplitGelu", {inferSplitActivation});
  registry.add(ortDomain, "SwiGLU",
               {[](Node &node) { node.has(1) ? keepShape(node) : inferSplitActivation(node); }});
  registry.add(ortDomain, "LinearAttentionGate", {signature("... -> ..., ...")});
  registry.add(ortDomain, "ComplexMul ComplexMulConj", {broadcastInputs});

  constexpr llvm::StringRef training = "ai.onnx.preview.training";
  registry.add(training, "Adagrad Momentum", {optimiserStep(3)});
  registry.add(training, "Adam", {optimiserStep(4)});
  registry.add(training, "Gradient", {inferGradient});
}

} // namespace tidy
