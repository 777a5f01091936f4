#include "pt2_import/Importer.h"

#include "graph_ir/DType.h"
#include "lint/support/Text.h"
#include "pt2_import/Formulas.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace tidy {
namespace {

using Names = llvm::SmallVector<llvm::StringRef, 2>;
using Values = llvm::SmallVector<mlir::Value, 4>;

constexpr int maxRecordedRank = 128;

struct Malformed {
  std::string message;
};

/// A type that has no name here keeps the archive's number, with 1000 added.
int32_t elementCodeOf(int32_t scalarType) {
  constexpr auto names = std::to_array<std::pair<int32_t, llvm::StringRef>>(
      {{1, "uint8"},           {2, "int8"},          {3, "int16"},       {4, "int32"},
       {5, "int64"},           {6, "float16"},       {7, "float32"},     {8, "float64"},
       {10, "complex64"},      {11, "complex128"},   {12, "bool"},       {13, "bfloat16"},
       {28, "uint16"},         {29, "float8e4m3fn"}, {30, "float8e5m2"}, {31, "float8e4m3fnuz"},
       {32, "float8e5m2fnuz"}, {33, "float8e8m0"},   {34, "uint32"},     {35, "uint64"}});
  for (const auto &[number, name] : names)
    for (int32_t code = 1; number == scalarType && dtypeFromCode(code) != DType::Unknown; ++code)
      if (nameOf(dtypeFromCode(code)) == name)
        return code;
  return 1000 + std::clamp(scalarType, 0, 999);
}

/// Exporters write the ends of `int64_t`, and numbers near them, for "no limit".
int64_t clampedInteger(double value) {
  return value > -0x1p62 && value < 0x1p62 ? static_cast<int64_t>(value)
         : value < 0                       ? INT64_MIN
                                           : INT64_MAX;
}

/// One name for each element of an argument, which is empty for a constant.
void addNames(const pt2::Argument &argument, Names &names) {
  if (argument.single_case() != pt2::Argument::SINGLE_NOT_SET) {
    names.emplace_back();
    for (const std::string *name :
         {&argument.as_tensor().name(), &argument.as_optional_tensor().as_tensor().name(),
          &argument.as_sym_int().as_name(), &argument.as_sym_bool().as_name(),
          &argument.as_sym_float().as_name()})
      if (!name->empty())
        names.back() = *name;
  }
  names.append(argument.as_ints_size(), "");
  for (const pt2::Named &tensor : argument.as_tensors())
    names.push_back(tensor.name());
  for (const pt2::OptionalTensor &optional : argument.as_optional_tensors())
    names.push_back(optional.as_tensor().name());
  for (const google::protobuf::ListValue &list : argument.as_nested_tensors())
    for (const google::protobuf::Value &tensor : list.values())
      if (const auto &fields = tensor.struct_value().fields(); fields.contains("name"))
        names.push_back(fields.at("name").string_value());
  for (const auto *list :
       {&argument.as_sym_ints(), &argument.as_sym_bools(), &argument.as_sym_floats()})
    for (const pt2::NumberReference &number : *list)
      names.push_back(number.as_name());
  // A map's order differs from run to run.
  const size_t ordered = names.size();
  for (const auto &[key, item] : argument.as_string_to_argument())
    addNames(item, names);
  llvm::sort(llvm::drop_begin(names, ordered));
}

Names namesIn(const google::protobuf::RepeatedPtrField<pt2::Argument> &arguments) {
  Names names;
  for (const pt2::Argument &argument : arguments)
    addNames(argument, names);
  return names;
}

struct OperatorName {
  llvm::StringRef domain, name, overload;
};

/// `torch.ops.aten.add.Tensor`, or a function of Python's numbers such as `_operator.ge`.
OperatorName operatorOf(const pt2::Node &node) {
  llvm::StringRef target = node.target();
  // These only say how the operator that they are given is called.
  if (isAmongWords(target.rsplit('.').second,
                   "auto_functionalized auto_functionalized_v2 out_dtype with_effects"))
    for (const pt2::Node::Input &input : node.inputs())
      if (input.arg().has_as_operator())
        target = input.arg().as_operator();
  const bool isOperator = target.consume_front("torch.ops.");
  const auto [domain, rest] = target.split('.');
  if (domain.empty() || rest.empty())
    throw Malformed{fmt::format("`{}` is not the name of an operator", node.target())};
  const auto [name, overload] = rest.split('.');
  return {!isOperator && isAmongWords(domain, "_operator math torch") ? ir::pythonDomain : domain,
          name, overload};
}

/// A graph of the archive, with the values that its names stand for. No graph sees another's names.
struct Scope {
  const pt2::Graph &graph;
  llvm::StringRef name;
  llvm::StringMap<mlir::Value> values;
};

/// A subgraph of a node, and the outer values that its last inputs stand for.
struct Body {
  llvm::StringRef role;
  const pt2::Subgraph *subgraph;
  Values captured;
};

class ProgramImporter {
public:
  explicit ProgramImporter(mlir::MLIRContext &context)
      : builder(&context), nowhere(builder.getUnknownLoc()), none(builder.getArrayAttr({})) {}

