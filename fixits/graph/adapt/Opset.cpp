// Converts between opsets. Most changes move a value between an attribute and an input, or add an
// attribute, and the schemas tell those. The changes of meaning are listed here.

#include "fixits/graph/adapt/Adapt.h"
#include "fixits/graph/adapt/Replacer.h"
#include "onnx_import/Authoring.h"
#include "onnx_import/ModelFile.h"
#include "onnx_import/Schema.h"

namespace tidy {
namespace {

class NodeConverter {
public:
  NodeConverter(Replacer &replacer, ir::NodeOp source, int64_t from)
      : builder(replacer.builder), node(replacer.extension, source), inputs(replacer.start(source)),
        type(source.getOpType()), from(from), to(builder.opset) {}

  Wires run(const Schema &before, const Schema &after) {
    if (Wires results = from < to ? raiseSpecially() : lowerSpecially(); !results.empty())
      return results;
    for (const AttributeSchema &attribute : before.attributes)
      if (node.hasAttr(attribute.name) && !hasAttribute(after, attribute.name) &&
          !isChanged(attribute.name))
        moveToInput(attribute, after);
    for (; inputs.size() > after.maxInputs; inputs.pop_back())
      if (inputs.back())
        moveToAttribute(before.input(inputs.size() - 1).name, after);
    return builder.copy(node.source, inputs, changes);
  }

private:
  static bool hasAttribute(const Schema &schema, std::string_view name) {
    return llvm::any_of(schema.attributes,
                        [&](const AttributeSchema &a) { return a.name == name; });
  }

  bool isChanged(llvm::StringRef name) const {
    return llvm::any_of(changes, [&](const Attribute &change) { return change.name == name; });
  }

  bool crosses(int64_t version) const {
    return std::min(from, to) < version && version <= std::max(from, to);
  }

  [[noreturn]] void lacks(llvm::StringRef what) const {
    node.fail("has {}, which opset {} cannot express", what, to);
  }

  void moveToInput(const AttributeSchema &attribute, const Schema &after) {
    const llvm::StringRef name = attribute.name;
    changes.push_back(Attribute::without(name));
    const auto *formal = llvm::find_if(after.inputs, [&](const Formal &input) {
      return (name == "value" ? "constant_value" : name).equals_insensitive(input.name);
    });
    const mlir::Attribute value = node.source.findAttr(name).getValue();
    const auto list = dyn_cast_if_present<mlir::DenseI64ArrayAttr>(value);
    if (formal == after.inputs.end()) {
      const bool isDefault =
          list ? name == "dilations" &&
                     llvm::all_of(list.asArrayRef(), [](int64_t n) { return n == 1; })
          : isa_and_present<mlir::StringAttr>(value)
              ? node.textAttr(name) == llvm::StringRef(attribute.fallback)
              : std::to_string(node.intAttr(name)) == attribute.fallback;
      if (!isDefault)
        lacks(fmt::format("the attribute `{}`", name));
      return;
    }
    const size_t place = formal - after.inputs.begin();
    inputs.resize(std::max(inputs.size(), place + 1));
    inputs[place] = list ? builder.sizes(Shape(list.asArrayRef().begin(), list.asArrayRef().end()))
                    : name == "k" ? builder.sizes(Expr(node.intAttr(name)))
                                  : inputs.front().literal(node.floatAttr(name, 0));
  }

  void moveToAttribute(llvm::StringRef name, const Schema &after) {
    const std::optional<Integers> values = node.integers(inputs.size() - 1);
    if (!values || !hasAttribute(after, name))
      lacks(fmt::format("the input `{}`", name));
    if (!values->empty())
      changes.emplace_back(name, *values);
  }

  Wire noFloats() const { return builder.constant(DType::Float32, 0, std::vector<double>()); }

