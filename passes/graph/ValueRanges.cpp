#include "passes/graph/ValueRanges.h"

#include "lint/support/Text.h"

#include <cmath>

namespace tidy {
namespace {

ValueRange unite(ValueRange a, ValueRange b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

ValueRange multiply(ValueRange a, ValueRange b) {
  if (!a.isFinite() || !b.isFinite())
    return {};
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

class RangeFinder {
public:
  explicit RangeFinder(const ShapeAnalysis &analysis, const ImportedModel *file = nullptr)
      : analysis(analysis), file(file) {}

  ValueRange of(mlir::Value value, int depth = 0) {
    constexpr int maxDepth = 32;
    const Fact *fact = analysis.factOf(value);
    if (!fact || depth > maxDepth)
      return {};
    if (fact->dtype == DType::Bool)
      return {0, 1};
    if (auto found = known.find(value); found != known.end())
      return found->second;
    ValueRange range = ofKnownValues(*fact);
    if (auto node = value.getDefiningOp<ir::NodeOp>();
        !range.isFinite() && node && node.getCanonicalDomain().empty() && node.getNumOperands() > 0)
      range = ofResult(node, cast<mlir::OpResult>(value).getResultNumber(), depth + 1);
    if (auto stored = value.getDefiningOp<ir::ConstantOp>(); stored && !range.isFinite())
      range = ofStored(stored.getValue(), *fact);
    if (const std::optional<IntegerLimits> limits = integerLimits(fact->dtype)) {
      // A value that a narrow type cannot hold wraps around. A size is taken not to.
      const bool wraps = file || bytesPerElement(fact->dtype) < 4 || limits->lowest == 0;
      const ValueRange all{static_cast<double>(limits->lowest),
                           fact->dtype == DType::UInt64 ? 0x1p64
                                                        : static_cast<double>(limits->highest)};
      range = wraps && (range.low < all.low || range.high > all.high)
                  ? (file ? all : ValueRange())
                  : ValueRange{std::floor(range.low), std::ceil(range.high)};
    } else if (fact->dtype != DType::Float32 && fact->dtype != DType::Float64) {
      range = {};
    }
    return known[value] = range;
  }

private:
  static ValueRange ofSize(Expr size) {
    const Interval range = rangeOf(size);
    return {range.low == INT64_MIN ? -INFINITY : static_cast<double>(range.low),
            range.high == INT64_MAX ? INFINITY : static_cast<double>(range.high)};
  }

  static ValueRange ofKnownValues(const Fact &fact) {
    if (!fact.values)
      return {};
    ValueRange range{INFINITY, -INFINITY};
    for (const Scalar &element : *fact.values) {
      const std::optional<double> number = element.number();
      range = unite(range, number && !std::isnan(*number) ? ValueRange{*number, *number}
                                                          : ofSize(element.integer()));
    }
    return range;
  }

  ValueRange ofStored(ir::TensorAttr tensor, const Fact &fact) const {
    // A large tensor of bytes holds quantised weights, which fill their type's range.
    const int64_t maxRead = bytesPerElement(fact.dtype) > 1 ? 1 << 20 : 1 << 12;
    if (!file || !isIntegral(fact.dtype) || fact.count().value_or(0) < 1 || fact.count() > maxRead)
      return {};
    const std::optional<TensorValues> values = llvm::expectedToOptional(file->read(tensor));
    if (!values)
      return {};
    const auto [low, high] = std::ranges::minmax(std::get<std::vector<int64_t>>(*values));
    return {static_cast<double>(low), static_cast<double>(high)};
  }

  Expr elementsOf(mlir::Value value) const {
    const Fact *fact = analysis.factOf(value);
    return fact && fact->shape ? product(*fact->shape) : Expr::unknown();
  }

  ValueRange ofResult(ir::NodeOp node, size_t output, int depth) {
    const llvm::StringRef type = node.getOpType();
    auto input = [&](size_t index) {
      return index < node.getNumOperands() ? of(node.getOperand(index), depth) : ValueRange();
    };
    const Expr count = elementsOf(node.getOperand(0));
    const Expr reduced = floorDiv(count, elementsOf(node.getResult(0)));
    if (isAmongWords(type, "ArgMax ArgMin"))
      return {0, ofSize(reduced - 1).high};
    if (type == "NonZero" || (type == "TopK" && output == 1))
      return {0, ofSize(count - 1).high};
    if (type == "Sigmoid")
      return {0, 1};
    if (type == "Where")
      return unite(input(1), input(2));

    ValueRange a = input(0);
    if (isAmongWords(
            type, "Cast Expand Flatten Gather GatherElements GatherND Identity ReduceMax ReduceMin "
                  "Reshape "
                  "SequenceAt Slice Split SplitToSequence Squeeze Tile TopK Transpose Unsqueeze"))
      return a;
    if (type == "Neg")
      return {-a.high, -a.low};
    if (type == "Abs" || type == "Relu")
      return {0, std::max({a.high, type == "Abs" ? -a.low : 0, 0.0})};
    if (type == "Sign")
      return {-1, 1};
    if (const ValueRange divisor = type == "Mod" ? input(1) : ValueRange(); divisor.low > 0)
      return {a.low >= 0 ? 0 : -divisor.high, divisor.high};
    if (isAmongWords(type, "Ceil Floor Round"))
      return {std::floor(a.low), std::ceil(a.high)};
    if (type == "ReduceSum" || type == "CumSum")
      return multiply(a, {0, ofSize(type == "CumSum" ? count : reduced).high});
    for (size_t index = 1; index < node.getNumOperands(); ++index) {
      const ValueRange b = input(index);
      if (type == "Concat")
        a = unite(a, b);
      else if (type == "Max" || (type == "Clip" && index == 1))
        a = ir::isAbsent(node.getOperand(index))
                ? a
                : ValueRange{std::max(a.low, b.low), std::max(a.high, b.high)};
      else if (type == "Min" || type == "Clip")
        a = ir::isAbsent(node.getOperand(index))
                ? a
                : ValueRange{std::min(a.low, b.low), std::min(a.high, b.high)};
      else if (type == "Mul" || (type == "Div" && b.low > 0))
        a = multiply(a, type == "Mul" ? b : ValueRange{1 / b.high, 1 / b.low});
      else if ((type == "Add" || type == "Sub") && a.isFinite() && b.isFinite())
        a = type == "Add" ? ValueRange{a.low + b.low, a.high + b.high}
                          : ValueRange{a.low - b.high, a.high - b.low};
      else
        return {};
    }
    return node.getNumOperands() > 1 ? a : ValueRange();
  }

  const ShapeAnalysis &analysis;
  /// Null where only sizes are asked for.
  const ImportedModel *file;
  llvm::DenseMap<mlir::Value, ValueRange> known;
};

} // namespace

ValueRange rangeOfValues(const ShapeAnalysis &analysis, const ImportedModel &file,
                         mlir::Value value) {
  return RangeFinder(analysis, &file).of(value);
}

void assumeValueRanges(ShapeAnalysis &analysis) {
  if (analysis.causes(Cause::Data).empty() && analysis.steering.empty())
    return;
  RangeFinder finder(analysis);
  llvm::DenseSet<SymbolId> seen;
  for (ir::NodeOp node : analysis.nodes) {
    for (mlir::Value result : node.getOutputs()) {
      const Fact &fact = *analysis.factOf(result);
      for (const Scalar &element :
           fact.values ? llvm::ArrayRef(*fact.values) : llvm::ArrayRef<Scalar>()) {
        // A later holder may be in a branch, where its range says nothing of the other runs.
        const std::optional<SymbolId> symbol = element.integer().symbol();
        if (!symbol || analysis.symbols.isInput(*symbol) || !seen.insert(*symbol).second)
          continue;
        const auto [low, high] = finder.of(result);
        if (high >= 0 && high < INT32_MAX)
          assumeAtMost(element.integer(), static_cast<int64_t>(high));
        if (low >= 0)
          assumeAtLeast(element.integer(), 0);
      }
    }
  }
}

} // namespace tidy
