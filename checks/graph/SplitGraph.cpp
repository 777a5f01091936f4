#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "passes/graph/support/AtenSupport.h"
#include "passes/graph/support/DataFlow.h"
#include "passes/graph/support/SupportAnalysis.h"

#include <map>

namespace tidy {
namespace {

/// Trying one takes a walk over the graph.
constexpr size_t maxTriedFixes = 64;

/// One thing to fix, and the nodes that fall back because of it.
struct Fallback {
  /// Completes "without ...".
  std::string subject;
  ir::NodeOp node;
  llvm::BitVector nodes;
};

using NodesByType = std::map<DType, std::vector<ir::NodeOp>>;

const DTypeRule *fallbackRule(const Stack &stack, DType dtype) {
  const DTypeRule *rule = stack.ruleFor(nameOf(dtype));
  return rule && rule->behaviour.effect == Effect::FallsBack ? rule : nullptr;
}

/// The nodes that touch each type on which some target falls back, in one walk for them all.
NodesByType findNodesByType(const ShapeAnalysis &analysis, llvm::ArrayRef<Target> targets) {
  NodesByType found;
  for (int code = 1; dtypeFromCode(code) != DType::Unknown; ++code)
    for (const Target &target : targets)
      if (fallbackRule(*target.stack, dtypeFromCode(code)))
        found[dtypeFromCode(code)];
  if (found.empty())
    return found;
  for (ir::NodeOp node : analysis.nodes)
    forEachDeviceTensor(analysis, node, [&](mlir::Value, DType dtype) {
      if (const auto entry = found.find(dtype);
          entry != found.end() && (entry->second.empty() || entry->second.back() != node))
        entry->second.push_back(node);
    });
  return found;
}

class FallbackFinder {
public:
  FallbackFinder(const ShapeAnalysis &analysis, const DataFlow &flow,
                 const NodesByType &nodesByType, const Stack &stack)
      : analysis(analysis), flow(flow), nodesByType(nodesByType), stack(stack) {}

  std::vector<Fallback> find(llvm::ArrayRef<SupportAnalysis::Fault> faults) {
    for (const auto &[objection, nodes, position] : faults) {
      if (objection.effect != Effect::FallsBack)
        continue;
      ir::NodeOp first = nodes.front();
      const bool isGeneral = objection.violation && objection.violation->constraint->ops.empty();
      // Replacing an operator's nodes settles every limit that they break.
      llvm::BitVector &marked =
          add(isGeneral ? fmt::format("the limit first met at `{}`", first.getLabel())
                        : fmt::format("`{}`", first.getQualifiedType()),
              first);
      for (ir::NodeOp node : nodes)
        flow.mark(node, marked);
    }
    addTypes();
    addSizes();
    for (const auto &[op, steering] : analysis.steering)
      if (auto node = cast<ir::NodeOp>(op);
          steering.dependence.followsData() &&
          fallsBackOn(ir::isBranch(node) ? Situation::DataDependentBranch
                                         : Situation::DataDependentLoop))
        flow.mark(node, add(fmt::format("`{}`", node.getQualifiedType()), node));
    llvm::erase_if(found, [](const Fallback &fallback) { return fallback.nodes.none(); });
    return std::move(found);
  }

private:
  bool fallsBackOn(Situation situation) const {
    return stack.on(situation).effect == Effect::FallsBack;
  }

  llvm::BitVector &add(const std::string &subject, ir::NodeOp node) {
    const auto [entry, isNew] = indexOf.try_emplace(subject, found.size());
    if (isNew)
      found.push_back({subject, node, llvm::BitVector(flow.size())});
    return found[entry->second].nodes;
  }

  void addTypes() {
    for (const auto &[dtype, nodes] : nodesByType)
      if (const DTypeRule *rule = fallbackRule(stack, dtype))
        for (ir::NodeOp node : nodes)
          if (!isExemptFrom(*rule, node))
            flow.mark(node, add(nameOf(dtype).str(), node));
  }

  void addSizes() {
    auto addAffected = [&](const Cause *cause, const std::string &subject) {
      llvm::BitVector &marked = add(subject, dyn_cast_if_present<ir::NodeOp>(cause->node));
      for (mlir::Value value : analysis.affectedBy(cause)) {
        flow.mark(value.getDefiningOp(), marked);
        for (mlir::Operation *user : value.getUsers())
          flow.mark(user, marked);
      }
    };
    for (const InputDimension &dimension : analysis.dimensions)
      if (dimension.cause &&
          fallsBackOn(dimension.isBatch() ? Situation::DynamicBatch : Situation::DynamicShape))
        addAffected(dimension.cause, fmt::format("the free dimension `{}`", dimension.id));
    for (const Cause *cause : analysis.causes(Cause::Data))
      if (onSizeFromData(stack, cause->node).effect == Effect::FallsBack)
        addAffected(cause, fmt::format("`{}`", cast<ir::NodeOp>(cause->node).getQualifiedType()));
  }