  mlir::OwningOpRef<ir::ModelOp> run(const pt2::Program &program) {
    mlir::OwningOpRef<ir::ModelOp> model = builder.create<ir::ModelOp>(nowhere, nullptr);
    builder.createBlock(&model->getContents());
    const pt2::Graph &main = program.graph_module().graph();
    Scope scope{main};
    for (const auto &[name, meta] : main.tensor_values())
      takenNames.insert(name);
    for (const auto *numbers :
         {&main.sym_int_values(), &main.sym_bool_values(), &main.sym_float_values()})
      for (const auto &[name, value] : *numbers)
        takenNames.insert(name);
    mainScope = &scope;

    ir::GraphOp graph = beginGraph();
    absent = builder.create<ir::UndefinedOp>(nowhere, builder.getNoneType(), "");
    for (const pt2::InputSpec &spec : program.graph_module().signature().input_specs())
      for (const auto *stored : {&spec.parameter(), &spec.buffer(), &spec.tensor_constant()})
        if (stored->has_arg())
          addStored(stored->arg().name(), spec.has_parameter(), scope);
    fillGraph(graph, scope);
    attachSymbols(program, graph);
    return model;
  }

private:
  ir::GraphOp beginGraph() {
    auto graph = builder.create<ir::GraphOp>(nowhere, none, none, none, none, nullptr);
    builder.createBlock(&graph.getContents());
    return graph;
  }

  /// The inputs that the scope has no value for become the graph's arguments.
  void fillGraph(ir::GraphOp graph, Scope &scope) {
    llvm::SmallVector<mlir::Attribute> argumentNames;
    for (llvm::StringRef name : namesIn(scope.graph.inputs()))
      if (!name.empty() && !scope.values.contains(name)) {
        scope.values[name] = graph.getBody()->addArgument(typeOf(name, scope), nowhere);
        argumentNames.push_back(builder.getStringAttr(uniqueName(name, scope)));
      }
    graph.setArgNamesAttr(builder.getArrayAttr(argumentNames));
    builder.create<ir::YieldOp>(nowhere, withoutAbsent(addNodes(scope)));
  }

  /// Returns the graph's outputs.
  Values addNodes(Scope &scope) {
    for (const pt2::Node &node : scope.graph.nodes())
      addNode(node, scope);
    return valuesOf(namesIn(scope.graph.outputs()), scope);
  }

  void addStored(llvm::StringRef name, bool isParameter, Scope &scope) {
    const auto type = dyn_cast<ir::TensorType>(typeOf(name, scope));
    if (!type || !type.getDims())
      return;
    llvm::SmallVector<int64_t> sizes;
    for (mlir::Attribute size : type.getDims()) {
      // A tensor whose size may vary is as good as an input.
      if (!isa<mlir::IntegerAttr>(size))
        return;
      sizes.push_back(cast<mlir::IntegerAttr>(size).getInt());
    }
    const auto tensor = ir::TensorAttr::get(builder.getContext(), type.getElementCode(),
                                            builder.getDenseI64ArrayAttr(sizes), false, nullptr,
                                            builder.getStringAttr(""));
    auto stored = builder.create<ir::ConstantOp>(nowhere, type, name, tensor);
    if (!isParameter)
      stored->setDiscardableAttr(ir::untrainedMark, builder.getUnitAttr());
    scope.values[name] = stored;
  }

