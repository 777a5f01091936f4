// Many operators are defined by ONNX as a function of others.

#include "fixits/graph/forms/Form.h"

#include "onnx_import/Authoring.h"

namespace tidy {
namespace {

using DefinedValues = llvm::DenseMap<mlir::Value, Wire>;

Wires inlineDefinition(Builder &builder, ir::GraphOp body, DefinedValues &values) {
  auto wiresOf = [&](mlir::ValueRange range) {
    return llvm::map_to_vector<4>(range, [&](mlir::Value value) {
      if (!ir::isAbsent(value) && !values.contains(value))
        throw Conflict{"has a definition that reads what nothing gives"};
      return values.lookup(value);
    });
  };
  for (ir::NodeOp inner : body.getBody()->getOps<ir::NodeOp>()) {
    const Wires inputs = wiresOf(inner.getInputs());
    const std::optional<double> condition = inner.is("If") ? inputs.front().number() : std::nullopt;
    if (inner->getNumRegions() > 0 && !condition)
      throw Conflict{"is defined with control flow"};
    const Wires results =
        condition
            ? inlineDefinition(builder,
                               inner.findSubgraph(*condition != 0 ? "then_branch" : "else_branch"),
                               values)
            : builder.copy(inner, inputs);
    for (auto [result, wire] : llvm::zip(inner.getOutputs(), results))
      values[result] = wire;
  }
  return wiresOf(body.getYielded());
}

Wires byDefinition(Site &node) {
  // These have forms of their own. ONNX masks attention with -inf, takes a variance as a difference
  // of squares, which cancels its digits, and lets an exponential overflow before its logarithm.
  if (!node.source.getCanonicalDomain().empty() ||
      node.isAmong("Attention GroupNormalization LayerNormalization MeanVarianceNormalization "
                   "ReduceLogSumExp Softplus"))
    return {};
  auto types = llvm::map_to_vector(node.operands, [&](Wire input) {
    return typeOf(input ? input.fact() : Fact(), node.builder.analysis());
  });
  mlir::OwningOpRef<ir::ModelOp> body = functionBodyOf(node.source, types);
  if (!body)
    return {};
  DefinedValues values;
  for (auto [argument, input] : llvm::zip(
           body->getGraph().getArguments(),
           llvm::make_filter_range(node.operands, [](Wire w) { return static_cast<bool>(w); })))
    values[argument] = input;
  const Wires named = inlineDefinition(node.builder, body->getGraph(), values);
  Wires results;
  const Wire *next = named.begin();
  for (llvm::StringRef name : node.source.getOutputNames())
    results.push_back(name.empty() ? Wire() : *next++);
  return results;
}

const Listed definition({"definition", "", "as ONNX defines it", byDefinition});

} // namespace
} // namespace tidy
