#include "fixits/graph/verify/Coverage.h"

#include "fixits/graph/build/Builder.h"
#include "fixits/graph/build/Finish.h"
#include "onnx_import/Authoring.h"

namespace tidy {
namespace {

class BranchCounter {
public:
  BranchCounter(ModelFile &file, ShapeAnalysis &analysis, int64_t opset)
      : extension(file, analysis), builder(extension, analysis.graph, opset),
        branches(openBranches(analysis)) {
    for (ir::NodeOp branch : branches)
      for (mlir::Operation *op = branch; op; op = op->getParentOp())
        holders.insert(op);
  }

  /// Has a graph give, as its last output, the counts of all that runs in it. `side` is the count
  /// that the graph itself adds to.
  void count(ir::GraphOp graph, std::optional<size_t> side, llvm::StringRef outputName = "") {
    Wires parts;
    for (ir::NodeOp node : llvm::to_vector(graph.getBody()->getOps<ir::NodeOp>()))
      if (holders.contains(node) && (node.is("If") || node.is("Loop") || node.is("Scan")))
        parts.push_back(countInside(node));

    mlir::Operation *yield = graph.getBody()->getTerminator();
    builder.insertBefore(yield);
    std::vector<double> own(2 * branches.size());
    if (side)
      own[*side] = 1;
    Wire total = builder.constant(DType::Float32, std::ssize(own), own);
    for (Wire part : parts)
      total = total + part;
    total = builder.identity(total);

    yield->insertOperands(yield->getNumOperands(), total.value);
    auto outputs = llvm::to_vector(graph.getOutputs());
    outputs.push_back(ir::DeclarationAttr::get(
        graph.getContext(), mlir::StringAttr::get(graph.getContext(), outputName),
        typeOf(total.fact(), builder.analysis()), nullptr));
    graph.setOutputsAttr(mlir::ArrayAttr::get(graph.getContext(), outputs));
  }

private:
  /// Replaces the node with one that has a further result, and returns that summed over any trips.
  Wire countInside(ir::NodeOp node) {
    const bool isBranch = node.is("If");
    const size_t place = llvm::find(branches, node) - branches.begin();
    llvm::SmallVector<Builder::Subgraph, 2> subgraphs;
    for (llvm::StringRef name : {"then_branch", "else_branch", "body"}) {
      if (ir::GraphOp graph = node.findSubgraph(name)) {
        count(graph,
              place < branches.size() ? std::optional(2 * place + subgraphs.size()) : std::nullopt);
        subgraphs.push_back({name, graph});
      }
    }

    ShapeAnalysis &analysis = builder.analysis();
    auto facts = llvm::map_to_vector(node.getOutputs(),
                                     [&](mlir::Value result) { return *analysis.factOf(result); });
    Shape shape = {2 * std::ssize(branches)};
    if (!isBranch)
      shape.insert(shape.begin(), analysis.symbols.add({true}, {0, INT64_MAX}));
    facts.push_back({.dtype = DType::Float32, .shape = shape, .dependence = {true}});
    Attributes changes;
    for (llvm::StringRef name : {"scan_output_axes", "scan_output_directions"}) {
      if (const auto old = NodeView(extension, node).intsAttr(name)) {
        Integers longer(*old);
        longer.push_back(0);
        changes.emplace_back(name, longer);
      }
    }

    builder.insertBefore(node);
    const Wires results = builder.copyAs(
        node,
        llvm::map_to_vector(node.getInputs(), [&](mlir::Value in) { return builder.wire(in); }),
        facts, subgraphs, changes);
    for (auto [old, result, name] : llvm::zip(node.getOutputs(), results, node.getOutputNames())) {
      builder.name(result, name);
      old.replaceAllUsesWith(result.value);
    }
    const Wire counts = isBranch ? results.back() : results.back().reduce("ReduceSum", 0, false);
    node.erase();
    return counts;
  }

  Extension extension;
  Builder builder;
  std::vector<ir::NodeOp> branches;
  llvm::DenseSet<mlir::Operation *> holders;
};

} // namespace

std::vector<ir::NodeOp> openBranches(const ShapeAnalysis &analysis) {
  std::vector<ir::NodeOp> branches;
  for (const auto &[op, steering] : analysis.steering)
    if (auto node = cast<ir::NodeOp>(op);
        node.is("If") && steering.ruledOut.empty() && !op->use_empty())
      branches.push_back(node);
  return branches;
}

void countBranches(ModelFile &file, ShapeAnalysis &analysis) {
  const int64_t opset = ir::NodeOp(openBranches(analysis).front()).getOpsetAttr().getInt();
  BranchCounter(file, analysis, opset).count(analysis.graph, std::nullopt, branchCountsOutput);
  nameAndDeclare(analysis.graph, analysis);
  declareOpsets(file.model(), opset);
}

} // namespace tidy
