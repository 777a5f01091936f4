#include "checks/graph/Explain.h"

#include "lint/support/Files.h"
#include "onnx_import/Schema.h"
#include "passes/graph/Provenance.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

bool isModelInput(const ShapeAnalysis &analysis, mlir::Value value) {
  ir::GraphOp graph = analysis.graph;
  return isa<mlir::BlockArgument>(value) && value.getParentBlock() == graph.getBody();
}

/// "Greater -> Cast -> ReduceSum", with the middle left out of a long way.
std::string operatorsAlong(llvm::ArrayRef<mlir::Value> path) {
  constexpr size_t shownAtEachEnd = 3;
  std::vector<std::string> names;
  for (mlir::Value value : path)
    if (auto node = value.getDefiningOp<ir::NodeOp>())
      names.push_back(node.getOpType().str());
  if (names.size() > 2 * shownAtEachEnd + 1) {
    names[shownAtEachEnd] = fmt::format("({} more)", names.size() - 2 * shownAtEachEnd);
    names.erase(names.begin() + shownAtEachEnd + 1, names.end() - shownAtEachEnd);
  }
  return llvm::join(names, " -> ");
}

/// A setting such as a sample rate or a picture size, as opposed to what the model works on.
bool isSetting(const ShapeAnalysis &analysis, mlir::Value value) {
  constexpr int64_t maxElements = 2;
  const Fact &fact = *analysis.factOf(value);
  return isModelInput(analysis, value) && fact.count() && fact.count() <= maxElements &&
         fact.shape->size() <= 1 && !fact.present;
}

/// PyTorch's operators are not evaluated, so a pinned value counts only where it is read as it is.
bool wouldPinReach(const ShapeAnalysis &analysis, const Lineage &lineage, const Finding &finding) {
  return !analysis.isAten ||
         llvm::all_of(lineage.roots,
                      [](mlir::Value root) { return isa<ir::NumberType>(root.getType()); }) ||
         (lineage.path.size() == 1 && isIntegral(analysis.factOf(lineage.path.front())->dtype) &&
          isAmongWords(finding.op, "_local_scalar_dense cond item"));
}

} // namespace

std::vector<std::vector<ir::NodeOp>> groupRepeats(llvm::ArrayRef<ir::NodeOp> nodes) {
  std::vector<std::vector<ir::NodeOp>> groups;
  llvm::StringMap<size_t> groupOf;
  for (ir::NodeOp node : nodes) {
    std::string key = originOf(node).repeatKey;
    size_t index = groups.size();
    if (!key.empty())
      index = groupOf.try_emplace(node.getQualifiedType() + " " + key, index).first->second;
    groups.resize(std::max(groups.size(), index + 1));
    groups[index].push_back(node);
  }
  return groups;
}

void forEachRepeatedCause(
    llvm::ArrayRef<const Cause *> causes,
    llvm::function_ref<void(llvm::ArrayRef<ir::NodeOp>, llvm::ArrayRef<const Cause *>)> report) {
  std::vector<ir::NodeOp> nodes;
  llvm::DenseMap<mlir::Operation *, const Cause *> causeAt;
  for (const Cause *cause : causes) {
    if (auto node = dyn_cast_if_present<ir::NodeOp>(cause->node)) {
      nodes.push_back(node);
      causeAt[node] = cause;
    }
  }
  for (const std::vector<ir::NodeOp> &group : groupRepeats(nodes))
    report(group, llvm::map_to_vector(group, [&](ir::NodeOp node) { return causeAt[node]; }));
}

Finding findingAt(llvm::StringRef rule, llvm::ArrayRef<ir::NodeOp> nodes, std::string message) {
  Finding finding{.rule = rule.str(), .message = std::move(message)};
  finding.nodes.reserve(nodes.size());
  for (ir::NodeOp node : nodes)
    finding.nodes.push_back(node.getLabel().str());
  if (nodes.empty())
    return finding;
  ir::NodeOp first = nodes.front();
  NodeOrigin origin = originOf(first);
  finding.op = first.getOpType();
  finding.source = std::move(origin.source);
  if (finding.source)
    finding.source->path = displayedForeignPath(finding.source->path);
  finding.module = std::move(origin.module);
  return finding;
}

void placeFault(llvm::ArrayRef<ir::NodeOp> nodes, llvm::StringRef fault, Finding &finding) {
  if (nodes.empty())
    finding.places.push_back(fault.str());
  for (ir::NodeOp node : nodes)
    finding.places.push_back(
        fmt::format("{}: {}", nodePlace(node.getOpType(), node.getLabel()), fault));
}