  Wires raiseSpecially() {
    if (from < 7 || (type == "Scan" && from < 9))
      lacks("a form from before opset 7 or 9");
    if (type == "Scatter")
      return {builder.emit("ScatterElements", inputs, {{"axis", node.intAttr("axis", 0)}})};
    if (type != "Upsample" && type != "Resize")
      return {};
    const std::vector<double> listed = node.floatsAttr("scales");
    const Wire scales =
        node.has(1) ? inputs[1] : builder.constant(DType::Float32, std::ssize(listed), listed);
    // ONNX Runtime's old nearest mode rounds up when it shrinks.
    const auto &known = scales.fact().values;
    const bool grows =
        type == "Upsample" ||
        (known && llvm::all_of(*known, [](const Scalar &s) { return s.number() >= 1.0; }));
    if (!grows && node.textAttr("mode", "nearest") == "nearest")
      lacks("a scale that may be below 1");
    return {builder.emit("Resize", {inputs[0], noFloats(), scales},
                         {{"mode", node.textAttr("mode", "nearest")},
                          {"coordinate_transformation_mode", llvm::StringRef("asymmetric")},
                          {"nearest_mode", llvm::StringRef("floor")}})};
  }

  Wires lowerSpecially() {
    if (((type == "GridSample" || type == "DFT") && crosses(20)) ||
        (type == "GroupNormalization" && crosses(21)) ||
        (type == "Mod" && crosses(28) && node.intAttr("fmod", 0) == 0 &&
         !isIntegral(inputs[0].dtype())) ||
        (crosses(29) && (type == "HammingWindow" || node.textAttr("reduction") == "mean" ||
                         (type == "Gemm" && inputs[0].rank() != 2))) ||
        (type == "RoiAlign" && crosses(16) &&
         node.textAttr("coordinate_transformation_mode") != "output_half_pixel") ||
        (crosses(19) &&
         (node.textAttr("mode") == "wrap" ||
          node.textAttr("coordinate_transformation_mode") == "half_pixel_symmetric")))
      lacks("a meaning");
    if (type == "RoiAlign" && crosses(16))
      changes.push_back(Attribute::without("coordinate_transformation_mode"));
    if (type == "Reshape" && node.intAttr("allowzero", 0) != 0)
      return {inputs[0].reshape(node.resultShape())};
    if (type == "Unsqueeze" && node.in(1).count() == 0)
      return {inputs[0]};
    if (type == "Shape")
      return {lowerShape()};
    if (type == "Dropout" && (!node.has(2) || inputs[2].number() == 0.0) && !node.isUsed(1))
      return {inputs[0]};
    if (node.intAttr("noop_with_empty_axes", 0) != 0 && crosses(type == "ReduceSum" ? 13 : 18)) {
      if (node.has(1) && node.in(1).count() > 0)
        changes.push_back(Attribute::without("noop_with_empty_axes"));
      else if (llvm::is_contained(
                   {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"}, type))
        return {inputs[0]};
    }
    if (node.intAttr("select_last_index", 0) != 0 && crosses(12))
      return {lowerLastIndex()};
    if (type == "Split" && node.hasAttr("num_outputs") && crosses(18))
      return lowerSplit();
    if (type.ends_with("max") && crosses(13))
      return {lowerSoftmax()};
    if (type == "Resize")
      lowerResize();
    if (type == "Pad" && node.has(3) && crosses(18))
      spreadOverAxes();
    return crosses(12) ? lowerIntegerArithmetic() : Wires();
  }

  Wire lowerShape() const {
    const int64_t rank = std::ssize(node.shape(0));
    const int64_t start = node.intAttr("start", 0);
    return inputs[0].apply("Shape").slice(
        0, std::clamp<int64_t>(start < 0 ? start + rank : start, 0, rank),
        node.resultShape().front());
  }

  Wire lowerLastIndex() const {
    const size_t axis = node.axisIn(node.intAttr("axis", 0), inputs[0].rank());
    const Expr last = inputs[0].dim(axis) - 1;
    const Wire reversed = inputs[0].gather(axis, last - builder.iota(last + 1));
    return last -
           builder.copy(node.source, reversed, Attribute::without("select_last_index")).front();
  }

  Wires lowerSplit() const {
    const size_t axis = node.axisIn(node.intAttr("axis", 0), inputs[0].rank());
    Wires parts;
    for (Expr start = 0; parts.size() < node.source.getNumResults();
         start = start + parts.back().dim(axis))
      parts.push_back(inputs[0].slice(axis, start, node.resultShape(parts.size())[axis]));
    return parts;
  }

  /// The old operators work on all axes from `axis` on, which is the same only for the last.
  Wire lowerSoftmax() const {
    Integers order = axesFrom(0, inputs[0].rank());
    std::swap(order[node.axisIn(node.intAttr("axis", -1), order.size())], order.back());
    return builder.copy(node.source, inputs[0].transpose(order), {{"axis", order.size() - 1}})
        .front()
        .transpose(order);
  }

  void lowerResize() {
    const bool hasSizes = node.has(3) && node.in(3).count() != 0;
    inputs.resize(hasSizes ? 4 : 3);
    if (node.hasAttr("axes") && crosses(18)) {
      changes.push_back(Attribute::without("axes"));
      if (node.has(1) && node.in(1).count() != 0)
        lacks("a region for some of its axes");
      Wires scales(inputs[0].rank(), builder.scalar(DType::Float32, 1).reshape({1}));
      for (auto [index, axis] : llvm::enumerate(node.axesIn(*node.intsAttr("axes"), scales.size())))
        scales[axis] = hasSizes ? scales[axis] : inputs[2].element(index).reshape({1});
      inputs.back() = hasSizes ? builder.sizes(node.resultShape()) : concatenate(scales, 0);
    }
    for (Wire &input : inputs)
      input = input || !crosses(13) ? input : noFloats();
  }

  void spreadOverAxes() {
    const std::optional<Integers> axes = node.integers(3);
    const std::optional<Shape> given = node.sizes(1);
    if (!axes || !given)
      lacks("axes that are not constant");
    const size_t rank = inputs[0].rank();
    Shape pads(2 * rank, 0);
    for (auto [index, axis] : llvm::enumerate(node.axesIn(*axes, rank))) {
      pads[axis] = (*given)[index];
      pads[rank + axis] = (*given)[axes->size() + index];
    }
    inputs[1] = builder.sizes(pads);
    inputs.pop_back();
  }

  Wires lowerIntegerArithmetic() {
    if (type == "Pow")
      inputs[1] = inputs[1].cast(inputs[0].dtype());
    if (inputs.empty() || !isIntegral(inputs[0].dtype()) ||
        !(type == "Min" || type == "Max" || type == "Clip"))
      return {};
    Wire result = inputs[0];
    for (auto [index, input] : llvm::drop_begin(llvm::enumerate(inputs)))
      if (input)
        result = type == "Max" || (type == "Clip" && index == 1) ? max(result, input)
                                                                 : min(result, input);
    return {result};
  }

  Builder &builder;
  NodeView node;
  Wires inputs;
  Attributes changes;
  llvm::StringRef type;
  int64_t from, to;
};

} // namespace

bool isNewerThan(ir::NodeOp node, int64_t opset) {
  const Schema *schema =
      node.getCanonicalDomain().empty() ? findSchema("", node.getOpType(), opset) : nullptr;
  return schema && schema->sinceVersion > opset;
}

void convertOpset(ModelFile &file, ShapeAnalysis &analysis, int64_t from, int64_t to) {
  Replacer replacer(file, analysis, to);
  for (ir::NodeOp node : analysis.nodes) {
    const Schema *before =
        node.getCanonicalDomain().empty() ? findSchema("", node.getOpType(), from) : nullptr;
    if (to < from && isNewerThan(node, to))
      throw refusalAt(node, fmt::format("has no equivalent in opset {}", to));
    const bool carriesSequence =
        node->getNumRegions() > 0 && llvm::any_of(node.getOutputs(), [&](mlir::Value value) {
          return analysis.factOf(value)->kind != Fact::Tensor || analysis.factOf(value)->present;
        });
    if (carriesSequence && to < std::min<int64_t>(from, 16))
      throw refusalAt(
          node, fmt::format("gives a sequence or an optional, which it cannot in opset {}", to));
    const Schema *after = before ? findSchema("", node.getOpType(), to) : nullptr;
    if (before == after || (node->getNumRegions() > 0 && std::min(from, to) >= 9) ||
        node.is("Constant") || node.is("Identity") || node.is("If") || node.is("Loop"))
      continue;
    try {
      replacer.replace(node, NodeConverter(replacer, node, from).run(*before, *after));
    } catch (const Conflict &conflict) {
      throw refusalAt(node, conflict.message);
    }
  }
  replacer.commit();
  analysis.graph.walk([&](ir::NodeOp node) {
    if (node.getCanonicalDomain().empty())
      node.setOpsetAttr(mlir::Builder(node.getContext()).getI64IntegerAttr(to));
  });
  declareOpsets(file.model(), to);
}

} // namespace tidy
