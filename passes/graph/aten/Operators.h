// What PyTorch's own operators do. Their sizes are recorded, so none needs a shape rule.
#pragma once

#include "graph_ir/Recorded.h"
#include "passes/graph/operators/Registry.h"

namespace tidy {

/// The operator's name with no mark of working in place, or the public function that it serves.
std::string atenFunctionOf(ir::NodeOp node);

/// Its cost and its use of its operands; `shapes` is not set. Null for an operator with neither.
const OperatorRule *findAtenRule(ir::NodeOp node);

/// Whether it writes to its first operand or, having no result, must be there for some other
/// effect.
bool hasEffect(ir::NodeOp node);

/// Whether its results are the memory of its first operand, or parts of it.
bool aliasesOperand(ir::NodeOp node);

/// Whether it only tests what the exporter assumed, or does arithmetic on Python's numbers.
bool isBookkeeping(ir::NodeOp node);

/// Whether it gives the one element of its operand as a Python number.
bool readsItem(ir::NodeOp node);

} // namespace tidy
