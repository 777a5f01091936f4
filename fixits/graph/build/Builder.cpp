#include "fixits/graph/build/Builder.h"

#include "onnx_import/Authoring.h"
#include "onnx_import/Schema.h"

#include "mlir/IR/IRMapping.h"

#include <numeric>

namespace tidy {
namespace {

/// Larger index vectors are computed by the graph, and larger uniform tensors left to it.
constexpr int64_t maxStoredIota = 1 << 16;
constexpr int64_t maxStoredUniform = 1024;

mlir::Attribute attributeValue(const Attribute &attribute, mlir::Builder &builder) {
  return std::visit(
      llvm::makeVisitor(
          [](std::monostate) { return mlir::Attribute(); },
          [&](int64_t number) -> mlir::Attribute { return builder.getI64IntegerAttr(number); },
          [&](double real) -> mlir::Attribute {
            return builder.getF32FloatAttr(static_cast<float>(real));
          },
          [&](llvm::StringRef text) -> mlir::Attribute { return builder.getStringAttr(text); },
          [&](const Integers &list) -> mlir::Attribute {
            return builder.getDenseI64ArrayAttr(list);
          },
          [](mlir::Attribute ready) { return ready; }),
      attribute.value);
}

void placeInRegion(ir::GraphOp graph, mlir::Region &region) {
  mlir::Block &block = region.emplaceBlock();
  graph->moveBefore(&block, block.end());
}

} // namespace

Builder::Builder(Extension &extension, ir::GraphOp root, int64_t opset)
    : extension(extension), opset(opset), ops(root.getBody()->getTerminator()), root(root) {}

bool Builder::isVisible(Wire wire) const {
  return wire && wire.value.getParentRegion()->isAncestor(ops.getInsertionBlock()->getParent());
}

mlir::Value Builder::valueOf(Wire wire) {
  if (!wire && !absent) {
    absent = mlir::OpBuilder::atBlockBegin(root.getBody())
                 .create<ir::UndefinedOp>(root.getLoc(), ops.getNoneType(), "");
    extension.forget(absent);
  }
  return wire ? wire.value : absent;
}

std::string Builder::labelFor(llvm::StringRef type) const {
  ir::NodeOp node = origin;
  return node ? (node.getLabel() + "/" + type).str() : type.str();
}

mlir::ArrayAttr Builder::merge(mlir::ArrayAttr existing, llvm::ArrayRef<Attribute> changes) {
  if (changes.empty())
    return existing;
  llvm::SmallVector<mlir::Attribute> merged(existing ? existing.getValue()
                                                     : llvm::ArrayRef<mlir::Attribute>());
  for (const Attribute &change : changes) {
    llvm::erase_if(merged, [&](mlir::Attribute old) {
      const mlir::StringAttr name = cast<ir::NodeAttr>(old).getName();
      return name && name == change.name;
    });
    if (mlir::Attribute value = attributeValue(change, ops))
      merged.push_back(makeAttribute(change.name, value));
  }
  return ops.getArrayAttr(merged);
}

ir::NodeOp Builder::create(mlir::StringAttr type, llvm::ArrayRef<Wire> inputs,
                           mlir::ArrayAttr attributes, size_t outputs, size_t regions) {
  mlir::OperationState state(root.getLoc(), ir::NodeOp::getOperationName());

  for (Wire input : inputs)
    state.addOperands(valueOf(input));
  state.types.assign(outputs, ops.getNoneType());
  for (size_t region = 0; region < regions; ++region)
    state.addRegion();
  auto node = cast<ir::NodeOp>(ops.create(state));
  ir::NodeOp::Properties &properties = node.getProperties();
  properties.opType = type;
  properties.opset = ops.getI64IntegerAttr(opset);
  properties.attrs = attributes;
  properties.nodeName = labelFor(type);
  properties.outputNames.assign(outputs, properties.nodeName + "_output");
  properties.rest = origin ? origin.getRestAttr() : nullptr;
  unnamed.insert_range(node.getOutputs());
  made.push_back(node);
  return node;
}

Wires Builder::inferred(ir::NodeOp node) {
  extension.infer(node);
  Wires results;
  for (mlir::Value result : node.getOutputs()) {
    const Wire folded = constantFrom(*analysis().factOf(result));
    results.push_back(folded ? folded : wire(result));
  }
  return results;
}

Wire Builder::emit(llvm::StringRef type, llvm::ArrayRef<Wire> inputs,
                   llvm::ArrayRef<Attribute> attributes) {
  return emitMany(type, inputs, attributes, 1).front();
}

Wires Builder::emitMany(llvm::StringRef type, llvm::ArrayRef<Wire> inputs,
                        llvm::ArrayRef<Attribute> attributes, size_t outputs) {
  const Schema *schema = findSchema("", type, opset);
  if (!schema || schema->sinceVersion > opset)
    throw Conflict{fmt::format("would need {}, which opset {} lacks", type, opset)};
  const mlir::StringAttr typeName = ops.getStringAttr(type);
  const mlir::ArrayAttr merged = merge(nullptr, attributes);
  llvm::SmallVector<const void *, 6> key = {typeName.getAsOpaquePointer(),
                                            merged.getAsOpaquePointer()};
  for (Wire input : inputs)
    key.push_back(input.value.getAsOpaquePointer());
  Wires &known = emitted[key];
  if (known.size() != outputs || !isVisible(known.front()))
    known = inferred(create(typeName, inputs, merged, outputs));
  return known;
}

void Builder::unmake(size_t count) {
  forgetShared();
  for (; made.size() > count; made.pop_back()) {
    made.back()->walk([&](mlir::Operation *op) {
      for (mlir::Value result : op->getResults()) {
        extension.forget(result);
        unnamed.erase(result);
      }
    });
    made.back().erase();
  }
}

void Builder::clone(ir::NodeOp source, mlir::IRMapping &mapping) {
  auto node = cast<ir::NodeOp>(ops.clone(*source, mapping));
  made.push_back(node);
  for (auto [old, result] : llvm::zip(source.getOutputs(), inferred(node)))
    mapping.map(old, result.value);
}

Wire Builder::identity(Wire wire) {
  const mlir::Value value = create(ops.getStringAttr("Identity"), wire, nullptr, 1).getResult(0);
  extension.assume(value, wire.fact());
  return {*this, value};
}

ir::NodeOp Builder::createCopy(ir::NodeOp source, llvm::ArrayRef<Wire> inputs,
                               llvm::ArrayRef<Attribute> changes, size_t outputs) {
  while (inputs.size() > source.getNumOperands() && !inputs.back())
    inputs = inputs.drop_back();
  ir::NodeOp node = create(source.getOpTypeAttr(), inputs, merge(source.getAttrsAttr(), changes),
                           outputs, source->getNumRegions());
  ir::NodeOp::Properties &properties = node.getProperties();
  if (!source.getCanonicalDomain().empty()) {
    properties.domain = source.getDomainAttr();
    properties.opset = source.getOpsetAttr();
  }
  properties.overload = source.getOverloadAttr();
  if (source.getRestAttr())
    properties.rest = source.getRestAttr();
  if (source == origin)
    properties.nodeName = source.getNodeName();
  if (source->getNumRegions() == 0)
    for (auto [name, old] : llvm::zip(properties.outputNames, source.getOutputNames()))
      name = old.empty() ? "" : name;
  return node;
}

Wires Builder::copy(ir::NodeOp source, llvm::ArrayRef<Wire> inputs,
                    llvm::ArrayRef<Attribute> changes) {
  return inferred(createCopy(source, inputs, changes, source.getNumResults()));
}

Wires Builder::copyAs(ir::NodeOp source, llvm::ArrayRef<Wire> inputs, llvm::ArrayRef<Fact> results,
                      llvm::ArrayRef<Subgraph> subgraphs, llvm::ArrayRef<Attribute> changes) {
  ir::NodeOp node = createCopy(source, inputs, changes, results.size());
  for (const Subgraph &given : subgraphs)
    placeInRegion(
        given.graph,
        node->getRegion(
            cast<mlir::IntegerAttr>(source.findAttr(given.attribute).getValue()).getInt()));
  mlir::IRMapping mapping;
  for (auto [region, original] : llvm::zip(node->getRegions(), source->getRegions()))
    if (region.empty())
      original.cloneInto(&region, mapping);
  for (mlir::Value cloned : llvm::make_second_range(mapping.getValueMap()))
    extension.forget(cloned);
  Wires wires;
  for (auto [result, fact] : llvm::zip(node.getOutputs(), results)) {
    extension.assume(result, fact);
    wires.push_back(wire(result));
  }
  return wires;
}

ir::GraphOp Builder::subgraph(llvm::ArrayRef<Fact> arguments,
                              llvm::function_ref<Wires(llvm::ArrayRef<Wire>)> fill) {
  const std::string name = labelFor(fmt::format("body{}", ++subgraphCount));
  const mlir::ArrayAttr none = ops.getArrayAttr({});
  // Until a node takes it, the graph lies among the nodes, where it goes with the dead ones.
  auto graph = ops.create<ir::GraphOp>(root.getLoc(), none, none, none, none,
                                       restOfGraphNamed(root.getContext(), name));
  const mlir::OpBuilder::InsertionGuard guard(ops);
  mlir::Block *body = ops.createBlock(&graph.getContents());
  auto declare = [&](llvm::StringRef tensor, const Fact &fact) {
    return ir::DeclarationAttr::get(root.getContext(), ops.getStringAttr(tensor),
                                    typeOf(fact, analysis()), nullptr);
  };
  llvm::SmallVector<mlir::Attribute> names;
  llvm::SmallVector<mlir::Attribute> declarations;
  Wires wires;
  for (const Fact &fact : arguments) {
    const std::string argument = fmt::format("{}_input{}", name, wires.size());
    names.push_back(ops.getStringAttr(argument));
    declarations.push_back(declare(argument, fact));
    wires.emplace_back(*this, body->addArgument(ops.getNoneType(), root.getLoc()));
    extension.assume(wires.back().value,
                     {.dtype = fact.dtype, .shape = fact.shape, .dependence = {.onData = true}});
  }
  graph.setArgNamesAttr(ops.getArrayAttr(names));
  graph.setInputsAttr(ops.getArrayAttr(declarations));

  declarations.clear();
  llvm::SmallVector<mlir::Value> yielded;
  for (Wire result : fill(wires)) {
    // Each output of a subgraph must be the result of a node of its own.
    mlir::Value value = result.value;
    if (!value.getDefiningOp<ir::NodeOp>() || value.getParentBlock() != body ||
        llvm::is_contained(yielded, value))
      value = identity(result).value;
    yielded.push_back(value);
    declarations.push_back(declare("", result.fact()));
  }
  graph.setOutputsAttr(ops.getArrayAttr(declarations));
  ops.create<ir::YieldOp>(root.getLoc(), yielded);
  return graph;
}

Wires Builder::emitLoop(Expr trips, llvm::ArrayRef<Wire> state,
                        llvm::function_ref<Wires(Wire, llvm::ArrayRef<Wire>)> body) {
  Wires inputs = {size(trips), scalar(DType::Bool, 1)};
  llvm::append_range(inputs, state);
  auto facts = llvm::map_to_vector(inputs, [](Wire input) { return input.fact(); });
  ir::GraphOp graph = subgraph(facts, [&](llvm::ArrayRef<Wire> arguments) {
    Wires results = body(arguments[0], arguments.drop_front(2));
    results.insert(results.begin(), scalar(DType::Bool, 1));
    return results;
  });

  const mlir::ArrayAttr attributes = ops.getArrayAttr(
      ir::NodeAttr::get(root.getContext(), ops.getStringAttr("body"), ir::graphAttributeKind,
                        ops.getI64IntegerAttr(0), nullptr, nullptr));
  ir::NodeOp loop =
      create(ops.getStringAttr("Loop"), inputs, attributes, graph.getYielded().size() - 1, 1);
  placeInRegion(graph, loop->getRegion(0));
  Wires results;
  for (auto [result, last] : llvm::zip(loop.getOutputs(), graph.getYielded().drop_front())) {
    Shape shape = wire(last).shape();
    if (results.size() >= state.size())
      shape.insert(shape.begin(), trips);
    extension.assume(result,
                     {.dtype = wire(last).dtype(), .shape = shape, .dependence = {.onData = true}});
    results.push_back(wire(result));
  }
  return results;
}

Wire Builder::initializer(ir::TensorAttr tensor, llvm::StringRef name) {
  mlir::Value &known = initializers[tensor];
  if (!known) {
    known = mlir::OpBuilder(root.getBody()->getTerminator())
                .create<ir::ConstantOp>(root.getLoc(), ops.getNoneType(), name, tensor);
    extension.infer(known.getDefiningOp());
  }
  return wire(known);
}

Wire Builder::constant(DType dtype, llvm::ArrayRef<int64_t> dims, const TensorValues &values) {
  if (!isIntegral(dtype) && !isReal(dtype))
    throw Conflict{fmt::format("would need a constant of type {}", nameOf(dtype))};
  return initializer(makeTensor(root.getContext(), dtype, dims, values), labelFor("constant"));
}

Wire Builder::constantFrom(const Fact &fact) {
  const std::optional<int64_t> count = fact.count();
  if (!count || !fact.values || fact.kind != Fact::Tensor || fact.present ||
      (fact.values->size() == 1 && *count > maxStoredUniform))
    return {};
  auto collect = [&](auto elements, auto numberOf) {
    for (const Scalar &element : *fact.values) {
      const auto number = numberOf(element);
      if (!number)
        return Wire();
      elements.push_back(*number);
    }
    const auto uniform = elements.front();
    elements.resize(*count, uniform);
    return constant(fact.dtype, *constantsOf(*fact.shape), elements);
  };
  if (isIntegral(fact.dtype))
    return collect(std::vector<int64_t>(), [](const Scalar &s) { return s.integer().constant(); });
  return isReal(fact.dtype) ? collect(std::vector<double>(), std::mem_fn(&Scalar::number)) : Wire();
}

Wire Builder::sizes(llvm::ArrayRef<Expr> exprs) {
  if (std::optional<Integers> numbers = constantsOf(exprs))
    return constant(DType::Int64, std::ssize(exprs), std::vector(numbers->begin(), numbers->end()));
  return concatenate(llvm::map_to_vector(exprs, [&](Expr expr) { return size(expr).reshape({1}); }),
                     0);
}

Wire Builder::iota(Expr count) {
  if (!count.isValid() || provablyAtMost(count, -1))
    throw Conflict{"has a size that is negative or overflows"};
  if (!count.isConstant() || count.offset > maxStoredIota)
    return shaped(emit("Range", {size(0), size(count), size(1)}), {count});
  std::vector<int64_t> indices(count.offset);
  std::iota(indices.begin(), indices.end(), 0);
  return constant(DType::Int64, count.offset, indices);
}

Wire Builder::shaped(Wire wire, const Shape &shape) {
  if (wire.fact().shape == shape)
    return wire;
  if (wire.fact().count() && constantsOf(shape))
    throw Conflict{
        fmt::format("would give {} in place of {}", textOf(wire.shape()), textOf(shape))};
  extension.assume(wire.value,
                   {.dtype = wire.dtype(), .shape = shape, .dependence = wire.fact().dependence});
  return wire;
}

void Builder::name(Wire wire, llvm::StringRef name) {
  if (!name.empty() && unnamed.erase(wire.value))
    wire.value.getDefiningOp<ir::NodeOp>()
        .getProperties()
        .outputNames[cast<mlir::OpResult>(wire.value).getResultNumber()] = name;
}

mlir::Type typeOf(const Fact &fact, const ShapeAnalysis &analysis) {
  mlir::Builder builder(ir::GraphOp(analysis.graph).getContext());
  if (fact.kind != Fact::Tensor || fact.present || fact.dtype == DType::Unknown)
    return builder.getNoneType();
  llvm::SmallVector<mlir::Attribute> dims;
  for (Expr size : fact.shape.value_or(Shape())) {
    auto dimension = llvm::find_if(analysis.dimensions, [&](const InputDimension &known) {
      return known.cause && known.size == size && !known.name.empty();
    });
    if (size.isConstant())
      dims.push_back(builder.getI64IntegerAttr(size.offset));
    else if (dimension != analysis.dimensions.end())
      dims.push_back(builder.getStringAttr(dimension->name));
    else if (analysis.symbols.isExpressible(size))
      dims.push_back(builder.getStringAttr(size.str()));
    else
      dims.push_back(builder.getUnitAttr());
  }
  return ir::TensorType::get(builder.getContext(), static_cast<int32_t>(fact.dtype),
                             fact.shape ? builder.getArrayAttr(dims) : nullptr);
}

} // namespace tidy
