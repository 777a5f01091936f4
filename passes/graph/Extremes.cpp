#include "passes/graph/Extremes.h"

#include "lint/support/Text.h"

namespace tidy {
namespace {

constexpr int64_t maxReadInAll = 1 << 21;

struct Spread {
  Expr low, high;
  /// Set if each axis adds a fixed step to the first element, as `Range` does. Only then does the
  /// sum of two tensors have known extremes.
  std::optional<Shape> steps;
  Expr first;
};
using MaybeSpread = std::optional<Spread>;

MaybeSpread spreadOfSteps(Expr first, Shape steps, const Shape &shape) {
  Spread spread{first, first, std::nullopt, first};
  for (auto [step, size] : llvm::zip(steps, shape)) {
    const bool rises = provablyAtMost(0, step);
    if (!rises && !provablyAtMost(step, 0))
      return std::nullopt;
    Expr &end = rises ? spread.high : spread.low;
    end = end + step * (size - 1);
  }
  spread.steps = std::move(steps);
  return spread;
}

Spread spreadOfElements(llvm::ArrayRef<int64_t> elements, const Shape &shape) {
  Spread spread{*llvm::min_element(elements), *llvm::max_element(elements), Shape(shape.size(), 0),
                elements.front()};
  size_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis].offset) {
    // Each element differs by the step from the one before it along the axis.
    Expr &step = (*spread.steps)[axis];
    step = shape[axis] == 1 ? 0 : Expr(elements[stride]) - elements.front();
    for (size_t place = stride; place < elements.size(); ++place)
      if (place / stride % shape[axis].offset != 0 &&
          Expr(elements[place]) - elements[place - stride] != step)
        return {spread.low, spread.high};
  }
  return spread;
}

/// The steps under a shape that only adds or drops axes of size 1.
std::optional<Shape> regroupedSteps(const Shape &steps, const Shape &from, const Shape &to) {
  Shape result;
  size_t axis = 0;
  for (Expr size : to) {
    while (axis < from.size() && from[axis] == 1)
      ++axis;
    if (size != 1 && (axis == from.size() || from[axis] != size))
      return std::nullopt;
    result.push_back(size == 1 ? 0 : steps[axis++]);
  }
  return result;
}

std::optional<Shape> broadcastSteps(const Spread &spread, const Shape &from, const Shape &to) {
  if (!spread.steps)
    return std::nullopt;
  Shape result(to.size(), 0);
  for (auto [step, own, before, after] :
       llvm::zip(llvm::reverse(result), llvm::reverse(*spread.steps), llvm::reverse(from),
                 llvm::reverse(to))) {
    if (before != after && before != 1 && own != 0)
      return std::nullopt;
    step = before == 1 ? 0 : own;
  }
  return result;
}

MaybeSpread scaledSpread(Spread spread, Expr factor) {
  if (!provablyAtMost(0, factor) && !provablyAtMost(factor, 0))
    return std::nullopt;
  if (!provablyAtMost(0, factor))
    std::swap(spread.low, spread.high);
  for (Expr *part : {&spread.low, &spread.high, &spread.first})
    *part = *part * factor;
  if (spread.steps)
    for (Expr &step : *spread.steps)
      step = step * factor;
  return spread;
}

/// Whether no number of the spread would wrap or round in the type.
bool fitsType(const Spread &spread, DType dtype) {
  constexpr int64_t exactInFloat = 1 << 24;
  const std::optional<IntegerLimits> limits = dtype == DType::Float32 || dtype == DType::Float64
                                                  ? IntegerLimits{-exactInFloat, exactInFloat}
                                                  : integerLimits(dtype);
  return limits && llvm::all_of(std::array{spread.low, spread.high}, [&](Expr end) {
           return end.isConstant()
                      ? limits->lowest <= end.offset && end.offset <= limits->highest
                      : end.isValid() && limits->highest >= exactInFloat && limits->lowest < 0;
         });
}

bool isOneOf(ir::NodeOp node, llvm::StringRef types) {
  return node && node.getCanonicalDomain().empty() && node.getNumOperands() > 0 &&
         isAmongWords(node.getOpType(), types);
}

class IndexTracer {
public:
  IndexTracer(const ImportedModel &file, const ShapeAnalysis &analysis, int64_t &elementsRead)
      : file(file), analysis(analysis), elementsRead(elementsRead) {}

  MaybeSpread of(mlir::Value value) {
    const Shape *shape = shapeOf(value);
    if (!shape || analysis.factOf(value)->dependence.onData)
      return std::nullopt;
    const Fact &fact = *analysis.factOf(value);
    MaybeSpread spread;
    if (fact.uniform().integer().isValid())
      spread = spreadOfSteps(fact.uniform().integer(), Shape(shape->size(), 0), *shape);
    else if (const std::optional<std::vector<int64_t>> elements = elementsOf(value))
      spread = spreadOfElements(*elements, *shape);
    else if (auto node = value.getDefiningOp<ir::NodeOp>())
      spread = ofResult(node, *shape);
    return spread && fitsType(*spread, fact.dtype) ? spread : std::nullopt;
  }

