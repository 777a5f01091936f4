// Protobuf to the dialect. Each function takes the fields that it models out of its message, and
// keeps what is left as `rest`.

#include "onnx_import/Proto.h"
#include "onnx_import/Schema.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/CachedHashString.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

namespace tidy {
namespace {

using google::protobuf::RepeatedPtrField;
using mlir::StringAttr;
using mlir::Value;
using Name = llvm::CachedHashStringRef;

static_assert(ir::graphAttributeKind == onnx::AttributeProto::GRAPH);

/// The names of one graph.
struct Scope {
  Scope *outer = nullptr;
  ir::GraphOp graph;
  /// The keys point into the IR.
  llvm::DenseMap<Name, Value> values;
  llvm::DenseMap<Name, mlir::Type> declared;
  /// Stand-ins for names used before their definition, here or in a subgraph.
  std::vector<ir::UndefinedOp> pending;
  Value absent;
};

class Importer {
public:
  explicit Importer(mlir::MLIRContext &context)
      : builder(&context), location(builder.getUnknownLoc()), undeclared(builder.getNoneType()),
        nodeOperation(ir::NodeOp::getOperationName(), &context) {}

  mlir::OwningOpRef<ir::ModelOp> run(onnx::ModelProto &proto) {
    auto model = builder.create<ir::ModelOp>(location, StringAttr());
    mlir::Block &body = model.getContents().emplaceBlock();
    addOpsets(proto.opset_import());
    builder.setInsertionPointToEnd(&body);
    importGraph(*proto.mutable_graph(), nullptr);
    proto.clear_graph();
    for (onnx::FunctionProto &function : *proto.mutable_functions())
      importFunction(function);
    proto.clear_functions();
    model.setRestAttr(restOf(proto));
    return model;
  }

private:
  StringAttr text(const std::string &value) {
    return builder.getStringAttr(llvm::StringRef(value));
  }

  /// For operator types and domains, which a small table finds faster than the context does.
  StringAttr repeatedText(const std::string &value) {
    StringAttr &known = repeatedTexts[value];
    return known ? known : known = text(value);
  }

  StringAttr textIf(bool present, const std::string &value) {
    return present ? text(value) : StringAttr();
  }

  StringAttr restOf(const google::protobuf::MessageLite &message) {
    return message.ByteSizeLong() == 0 ? StringAttr() : text(message.SerializeAsString());
  }

  void addOpsets(const RepeatedPtrField<onnx::OperatorSetIdProto> &imports) {
    for (const onnx::OperatorSetIdProto &opset : imports)
      opsets[ir::canonicalDomain(opset.domain())] = builder.getI64IntegerAttr(opset.version());
  }

  mlir::Type importType(const onnx::TypeProto &proto) {
    mlir::MLIRContext *context = builder.getContext();
    if (proto.has_sequence_type())
      return ir::SequenceType::get(context, importType(proto.sequence_type().elem_type()));
    if (proto.has_optional_type())
      return ir::OptionalType::get(context, importType(proto.optional_type().elem_type()));
    if (proto.has_map_type())
      return ir::MapType::get(context, proto.map_type().key_type(),
                              importType(proto.map_type().value_type()));
    if (!proto.has_tensor_type())
      return undeclared;

    llvm::SmallVector<mlir::Attribute> dims;
    for (const auto &dim : proto.tensor_type().shape().dim()) {
      if (dim.has_dim_value())
        dims.push_back(builder.getI64IntegerAttr(dim.dim_value()));
      else if (dim.has_dim_param())
        dims.push_back(text(dim.dim_param()));
      else
        dims.push_back(builder.getUnitAttr());
    }
    return ir::TensorType::get(context, proto.tensor_type().elem_type(),
                               proto.tensor_type().has_shape() ? builder.getArrayAttr(dims)
                                                               : nullptr);
  }

  /// Whether the type alone restores the message: it does not where there are denotations, say.
  static bool capturesAll(mlir::Type type, const onnx::TypeProto &proto) {
    onnx::TypeProto rebuilt;
    exportType(type, rebuilt);
    return !isa<mlir::NoneType>(type) && rebuilt.SerializeAsString() == proto.SerializeAsString();
  }