  void addNode(const pt2::Node &node, Scope &scope) {
    const OperatorName op = operatorOf(node);
    llvm::SmallVector<mlir::Attribute> attributes;
    llvm::SmallVector<Body, 2> bodies;
    // Of the arguments after the last graph, or of them all.
    llvm::SmallVector<Values, 3> groups;
    Values operands;
    for (const pt2::Node::Input &input : node.inputs()) {
      if (input.arg().has_as_graph()) {
        bodies.push_back({"body", &input.arg().as_graph()});
        groups.clear();
        continue;
      }
      Names names;
      addNames(input.arg(), names);
      operands.append(withoutAbsent(groups.emplace_back(valuesOf(names, scope))));
      if (const ir::NodeAttr attribute = attributeOf(input))
        attributes.push_back(attribute);
    }
    if (op.domain == ir::higherOrderDomain) {
      if (bodies.size() == 1 && inlineWrapper(op.name, node, *bodies[0].subgraph, operands, scope))
        return;
      shapeControlFlow(op.name, groups, bodies, operands, attributes);
    }
    // With the sizes last, each tensor has its place whether or not those are constants.
    if (bodies.empty())
      std::ranges::stable_partition(
          operands, [](mlir::Value value) { return isa<ir::TensorType>(value.getType()); });
    for (auto [region, body] : llvm::enumerate(bodies))
      attributes.push_back(attribute(body.role, ir::graphAttributeKind,
                                     builder.getI64IntegerAttr(static_cast<int64_t>(region))));

    Names results = namesIn(node.outputs());
    llvm::erase(results, "");
    ir::NodeOp made = makeNode(node, op, results, operands, attributes, bodies.size(), scope);
    for (auto [region, body] : llvm::zip(made.getSubgraphs(), bodies))
      addBody(region, body);
    for (auto [name, value] : llvm::zip(results, made.getOutputs()))
      scope.values[name] = value;
  }

  ir::NodeOp makeNode(const pt2::Node &node, const OperatorName &op, const Names &results,
                      const Values &operands, llvm::ArrayRef<mlir::Attribute> attributes,
                      size_t regions, const Scope &scope) {
    mlir::OperationState state(nowhere, ir::NodeOp::getOperationName());
    auto &properties = state.getOrAddProperties<ir::NodeOp::Properties>();
    properties.opType = builder.getStringAttr(op.name);
    properties.domain = builder.getStringAttr(op.domain);
    properties.overload = builder.getStringAttr(op.overload);
    properties.opset = builder.getI64IntegerAttr(0);
    properties.attrs = builder.getArrayAttr(attributes);
    if (!node.name().empty() && !llvm::is_contained(results, llvm::StringRef(node.name())))
      properties.nodeName = uniqueName(node.name(), scope);
    for (llvm::StringRef name : results) {
      properties.outputNames.push_back(uniqueName(name, scope));
      state.addTypes(typeOf(name, scope));
    }
    state.addOperands(operands);
    while (state.regions.size() < regions)
      state.addRegion();
    mlir::Operation *made = builder.create(state);
    made->setDiscardableAttr(ir::traceMark, builder.getStringAttr(node.metadata().stack_trace()));
    // "key,path,class" for each module, from the outside in.
    const llvm::StringRef modules = node.metadata().nn_module_stack();
    const llvm::StringRef innermost = modules.substr(modules.rfind(';') + 1);
    made->setDiscardableAttr(ir::moduleMark,
                             builder.getStringAttr(innermost.split(',').second.rsplit(',').first));
    return cast<ir::NodeOp>(made);
  }

  /// `no_grad`, `autocast` and the like run their graph once, and their effect is in its types.
  bool inlineWrapper(llvm::StringRef op, const pt2::Node &node, const pt2::Subgraph &subgraph,
                     const Values &operands, Scope &scope) {
    Names inputs = namesIn(subgraph.graph().inputs());
    llvm::erase(inputs, "");
    const Names results = namesIn(node.outputs());
    const size_t given = namesIn(subgraph.graph().outputs()).size();
    if (!isAmongWords(op, "hints_wrapper invoke_subgraph strict_mode tag_activation_checkpoint "
                          "wrap wrap_with_autocast wrap_with_set_grad_enabled") ||
        inputs.size() != operands.size() ||
        llvm::any_of(llvm::drop_begin(results, std::min(given, results.size())),
                     [](llvm::StringRef name) { return !name.empty(); }))
      return false;
    Scope inner{subgraph.graph(), subgraph.name()};
    for (auto [name, value] : llvm::zip(inputs, operands))
      inner.values[name] = value;
    const Values outputs = addNodes(inner);
    for (auto [name, value] : llvm::zip(results, outputs))
      scope.values[name] = value;
    return true;
  }