  MaybeSpread ofColumn(mlir::Value value, int64_t column) {
    const Shape *shape = shapeOf(value);
    if (!shape || shape->empty() || !shape->back().isConstant() || column >= shape->back().offset)
      return std::nullopt;
    const int64_t width = shape->back().offset;
    if (width == 1 || analysis.factOf(value)->uniform().isKnown())
      return of(value);
    if (const std::optional<std::vector<int64_t>> elements = elementsOf(value)) {
      std::vector<int64_t> own;
      for (size_t place = column; place < elements->size(); place += width)
        own.push_back((*elements)[place]);
      return Spread{*llvm::min_element(own), *llvm::max_element(own)};
    }
    auto node = value.getDefiningOp<ir::NodeOp>();
    if (!isOneOf(node, "Cast Concat Expand Identity Reshape Squeeze Unsqueeze"))
      return std::nullopt;
    for (mlir::Value part :
         node.getInputs().take_front(node.is("Concat") ? node.getNumOperands() : 1)) {
      const Shape *own = shapeOf(part);
      // Parts that are as wide as the whole lie above one another.
      if (!own || own->empty() || !own->back().isConstant() ||
          (own->back() == width) != (node.getNumOperands() == 1 || !node.is("Concat")))
        return std::nullopt;
      if (column < own->back().offset) {
        const MaybeSpread spread = ofColumn(part, column);
        return spread && fitsType(*spread, analysis.factOf(value)->dtype) ? spread : std::nullopt;
      }
      column -= own->back().offset;
    }
    return std::nullopt;
  }

  /// The last position that a running sum over a mask gives, through the arithmetic after it.
  Expr countedIn(mlir::Value value) {
    auto node = value.getDefiningOp<ir::NodeOp>();
    if (--fuel <= 0 || !isOneOf(node, "Add Cast CumSum Identity Mul Sub"))
      return Expr::unknown();
    if (node.is("CumSum")) {
      const Shape *shape = shapeOf(node.getOperand(0));
      const std::optional<int64_t> axis = scalarAt(node, 1).constant();
      return shape && axis && !shape->empty() ? (*shape)[llvm::mod(*axis, std::ssize(*shape))]
                                              : Expr::unknown();
    }
    const Expr counted = countedIn(node.getOperand(0));
    if (node.getNumOperands() != 2)
      return counted;
    if (!counted.isValid())
      return node.is("Add") ? scalarAt(node, 0) + countedIn(node.getOperand(1)) : counted;
    const Expr other = scalarAt(node, 1);
    if (node.is("Mul")) // By the mask again, if by no number.
      return other.isValid() ? counted * other : counted;
    return node.is("Add") ? counted + other : counted - other;
  }

private:
  /// Null unless the value is a tensor that has elements, or if too many have been looked at.
  const Shape *shapeOf(mlir::Value value) {
    const Fact *fact = analysis.factOf(value);
    return --fuel > 0 && fact && fact->kind == Fact::Tensor && fact->shape &&
                   llvm::all_of(*fact->shape, [](Expr size) { return provablyAtMost(1, size); })
               ? &*fact->shape
               : nullptr;
  }

  std::optional<std::vector<int64_t>> elementsOf(mlir::Value value) {
    const Fact &fact = *analysis.factOf(value);
    if (fact.values && fact.count() == std::ssize(*fact.values)) {
      std::vector<int64_t> elements;
      for (const Scalar &element : *fact.values) {
        if (!element.integer().isConstant())
          return std::nullopt;
        elements.push_back(element.integer().offset);
      }
      return elements;
    }
    ir::TensorAttr stored;
    if (auto constant = value.getDefiningOp<ir::ConstantOp>())
      stored = constant.getValue();
    else if (auto node = value.getDefiningOp<ir::NodeOp>();
             node && node.is("Constant") && node.findAttr("value"))
      stored = dyn_cast_if_present<ir::TensorAttr>(node.findAttr("value").getValue());
    if (!stored || !isIntegral(fact.dtype) ||
        fact.count().value_or(INT64_MAX) > maxReadInAll - elementsRead)
      return std::nullopt;
    elementsRead += *fact.count();
    std::optional<TensorValues> read = llvm::expectedToOptional(file.read(stored));
    return read ? std::optional(std::get<std::vector<int64_t>>(std::move(*read))) : std::nullopt;
  }

  /// The one value of an input, `fallback` if it is left out, and otherwise unknown.
  Expr scalarAt(ir::NodeOp node, size_t input, Expr fallback = Expr::unknown()) const {
    const Fact *fact =
        input < node.getNumOperands() ? analysis.factOf(node.getOperand(input)) : nullptr;
    return !fact ? fallback : fact->count() == 1 ? fact->uniform().integer() : Expr::unknown();
  }

