// Each node is given narrow inputs if its schema allows, and its results are cast back for those
// that stay wide. The casts between two narrow nodes then have no reader, and go.

#include "fixits/graph/adapt/Adapt.h"
#include "fixits/graph/adapt/Replacer.h"
#include "onnx_import/Authoring.h"
#include "onnx_import/ModelFile.h"
#include "onnx_import/Schema.h"
#include "passes/graph/ValueRanges.h"

#include <cfloat>

namespace tidy {
namespace {

class Narrower {
public:
  Narrower(ModelFile &file, ShapeAnalysis &analysis, int64_t opset, DType wide, DType narrow)
      : replacer(file, analysis, opset), builder(replacer.builder), graph(analysis.graph),
        wide(wide), narrow(narrow) {}

  bool run() {
    const bool hadWideEnds = narrowInputs();
    for (ir::NodeOp node : builder.analysis().nodes) {
      try {
        narrowNode(node);
      } catch (const Conflict &) { // NOLINT(bugprone-empty-catch): it stays wide, and is reported.
      }
    }
    const bool isChanged = narrowOutputs() || hadWideEnds || replacer.size() > 0;
    replacer.commit();
    return isChanged;
  }

  std::vector<std::string> runWhereProved(llvm::function_ref<bool(ir::NodeOp)> isUnwanted) {
    auto fits = [&](mlir::Value value) {
      if (!isWide(builder.wire(value)))
        return true;
      const ValueRange range = rangeOfValues(builder.analysis(), builder.extension.file, value);
      return range.low >= INT32_MIN && range.high <= INT32_MAX;
    };
    // A node that only reads the wide type gains nothing from a cast of its own.
    auto isWorthIt = [&](ir::NodeOp node) {
      return llvm::any_of(
                 node.getOutputs(),
                 [&](mlir::Value value) { return builder.wire(value).fact().dependence.onData; }) &&
             (llvm::any_of(node.getOutputs(),
                           [&](mlir::Value value) { return isWide(builder.wire(value)); }) ||
              llvm::any_of(node.getInputs(),
                           [&](mlir::Value value) { return narrowed.contains(value); }));
    };
    std::vector<std::string> labels;
    for (ir::NodeOp node : builder.analysis().nodes) {
      // The ends of a Slice say "no limit" with the ends of int64.
      if (!isWorthIt(node) || !llvm::all_of(node.getOutputs(), fits) ||
          !llvm::all_of(node.getInputs().take_front(node.is("Slice") ? 1 : node.getNumOperands()),
                        fits))
        continue;
      const size_t planned = replacer.size();
      const size_t first = builder.made.size();
      try {
        narrowNode(node);
      } catch (const Conflict &) { // NOLINT(bugprone-empty-catch): it stays wide, and is reported.
      }
      if (llvm::any_of(llvm::drop_begin(builder.made, first), isUnwanted)) {
        replacer.rollBack(planned);
        for (mlir::Value result : node.getOutputs())
          narrowed.erase(result);
      }
      if (replacer.size() > planned)
        labels.push_back(node.getLabel().str());
    }
    replacer.commit();
    return labels;
  }

private:
  bool isWide(Wire wire) const {
    return wire && wire.dtype() == wide && wire.fact().kind == Fact::Tensor && !wire.fact().present;
  }

  mlir::Attribute withNarrowType(mlir::Attribute declaration, Wire wire) const {
    auto old = cast<ir::DeclarationAttr>(declaration);
    auto type = dyn_cast<ir::TensorType>(old.getDeclared());
    return redeclared(old, type ? ir::TensorType::get(type.getContext(),
                                                      static_cast<int32_t>(narrow), type.getDims())
                                : typeOf(wire.fact(), builder.analysis()));
  }

  bool narrowInputs() {
    builder.insertBefore(&graph.getBody()->front());
    auto declarations = llvm::to_vector(graph.getInputs());
    for (auto [argument, declaration] : llvm::zip(graph.getArguments(), declarations)) {
      const Wire input = builder.wire(argument);
      if (!isWide(input))
        continue;
      builder.extension.assume(
          argument, {.dtype = narrow, .shape = input.fact().shape, .dependence = {true}});
      declaration = withNarrowType(declaration, input);
      argument.setType(cast<ir::DeclarationAttr>(declaration).getDeclared());
      const Wire back = input.cast(wide);
      argument.replaceAllUsesExcept(back.value, back.value.getDefiningOp());
      narrowed[back.value] = input;
    }
    graph.setInputsAttr(mlir::ArrayAttr::get(graph.getContext(), declarations));
    return !narrowed.empty();
  }

