#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "passes/graph/support/SupportAnalysis.h"

#include <map>

namespace tidy {
namespace {

struct Narrowing {
  llvm::StringRef name;
  double lowest;
  double highest;
};
/// The floats' ends are where rounding starts to give infinity.
constexpr auto narrowings = std::to_array<Narrowing>({{"float16", -65519.99, 65519.99},
                                                      {"bfloat16", -3.3961e38, 3.3961e38},
                                                      {"float32", -3.40282356e38, 3.40282356e38},
                                                      {"int32", INT32_MIN, INT32_MAX},
                                                      {"uint32", 0, UINT32_MAX}});

/// Such an operand means "no limit", and still does once it is clamped or infinite.
bool isOnlyABound(mlir::OpOperand &operand, DType dtype, double value) {
  auto node = cast<ir::NodeOp>(operand.getOwner());
  const llvm::StringRef type = node.getOpType();
  if (node.is("Min") || node.is("Max") || node.is("Clip"))
    return (value < 0) == (node.is("Max") || (node.is("Clip") && operand.getOperandNumber() == 1));
  return llvm::is_contained({"Slice", "Loop", "NonMaxSuppression"}, type) ||
         (isReal(dtype) && (type.starts_with("Less") || type.starts_with("Greater")));
}

struct Overflow {
  mlir::Value constant;
  double value;
  std::vector<ir::NodeOp> nodes;
};

/// By the types, the value and the operator, since each layer of a model has its own copy.
using OverflowKey = std::tuple<const Narrowing *, DType, double, llvm::StringRef>;
using Overflows = llvm::MapVector<OverflowKey, Overflow, std::map<OverflowKey, unsigned>>;

/// For each type, what some target narrows it to.
using Narrowings = llvm::SmallDenseMap<int, llvm::SmallVector<const Narrowing *, 2>>;

Narrowings narrowingsOf(llvm::ArrayRef<Target> targets) {
  Narrowings found;
  for (int code = 1; dtypeFromCode(code) != DType::Unknown; ++code)
    for (const Target &target : targets)
      if (const DTypeRule *rule = target.stack->ruleFor(nameOf(dtypeFromCode(code))))
        for (const Narrowing &to : narrowings)
          if (rule->narrowedTo == to.name && !llvm::is_contained(found[code], &to))
            found[code].push_back(&to);
  return found;
}

/// The element that lies furthest outside the range. An infinity fits a float, but not a product.
std::optional<double> findBeyond(const Fact &fact, const Narrowing &to, bool isFactor) {
  std::optional<double> worst;
  for (const Scalar &element : *fact.values)
    if (const std::optional<double> number = element.number();
        number && (isFactor || std::isfinite(*number)) &&
        (*number < to.lowest || *number > to.highest) &&
        std::abs(*number) > std::abs(worst.value_or(0)))
      worst = number;
  return worst;
}

Overflows findOverflows(const ShapeAnalysis &analysis, const Narrowings &wanted) {
  Overflows overflows;
  for (ir::NodeOp node : analysis.nodes)
    for (mlir::OpOperand &operand : node->getOpOperands()) {
      const Fact *fact = analysis.factOf(operand.get());
      if (!fact || !fact->values)
        continue;
      for (const Narrowing *to : wanted.lookup(static_cast<int>(fact->dtype)))
        if (const std::optional<double> value = findBeyond(*fact, *to, node.is("Mul"));
            value && !isOnlyABound(operand, fact->dtype, *value) && readsData(analysis, node))
          overflows
              .try_emplace({to, fact->dtype, *value, node.getOpType()},
                           Overflow{operand.get(), *value})
              .first->second.nodes.push_back(node);
    }
  return overflows;
}

void reportOverflow(const ShapeAnalysis &analysis, const Overflow &overflow, const Narrowing &to,
                    Reporter &reporter) {
  ir::NodeOp node = overflow.nodes.front();
  const DType dtype = analysis.factOf(overflow.constant)->dtype;
  // A mask's fill may as well be -inf, unless a whole row is masked. Multiplied by 0, it is NaN.
  const bool isFill = isReal(dtype) && overflow.value < 0 && (node.is("Where") || node.is("Pad"));
  Finding finding = findingAt(
      "constant-overflow", overflow.nodes,
      fmt::format(
          fmt::runtime(std::isinf(overflow.value)
                           ? "{} multiplies by {}, which gives NaN wherever the other factor is 0"
                           : "{} reads the constant {}, which does not fit {}"),
          node.getOpType(),
          fmt::format(
              fmt::runtime(isReal(dtype) || std::abs(overflow.value) > 0x1p53 ? "{:g}" : "{:.0f}"),
              overflow.value),
          to.name));
  placeFault(overflow.nodes, fmt::format("{:g}", overflow.value), finding);
  finding.chain.push_back({"cause", valueText(analysis, overflow.constant)});
  finding.chain.push_back(
      {"limit",
       fmt::format(fmt::runtime(isReal(dtype) ? "{} ends near {:.3g}" : "{} ends at {:.0f}"),
                   to.name, overflow.value < 0 ? to.lowest : to.highest)});
  finding.affected = countResults(overflow.nodes);
  finding.help = isReal(dtype) ? "use a constant within that range, such as -1e4 for an attention "
                                 "mask, or scale the values around it"
                               : "keep the values within that range, or do this step on the host";
  reporter.report(finding, [&](const Target &target) {
    const DTypeRule *rule = target.stack->ruleFor(nameOf(dtype));
    if (!rule || rule->narrowedTo != to.name ||
        llvm::is_contained(rule->exceptOps, node.getOpType()))
      return Behaviour();
    // Off the accelerator, a node keeps its types.
    if (llvm::all_of(overflow.nodes, [&](ir::NodeOp each) {
          NodeSubject subject(analysis, each);
          return llvm::any_of(objectionsTo(subject, *target.stack, analysis),
                              std::mem_fn(&Objection::keepsOffDevice));
        }))
      return Behaviour();
    return Behaviour{
        isFill ? Effect::Advises : Effect::ChangesMeaning,
        fmt::format("{} is computed as {}, so {}", nameOf(dtype), to.name,
                    isFill ? "a row that holds nothing else can become NaN"
                    : std::isinf(overflow.value)
                        ? "a small factor becomes 0 too, and a chip that clamps gives a number"
                    : isReal(dtype) ? "it is clamped or becomes infinite"
                                    : "it is clamped, wraps around or is refused"),
        rule->behaviour.source};
  });
}

} // namespace

void checkConstantOverflow(const ShapeAnalysis &analysis, Reporter &reporter) {
  if (const Narrowings wanted = narrowingsOf(reporter.targets()); !wanted.empty())
    for (const auto &[key, overflow] : findOverflows(analysis, wanted))
      reportOverflow(analysis, overflow, *std::get<0>(key), reporter);
}

} // namespace tidy
