// Each node is given narrow inputs if its schema allows, and its results are cast back for those
// that stay wide. The casts between two narrow nodes then have no reader, and go.

#include "fixits/graph/adapt/Adapt.h"
#include "fixits/graph/adapt/Replacer.h"
#include "onnx_import/Authoring.h"
#include "onnx_import/Schema.h"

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

} // namespace tidy
