#include "fixits/graph/masks/Levels.h"

#include "lint/support/Text.h"

namespace tidy {
namespace {

/// A smaller constant does not hide a score for certain.
constexpr double leastMask = 1e9;
/// A constant this near the end of float32 is counted in that end, so that such constants can meet.
constexpr double nearTheEnd = FLT_MAX / 1024;
constexpr int64_t maxMaskElements = 1 << 24;
constexpr int maxMaskDepth = 96;

bool isOneOf(ir::NodeOp node, llvm::StringRef names) {
  return isAmongWords(node.getQualifiedType(), names);
}

/// What holds for a tensor that is made of two others. Its parts are left to the caller.
Levelled joined(const Levelled &a, const Levelled &b) {
  return {.unit = LevelFinder::commonUnit(a, b),
          .isBinary = a.isBinary && b.isBinary,
          .hasInfinity = a.hasInfinity || b.hasInfinity,
          .inputs = std::max(a.inputs, b.inputs),
          .products = std::max(a.products, b.products)};
}

/// Beside a mask such as 1e9, float32 keeps only some digits of a score. The same digits are lost
/// where both are scaled down by a power of two.
Wire roundedBesideMask(const Levelled &tensor) {
  constexpr double step = 1024;
  Wire finite = tensor.finite;
  const int steps = std::max((std::ilogb(tensor.unit) - 3) / 10, 0);
  for (int count = 0; count < steps; ++count)
    finite = finite / step;
  const double unit = tensor.unit / std::pow(step, steps);
  // An infinite level must not meet its own negation.
  const Wire mask =
      finite.builder->emit("Clip", {tensor.level, finite.literal(-4), finite.literal(4)}) * unit;
  finite = (finite - mask) + mask;
  for (int count = 0; count < steps; ++count)
    finite = finite * step;
  return finite;
}

} // namespace

double LevelFinder::commonUnit(const Levelled &a, const Levelled &b) {
  if (a.level && b.level && a.unit != b.unit)
    throw Conflict{"has masks of two different sizes"};
  return std::max(a.unit, b.unit);
}

Levelled LevelFinder::of(mlir::Value value, int depth) {
  const Wire wire = builder.wire(value);
  if (wire.dtype() != DType::Float32 || !wire.fact().count() || depth > maxMaskDepth)
    return {wire};
  if (const auto found = known.find(value);
      found != known.end() && (!found->second.level || builder.isVisible(found->second.level)))
    return found->second;
  auto node = value.getDefiningOp<ir::NodeOp>();
  Levelled result = wire.number() || value.getDefiningOp<ir::ConstantOp>() ? ofConstant(wire)
                    : node ? ofResult(node, depth + 1)
                           : Levelled{.inputs = 1};
  if (!result.level)
    result.finite = wire.number() == 0.0 ? Wire() : wire;
  return known[value] = result;
}

Levelled LevelFinder::ofConstant(Wire constant) {
  std::vector<double> finite = {constant.number().value_or(0)};
  Integers dims;
  if (!constant.number()) {
    if (constant.fact().count() > maxMaskElements)
      return {};
    const ir::TensorAttr stored = constant.value.getDefiningOp<ir::ConstantOp>().getValue();
    std::optional<TensorValues> values =
        llvm::expectedToOptional(builder.extension.file.read(stored));
    if (!values)
      return {};
    finite = std::get<std::vector<double>>(std::move(*values));
    dims = *constantsOf(constant.shape());
  }
  Levelled result;
  for (double number : finite)
    if (std::abs(number) >= leastMask)
      result.unit =
          std::max(result.unit, std::abs(number) > nearTheEnd ? FLT_MAX : std::abs(number));
  if (result.unit == 0)
    return {};
  std::vector<double> levels(finite.size());
  for (auto [number, level] : llvm::zip(finite, levels)) {
    if (!(std::abs(number) >= leastMask))
      continue;
    if (std::abs(number) < result.unit / 1024)
      throw Conflict{"has masks of two different sizes"};
    result.hasInfinity |= std::isinf(number);
    level = std::isinf(number) ? std::copysign(2, -number) : -number / result.unit;
    result.isBinary &= level == 1;
    number = 0;
  }
  result.level = builder.constant(DType::Float32, dims, levels);
  if (llvm::any_of(finite, [](double number) { return number != 0; }))
    result.finite = builder.constant(DType::Float32, dims, finite);
  return result;
}

Levelled LevelFinder::ofResult(ir::NodeOp node, int depth) {
  auto operand = [&](size_t index) { return of(node.getOperand(index), depth); };
  if (isOneOf(node, "Conv Einsum Gemm MatMul com.microsoft.FusedMatMul"))
    return {.products = 1};
  if (isOneOf(node, "Cast Expand Identity"))
    return operand(0);
  if (isOneOf(node, "Add Sub"))
    return sum(operand(0), operand(1), node.is("Sub"));
  if (isOneOf(node, "Div Mul")) {
    const std::array sides = {operand(0), operand(1)};
    const size_t masked = sides[1].level ? 1 : 0;
    if (!sides[masked].level)
      return joined(sides[0], sides[1]);
    if (sides[1 - masked].level || (masked == 1 && node.is("Div")))
      throw Conflict{"has a mask that is multiplied with another, or that divides"};
    return scaled(sides[masked], builder.wire(node.getOperand(1 - masked)), node.is("Div"));
  }
  if (node.is("Where"))
    return selected(builder.wire(node.getOperand(0)), operand(1), operand(2));

  llvm::SmallVector<size_t> places = {0};
  if (node.is("Concat"))
    places = llvm::to_vector(llvm::seq<size_t>(node.getNumOperands()));
  else if (isOneOf(node, "ScatterElements ScatterND") &&
           NodeView(builder.extension, node).textAttr("reduction", "none") == "none")
    places.push_back(2);
  else if (!isOneOf(node, "Flatten Gather GatherElements GatherND Reshape Slice Squeeze Tile "
                          "Transpose Trilu Unsqueeze"))
    return {};
  return moved(node, llvm::map_to_vector(places, operand), places);
}

Levelled LevelFinder::sum(const Levelled &a, const Levelled &b, bool subtracts) {
  Levelled result = joined(a, b);
  result.inputs = a.inputs + b.inputs;
  result.products = a.products + b.products;
  if (!a.level && !b.level)
    return result;
  if (subtracts && a.level && b.level)
    throw Conflict{"has a mask that is taken away again"};
  auto combine = [&](Wire x, Wire y) { return !y ? x : subtracts ? orZero(x) - y : x ? x + y : y; };
  result.finite = combine(a.finite, b.finite);
  result.level = combine(a.level, b.level);
  result.isBinary &= !b.level || (!a.level && !subtracts);
  if (!result.absorbs() && ((a.level && b.finite) || (b.level && a.finite)))
    result.finite = where(equal(result.level, 0), result.finite, roundedBesideMask(result));
  return result;
}

Levelled LevelFinder::scaled(Levelled tensor, Wire factor, bool divides) {
  if (tensor.hasInfinity && !(factor.number() > 0.0))
    throw Conflict{"has a mask that multiplies an infinity, which gives NaN where the factor is 0; "
                   "write it with `torch.where`"};
  if (const std::optional<double> number = factor.number();
      number && !tensor.hasInfinity && std::abs(divides ? 1 / *number : *number) < 1.0 / 1024)
    throw Conflict{"has a mask that is scaled down until it may hide nothing"};
  auto scale = [&](Wire part) { return divides ? part / factor : part * factor; };
  tensor.finite = tensor.finite ? scale(tensor.finite) : Wire();
  if (tensor.hasInfinity)
    return tensor;
  auto source = factor.value.getDefiningOp<ir::NodeOp>();
  tensor.isBinary &= !divides && source && source.is("Cast") &&
                     builder.wire(source.getOperand(0)).dtype() == DType::Bool;
  tensor.level = tensor.level.number() == 1.0 && !divides ? factor : scale(tensor.level);
  return tensor;
}

Levelled LevelFinder::selected(Wire condition, const Levelled &a, const Levelled &b) {
  Levelled result = joined(a, b);
  if (!a.level && !b.level)
    return result;
  if (a.finite || b.finite)
    result.finite = where(condition, orZero(a.finite), orZero(b.finite));
  result.level = where(condition, orZero(a.level), orZero(b.level));
  return result;
}

Levelled LevelFinder::moved(ir::NodeOp node, llvm::ArrayRef<Levelled> operands,
                            llvm::ArrayRef<size_t> places) {
  Levelled result;
  for (const Levelled &operand : operands) {
    const Wire level = result.level ? result.level : operand.level;
    result = joined(result, operand);
    result.level = level;
  }
  if (!result.level)
    return result;
  const NodeView view(builder.extension, node);
  // A part stays small along the axes that the node does not touch.
  auto shapeFor = [&](Wire part, size_t place) {
    Shape shape = view.shape(place);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const size_t absent = shape.size() - part.rank();
      const bool isUntouched =
          node.is("Slice")
              ? shape[axis] == view.resultShape()[axis]
              : node.is("Gather") && axis != view.axisIn(view.intAttr("axis", 0), shape.size());
      if (isUntouched)
        shape[axis] = axis < absent ? 1 : part.dim(axis - absent);
    }
    return shape;
  };
  auto move = [&](Wire Levelled::*part) {
    Wires inputs = llvm::map_to_vector<4>(node.getInputs(),
                                          [&](mlir::Value input) { return builder.wire(input); });
    for (auto [operand, place] : llvm::zip(operands, places))
      inputs[place] = orZero(operand.*part).expand(shapeFor(orZero(operand.*part), place));
    return builder.copy(node, inputs).front();
  };
  result.level = move(&Levelled::level);
  if (llvm::any_of(operands,
                   [](const Levelled &operand) { return static_cast<bool>(operand.finite); }))
    result.finite = move(&Levelled::finite);
  return result;
}

} // namespace tidy
