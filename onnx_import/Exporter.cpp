// The dialect to protobuf: the inverse of Importer.cpp, field by field.

#include "onnx_import/Proto.h"
#include "onnx_import/Schema.h"

#include "llvm/ADT/TypeSwitch.h"

namespace tidy {
namespace {

using google::protobuf::RepeatedPtrField;

void exportGraph(ir::GraphOp graph, onnx::GraphProto &proto);

void exportDeclarations(mlir::ArrayAttr declarations,
                        RepeatedPtrField<onnx::ValueInfoProto> &infos) {
  for (auto declaration : declarations.getAsRange<ir::DeclarationAttr>()) {
    onnx::ValueInfoProto &info = *infos.Add();
    restore(declaration.getRest(), info);
    if (declaration.getName())
      info.set_name(declaration.getName().str());
    if (!info.has_type() && !isa<mlir::NoneType>(declaration.getDeclared()))
      exportType(declaration.getDeclared(), *info.mutable_type());
  }
}

void exportValue(mlir::Attribute value, onnx::AttributeProto &proto) {
  llvm::TypeSwitch<mlir::Attribute>(value)
      .Case([&](mlir::IntegerAttr integer) { proto.set_i(integer.getInt()); })
      .Case([&](mlir::FloatAttr real) { proto.set_f(real.getValue().convertToFloat()); })
      .Case([&](mlir::StringAttr text) { proto.set_s(text.str()); })
      .Case([&](mlir::DenseI64ArrayAttr integers) {
        proto.mutable_ints()->Add(integers.asArrayRef().begin(), integers.asArrayRef().end());
      })
      .Case([&](mlir::DenseF32ArrayAttr reals) {
        proto.mutable_floats()->Add(reals.asArrayRef().begin(), reals.asArrayRef().end());
      })
      .Case([&](mlir::ArrayAttr texts) {
        for (llvm::StringRef text : texts.getAsValueRange<mlir::StringAttr>())
          proto.add_strings(text.str());
      })
      .Case([&](ir::TensorAttr tensor) {
        if (tensor.getSparse())
          restore(tensor.getProto(), *proto.mutable_sparse_tensor());
        else
          restore(tensor.getProto(), *proto.mutable_t());
      });
}

/// `node` is null for a function's default, which holds no region.
void exportAttribute(ir::NodeAttr attribute, ir::NodeOp node, onnx::AttributeProto &proto) {
  restore(attribute.getRest(), proto);
  if (attribute.getName())
    proto.set_name(attribute.getName().str());
  if (attribute.getReference())
    proto.set_ref_attr_name(attribute.getReference().str());
  if (attribute.getKind() != onnx::AttributeProto::UNDEFINED)
    proto.set_type(static_cast<onnx::AttributeProto::AttributeType>(attribute.getKind()));
  if (!attribute.getValue())
    return;
  if (attribute.getKind() == ir::graphAttributeKind)
    exportGraph(node.getSubgraph(cast<mlir::IntegerAttr>(attribute.getValue()).getInt()),
                *proto.mutable_g());
  else
    exportValue(attribute.getValue(), proto);
}

template <typename Op, typename Proto>
void exportDomain(Op op, Proto &proto) {
  if (op.getDomain())
    proto.set_domain(op.getDomain()->str());
  if (op.getOverload())
    proto.set_overload(op.getOverload()->str());
}

void exportConstant(ir::ConstantOp constant, onnx::GraphProto &graph) {
  onnx::TensorProto *tensor = nullptr;
  if (constant.getValue().getSparse()) {
    onnx::SparseTensorProto &sparse = *graph.add_sparse_initializer();
    restore(constant.getValue().getProto(), sparse);
    tensor = sparse.mutable_values();
  } else {
    tensor = graph.add_initializer();
    restore(constant.getValue().getProto(), *tensor);
  }
  if (tensor->name() != constant.getTensorName())
    tensor->set_name(constant.getTensorName().str());
}

void exportGraph(ir::GraphOp graph, onnx::GraphProto &proto) {
  restore(graph.getRestAttr(), proto);
  exportDeclarations(graph.getInputs(), *proto.mutable_input());
  exportDeclarations(graph.getOutputs(), *proto.mutable_output());
  for (auto [output, value] : llvm::zip(*proto.mutable_output(), graph.getYielded()))
    if (output.has_name())
      output.set_name(ir::nameOf(value).str());
  exportDeclarations(graph.getValueInfo(), *proto.mutable_value_info());
  for (mlir::Operation &op : *graph.getBody()) {
    if (auto node = dyn_cast<ir::NodeOp>(op))
      exportNode(node, *proto.add_node());
    else if (auto constant = dyn_cast<ir::ConstantOp>(op))
      exportConstant(constant, proto);
  }
}

void exportFunction(ir::FunctionOp function, onnx::FunctionProto &proto) {
  restore(function.getRestAttr(), proto);
  proto.set_name(function.getOpType().str());
  exportDomain(function, proto);
  for (auto attribute : function.getDefaults().getAsRange<ir::NodeAttr>())
    exportAttribute(attribute, nullptr, *proto.add_attribute_proto());

  onnx::GraphProto body;
  exportGraph(function.getGraph(), body);
  for (const onnx::ValueInfoProto &input : body.input())
    proto.add_input(input.name());
  for (const onnx::ValueInfoProto &output : body.output())
    proto.add_output(output.name());
  proto.mutable_node()->Swap(body.mutable_node());
  proto.mutable_value_info()->Swap(body.mutable_value_info());
}

void exportTensorType(ir::TensorType type, onnx::TypeProto::Tensor &proto) {
  proto.set_elem_type(type.getElementCode());
  if (!type.getDims())
    return;
  onnx::TensorShapeProto &shape = *proto.mutable_shape();
  for (mlir::Attribute dim : type.getDims()) {
    onnx::TensorShapeProto::Dimension &added = *shape.add_dim();
    if (auto size = dyn_cast<mlir::IntegerAttr>(dim))
      added.set_dim_value(size.getInt());
    else if (auto name = dyn_cast<mlir::StringAttr>(dim))
      added.set_dim_param(name.str());
  }
}

} // namespace

void exportType(mlir::Type type, onnx::TypeProto &proto) {
  if (auto tensor = dyn_cast<ir::TensorType>(type)) {
    exportTensorType(tensor, *proto.mutable_tensor_type());
  } else if (auto sequence = dyn_cast<ir::SequenceType>(type)) {
    exportType(sequence.getElement(), *proto.mutable_sequence_type()->mutable_elem_type());
  } else if (auto optional = dyn_cast<ir::OptionalType>(type)) {
    exportType(optional.getElement(), *proto.mutable_optional_type()->mutable_elem_type());
  } else if (auto map = dyn_cast<ir::MapType>(type)) {
    proto.mutable_map_type()->set_key_type(map.getKeyCode());
    exportType(map.getValue(), *proto.mutable_map_type()->mutable_value_type());
  }
}

void exportNode(ir::NodeOp node, onnx::NodeProto &proto) {
  restore(node.getRestAttr(), proto);
  proto.set_op_type(node.getOpType().str());
  exportDomain(node, proto);
  if (!node.getNodeName().empty())
    proto.set_name(node.getNodeName().str());
  for (mlir::Value input : node.getInputs())
    proto.add_input(ir::nameOf(input).str());
  for (mlir::Value output : node.getOutputs())
    proto.add_output(ir::nameOf(output).str());
  if (node.getAttrsAttr())
    for (auto attribute : node.getAttrsAttr().getAsRange<ir::NodeAttr>())
      exportAttribute(attribute, node, *proto.add_attribute());
}

onnx::ModelProto exportModel(ir::ModelOp model) {
  onnx::ModelProto proto;
  restore(model.getRestAttr(), proto);
  exportGraph(model.getGraph(), *proto.mutable_graph());
  for (auto function : model.getBody()->getOps<ir::FunctionOp>())
    exportFunction(function, *proto.add_functions());
  return proto;
}

} // namespace tidy
