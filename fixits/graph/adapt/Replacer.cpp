#include "fixits/graph/adapt/Replacer.h"

#include "fixits/graph/build/Finish.h"

namespace tidy {

Replacer::Replacer(const ModelFile &file, ShapeAnalysis &analysis, int64_t opset)
    : extension(file, analysis), builder(extension, analysis.graph, opset) {
  for (mlir::Value input : analysis.graph.getArguments())
    builder.sizeValues.learnFrom(*analysis.factOf(input), builder.wire(input), true);
}

Wires Replacer::start(ir::NodeOp node) {
  builder.insertBefore(node);
  builder.workFor(node);
  return llvm::map_to_vector<4>(node.getInputs(),
                                [&](mlir::Value input) { return builder.wire(input); });
}

void Replacer::replace(ir::NodeOp node, llvm::ArrayRef<Wire> results) {
  for (auto [wire, name] : llvm::zip(results, node.getOutputNames()))
    builder.name(wire, name);
  planned[node] = Wires(results);
}

void Replacer::rollBack(size_t size) {
  while (planned.size() > size)
    planned.pop_back();
}

void Replacer::commit() {
  for (const auto &[node, wires] : planned) {
    for (auto [result, wire] : llvm::zip(node->getResults(), wires)) {
      mlir::Value last = wire.value;
      while (last && planned.contains(last.getDefiningOp()))
        last = planned[last.getDefiningOp()][cast<mlir::OpResult>(last).getResultNumber()].value;
      if (last)
        result.replaceAllUsesWith(last);
    }
  }
  for (mlir::Operation *node : llvm::make_first_range(planned))
    node->erase();
  // A subgraph may not give back a value from outside it as it is.
  builder.workFor(nullptr);
  builder.analysis().graph.walk([&](ir::YieldOp yield) {
    for (mlir::OpOperand &output : yield->getOpOperands()) {
      if (output.get().getParentBlock() == yield->getBlock() ||
          !builder.analysis().factOf(output.get()))
        continue;
      builder.insertBefore(yield);
      output.set(builder.identity(builder.wire(output.get())).value);
    }
  });
  removeDeadNodes(builder.analysis().graph);
}

} // namespace tidy
