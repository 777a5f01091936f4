#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "fixits/graph/verify/Magnitudes.h"
#include "passes/graph/support/SupportAnalysis.h"

#include "llvm/ADT/MapVector.h"

namespace tidy {
namespace {

/// Between DequantizeLinear and QuantizeLinear, a node is float32 only in the file.
bool isQuantised(ir::NodeOp node) {
  auto isNodeOf = [](mlir::Operation *op, llvm::StringRef type) {
    auto other = dyn_cast_if_present<ir::NodeOp>(op);
    return other && other.getOpType() == type;
  };
  auto isEnclosed = [&](mlir::Operation *op) {
    return op->getNumOperands() > 0 &&
           isNodeOf(op->getOperand(0).getDefiningOp(), "DequantizeLinear") && !op->use_empty() &&
           llvm::all_of(op->getUsers(),
                        [&](mlir::Operation *user) { return isNodeOf(user, "QuantizeLinear"); });
  };
  return isNodeOf(node, "DequantizeLinear") ? llvm::all_of(node->getUsers(), isEnclosed)
                                            : isEnclosed(node);
}

class OverflowFinder {
public:
  OverflowFinder(const ShapeAnalysis &analysis, const Magnitudes &measured, const Stack &stack)
      : analysis(analysis), measured(measured), stack(stack) {}

  /// The first tensor that overflows, and its node: for an input, the first that reads it.
  std::pair<mlir::Value, ir::NodeOp> run() {
    for (ir::NodeOp node : analysis.nodes) {
      if (node->getParentOp() != analysis.graph)
        continue;
      for (mlir::Value input : node.getInputs())
        if (isa<mlir::BlockArgument>(input) && magnitudeOf(input).real > largestHalf &&
            computesInHalves(node))
          return {input, node};
      for (mlir::Value result : node.getOutputs())
        if (overflows(result, node) && computesInHalves(node))
          return {result, node};
    }
    return {};
  }

private:
  Magnitude magnitudeOf(mlir::Value value) const {
    return measured.tensors.lookup(ir::nameOf(value));
  }

  bool computesInHalves(ir::NodeOp node) const {
    NodeSubject subject(analysis, node);
    return !llvm::is_contained(stack.ruleFor("float32")->exceptOps, node.getOpType()) &&
           node.getOpType() != "QuantizeLinear" && !isQuantised(node) &&
           llvm::none_of(objectionsTo(subject, stack, analysis),
                         std::mem_fn(&Objection::keepsOffDevice));
  }

  /// Whether the magnitude is that of a constant which the node reads, and so `constant-overflow`
  /// reports. A mask that is added keeps its size but for the scores.
  bool isThatOfAConstant(double magnitude, ir::NodeOp node) const {
    const double slack = node.is("Add") || node.is("Sub") || node.is("Sum") ? largestHalf : 0;
    return llvm::any_of(node.getInputs(), [&](mlir::Value input) {
      const Fact *fact = analysis.factOf(input);
      return fact && fact->values && llvm::any_of(*fact->values, [&](const Scalar &element) {
               const double size = std::abs(element.number().value_or(0));
               return std::isfinite(size) && size >= 65520 &&
                      std::abs(magnitude - size) <= slack + size * 1e-6;
             });
    });
  }

  bool overflows(mlir::Value result, ir::NodeOp node) {
    const Magnitude magnitude = magnitudeOf(result);
    if (magnitude.whole <= largestHalf)
      return false;
    auto readsFrom = [&](const llvm::DenseSet<mlir::Value> &values) {
      return llvm::any_of(node.getInputs(), [&](mlir::Value in) { return values.contains(in); });
    };
    if (magnitude.real <= largestHalf || (!magnitude.isRealPartKnown && readsFrom(inPadding)))
      inPadding.insert(result);
    else if (readsFrom(masks) || isThatOfAConstant(magnitude.real, node))
      masks.insert(result);
    else
      return true;
    return false;
  }

  const ShapeAnalysis &analysis;
  const Magnitudes &measured;
  const Stack &stack;
  /// The tensors whose large values come from a constant, and those that have them in padding.
  llvm::DenseSet<mlir::Value> masks, inPadding;
};

} // namespace

bool computesInFloat16(const Target &target) {
  const DTypeRule *rule = target.stack->ruleFor("float32");
  return rule && rule->narrowedTo == "float16";
}

void checkValueOverflow(const ShapeAnalysis &analysis, const Magnitudes &measured,
                        Reporter &reporter) {
  llvm::MapVector<std::pair<mlir::Value, ir::NodeOp>, llvm::SmallVector<const Stack *>> firsts;
  for (const Target &target : reporter.targets())
    if (computesInFloat16(target))
      if (const auto first = OverflowFinder(analysis, measured, *target.stack).run(); first.first)
        firsts[first].push_back(target.stack.get());

  for (const auto &[first, stacks] : firsts) {
    auto [tensor, node] = first;
    const double magnitude = measured.tensors.lookup(ir::nameOf(tensor)).real;
    Finding finding = findingAt(
        "value-overflow", node,
        fmt::format("{} {} `{}`, which reaches {:.6g} on the sample and does not fit float16",
                    node.getOpType(), tensor.getDefiningOp() ? "gives" : "reads the input",
                    ir::nameOf(tensor), magnitude));
    finding.chain.push_back({"cause", valueText(analysis, tensor)});
    finding.chain.push_back({"limit", "float16 ends at 65504"});
    if (!measured.madeUpInputs.empty())
      finding.notes.push_back(fmt::format("the sample lacks {}, so made-up values stood in",
                                          listed(measured.madeUpInputs)));
    finding.help = fmt::format(
        "divide what leads to this tensor by {:g} or more and make up for it later, or keep this "
        "part in float32 or on the host; then run `fix` again, since only the first is named",
        std::exp2(std::ceil(std::log2(magnitude / largestHalf))));
    reporter.report(finding, [&](const Target &target) {
      if (!llvm::is_contained(stacks, target.stack.get()))
        return Behaviour();
      return Behaviour{Effect::ChangesMeaning,
                       "float32 is computed as float16, so those values are clamped or become "
                       "infinite, and what follows from them is wrong",
                       target.stack->ruleFor("float32")->behaviour.source};
    });
  }
}

} // namespace tidy