  /// The last argument of each of these lists what its graphs close over. In the IR they read those
  /// values directly, so that a weight is still seen to be one.
  void shapeControlFlow(llvm::StringRef op, llvm::ArrayRef<Values> groups,
                        llvm::MutableArrayRef<Body> bodies, Values &operands,
                        llvm::SmallVectorImpl<mlir::Attribute> &attributes) {
    const bool isBranch = op == "cond" && bodies.size() == 2 && groups.size() == 1 &&
                          operands.size() == withoutAbsent(groups[0]).size() + 1;
    const bool isWhile = op == "while_loop" && bodies.size() == 2 && groups.size() == 2;
    const bool isOverAxis = bodies.size() == 1 && groups.size() == (op == "scan" ? 3 : 2) &&
                            (op == "scan" || op == "map_impl") &&
                            !withoutAbsent(groups.drop_back().back()).empty();
    if (!isBranch && !isWhile && !isOverAxis)
      return;
    for (Body &body : bodies)
      body.captured = groups.back();
    operands.pop_back_n(withoutAbsent(groups.back()).size());
    if (isOverAxis)
      attributes.push_back(
          attribute("scanned", intKind, builder.getI64IntegerAttr(std::ssize(operands) - 1)));
    else
      std::tie(bodies[0].role, bodies[1].role) =
          isBranch ? std::pair("then_branch", "else_branch") : std::pair("condition", "body");
  }

  void addBody(mlir::Region &region, const Body &body) {
    const mlir::OpBuilder::InsertionGuard guard(builder);
    builder.createBlock(&region);
    Scope inner{body.subgraph->graph(), body.subgraph->name()};
    const Names inputs = namesIn(inner.graph.inputs());
    for (auto [name, value] : llvm::zip(llvm::reverse(inputs), llvm::reverse(body.captured)))
      if (value != absent)
        inner.values[name] = value;
    fillGraph(beginGraph(), inner);
  }

  Values valuesOf(const Names &names, const Scope &scope) const {
    Values values;
    for (llvm::StringRef name : names)
      if (!values.emplace_back(name.empty() ? absent : scope.values.lookup(name)))
        throw Malformed{fmt::format("`{}` is read before anything defines it", name)};
    return values;
  }

  Values withoutAbsent(Values values) const {
    llvm::erase(values, absent);
    return values;
  }

  /// Names repeat across graphs, and those of the main graph are the ones to keep.
  std::string uniqueName(llvm::StringRef name, const Scope &scope) {
    if (takenNames.insert(name).second || &scope == mainScope)
      return name.str();
    std::string unique = fmt::format("{}.{}", scope.name, name);
    while (!takenNames.insert(unique).second)
      unique = fmt::format("{}.{}_{}", scope.name, name, ++renamings);
    return unique;
  }

  mlir::Attribute sizeOf(const pt2::Symbolic &size) {
    if (size.has_as_int() && size.as_int() < 0)
      throw Malformed{fmt::format("a tensor has an axis of the size {}", size.as_int())};
    return size.has_as_int() ? mlir::Attribute(builder.getI64IntegerAttr(size.as_int()))
                             : formulaOf(size);
  }

  mlir::StringAttr formulaOf(const pt2::Symbolic &number) {
    if (number.has_as_int() || number.has_as_bool())
      return builder.getStringAttr(
          std::to_string(number.has_as_int() ? number.as_int() : int64_t{number.as_bool()}));
    const llvm::StringRef formula = formulas.translate(number.as_expr().expr_str());
    if (const auto symbol = formulas.symbols.find(formula);
        symbol != formulas.symbols.end() && number.as_expr().hint().has_as_int())
      symbol->second.example = number.as_expr().hint().as_int();
    return builder.getStringAttr(formula);
  }

