#include "fixits/graph/adapt/Adapt.h"
#include "fixits/graph/adapt/Attention.h"
#include "fixits/graph/adapt/Definitions.h"
#include "fixits/graph/adapt/Replacer.h"
#include "onnx_import/Authoring.h"

#include "llvm/ADT/SetVector.h"

namespace tidy {
namespace {

/// Definitions use operators that have definitions: LayerNormalization, then CastLike, then Cast.
constexpr int maxNesting = 4;

class Decomposer {
public:
  Decomposer(ModelFile &file, ShapeAnalysis &analysis, int64_t opset,
             llvm::function_ref<bool(ir::NodeOp)> isUnwanted)
      : replacer(file, analysis, opset), isUnwanted(isUnwanted) {}

  bool replace(ir::NodeOp node, int nesting = 0) {
    return nesting < maxNesting && (attempt(node, nesting, &Decomposer::asAttention) ||
                                    attempt(node, nesting, &Decomposer::byOnnx) ||
                                    attempt(node, nesting, &Decomposer::byOwnDefinition));
  }

  Replacer replacer;

private:
  using Values = llvm::DenseMap<mlir::Value, Wire>;

  bool attempt(ir::NodeOp node, int nesting, Wires (Decomposer::*define)(ir::NodeOp)) {
    const size_t before = replacer.size();
    try {
      const Wires results = (this->*define)(node);
      if (!results.empty() && llvm::all_of(addedFor(node, results), [&](ir::NodeOp added) {
            return !isUnwanted(added) ||
                   (added.getOpType() != node.getOpType() && replace(added, nesting + 1));
          })) {
        replacer.replace(node, results);
        return true;
      }
    } catch (const Conflict &) { // NOLINT(bugprone-empty-catch): the node stays, and is reported.
    }
    replacer.rollBack(before);
    return false;
  }

  /// The nodes between the inputs of `node` and what stands for its results.
  static std::vector<ir::NodeOp> addedFor(ir::NodeOp node, llvm::ArrayRef<Wire> results) {
    llvm::SetVector<mlir::Value> values;
    for (Wire result : results)
      if (result)
        values.insert(result.value);
    std::vector<ir::NodeOp> added;
    for (size_t next = 0; next < values.size(); ++next) {
      auto producer = values[next].getDefiningOp<ir::NodeOp>();
      if (!producer || llvm::is_contained(node.getInputs(), values[next]) ||
          llvm::is_contained(added, producer))
        continue;
      added.push_back(producer);
      values.insert_range(producer.getInputs());
    }
    return added;
  }

  Wires asAttention(ir::NodeOp node) {
    if (!node.is("Attention"))
      return {};
    NodeView view(replacer.extension, node);
    return defineAttention(view, replacer.start(node));
  }

  Wires byOwnDefinition(ir::NodeOp node) {
    const Definition define = findDefinition(node.getQualifiedType());
    if (!define)
      return {};
    NodeView view(replacer.extension, node);
    return {define(view, replacer.start(node))};
  }

  Wires byOnnx(ir::NodeOp node) {
    const Wires inputs = replacer.start(node);
    auto types = llvm::map_to_vector(inputs, [&](Wire input) {
      return typeOf(input ? input.fact() : Fact(), replacer.builder.analysis());
    });
    mlir::OwningOpRef<ir::ModelOp> body = functionBodyOf(node, types);
    if (!body)
      return {};
    Values values;
    for (auto [argument, input] :
         llvm::zip(body->getGraph().getArguments(),
                   llvm::make_filter_range(inputs, [](Wire w) { return static_cast<bool>(w); })))
      values[argument] = input;
    const Wires named = inlineBody(body->getGraph(), values);
    Wires results;
    const Wire *next = named.begin();
    for (llvm::StringRef name : node.getOutputNames())
      results.push_back(name.empty() ? Wire() : *next++);
    return results;
  }

  Wires inlineBody(ir::GraphOp body, Values &values) {
    auto wiresOf = [&](mlir::ValueRange range) {
      return llvm::map_to_vector<4>(range, [&](mlir::Value value) {
        if (!ir::isAbsent(value) && !values.contains(value))
          throw Conflict{"has a definition that reads what nothing gives"};
        return values.lookup(value);
      });
    };
    for (ir::NodeOp inner : body.getBody()->getOps<ir::NodeOp>()) {
      const Wires inputs = wiresOf(inner.getInputs());
      const std::optional<double> condition =
          inner.is("If") ? inputs.front().number() : std::nullopt;
      if (inner->getNumRegions() > 0 && !condition)
        throw Conflict{"is defined with control flow"};
      const Wires results =
          condition
              ? inlineBody(inner.findSubgraph(*condition != 0 ? "then_branch" : "else_branch"),
                           values)
              : replacer.builder.copy(inner, inputs);
      for (auto [result, wire] : llvm::zip(inner.getOutputs(), results))
        values[result] = wire;
    }
    return wiresOf(body.getYielded());
  }

  llvm::function_ref<bool(ir::NodeOp)> isUnwanted;
};

} // namespace

std::vector<std::string> decompose(ModelFile &file, ShapeAnalysis &analysis, int64_t opset,
                                   llvm::function_ref<bool(ir::NodeOp)> isUnwanted) {
  const auto unwanted = llvm::filter_to_vector(analysis.nodes, isUnwanted);
  if (unwanted.empty())
    return {};
  Decomposer decomposer(file, analysis, opset, isUnwanted);
  std::vector<std::string> replaced;
  for (ir::NodeOp node : unwanted)
    if (decomposer.replace(node) && !llvm::is_contained(replaced, node.getQualifiedType()))
      replaced.push_back(node.getQualifiedType());
  decomposer.replacer.commit();
  return replaced;
}

} // namespace tidy