  MaybeSpread ofResult(ir::NodeOp node, const Shape &shape) {
    if (node.is("Range"))
      return spreadOfSteps(scalarAt(node, 0), {scalarAt(node, 2)}, shape);
    if (!isOneOf(node, "Add Cast Concat Div Expand Flatten Identity Mul Reshape Slice Squeeze Sub "
                       "Tile Transpose Unsqueeze"))
      return std::nullopt;
    MaybeSpread spread = of(node.getOperand(0));
    if (!spread)
      return std::nullopt;
    const Shape &input = *analysis.factOf(node.getOperand(0))->shape;
    if (isOneOf(node, "Add Div Mul Sub"))
      return ofArithmetic(node, *spread, input, shape);
    if (node.is("Slice"))
      return ofSlice(node, *spread, input, shape);
    if (node.is("Concat"))
      for (mlir::Value part : node.getInputs().drop_front()) {
        const MaybeSpread next = of(part);
        if (!next)
          return std::nullopt;
        spread = {min(spread->low, next->low), max(spread->high, next->high)};
      }
    if (node.is("Expand"))
      spread->steps = broadcastSteps(*spread, input, shape);
    else if (spread->steps && !isOneOf(node, "Tile Transpose"))
      spread->steps = regroupedSteps(*spread->steps, input, shape);
    else
      spread->steps.reset();
    return spread;
  }

  MaybeSpread ofArithmetic(ir::NodeOp node, Spread a, const Shape &shapeOfA, const Shape &shape) {
    // Before opset 7, an attribute says how the operands line up.
    MaybeSpread b = node.getNumOperands() == 2 && !node.findAttr("axis") ? of(node.getOperand(1))
                                                                         : std::nullopt;
    if (b && node.is("Sub"))
      b = scaledSpread(*b, -1);
    if (!b)
      return std::nullopt;
    a.steps = broadcastSteps(a, shapeOfA, shape);
    b->steps = broadcastSteps(*b, *analysis.factOf(node.getOperand(1))->shape, shape);
    if (node.is("Div"))
      return b->low == b->high && provablyAtMost(1, b->low) &&
                     isIntegral(analysis.factOf(node.getOperand(0))->dtype)
                 ? MaybeSpread({truncDiv(a.low, b->low), truncDiv(a.high, b->low)})
                 : std::nullopt;
    if (a.low == a.high)
      std::swap(a, *b);
    if (node.is("Mul"))
      return b->low == b->high ? scaledSpread(a, b->low) : std::nullopt;
    if (!a.steps || !b->steps)
      return b->low == b->high ? MaybeSpread({a.low + b->low, a.high + b->low}) : std::nullopt;
    for (auto [step, other] : llvm::zip(*a.steps, *b->steps))
      step = step + other;
    return spreadOfSteps(a.first + b->first, *a.steps, shape);
  }

  /// Of one axis, forwards. That the result has elements bounds the start.
  MaybeSpread ofSlice(ir::NodeOp node, Spread spread, const Shape &input,
                      const Shape &shape) const {
    const std::optional<int64_t> named = scalarAt(node, 3, 0).constant();
    const Expr stride = scalarAt(node, 4, 1);
    Expr start = scalarAt(node, 1);
    if (!spread.steps || !named || input.empty() || !start.isValid() || !provablyAtMost(1, stride))
      return std::nullopt;
    const size_t axis = llvm::mod(*named, std::ssize(input));
    start = select(isLess(start, 0), max(start + input[axis], 0), start);
    Expr &step = (*spread.steps)[axis];
    const Expr first = spread.first + start * step;
    step = step * stride;
    return spreadOfSteps(first, *spread.steps, shape);
  }

  const ImportedModel &file;
  const ShapeAnalysis &analysis;
  int64_t &elementsRead;
  int fuel = 100;
};

} // namespace

std::optional<Interval> findExtremes(const ImportedModel &file, const ShapeAnalysis &analysis,
                                     mlir::Value value, std::optional<int64_t> column,
                                     int64_t &elementsRead) {
  IndexTracer tracer(file, analysis, elementsRead);
  const MaybeSpread spread = column ? tracer.ofColumn(value, *column) : tracer.of(value);
  if (!spread || !spread->low.isConstant() || !spread->high.isConstant())
    return std::nullopt;
  return Interval{spread->low.offset, spread->high.offset};
}

Expr findHighest(const ImportedModel &file, const ShapeAnalysis &analysis, mlir::Value value,
                 std::optional<int64_t> column) {
  // This runs for each layer of a model, so it reads only short tables.
  int64_t elementsRead = maxReadInAll - (1 << 13);
  IndexTracer tracer(file, analysis, elementsRead);
  if (const MaybeSpread spread = column ? tracer.ofColumn(value, *column) : tracer.of(value))
    return spread->high;
  return column ? Expr::unknown() : tracer.countedIn(value);
}

} // namespace tidy
