// The order in which a graph's nodes can run, and the faults that need no shapes to find.
#pragma once

#include "graph_ir/Dialect.h"

#include <string>
#include <vector>

namespace tidy {

/// Something that stops a model from loading or running anywhere.
struct Defect {
  /// Null where no single node is at fault.
  ir::NodeOp node;
  std::string message;
  std::string remedy;
  /// Whether it follows from shapes, and so perhaps from the sizes that the user pinned.
  bool involvesShapes = false;
};

struct Schedule {
  /// Every operation but the terminator, after all that it reads, except along a cycle.
  std::vector<mlir::Operation *> order;
  /// One cycle, if there are any, in the direction of the data.
  std::vector<ir::NodeOp> cycle;
};

Schedule scheduleOf(ir::GraphOp graph);

/// Cycles, and undefined and redefined names, in a graph and its subgraphs.
std::vector<Defect> findStructuralDefects(ir::GraphOp graph);

} // namespace tidy