  mlir::ArrayAttr importDeclarations(RepeatedPtrField<onnx::ValueInfoProto> &infos, Scope &scope) {
    llvm::SmallVector<mlir::Attribute> declarations;
    for (onnx::ValueInfoProto &info : infos) {
      StringAttr name = textIf(info.has_name(), info.name());
      info.clear_name();
      // Most tensors of a model share a few types.
      auto [known, isNew] = types.try_emplace(info.type().SerializeAsString());
      if (isNew) {
        mlir::Type type = importType(info.type());
        known->second = {type, capturesAll(type, info.type())};
      }
      auto [type, isWhole] = known->second;
      if (isWhole)
        info.clear_type();
      if (name && type != undeclared)
        scope.declared.try_emplace(Name(name), type);
      declarations.push_back(
          ir::DeclarationAttr::get(builder.getContext(), name, type, restOf(info)));
    }
    infos.Clear();
    return builder.getArrayAttr(declarations);
  }

  ir::TensorAttr importTensor(const onnx::TensorProto &proto) {
    return tidy::importTensor(proto, *builder.getContext());
  }

  ir::TensorAttr importTensor(const onnx::SparseTensorProto &proto) {
    return ir::TensorAttr::get(builder.getContext(), proto.values().data_type(),
                               integers(proto.dims()), /*sparse=*/true, StringAttr(),
                               text(proto.SerializeAsString()));
  }

  mlir::DenseI64ArrayAttr integers(const google::protobuf::RepeatedField<int64_t> &values) {
    return builder.getDenseI64ArrayAttr({values.data(), static_cast<size_t>(values.size())});
  }

  /// Takes the value out of the message. Null for the kinds that no operator rule reads.
  mlir::Attribute takeValue(onnx::AttributeProto &proto) {
    using Kind = onnx::AttributeProto;
    mlir::Attribute value;
    if (proto.type() == Kind::INT && proto.has_i()) {
      value = builder.getI64IntegerAttr(proto.i());
      proto.clear_i();
    } else if (proto.type() == Kind::FLOAT && proto.has_f()) {
      value = builder.getF32FloatAttr(proto.f());
      proto.clear_f();
    } else if (proto.type() == Kind::STRING && proto.has_s()) {
      value = text(proto.s());
      proto.clear_s();
    } else if (proto.type() == Kind::INTS) {
      value = integers(proto.ints());
      proto.clear_ints();
    } else if (proto.type() == Kind::FLOATS) {
      value = builder.getDenseF32ArrayAttr(
          {proto.floats().data(), static_cast<size_t>(proto.floats_size())});
      proto.clear_floats();
    } else if (proto.type() == Kind::STRINGS) {
      value = builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(proto.strings()));
      proto.clear_strings();
    } else if (proto.type() == Kind::TENSOR && proto.has_t()) {
      value = importTensor(proto.t());
      proto.clear_t();
    } else if (proto.type() == Kind::SPARSE_TENSOR && proto.has_sparse_tensor()) {
      value = importTensor(proto.sparse_tensor());
      proto.clear_sparse_tensor();
    } else if (proto.type() == Kind::TYPE_PROTO) {
      value = mlir::TypeAttr::get(importType(proto.tp())); // The message stays, for export.
    }
    return value;
  }

  ir::NodeAttr importAttribute(onnx::AttributeProto &proto, mlir::Attribute value) {
    StringAttr name = textIf(proto.has_name(), proto.name());
    StringAttr reference = textIf(proto.has_ref_attr_name(), proto.ref_attr_name());
    int32_t kind = proto.type();
    proto.clear_name();
    proto.clear_ref_attr_name();
    if (kind != onnx::AttributeProto::UNDEFINED)
      proto.clear_type();
    return ir::NodeAttr::get(builder.getContext(), name, kind, value, reference, restOf(proto));
  }

  Value standIn(llvm::StringRef name, Scope &scope) {
    mlir::OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(scope.graph.getBody());
    return builder.create<ir::UndefinedOp>(location, undeclared, name);
  }

  Value lookUp(llvm::StringRef name, Scope &scope) {
    if (name.empty())
      return scope.absent ? scope.absent : scope.absent = standIn(name, scope);
    const Name key(name);
    for (Scope *visible = &scope; visible; visible = visible->outer)
      if (Value value = visible->values.lookup(key))
        return value;
    Value value = standIn(name, scope);
    scope.pending.push_back(value.getDefiningOp<ir::UndefinedOp>());
    return value;
  }