  mlir::Type typeOf(llvm::StringRef name, const Scope &scope) {
    const pt2::Graph &graph = scope.graph;
    const std::string_view key = name;
    for (auto [numbers, dtype] : {std::pair(&graph.sym_int_values(), DType::Int64),
                                  {&graph.sym_bool_values(), DType::Bool},
                                  {&graph.sym_float_values(), DType::Float64}})
      if (const auto found = numbers->find(key); found != numbers->end())
        return ir::NumberType::get(builder.getContext(), static_cast<int32_t>(dtype),
                                   formulaOf(found->second));
    const auto found = graph.tensor_values().find(key);
    if (found == graph.tensor_values().end())
      return ir::TensorType::get(builder.getContext(), 0, nullptr);
    if (found->second.sizes_size() > maxRecordedRank)
      throw Malformed{fmt::format("`{}` has more than {} axes", name, maxRecordedRank)};
    llvm::SmallVector<mlir::Attribute> sizes;
    for (const pt2::Symbolic &size : found->second.sizes())
      sizes.push_back(sizeOf(size));
    return ir::TensorType::get(builder.getContext(), elementCodeOf(found->second.dtype()),
                               builder.getArrayAttr(sizes));
  }

  ir::NodeAttr attribute(llvm::StringRef name, int32_t kind, mlir::Attribute value) {
    return ir::NodeAttr::get(builder.getContext(), builder.getStringAttr(name), kind, value,
                             nullptr, nullptr);
  }

  /// Null for an argument that is no plain constant. Those of higher-order operators have no names.
  ir::NodeAttr attributeOf(const pt2::Node::Input &input) {
    const pt2::Argument &given = input.arg();
    const llvm::StringRef name = input.name();
    if (name.empty())
      return nullptr;
    if (given.has_as_int() || given.has_as_bool())
      return attribute(
          name, intKind,
          builder.getI64IntegerAttr(given.as_bool() ? 1 : clampedInteger(given.as_int())));
    if (given.has_as_float())
      return attribute(name, floatKind, builder.getF64FloatAttr(given.as_float()));
    if (given.has_as_string())
      return attribute(name, stringKind, builder.getStringAttr(given.as_string()));
    if (given.as_ints().empty())
      return nullptr;
    return attribute(
        name, intsKind,
        builder.getDenseI64ArrayAttr(llvm::map_to_vector(given.as_ints(), clampedInteger)));
  }

  void attachSymbols(const pt2::Program &program, ir::GraphOp graph) {
    std::vector<ir::RecordedSymbol> symbols;
    for (const auto &entry : formulas.symbols) {
      ir::RecordedSymbol &symbol = symbols.emplace_back(entry.second);
      const auto range = program.range_constraints().find(std::string_view(symbol.name));
      if (range == program.range_constraints().end())
        continue;
      if (range->second.has_min_val())
        symbol.low = clampedInteger(range->second.min_val());
      if (range->second.has_max_val())
        symbol.high = clampedInteger(range->second.max_val());
      if (symbol.low > symbol.high || symbol.low == INT64_MAX || symbol.high == INT64_MIN)
        throw Malformed{fmt::format("the bounds of `{}` leave it no value", symbol.name)};
    }
    ir::RecordedSymbols::attach(graph, symbols);
  }

  /// The kinds of `ir::NodeAttr`.
  static constexpr int32_t floatKind = 1, intKind = 2, stringKind = 3, intsKind = 7;

  mlir::OpBuilder builder;
  mlir::Location nowhere;
  mlir::ArrayAttr none;
  /// Stands for a constant where a value could be.
  mlir::Value absent;
  const Scope *mainScope = nullptr;
  Formulas formulas;
  llvm::StringSet<> takenNames;
  size_t renamings = 0;
};

} // namespace

llvm::Expected<mlir::OwningOpRef<ir::ModelOp>> importProgram(const pt2::Program &program,
                                                             mlir::MLIRContext &context) {
  try {
    return ProgramImporter(context).run(program);
  } catch (const Malformed &fault) {
    return makeError("the program in the archive is damaged: {}", fault.message);
  }
}

} // namespace tidy
