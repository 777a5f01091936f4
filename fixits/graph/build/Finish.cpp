#include "fixits/graph/build/Finish.h"

#include "fixits/graph/build/Builder.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringSet.h"

namespace tidy {
namespace {

class UniqueNames {
public:
  std::string claim(llvm::StringRef wanted) {
    std::string name = wanted.str();
    while (!taken.insert(name).second)
      name = fmt::format("{}_{}", wanted, ++lastSuffix[wanted]);
    return name;
  }

  llvm::StringSet<> taken;

private:
  llvm::StringMap<size_t> lastSuffix;
};

class Namer {
public:
  explicit Namer(const ShapeAnalysis &analysis) : analysis(analysis) {}

  void run(ir::GraphOp graph, bool isRoot) {
    // Subgraphs side by side may use the same names, and some operators look for them by name.
    std::vector<std::string> local;
    const auto release = llvm::make_scope_exit([&] {
      for (const std::string &name : local)
        tensors.taken.erase(name);
    });
    auto claim = [&](llvm::StringRef name) { return local.emplace_back(tensors.claim(name)); };
    for (mlir::Value argument : graph.getArguments())
      if (!tensors.taken.contains(ir::nameOf(argument)))
        claim(ir::nameOf(argument));
    llvm::DenseMap<mlir::Value, std::string> fixed;
    if (isRoot)
      for (auto [value, output] :
           llvm::zip(graph.getYielded(), graph.getOutputs().getAsRange<ir::DeclarationAttr>()))
        if (value.getDefiningOp() && !fixed.contains(value))
          fixed[value] = claim(output.getName());

    llvm::SmallVector<mlir::Attribute> declarations;
    for (mlir::Operation &op : *graph.getBody()) {
      if (auto constant = dyn_cast<ir::ConstantOp>(op)) {
        renameConstant(graph, constant, claim(constant.getTensorName()));
        if (isRoot)
          initializers.insert(constant.getTensorName());
      }
      auto node = dyn_cast<ir::NodeOp>(op);
      if (!node)
        continue;
      if (!node.getNodeName().empty())
        node.setNodeName(nodes.claim(node.getNodeName()));
      for (auto [value, name] : llvm::zip(node.getOutputs(), node.getProperties().outputNames)) {
        if (name.empty())
          continue;
        name = fixed.contains(value) ? fixed[value] : claim(name);
        const Fact *fact = analysis.factOf(value);
        if (fact && fact->count() && !llvm::is_contained(graph.getYielded(), value))
          if (mlir::Type type = typeOf(*fact, analysis); !isa<mlir::NoneType>(type))
            declarations.push_back(ir::DeclarationAttr::get(
                graph.getContext(), mlir::StringAttr::get(graph.getContext(), name), type,
                nullptr));
      }
    }
    // Operators such as BeamSearch want the types of what their subgraphs take from outside.
    if (!isRoot)
      llvm::copy_if(graph.getValueInfo(), std::back_inserter(declarations),
                    [&](mlir::Attribute old) {
                      const mlir::StringAttr name = cast<ir::DeclarationAttr>(old).getName();
                      return name && initializers.contains(name) &&
                             !llvm::is_contained(local, name.getValue());
                    });
    graph.setValueInfoAttr(mlir::ArrayAttr::get(graph.getContext(), declarations));
    for (ir::NodeOp node : graph.getBody()->getOps<ir::NodeOp>())
      for (unsigned region = 0; region < node->getNumRegions(); ++region)
        run(node.getSubgraph(region), /*isRoot=*/false);
  }

private:
  /// A subgraph of an old file lists its initializers among its inputs.
  static void renameConstant(ir::GraphOp graph, ir::ConstantOp constant, const std::string &name) {
    if (graph.getInputs().size() > graph.getArguments().size()) {
      auto inputs = llvm::to_vector(graph.getInputs());
      llvm::erase_if(inputs, [&](mlir::Attribute input) {
        return cast<ir::DeclarationAttr>(input).getName() == constant.getTensorNameAttr();
      });
      graph.setInputsAttr(mlir::ArrayAttr::get(graph.getContext(), inputs));
    }
    constant.setTensorName(name);
  }

  const ShapeAnalysis &analysis;
  UniqueNames tensors;
  UniqueNames nodes;
  llvm::StringSet<> initializers;
};

} // namespace

void removeDeadNodes(ir::GraphOp graph) {
  mlir::Block &body = *graph.getBody();
  for (mlir::Operation &op : llvm::make_early_inc_range(llvm::drop_begin(llvm::reverse(body)))) {
    auto node = dyn_cast<ir::NodeOp>(op);
    if (op.use_empty() && !isa<ir::ConstantOp>(op)) {
      op.dropAllReferences();
      op.erase();
    } else if (node) {
      for (unsigned region = 0; region < op.getNumRegions(); ++region)
        removeDeadNodes(node.getSubgraph(region));
    }
  }
  if (graph.getInputs().size() == graph.getArguments().size())
    for (auto constant : llvm::make_early_inc_range(body.getOps<ir::ConstantOp>()))
      if (constant.use_empty())
        constant.erase();
}

void nameAndDeclare(ir::GraphOp graph, const ShapeAnalysis &analysis) {
  Namer(analysis).run(graph, /*isRoot=*/true);
}

} // namespace tidy