  void resolvePending(Scope &scope) {
    for (ir::UndefinedOp undefined : scope.pending) {
      if (Value value = scope.values.lookup(Name(undefined.getTensorName()))) {
        undefined.replaceAllUsesWith(value);
        undefined.erase();
      } else if (scope.outer) {
        scope.outer->pending.push_back(undefined);
      }
    }
  }

  mlir::Type declaredType(llvm::StringRef name, const Scope &scope) const {
    return scope.declared.lookup_or(Name(name), undeclared);
  }

  void define(llvm::StringRef name, Value value, mlir::Operation *owner, Scope &scope) {
    if (!name.empty() && !scope.values.try_emplace(Name(name), value).second)
      owner->setDiscardableAttr(ir::redefinesMark, builder.getStringAttr(name));
  }

  void importNode(onnx::NodeProto &proto, Scope &scope) {
    mlir::OperationState state(location, nodeOperation);
    for (const std::string &name : proto.input())
      state.addOperands(lookUp(name, scope));
    for (const std::string &name : proto.output())
      state.addTypes(declaredType(name, scope));
    auto holdsGraph = [](const onnx::AttributeProto &attribute) {
      return attribute.type() == onnx::AttributeProto::GRAPH && attribute.has_g();
    };
    for (const onnx::AttributeProto &attribute : proto.attribute())
      if (holdsGraph(attribute))
        state.addRegion();
    auto node = cast<ir::NodeOp>(builder.create(state));
    ir::NodeOp::Properties &properties = node.getProperties();
    properties.opType = repeatedText(proto.op_type());
    properties.domain = proto.has_domain() ? repeatedText(proto.domain()) : StringAttr();
    properties.opset = opsets.lookup(ir::canonicalDomain(proto.domain()));
    if (!properties.opset)
      properties.opset = builder.getI64IntegerAttr(0);
    properties.overload = textIf(proto.has_overload(), proto.overload());
    properties.nodeName = proto.name();
    properties.outputNames.assign(proto.output().begin(), proto.output().end());

    llvm::SmallVector<mlir::Attribute> attributes;
    unsigned region = 0;
    for (onnx::AttributeProto &attribute : *proto.mutable_attribute()) {
      mlir::Attribute value = takeValue(attribute);
      if (holdsGraph(attribute)) {
        mlir::OpBuilder::InsertionGuard guard(builder);
        builder.createBlock(&node->getRegion(region));
        importGraph(*attribute.mutable_g(), &scope);
        attribute.clear_g();
        value = builder.getI64IntegerAttr(region++);
      }
      attributes.push_back(importAttribute(attribute, value));
    }
    if (!attributes.empty())
      node.setAttrsAttr(builder.getArrayAttr(attributes));

    proto.clear_input();
    proto.clear_output();
    proto.clear_op_type();
    proto.clear_domain();
    proto.clear_overload();
    if (!proto.name().empty())
      proto.clear_name();
    proto.clear_attribute();
    properties.rest = restOf(proto);
    for (auto [name, result] : llvm::zip(properties.outputNames, node.getOutputs()))
      define(name, result, node, scope);
  }

  void addConstant(const std::string &name, ir::TensorAttr tensor, Scope &scope) {
    StringAttr key = text(name);
    // Of two initializers with one name, ONNX Runtime takes the last.
    scope.values[Name(key)] =
        builder.create<ir::ConstantOp>(location, declaredType(key, scope), key, tensor);
  }

  void addArguments(Scope &scope) {
    llvm::SmallVector<mlir::Attribute> names;
    for (auto input : scope.graph.getInputs().getAsRange<ir::DeclarationAttr>()) {
      StringAttr name = input.getName() ? input.getName() : text("");
      if (Value value = scope.values.lookup(Name(name)); value && value.getDefiningOp())
        continue;
      names.push_back(name);
      define(name, scope.graph.getBody()->addArgument(input.getDeclared(), location), scope.graph,
             scope);
    }
    scope.graph.setArgNamesAttr(builder.getArrayAttr(names));
  }

