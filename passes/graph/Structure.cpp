#include "passes/graph/Structure.h"

#include "lint/support/Text.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

using mlir::Operation;

/// Visits the operations of `op`'s own graph whose results it, or a subgraph of it, reads.
void forEachProducer(Operation *op, llvm::function_ref<void(Operation *)> visit) {
  auto visitOperands = [&](Operation *user) {
    for (mlir::Value operand : user->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && producer->getBlock() == op->getBlock())
        visit(producer);
  };
  if (op->getNumRegions() == 0)
    visitOperands(op);
  else
    op->walk(visitOperands);
}

/// Depth first, with a stack of its own: a chain of 100,000 nodes would overflow the call stack.
Schedule sortTopologically(const std::vector<Operation *> &operations) {
  struct Frame {
    Operation *op;
    llvm::SmallVector<Operation *, 2> producers;
  };
  Schedule schedule;
  llvm::DenseMap<Operation *, bool> isFinished;
  std::vector<Frame> stack;
  auto enter = [&](Operation *op) {
    auto [entry, isNew] = isFinished.try_emplace(op, false);
    if (isNew) {
      Frame &frame = stack.emplace_back(op);
      forEachProducer(op, [&](Operation *producer) { frame.producers.push_back(producer); });
    } else if (!entry->second && schedule.cycle.empty()) {
      for (const Frame &frame : llvm::reverse(stack)) {
        schedule.cycle.push_back(cast<ir::NodeOp>(frame.op));
        if (frame.op == op)
          break;
      }
    }
  };
  for (Operation *root : operations) {
    enter(root);
    while (!stack.empty()) {
      if (!stack.back().producers.empty()) {
        enter(stack.back().producers.pop_back_val());
        continue;
      }
      isFinished[stack.back().op] = true;
      schedule.order.push_back(stack.back().op);
      stack.pop_back();
    }
  }
  return schedule;
}

class DefectFinder {
public:
  void checkGraph(ir::GraphOp graph) {
    checkRedefinition(graph, nullptr);
    checkCycle(scheduleOf(graph).cycle);
    for (Operation &op : *graph.getBody()) {
      if (auto node = dyn_cast<ir::NodeOp>(op))
        checkNode(node);
      else if (auto undefined = dyn_cast<ir::UndefinedOp>(op))
        checkUndefined(undefined);
    }
  }

  std::vector<Defect> defects;

private:
  void checkNode(ir::NodeOp node) {
    checkRedefinition(node, node);
    for (unsigned region = 0; region < node->getNumRegions(); ++region)
      checkGraph(node.getSubgraph(region));
  }

  void checkRedefinition(Operation *op, ir::NodeOp node) {
    if (auto name =
            dyn_cast_if_present<mlir::StringAttr>(op->getDiscardableAttr(ir::redefinesMark)))
      defects.push_back({node, fmt::format("the tensor `{}` is defined twice", name.getValue()),
                         "give each result a name of its own"});
  }

  void checkCycle(const std::vector<ir::NodeOp> &cycle) {
    constexpr size_t maxShown = 6;
    if (cycle.empty())
      return;
    std::string path;
    for (ir::NodeOp node : llvm::ArrayRef(cycle).take_front(maxShown))
      path += fmt::format("`{}` -> ", node.getLabel());
    ir::NodeOp first = cycle.front();
    defects.push_back({first,
                       fmt::format("the graph has a cycle: {}{}`{}`", path,
                                   cycle.size() > maxShown ? "... -> " : "", first.getLabel()),
                       "a node cannot read its own result; express repetition with Loop or Scan"});
  }

  void checkUndefined(ir::UndefinedOp undefined) {
    if (undefined.getTensorName().empty() || undefined->use_empty() ||
        !reportedNames.insert(undefined.getTensorNameAttr()).second)
      return;
    auto reader = dyn_cast<ir::NodeOp>(*undefined->user_begin());
    defects.push_back(
        {reader,
         fmt::format("{} `{}`, which is undefined: no input, initializer or node gives it",
                     reader ? reader.getQualifiedType() + " reads" : "the graph returns",
                     undefined.getTensorName()),
         "export the model again, or repair the edit that removed or renamed the tensor"});
  }

  llvm::DenseSet<mlir::Attribute> reportedNames;
};

} // namespace

Schedule scheduleOf(ir::GraphOp graph) {
  Schedule schedule;
  bool isSorted = true;
  for (Operation &op : graph.getBody()->without_terminator()) {
    forEachProducer(&op, [&](Operation *producer) { isSorted &= producer->isBeforeInBlock(&op); });
    schedule.order.push_back(&op);
  }
  return isSorted ? schedule : sortTopologically(schedule.order);
}

std::vector<Defect> findStructuralDefects(ir::GraphOp graph) {
  DefectFinder finder;
  finder.checkGraph(graph);
  return std::move(finder.defects);
}

} // namespace tidy
