#include "fixits/graph/tail/Planner.h"

#include "fixits/graph/tail/MinimumCut.h"
#include "passes/graph/Cost.h"
#include "passes/graph/operators/Registry.h"
#include "passes/graph/support/SupportAnalysis.h"

#include "llvm/ADT/SetVector.h"

namespace tidy {
namespace {

/// In operations on the host. A node also costs 1, so that of equal cuts the latest wins.
constexpr double priceOfByte = 4;
/// How many nodes before those that have to be on the host the cut may lie.
constexpr size_t maxDistance = 64;
/// What a size with no bound counts as, where two cuts are weighed.
constexpr int64_t typicalSize = 64;

CostModel::Kind kindOf(ir::NodeOp node) {
  const OperatorRule *rule = Registry::get().find(node.getQualifiedType());
  return rule ? rule->work.kind : CostModel::Unknown;
}

bool isHeavy(const ShapeAnalysis &analysis, ir::NodeOp node) {
  bool isFound = false;
  node->walk([&](ir::NodeOp each) {
    const Fact *result = each.getNumResults() > 0 ? analysis.factOf(each.getResult(0)) : nullptr;
    isFound |= kindOf(each) == CostModel::Matrix && (!result || result->dependence.onData);
  });
  return isFound;
}

/// The values of the main graph that a node of it reads, its subgraphs included.
llvm::SmallVector<mlir::Value, 4> readsOf(ir::NodeOp node) {
  llvm::SmallSetVector<mlir::Value, 4> reads;
  node->walk([&](mlir::Operation *op) {
    for (mlir::Value operand : op->getOperands())
      if (operand.getParentBlock() == node->getBlock())
        reads.insert(operand);
  });
  return reads.takeVector();
}

/// Whether a model can declare it as an input or an output.
bool isDeclarable(const Fact &fact) {
  return fact.kind == Fact::Tensor && !fact.present && fact.shape && fact.dtype != DType::Unknown;
}

} // namespace

TailPlanner::TailPlanner(const ShapeAnalysis &original, llvm::ArrayRef<Target> targets,
                         bool keepsShapes)
    : analysis(original), targets(targets), keepsShapes(keepsShapes) {
  findSteps();
  forced.resize(steps.size());
  inTail.resize(steps.size());
  ir::GraphOp(analysis.graph).walk([&](ir::NodeOp node) {
    std::optional<size_t> &known = byLabel[node.getLabel()];
    known = known ? known : stepOf(node);
  });
  // A node with no name goes by its result's, which it takes over from an Identity that is dropped.
  for (const Step &step : steps) {
    ir::NodeOp node = step.node;
    const std::optional<size_t> source =
        node.is("Identity") ? stepOf(node.getOperand(0).getDefiningOp()) : std::nullopt;
    for (const std::string &name : node.getOutputNames())
      byLabel.try_emplace(name, source ? source : stepOf(node));
  }
}

void TailPlanner::findSteps() {
  ir::GraphOp graph = analysis.graph;
  llvm::DenseSet<mlir::Operation *> constantNodes;
  auto isFree = [&](mlir::Value value) {
    mlir::Operation *producer = value.getDefiningOp();
    return followsFromSizes(analysis, value) ||
           (producer && (!isa<ir::NodeOp>(producer) || constantNodes.contains(producer)));
  };
  std::vector<Step> all;
  for (ir::NodeOp node : analysis.nodes) {
    if (node->getParentOp() != graph)
      continue;
    llvm::SmallVector<mlir::Value, 4> reads = readsOf(node);
    llvm::erase_if(reads, isFree);
    if (reads.empty() && !readsData(analysis, node))
      constantNodes.insert(node);
    else
      all.push_back({node, reads, {}, isHeavy(analysis, node)});
  }

  llvm::DenseSet<mlir::Operation *> giveOutputs;
  for (mlir::Value output : graph.getYielded())
    if (!isFree(output))
      giveOutputs.insert(output.getDefiningOp());
  llvm::DenseSet<mlir::Operation *> needed = giveOutputs;
  for (const Step &step : llvm::reverse(all))
    if (needed.contains(step.node))
      for (mlir::Value value : step.reads)
        needed.insert(value.getDefiningOp());
  for (Step &step : all) {
    if (!needed.contains(step.node))
      continue;
    step.givesOutput = giveOutputs.contains(step.node);
    for (mlir::Value value : step.reads)
      if (const std::optional<size_t> producer = stepOf(value.getDefiningOp()))
        steps[*producer].readers.push_back(steps.size());
    indexOf[step.node] = steps.size();
    steps.push_back(std::move(step));
  }
}

std::optional<size_t> TailPlanner::stepOf(mlir::Operation *op) const {
  for (; op; op = op->getParentOp())
    if (const auto found = indexOf.find(op); found != indexOf.end())
      return found->second;
  return std::nullopt;
}

/// A rewrite names a node after the one that it works for, with `/Type` and `_2` added.
std::optional<size_t> TailPlanner::stepFor(llvm::StringRef label) const {
  while (!label.empty()) {
    if (const auto found = byLabel.find(label); found != byLabel.end())
      return found->second;
    const size_t last = label.find_last_of("/_");
    label = label.take_front(last == llvm::StringRef::npos ? 0 : last);
  }
  return std::nullopt;
}

Refusal TailPlanner::causeAt(size_t step, const Stranded &stranded) const {
  ir::NodeOp node = steps[step].node;
  if (stranded.op.empty())
    return {stranded.node, stranded.reason};
  if (stranded.op == node.getQualifiedType())
    return refusalAt(node, "has no form for the chip: " + stranded.reason);
  return refusalAt(node, fmt::format("needs {}, which has no form for the chip: {}", stranded.op,
                                     stranded.reason));
}

void TailPlanner::addWithFollowers(size_t step, Steps &tail) const {
  for (llvm::SmallVector<size_t> pending = {step}; !pending.empty();)
    if (const size_t next = pending.pop_back_val(); !tail[next]) {
      tail.set(next);
      llvm::append_range(pending, steps[next].readers);
    }
}

TailPlanner::Steps TailPlanner::aheadOfHeavyWork(const Steps &tail) const {
  Steps isAhead(steps.size());
  for (size_t step = steps.size(); step-- > 0;)
    isAhead[step] = !tail[step] && (steps[step].isHeavy ||
                                    llvm::any_of(steps[step].readers,
                                                 [&](size_t reader) { return isAhead[reader]; }));
  return isAhead;
}

bool TailPlanner::mayCross(mlir::Value value, const Steps &isAhead) const {
  const Fact &fact = *analysis.factOf(value);
  if (!isDeclarable(fact) || !(isIntegral(fact.dtype) || isReal(fact.dtype)))
    return false;
  for (const Target &target : targets)
    if (const DTypeRule *rule = target.stack->ruleFor(nameOf(fact.dtype));
        rule && rule->behaviour.effect > Effect::Advises)
      return false;
  // A selection is worth its static form only if heavy work then stays on the chip.
  return keepsShapes || llvm::all_of(analysis.symbols.shapeCausesOf(fact), [&](const Cause *cause) {
           const std::optional<size_t> step = stepOf(cause->node);
           return !step || isAhead[*step];
         });
}

TailPlanner::Steps TailPlanner::completed(Steps tail) const {
  for (size_t count = 0; std::exchange(count, tail.count()) != tail.count();) {
    const Steps isAhead = aheadOfHeavyWork(tail);
    for (size_t step = steps.size(); step-- > 0;)
      for (mlir::Value value : steps[step].reads)
        if (const std::optional<size_t> producer = stepOf(value.getDefiningOp());
            tail[step] && producer && !tail[*producer] &&
            (isAhead[*producer] ? !isDeclarable(*analysis.factOf(value))
                                : !mayCross(value, isAhead)))
          addWithFollowers(*producer, tail);
  }
  return tail;
}

TailPlanner::Steps TailPlanner::narrowed(Steps tail) const {
  MinimumCut network;
  std::vector<size_t> vertices(steps.size(), MinimumCut::source);
  std::vector<size_t> distances(steps.size(), maxDistance);
  auto sizeOf = [&](SymbolId symbol) { return largest(symbol, [] { return typicalSize; }); };
  for (size_t index = steps.size(); index-- > 0;) {
    const Step &step = steps[index];
    if (tail[index]) {
      vertices[index] = MinimumCut::sink;
      distances[index] = 0;
      continue;
    }
    size_t distance = 0;
    for (size_t reader : step.readers)
      distance = std::max(distance, distances[reader] + 1);
    const CostModel::Kind kind = kindOf(step.node);
    if (distance >= maxDistance || step.givesOutput || kind == CostModel::Matrix ||
        kind == CostModel::Control || kind == CostModel::Unknown)
      continue;
    distances[index] = distance;
    vertices[index] = network.addVertex();
    network.addEdge(
        MinimumCut::source, vertices[index],
        1 + (kind == CostModel::View ? 0 : countOperations(analysis, step.node, sizeOf)));
    for (size_t reader : step.readers)
      network.addEdge(vertices[reader], vertices[index], MinimumCut::forbidden);
  }

  // A tensor is paid for once, however many of its readers are on the host. The host has the
  // model's inputs anyway, but they are priced too, or they would draw the cut to the start.
  llvm::MapVector<mlir::Value, llvm::SmallVector<size_t, 2>> readers;
  for (auto [step, vertex] : llvm::zip(steps, vertices))
    for (mlir::Value value : step.reads)
      if (vertex != MinimumCut::source)
        readers[value].push_back(vertex);
  const Steps isAhead = aheadOfHeavyWork(tail);
  for (const auto &[value, ends] : readers) {
    const std::optional<size_t> producer = stepOf(value.getDefiningOp());
    const size_t start = producer ? vertices[*producer] : MinimumCut::source;
    const bool leavesAnyway = llvm::is_contained(ends, MinimumCut::sink) ||
                              llvm::is_contained(ir::GraphOp(analysis.graph).getYielded(), value);
    if (start == MinimumCut::sink || (start == MinimumCut::source && leavesAnyway))
      continue;
    const size_t tensor = network.addVertex();
    network.addEdge(start, tensor,
                    producer && !mayCross(value, isAhead) ? MinimumCut::forbidden
                                                          : priceOfCrossing(value));
    for (size_t end : ends)
      network.addEdge(tensor, end, MinimumCut::forbidden);
  }

  const llvm::BitVector staysOnChip = network.solve();
  for (auto [step, vertex] : llvm::enumerate(vertices))
    tail[step] = !staysOnChip[vertex];
  return tail;
}

bool TailPlanner::send(llvm::ArrayRef<Stranded> nodes, bool withSelections) {
  std::map<size_t, const Stranded *> wanted;
  for (const Stranded &stranded : nodes)
    if (const std::optional<size_t> step = stepFor(stranded.node))
      if (const Stranded *&known = wanted[*step]; !known || stranded.isCertain > known->isCertain)
        known = &stranded;

  // The earliest goes first, so that a node which only follows from another is no cause.
  const Steps before = forced;
  Steps followers(steps.size());
  for (size_t step : llvm::make_first_range(causes))
    addWithFollowers(step, followers);
  Steps isAhead = aheadOfHeavyWork(forced);
  for (const auto &[step, stranded] : wanted) {
    if (followers[step] || (!stranded->isCertain && isAhead[step]))
      continue;
    Steps grown = forced;
    addWithFollowers(step, grown);
    for (mlir::Value value : steps[step].reads)
      for (const Cause *cause : analysis.symbols.shapeCausesOf(*analysis.factOf(value)))
        if (const std::optional<size_t> selection = stepOf(cause->node);
            withSelections && selection)
          addWithFollowers(*selection, grown);
    grown = completed(std::move(grown));
    if (grown.all()) {
      declined = declined ? declined : causeAt(step, *stranded);
      continue;
    }
    forced = std::move(grown);
    isAhead = aheadOfHeavyWork(forced);
    addWithFollowers(step, followers);
    causes[step] = causeAt(step, *stranded);
  }
  if (forced == before)
    return false;
  inTail = narrowed(forced);
  if (inTail.all())
    inTail = forced;
  return true;
}

Cut TailPlanner::cut() const {
  Cut cut;
  llvm::DenseSet<mlir::Value> seen;
  for (size_t step : inTail.set_bits()) {
    for (mlir::Value value : steps[step].reads) {
      const std::optional<size_t> producer = stepOf(value.getDefiningOp());
      if (!producer || inTail[*producer] || !seen.insert(value).second)
        continue;
      Cut::Crossing &crossing = cut.crossings.emplace_back(ir::nameOf(value).str());
      for (auto [axis, size] : llvm::enumerate(*analysis.factOf(value)->shape))
        if (!analysis.symbols.isExpressible(size))
          crossing.dataAxes.push_back(axis);
    }
  }
  for (mlir::Value output : ir::GraphOp(analysis.graph).getYielded())
    if (const std::optional<size_t> step = stepOf(output.getDefiningOp());
        step && inTail[*step] && !followsFromSizes(analysis, output))
      cut.tailOutputs.push_back(ir::nameOf(output).str());
  return cut;
}

TailSummary TailPlanner::summary() const {
  TailSummary summary;
  llvm::append_range(summary.causes, llvm::make_second_range(causes));
  for (size_t step : inTail.set_bits()) {
    summary.nodes.push_back(ir::NodeOp(steps[step].node).getLabel().str());
    if (steps[step].isHeavy)
      summary.heavyNodes.push_back(summary.nodes.back());
  }
  auto sizeOf = [&](SymbolId symbol) {
    return largest(symbol, [&] {
      summary.isShareExact = false;
      return int64_t{1};
    });
  };
  double total = 0;
  for (ir::NodeOp node : analysis.nodes) {
    if (const std::optional<size_t> step = stepOf(node)) {
      const double operations = countOperations(analysis, node, sizeOf);
      total += operations;
      for (mlir::Value result : node.getOutputs())
        if (const Fact *fact = analysis.factOf(result); fact && !result.use_empty())
          summary.isShareExact &= fact->kind != Fact::Tensor || fact->shape.has_value();
      summary.share += inTail[*step] ? operations : 0;
    }
  }
  summary.share = total > 0 ? summary.share / total : 0;
  return summary;
}

int64_t TailPlanner::largest(SymbolId symbol, llvm::function_ref<int64_t()> fallback) const {
  const Symbols &symbols = analysis.symbols;
  std::optional<int64_t> most = rangeOf(symbols.exprOf(symbol)).high;
  if (const std::optional<Expr> bound = symbols.boundOf(symbols.exprOf(symbol));
      bound && !symbols.isInput(symbol))
    most = evaluate(*bound, [&](SymbolId inner) { return largest(inner, fallback); });
  // Exporters write the limit of int32 or int64 where they mean no limit.
  return most && *most < INT32_MAX ? *most : fallback();
}

double TailPlanner::priceOfCrossing(mlir::Value value) const {
  const Fact &fact = *analysis.factOf(value);
  auto sizeOf = [&](SymbolId symbol) { return largest(symbol, [] { return typicalSize; }); };
  double price = priceOfByte * static_cast<double>(bitsPerElement(fact.dtype)) / 8;
  for (Expr size : fact.shape.value_or(Shape()))
    price *=
        static_cast<double>(std::max<int64_t>(evaluate(size, sizeOf).value_or(typicalSize), 0));
  return std::min(price, MinimumCut::forbidden / 2);
}

} // namespace tidy