  void importGraph(onnx::GraphProto &proto, Scope *outer) {
    Scope scope;
    scope.outer = outer;
    scope.values.reserve(proto.node_size() + proto.initializer_size());
    mlir::ArrayAttr inputs = importDeclarations(*proto.mutable_input(), scope);
    mlir::ArrayAttr outputs = importDeclarations(*proto.mutable_output(), scope);
    mlir::ArrayAttr valueInfo = importDeclarations(*proto.mutable_value_info(), scope);
    scope.graph = builder.create<ir::GraphOp>(location, builder.getArrayAttr({}), inputs, outputs,
                                              valueInfo, StringAttr());
    mlir::OpBuilder::InsertionGuard guard(builder);
    builder.createBlock(&scope.graph.getContents());

    for (const onnx::TensorProto &tensor : proto.initializer())
      addConstant(tensor.name(), importTensor(tensor), scope);
    for (const onnx::SparseTensorProto &tensor : proto.sparse_initializer())
      addConstant(tensor.values().name(), importTensor(tensor), scope);
    addArguments(scope);
    for (onnx::NodeProto &node : *proto.mutable_node())
      importNode(node, scope);

    llvm::SmallVector<Value> yielded;
    for (auto output : outputs.getAsRange<ir::DeclarationAttr>())
      yielded.push_back(lookUp(output.getName() ? output.getName() : text(""), scope));
    builder.create<ir::YieldOp>(location, yielded);
    resolvePending(scope);

    proto.clear_initializer();
    proto.clear_sparse_initializer();
    proto.clear_node();
    scope.graph.setRestAttr(restOf(proto));
  }

  void importFunction(onnx::FunctionProto &proto) {
    llvm::SmallVector<mlir::Attribute> defaults;
    for (onnx::AttributeProto &attribute : *proto.mutable_attribute_proto())
      defaults.push_back(importAttribute(attribute, takeValue(attribute)));
    auto function = builder.create<ir::FunctionOp>(location, text(proto.name()),
                                                   textIf(proto.has_domain(), proto.domain()),
                                                   textIf(proto.has_overload(), proto.overload()),
                                                   builder.getArrayAttr(defaults), StringAttr());

    onnx::GraphProto &body = *google::protobuf::Arena::Create<onnx::GraphProto>(proto.GetArena());
    for (const std::string &name : proto.input())
      body.add_input()->set_name(name);
    for (const std::string &name : proto.output())
      body.add_output()->set_name(name);
    body.mutable_node()->Swap(proto.mutable_node());
    body.mutable_value_info()->Swap(proto.mutable_value_info());

    llvm::StringMap<mlir::IntegerAttr> modelOpsets = opsets;
    addOpsets(proto.opset_import());
    mlir::OpBuilder::InsertionGuard guard(builder);
    builder.createBlock(&function.getContents());
    importGraph(body, nullptr);
    opsets = std::move(modelOpsets);

    proto.clear_name();
    proto.clear_domain();
    proto.clear_overload();
    proto.clear_input();
    proto.clear_output();
    proto.clear_attribute_proto();
    function.setRestAttr(restOf(proto));
  }

  mlir::OpBuilder builder;
  mlir::Location location;
  mlir::Type undeclared;
  mlir::OperationName nodeOperation;
  llvm::StringMap<StringAttr> repeatedTexts;
  llvm::StringMap<mlir::IntegerAttr> opsets;
  llvm::StringMap<std::pair<mlir::Type, bool>> types;
};

} // namespace

ir::TensorAttr importTensor(const onnx::TensorProto &proto, mlir::MLIRContext &context) {
  StringAttr externalFile;
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
    externalFile = StringAttr::get(&context);
    for (const onnx::StringStringEntryProto &entry : proto.external_data())
      if (entry.key() == "location")
        externalFile = StringAttr::get(&context, entry.value());
  }
  const llvm::ArrayRef<int64_t> dims(proto.dims().data(), proto.dims_size());
  return ir::TensorAttr::get(&context, proto.data_type(),
                             mlir::DenseI64ArrayAttr::get(&context, dims), /*sparse=*/false,
                             externalFile, StringAttr::get(&context, proto.SerializeAsString()));
}

mlir::OwningOpRef<ir::ModelOp> importModel(onnx::ModelProto &model, mlir::MLIRContext &context) {
  return Importer(context).run(model);
}

} // namespace tidy