size_t countResults(llvm::ArrayRef<ir::NodeOp> nodes) {
  size_t count = 0;
  for (ir::NodeOp node : nodes)
    count += node.getNumResults();
  return count;
}

std::string operandName(ir::NodeOp node, int operand) {
  const Schema *schema =
      findSchema(node.getCanonicalDomain(), node.getOpType(), node.getOpsetAttr().getInt());
  if (schema && !schema->inputs.empty())
    return std::string(schema->input(operand).name);
  return ir::nameOf(node.getOperand(operand)).str();
}

std::optional<std::string> explainDataSource(const ShapeAnalysis &analysis,
                                             llvm::ArrayRef<mlir::Value> values, Finding &finding) {
  if (values.empty() || !llvm::all_of(values, [&](mlir::Value v) { return analysis.factOf(v); }))
    return std::nullopt;
  Lineage lineage =
      traceBack(analysis, values, [](const Fact &fact) { return fact.dependence.followsData(); });
  mlir::Value root = lineage.path.front();
  const Cause *size = analysis.factOf(root)->dependence.causes.find(Cause::Data);
  if (isModelInput(analysis, root))
    finding.chain.push_back({"from", "the values of the input " + valueText(analysis, root)});
  else if (auto node = dyn_cast_if_present<ir::NodeOp>(size ? size->node : nullptr))
    finding.chain.push_back({"from", fmt::format("the size that {} `{}` takes from tensor values",
                                                 node.getOpType(), node.getLabel())});
  else
    finding.chain.push_back({"from", "the values of " + valueText(analysis, root)});
  if (std::string way = operatorsAlong(lineage.path); !way.empty())
    finding.chain.push_back({"via", way});

  if (lineage.roots.empty() || !wouldPinReach(analysis, lineage, finding) ||
      !llvm::all_of(lineage.roots, [&](mlir::Value input) { return isSetting(analysis, input); }))
    return std::nullopt;
  std::vector<std::string> names;

  finding.needsValues = true;
  for (mlir::Value input : lineage.roots) {
    names.push_back(ir::nameOf(input).str());
    std::string pin = names.back() + (analysis.factOf(input)->count() == 1 ? "=V" : "=V,V");
    finding.arguments.push_back("--input-value " + shellWord(pin));
  }
  return fmt::format(
      "if {} never {}, export the model with a constant there; `{}` checks it with the value V",
      listed(names), names.size() == 1 ? "changes" : "change", llvm::join(finding.arguments, " "));
}

void explainOperands(const ShapeAnalysis &analysis, ir::NodeOp node, Finding &finding) {
  constexpr size_t maxShown = 4;
  for (mlir::Value operand : node.getInputs())
    if (analysis.factOf(operand) && finding.chain.size() < maxShown)
      finding.chain.push_back({"reads", valueText(analysis, operand)});
}

void explainCause(const ShapeAnalysis &analysis, ir::NodeOp node, Finding &finding) {
  std::string text = node.getQualifiedType();
  auto isOpen = [&](mlir::Value result) {
    return !analysis.symbols.shapeCausesOf(*analysis.factOf(result)).empty();
  };
  if (auto result = llvm::find_if(node.getOutputs(), isOpen); result != node.getOutputs().end())
    text += " gives " + valueText(analysis, *result);
  finding.chain.push_back({"cause", text});
}

void explainEffect(const ShapeAnalysis &analysis, llvm::ArrayRef<const Cause *> causes,
                   Finding &finding) {
  llvm::SetVector<mlir::Value> affected;
  for (const Cause *cause : causes)
    affected.insert_range(analysis.affectedBy(cause));
  finding.affected = affected.size();
  if (affected.empty())
    return;
  ir::GraphOp graph = analysis.graph;
  auto output = llvm::find_if(affected, [&](mlir::Value value) {
    return llvm::is_contained(value.getUsers(), graph.getBody()->getTerminator());
  });
  const bool reachesOutput = output != affected.end();
  finding.chain.push_back(
      {"effect",
       fmt::format("{} {} no fixed shape, {}{}{}", counted(affected.size(), "tensor"),
                   affected.size() == 1 ? "has" : "have", affected.size() == 1 ? "" : "down to ",
                   reachesOutput ? "the output " : "",
                   valueText(analysis, reachesOutput ? *output : affected.back()))});
}

} // namespace tidy
