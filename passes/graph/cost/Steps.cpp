#include "passes/graph/cost/Steps.h"

#include "passes/graph/aten/Operators.h"

#include <cmath>

namespace tidy {
namespace {

/// Keeps every sum and product of counts finite.
constexpr double largestCount = 1e30;

double leastOf(Expr size) {
  if (size.isConstant())
    return static_cast<double>(std::max<int64_t>(size.offset, 0));
  return size.isValid() ? static_cast<double>(std::max<int64_t>(rangeOf(size).low, 0)) : 0;
}

double mostOf(const ShapeAnalysis &analysis, Expr size) {
  const std::optional<Expr> bound =
      size.isValid() && !size.isConstant() ? analysis.symbols.boundOf(size) : std::nullopt;
  return leastOf(bound && bound->isConstant() ? *bound : size);
}

double operationsAt(const SizedStep &step) {
  double total = step.otherOperations;
  for (const Product &product : step.arithmetic.products)
    total += product.operations();
  return total * step.repeats;
}

} // namespace

SizedSteps::SizedSteps(const ShapeAnalysis &analysis) : analysis(analysis) {
  steps.reserve(analysis.nodes.size());
  tensors.reserve(analysis.nodes.size() * 9 / 8);
  indices.reserve(tensors.capacity());
  for (ir::NodeOp node : analysis.nodes)
    add(node);
  std::vector<double> trips(parents.empty() ? 0 : steps.size(), 1);
  for (auto [index, step] : llvm::enumerate(steps)) {
    if (step.hasSubgraphs)
      trips[index] = tripsOf(step);
    if (step.parent != absent)
      step.repeats = std::min(steps[step.parent].repeats * trips[step.parent], largestCount);
  }
  // From the inside out.
  for (size_t index = steps.size(); index-- > 0;)
    if (steps[index].end > index && ir::isBranch(steps[index].node))
      takeCheaperBranch(index);
}

uint32_t SizedSteps::indexOf(mlir::Value value) {
  const auto [entry, isNew] = indices.try_emplace(value.getAsOpaquePointer(), absent);
  const Fact *fact = isNew ? analysis.factOf(value) : nullptr;
  if (!fact)
    return entry->second;
  SizedTensor tensor{value, fact};
  if (fact->shape) {
    const Expr length = fact->kind == Fact::Sequence ? fact->length : 1;
    tensor = {value, fact, leastOf(length), mostOf(analysis, length), length.isConstant()};
    for (Expr size : *fact->shape) {
      tensor.least = std::min(tensor.least * leastOf(size), largestCount);
      tensor.most = std::min(tensor.most * mostOf(analysis, size), largestCount);
      tensor.isExact &= size.isConstant();
    }
  }
  tensors.push_back(tensor);
  return entry->second = tensors.size() - 1;
}

llvm::SmallVector<uint32_t> SizedSteps::yieldedIn(const SizedStep &step) {
  llvm::SmallVector<uint32_t> yielded;
  for (unsigned region = 0; step.hasSubgraphs && region < step.node->getNumRegions(); ++region)
    for (mlir::Value value : ir::NodeOp(step.node).getSubgraph(region).getYielded())
      if (const uint32_t index = indexOf(value); index != absent)
        yielded.push_back(index);
  return yielded;
}

void SizedSteps::add(ir::NodeOp node) {
  const auto index = static_cast<uint32_t>(steps.size());
  const auto [known, isNew] = rules.try_emplace({node.getOpTypeAttr(), node.getDomainAttr()});
  if (analysis.isAten)
    known->second = findAtenRule(node);
  else if (isNew)
    known->second = Registry::get().find(node.getQualifiedType());
  SizedStep step{.node = node,
                 .op = node.getOpType(),
                 .label = node.getLabel(),
                 .hasSubgraphs = node->getNumRegions() > 0,
                 .hasEffect = analysis.isAten && hasEffect(node),
                 .rule = analysis.unfamiliar.contains(node) ? nullptr : known->second,
                 .parent = absent,
                 .end = index};
  if (!parents.empty())
    step.parent = parents.lookup_or(node->getParentOp()->getParentOp(), absent);
  for (uint32_t outer = step.parent; outer != absent; outer = steps[outer].parent)
    steps[outer].end = index;
  if (step.hasSubgraphs)
    parents[node] = index;

  auto isData = [&](uint32_t tensor) { return tensor != absent && tensors[tensor].isData(); };
  for (auto [place, operand] : llvm::enumerate(node.getInputs()))
    step.inputs.push_back(
        step.rule && std::cmp_equal(place, step.rule->shapeOnlyInput) ? absent : indexOf(operand));
  for (auto [result, name] : llvm::zip(node.getOutputs(), node.getOutputNames()))
    step.outputs.push_back(name.empty() ? absent : indexOf(result));
  step.isOnData =
      llvm::any_of(step.outputs, isData) || (!step.rule && llvm::any_of(step.inputs, isData));
  step.kind = step.rule ? step.rule->work.kind : CostModel::Unknown;
  if (step.isOnData)
    count(step);
  steps.push_back(std::move(step));
}

void SizedSteps::count(SizedStep &step) const {
  double largest = 0;
  bool hasRanks = true;
  for (uint32_t index : llvm::concat<uint32_t>(step.inputs, step.outputs)) {
    if (index == absent)
      continue;
    const SizedTensor &tensor = tensors[index];
    largest = std::max(largest, tensor.least);
    hasRanks &= tensor.fact->shape.has_value();
    if (!tensor.isExact && tensor.fact->kind == Fact::Tensor)
      step.gap = Gap::Size;
  }
  if (step.kind == CostModel::Matrix && hasRanks) {
    if (auto counted = step.rule->work.products(SizedNode(analysis, step.node, leastOf)))
      step.arithmetic = std::move(*counted);
    else
      step.kind = CostModel::Unknown;
    if (step.kind == CostModel::Matrix && step.arithmetic.products.empty())
      step.kind = CostModel::Vector;
    // An empty tensor gives 0, or 0 / 0.
    llvm::erase_if(step.arithmetic.products, [](const Product &product) {
      return !(product.operations() > 0 && product.operations() < largestCount * largestCount);
    });
  }
  if (step.kind == CostModel::Vector)
    step.otherOperations = largest;
  if (step.kind == CostModel::Unknown)
    step.gap = Gap::Operator;
}

double SizedSteps::tripsOf(SizedStep &step) const {
  Expr trips = 1;
  if (step.node.is("Loop") ||
      (analysis.isAten && !ir::isBranch(step.node) && analysis.steering.contains(step.node))) {
    trips = analysis.steering.lookup(step.node).trips;
  } else if (step.node.is("Scan") && !step.inputs.empty() && step.inputs.back() != absent) {
    // The last input is always scanned, and the body sees one slice of it.
    const auto slices = step.node.getSubgraph(0).getArguments();
    const Fact *slice = slices.empty() ? nullptr : analysis.factOf(slices.back());
    const std::optional<int64_t> whole = tensors[step.inputs.back()].fact->count();
    trips = whole && slice && slice->count() > 0 ? *whole / *slice->count() : Expr::unknown();
  }
  if (trips.isConstant())
    return leastOf(trips);
  step.gap = Gap::Loop;
  return std::max(leastOf(trips), 1.0);
}

void SizedSteps::takeCheaperBranch(size_t index) {
  SizedStep &branch = steps[index];
  const auto *steering = analysis.steering.find(branch.node);
  if (steering == analysis.steering.end() || branch.node->getNumRegions() != 2)
    return;
  const auto inside = llvm::MutableArrayRef(steps).slice(index + 1, branch.end - index);
  auto sideOf = [&](mlir::Operation *op) {
    return branch.node->getRegion(1).findAncestorOpInRegion(*op) != nullptr;
  };
  std::array<double, 2> totals{};
  for (const SizedStep &step : inside)
    totals[sideOf(step.node)] += operationsAt(step);
  bool skipped = totals[1] > totals[0];
  if (const llvm::StringRef ruledOut = steering->second.ruledOut; !ruledOut.empty())
    skipped = sideOf(branch.node.findSubgraph(ruledOut));
  else if (totals[0] != totals[1])
    branch.gap = Gap::Branch;
  for (SizedStep &step : inside)
    if (sideOf(step.node) == skipped)
      step.repeats = 0;
}

} // namespace tidy
