#include "fixits/graph/verify/Magnitudes.h"

#include "fixits/graph/adapt/Adapt.h"
#include "fixits/graph/build/Builder.h"
#include "fixits/graph/build/Finish.h"
#include "fixits/graph/verify/Comparable.h"
#include "fixits/graph/verify/Comparison.h"
#include "onnx_import/Authoring.h"
#include "onnx_import/ModelFile.h"

namespace tidy {
namespace {

constexpr llvm::StringRef magnitudesOutput = "tensor-tidy/magnitudes";

class Gauge {
public:
  struct Reading {
    std::string tensor;
    bool isRealPartKnown;
  };

  Gauge(ModelFile &file, ShapeAnalysis &analysis, int64_t opset, const RealShapes &realShapes)
      : extension(file, analysis), builder(extension, analysis.graph, opset), analysis(analysis),
        realShapes(realShapes) {}

  /// Leaves the model one output, with two numbers for each reading: the real part, and the whole.
  std::vector<Reading> attach() {
    ir::GraphOp graph = analysis.graph;
    builder.insertBefore(&graph.getBody()->front());
    for (mlir::Value input : graph.getArguments())
      measure(input);
    for (ir::NodeOp node : analysis.nodes) {
      if (node->getParentOp() != graph)
        continue;
      builder.insertBefore(node->getNextNode());
      for (mlir::Value result : node.getOutputs())
        measure(result);
    }
    if (readings.empty())
      return {};
    builder.insertBefore(graph.getBody()->getTerminator());
    const Wire all = builder.identity(concatenate(numbers, 0));
    mlir::Builder attributes(graph.getContext());
    graph.getBody()->getTerminator()->setOperands(all.value);
    graph.setOutputsAttr(attributes.getArrayAttr(
        ir::DeclarationAttr::get(graph.getContext(), attributes.getStringAttr(magnitudesOutput),
                                 typeOf(all.fact(), analysis), nullptr)));
    removeDeadNodes(graph);
    nameAndDeclare(graph, analysis);
    return readings;
  }

private:
  Wire largestIn(Wire sizes) {
    Wire flat = builder.emit("Reshape", {sizes, builder.sizes(Expr(-1))});
    if (sizes.fact().count().value_or(0) == 0)
      flat = concatenate({flat, sizes.literal(0).reshape({1})}, 0);
    return flat.reduce("ReduceMax", 0, true);
  }

  void measure(mlir::Value value) {
    const Fact *fact = analysis.factOf(value);
    if (value.use_empty() || !fact || fact->kind != Fact::Tensor || fact->present ||
        fact->dtype != DType::Float32 || !fact->dependence.onData || fact->count() == 0)
      return;
    const auto readers =
        llvm::map_to_vector(value.getUses(), [](mlir::OpOperand &use) { return &use; });
    const Wire tensor = builder.wire(value);
    const Wire sizes = tensor.apply("Abs");
    const Wire finite = where(sizes < static_cast<double>(INFINITY), sizes, 0);
    const Wire whole = largestIn(finite);

    const auto real = realShapes.find(ir::nameOf(value));
    const bool isKnown =
        real != realShapes.end() && fact->shape && fact->shape->size() == real->second.size();
    Wire part = finite;
    for (size_t axis = 0; isKnown && axis < real->second.size(); ++axis)
      if (const Expr room = (*fact->shape)[axis];
          room.isConstant() && room.offset > real->second[axis])
        part = part.slice(axis, 0, real->second[axis]);
    const Wire inPart = part.fact().count() == 0 ? whole * 0 : largestIn(part);
    readings.push_back({ir::nameOf(value).str(), isKnown});
    numbers.append({inPart, whole});

    // The runtime may put off every reduction until the end, and hold all the tensors until then.
    // So the readers wait for it: they get the tensor less a 0 that is made from the result.
    const Wire same = tensor - ((inPart - inPart) * whole).reshape({});
    for (mlir::OpOperand *reader : readers)
      reader->set(same.value);
  }

  Extension extension;
  Builder builder;
  ShapeAnalysis &analysis;
  const RealShapes &realShapes;
  std::vector<Reading> readings;
  Wires numbers;
};

} // namespace

llvm::Expected<Magnitudes> measureMagnitudes(const std::string &modelPath, const Arrays &inputs,
                                             const RealShapes &realShapes, PendingFile &scratch,
                                             size_t scratchNumber) try {
  llvm::Expected<Analysed> copy = Analysed::open(modelPath, {}, Rigour::Exact);
  if (!copy)
    return copy.takeError();
  ModelFile &file = *copy->file;
  int64_t opset = importedOpset(file.model());
  if (opset < oldestWorkingOpset) {
    convertOpset(file, *copy->analysis, std::exchange(opset, oldestWorkingOpset),
                 oldestWorkingOpset);
    if (llvm::Error error =
            ShapeAnalysis::run(file, copy->pins, Rigour::Exact).moveInto(copy->analysis))
      return error;
  }
  const std::vector<Gauge::Reading> readings =
      Gauge(file, *copy->analysis, opset, realShapes).attach();
  Magnitudes magnitudes;
  if (readings.empty())
    return magnitudes;
  declareOpsets(file.model(), opset);
  makeComparable(file);
  llvm::Expected<std::string> path = scratch.writeScratch(file, scratchNumber);
  if (!path)
    return path.takeError();
  llvm::Expected<Arrays> outputs = Runtime(*path).run(inputs);
  if (!outputs)
    return makeError("{}", runtimeFailure("", llvm::toString(outputs.takeError())).text());
  const Array &numbers = outputs->at(magnitudesOutput.str());
  for (auto [index, reading] : llvm::enumerate(readings))
    magnitudes.tensors[reading.tensor] = {numbers.at(2 * index), numbers.at(2 * index + 1),
                                          reading.isRealPartKnown};
  return magnitudes;
} catch (const Refusal &refusal) {
  return makeError("{}", refusal.text());
} catch (const Conflict &conflict) {
  return makeError("the model {}", conflict.message);
}

} // namespace tidy