  bool narrowOutputs() {
    mlir::Operation *yield = graph.getBody()->getTerminator();
    builder.insertBefore(yield);
    const mlir::ArrayAttr before = graph.getOutputs();
    auto declarations = llvm::to_vector(before);
    for (auto [use, declaration] : llvm::zip(yield->getOpOperands(), declarations)) {
      const Wire output = builder.wire(use.get());
      if (!isWide(output))
        continue;
      const Wire result =
          narrowed.contains(output.value) ? narrowed[output.value] : output.cast(narrow);
      use.set(result.value);
      declaration = withNarrowType(declaration, result);
    }
    graph.setOutputsAttr(mlir::ArrayAttr::get(graph.getContext(), declarations));
    return graph.getOutputs() != before;
  }

  ir::TensorAttr converted(ir::TensorAttr tensor) const {
    llvm::Expected<TensorValues> values = builder.extension.file.read(tensor);
    if (!values)
      throw Conflict{llvm::toString(values.takeError())};
    if (auto *integers = std::get_if<std::vector<int64_t>>(&*values)) {
      // The limits of a type stand for the infinities, as in a mask.
      llvm::replace(*integers, INT64_MIN, int64_t{INT32_MIN});
      llvm::replace(*integers, INT64_MAX, int64_t{INT32_MAX});
      if (!llvm::all_of(*integers, llvm::isInt<32>))
        throw Conflict{"has a constant that does not fit"};
    } else {
      // A mask of the lowest number must stay finite, or 0 times it is NaN.
      for (double &real : std::get<std::vector<double>>(*values))
        real = std::isfinite(real) ? std::clamp<double>(real, -FLT_MAX, FLT_MAX) : real;
    }
    return makeTensor(tensor.getContext(), narrow, tensor.getDims().asArrayRef(), *values);
  }

  Wire narrowOf(Wire wire) {
    if (narrowed.contains(wire.value))
      return narrowed[wire.value];
    if (auto constant = wire.value.getDefiningOp<ir::ConstantOp>())
      return narrowed[wire.value] =
                 builder.initializer(converted(constant.getValue()), constant.getTensorName());
    return wire.cast(narrow);
  }

  void narrowNode(ir::NodeOp node) {
    const Schema *schema = node.getCanonicalDomain().empty()
                               ? findSchema("", node.getOpType(), builder.opset)
                               : nullptr;
    // ONNX Runtime has OneHot for few of the types that its schema allows.
    if (!schema || node->getNumRegions() > 0 || node.is("OneHot"))
      return;
    const Wires before = replacer.start(node);
    // Constant integers on their own are axes and shapes, which no device holds.
    llvm::SmallVector<int, 2> variables;
    for (auto [index, input] : llvm::enumerate(before))
      if (isWide(input) && schema->input(index).allows(narrow) &&
          schema->input(index).typeVariable >= 0 &&
          (isReal(wide) || !input.value.getDefiningOp<ir::ConstantOp>()))
        variables.push_back(schema->input(index).typeVariable);
    Wires inputs = before;
    for (auto [index, input] : llvm::enumerate(inputs))
      if (isWide(input) && llvm::is_contained(variables, schema->input(index).typeVariable))
        input = narrowOf(input);

    Attributes changes;
    const NodeView view(replacer.extension, node);
    for (llvm::StringRef name : {"to", "dtype", "stash_type"})
      if (view.intAttr(name, 0) == static_cast<int64_t>(wide))
        changes.emplace_back(name, static_cast<int64_t>(narrow));
    if (node.is("ConstantOfShape") && view.result().dtype == wide)
      changes.emplace_back("value", mlir::Attribute(converted(
                                        cast<ir::TensorAttr>(node.findAttr("value").getValue()))));
    if (variables.empty() && changes.empty())
      return;

    Wires results = builder.copy(node, inputs, changes);
    for (auto [old, result, name] : llvm::zip(node.getOutputs(), results, node.getOutputNames())) {
      builder.name(result, name);
      if (isWide(builder.wire(old)) && result.dtype() == narrow) {
        narrowed[old] = result;
        result = result.cast(wide);
      }
    }
    replacer.replace(node, results);
  }

  Replacer replacer;
  Builder &builder;
  ir::GraphOp graph;
  DType wide, narrow;
  llvm::DenseMap<mlir::Value, Wire> narrowed;
};

} // namespace

bool narrowType(ModelFile &file, ShapeAnalysis &analysis, int64_t opset, DType wide, DType narrow) {
  return Narrower(file, analysis, opset, wide, narrow).run();
}

std::vector<std::string> narrowProved(ModelFile &file, ShapeAnalysis &analysis, int64_t opset,
                                      llvm::function_ref<bool(ir::NodeOp)> isUnwanted) {
  return Narrower(file, analysis, opset, DType::Int64, DType::Int32).runWhereProved(isUnwanted);
}

} // namespace tidy
