// What a stack makes of a node that is one of PyTorch's own operators.
#pragma once

#include "graph_ir/Recorded.h"
#include "lint/targets/Stack.h"

namespace tidy {

/// Whether the stack says what it runs only in ONNX's terms, so that no such node can be judged.
bool knowsOnlyOnnx(const Stack &stack);

/// By the stack's lists alone.
Behaviour onAtenOperator(const Stack &stack, ir::NodeOp node);

/// Limits are stated on ONNX's operators. This is the one whose limits the node shares, since the
/// two have the same operands; empty if there is none.
llvm::StringRef onnxTwinOf(ir::NodeOp node);
/// The node's argument for an attribute of its twin.
ir::NodeAttr findTwinAttribute(ir::NodeOp node, llvm::StringRef name);

/// Whether the node, of ONNX or of PyTorch, is among the operators that a rule leaves alone.
bool isExemptFrom(const DTypeRule &rule, ir::NodeOp node);

} // namespace tidy
