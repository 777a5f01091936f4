// The parts of a finding that the graph rules build alike.
#pragma once

#include "lint/findings/Finding.h"
#include "passes/graph/Describe.h"

namespace tidy {

/// Groups the nodes that repeat one piece of the program, such as one line in 32 layers.
std::vector<std::vector<ir::NodeOp>> groupRepeats(llvm::ArrayRef<ir::NodeOp> nodes);

/// Calls `report` for each such group among the nodes of `causes`, with the group's causes.
void forEachRepeatedCause(
    llvm::ArrayRef<const Cause *> causes,
    llvm::function_ref<void(llvm::ArrayRef<ir::NodeOp>, llvm::ArrayRef<const Cause *>)> report);

/// A finding about some nodes, placed at the first of them.
Finding findingAt(llvm::StringRef rule, llvm::ArrayRef<ir::NodeOp> nodes, std::string message);

/// For a rule that can find several faults at one node: tells a baseline which this is.
void placeFault(llvm::ArrayRef<ir::NodeOp> nodes, llvm::StringRef fault, Finding &finding);

size_t countResults(llvm::ArrayRef<ir::NodeOp> nodes);

/// The name that ONNX gives to an input of the node, such as `ends`, or else the tensor's own.
std::string operandName(ir::NodeOp node, int operand);

/// Adds the way from the model's inputs to a value that depends on data. If those inputs are all
/// small enough to pin, adds the arguments that do so, and returns the advice.
std::optional<std::string> explainDataSource(const ShapeAnalysis &analysis,
                                             llvm::ArrayRef<mlir::Value> values, Finding &finding);

/// In its place, once the reporter is flooded.
inline constexpr auto untracedNote =
    "this model has too many findings to trace each to its inputs; settle the earlier ones first";

/// Adds the first few tensors that the node reads.
void explainOperands(const ShapeAnalysis &analysis, ir::NodeOp node, Finding &finding);

/// Adds the node as the cause, with the first of its results that is not numeric.
void explainCause(const ShapeAnalysis &analysis, ir::NodeOp node, Finding &finding);

/// Counts the tensors that the causes affect, and names the one that the user knows best.
void explainEffect(const ShapeAnalysis &analysis, llvm::ArrayRef<const Cause *> causes,
                   Finding &finding);

} // namespace tidy
