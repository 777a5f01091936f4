#include "checks/graph/Checks.h"
#include "checks/graph/Explain.h"

#include "passes/graph/support/AtenSupport.h"
#include "passes/graph/support/SupportAnalysis.h"

#include "llvm/ADT/SetVector.h"

#include <map>

namespace tidy {
namespace {

/// The nodes that compute with one element type, and the tensors of that type that they touch.
struct Uses {
  std::vector<ir::NodeOp> nodes;
  mlir::Value first;
  /// A result that holds data is met once at its own node, so only the others need a set.
  size_t results = 0;
  llvm::DenseSet<mlir::Value> others;

  void add(const ShapeAnalysis &analysis, ir::NodeOp node, mlir::Value value) {
    first = first ? first : value;
    if (!value.getDefiningOp<ir::NodeOp>() || !analysis.factOf(value)->dependence.onData)
      others.insert(value);
    else if (value.getDefiningOp() == node)
      ++results;
    if (nodes.empty() || nodes.back() != node)
      nodes.push_back(node);
  }
};

const DTypeRule *ruleFor(const Stack &stack, DType dtype) { return stack.ruleFor(nameOf(dtype)); }

std::map<DType, Uses> findUses(const ShapeAnalysis &analysis, llvm::ArrayRef<Target> targets) {
  std::map<DType, Uses> uses;
  for (int64_t code = 1; dtypeFromCode(code) != DType::Unknown; ++code)
    if (llvm::any_of(targets, [&](const Target &target) {
          return ruleFor(*target.stack, dtypeFromCode(code));
        }))
      uses[dtypeFromCode(code)];
  if (uses.empty())
    return uses;

  for (ir::NodeOp node : analysis.nodes)
    forEachDeviceTensor(analysis, node, [&](mlir::Value value, DType dtype) {
      if (auto found = uses.find(dtype); found != uses.end())
        found->second.add(analysis, node, value);
    });
  return uses;
}

bool isExempt(const DTypeRule *rule, ir::NodeOp node) { return !rule || isExemptFrom(*rule, node); }

std::string remedyFor(DType dtype) {
  if (dtype == DType::Float64)
    return "export in float32: call `model.float()`, and look for NumPy arrays, which are float64 "
           "by default";
  if (dtype == DType::Int64)
    return "nothing, if the values fit 32 bits, as token ids and indices do";
  if (dtype == DType::Float32)
    return "compare the results on the target with the original's";
  if (dtype == DType::String)
    return "process text on the host, and pass numbers";
  return "cast to a type that the target has before the tensor enters the graph";
}

} // namespace

void checkUnsupportedDType(const ShapeAnalysis &analysis, Reporter &reporter) {
  for (auto &[dtype, uses] : findUses(analysis, reporter.targets())) {
    // A baseline must not depend on which targets are checked together, so exempt nodes count.
    const std::vector<ir::NodeOp> users = uses.nodes;
    llvm::erase_if(uses.nodes, [&](ir::NodeOp node) {
      return llvm::all_of(reporter.targets(), [&](const Target &target) {
        return isExempt(ruleFor(*target.stack, dtype), node);
      });
    });
    if (uses.nodes.empty())
      continue;
    Finding finding = findingAt("unsupported-dtype", uses.nodes,
                                fmt::format("the model computes with {}", nameOf(dtype)));
    finding.subject = nameOf(dtype);
    placeFault(users, finding.subject, finding);
    ir::GraphOp graph = analysis.graph;
    for (mlir::Value input : graph.getArguments())
      if (uses.others.contains(input))
        finding.places.push_back(fmt::format("input {}: {}", ir::nameOf(input), finding.subject));
    mlir::Value first = uses.first;
    auto producer = first.getDefiningOp<ir::NodeOp>();
    finding.chain.push_back({"cause", (producer ? producer.getOpType().str() + " gives "
                                       : isa<mlir::BlockArgument>(first) ? "the input "
                                                                         : "the initializer ") +
                                          valueText(analysis, first)});
    finding.affected = uses.results + uses.others.size();
    finding.chain.push_back(
        {"effect", fmt::format("{} of this type, at {}", counted(*finding.affected, "tensor"),
                               counted(uses.nodes.size(), "node"))});
    // Targets with advice of their own get findings of their own.
    llvm::SmallSetVector<llvm::StringRef, 2> advice;
    for (const Target &target : reporter.targets())
      if (const DTypeRule *rule = ruleFor(*target.stack, dtype))
        advice.insert(rule->help);
    for (llvm::StringRef help : advice) {
      finding.help = help.empty() ? remedyFor(dtype) : help.str();
      reporter.report(finding, [&](const Target &target) {
        const DTypeRule *rule = ruleFor(*target.stack, dtype);
        bool isFine =
            llvm::all_of(uses.nodes, [&](ir::NodeOp node) { return isExempt(rule, node); });
        if (isFine || rule->help != help)
          return Behaviour();
        Behaviour behaviour = rule->behaviour;
        // Whether an exception applies depends on the operators that an export to ONNX gives.
        if (analysis.isAten && knowsOnlyOnnx(*target.stack) && !rule->exceptOps.empty())
          behaviour.effect = std::min(behaviour.effect, Effect::Unknown);
        return behaviour;
      });
    }
  }
}

} // namespace tidy