  const ShapeAnalysis &analysis;
  const DataFlow &flow;
  const NodesByType &nodesByType;
  const Stack &stack;
  std::vector<Fallback> found;
  llvm::StringMap<size_t> indexOf;
};

std::string bytesOf(const Partition &partition) {
  constexpr std::array units = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto amount = static_cast<double>(partition.crossingBytes);
  size_t unit = 0;
  for (; amount >= 999.5; ++unit)
    amount /= 1000;
  return fmt::format("{}{:.3g} {}", partition.areBytesExact ? "" : "at least ", amount,
                     units[unit]);
}

/// Fewer pieces, then more of the work on the accelerator, then fewer bytes.
bool isBetter(const Partition &a, const Partition &b) {
  return std::tuple(a.pieces, b.deviceNodes, a.crossingBytes) <
         std::tuple(b.pieces, a.deviceNodes, b.crossingBytes);
}

std::optional<Finding> findSplit(const DataFlow &flow, const Stack &stack,
                                 std::vector<Fallback> fallbacks) {
  llvm::BitVector all(flow.size());
  llvm::BitVector shared(flow.size());
  for (const Fallback &fallback : fallbacks) {
    shared |= llvm::BitVector(all) &= fallback.nodes;
    all |= fallback.nodes;
  }
  const Partition now = flow.partition(all, stack.takesOnePiece);
  // The causes have their own findings, which say all there is to say if nothing crosses.
  if (now.crossingBytes == 0 && now.areBytesExact)
    return std::nullopt;

  llvm::stable_sort(fallbacks, [](const Fallback &a, const Fallback &b) {
    return a.nodes.count() > b.nodes.count();
  });
  const Fallback *best = nullptr;
  Partition after = now;
  for (const Fallback &fallback : llvm::ArrayRef(fallbacks).take_front(maxTriedFixes))
    if (const Partition tried = flow.partition(llvm::BitVector(all).reset(fallback.nodes) |= shared,
                                               stack.takesOnePiece);
        isBetter(tried, after))
      std::tie(best, after) = std::pair(&fallback, tried);

  Finding finding = findingAt(
      "split-graph", best && best->node ? llvm::ArrayRef(best->node) : llvm::ArrayRef<ir::NodeOp>(),
      fmt::format("the graph breaks into {} pieces, with {} crossing between them", now.pieces,
                  bytesOf(now)));
  finding.subject = "graph";
  finding.partition = now;
  finding.chain.push_back(
      {"effect", fmt::format("the accelerator keeps {} of {}, in {}", now.deviceNodes,
                             counted(now.nodes, "node"), counted(now.devicePieces, "piece"))});
  if (!best) {
    finding.help = "no single fix rejoins any of them; several causes meet at the same places";
    return finding;
  }
  finding.rejoined = {best->subject, after};
  finding.help = fmt::format(
      "deal with {} first: that alone leaves {}", best->subject,
      after.pieces == 1 ? "one piece"
                        : fmt::format("{} pieces, with {} crossing", after.pieces, bytesOf(after)));
  return finding;
}

bool mayFallBack(const Stack &stack, llvm::ArrayRef<SupportAnalysis::Fault> faults) {
  auto fallsBack = [](const Behaviour &behaviour) { return behaviour.effect == Effect::FallsBack; };
  return llvm::any_of(faults,
                      [](const auto &f) { return f.objection.effect == Effect::FallsBack; }) ||
         llvm::any_of(stack.dtypes,
                      [&](const DTypeRule &rule) { return fallsBack(rule.behaviour); }) ||
         llvm::any_of(
             llvm::ArrayRef(stack.behaviours).take_front(static_cast<size_t>(Situation::MissingOp)),
             fallsBack);
}

} // namespace

void checkSplitGraph(const ShapeAnalysis &analysis, const SupportAnalysis &support,
                     Reporter &reporter) {
  std::optional<DataFlow> flow;
  const NodesByType nodesByType = findNodesByType(analysis, reporter.targets());
  std::vector<std::pair<Finding, llvm::SmallPtrSet<const Stack *, 2>>> splits;
  for (const auto &[stack, faults] : support.faults) {
    if (!mayFallBack(*stack, faults))
      continue;
    if (!flow)
      flow.emplace(analysis);
    std::optional<Finding> finding =
        findSplit(*flow, *stack, FallbackFinder(analysis, *flow, nodesByType, *stack).find(faults));
    if (!finding)
      continue;
    auto same = llvm::find_if(splits, [&](const auto &split) {
      return split.first.partition == finding->partition &&
             split.first.rejoined == finding->rejoined;
    });
    (same != splits.end()
         ? *same
         : splits.emplace_back(std::move(*finding), llvm::SmallPtrSet<const Stack *, 2>()))
        .second.insert(stack);
  }
  for (const auto &split : splits)
    reporter.report(split.first, [&](const Target &target) {
      return split.second.contains(target.stack.get())
                 ? Behaviour{Effect::Advises, "at each boundary one side waits while tensors are "
                                              "copied to the other"}
                 : Behaviour();
    });
}

} // namespace tidy
