#include "onnx_import/Authoring.h"

#include "onnx_import/Proto.h"
#include "onnx_import/Schema.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

#include <onnx/defs/operator_sets.h>
#include <onnx/defs/schema.h>

#include <map>
#include <mutex>

namespace tidy {
namespace {

struct SchemaBuilder {
  std::string_view name;
  int64_t sinceVersion;
  onnx::OpSchema (*build)();
};
constexpr std::initializer_list<SchemaBuilder> schemaBuilders = {
#include "onnx_import/SchemaBuilders.inc"
};

/// Null if ONNX has no definition of the operator. Only the one schema is built, since filling
/// ONNX's registry takes twice as long as checking a model.
const onnx::OpSchema *schemaWithFunction(llvm::StringRef name, int opset) {
  const Schema *known = findSchema("", name, opset);
  if (!known || !known->hasFunction || known->sinceVersion > opset)
    return nullptr;
  static std::mutex mutex;
  static auto &built = *new std::map<const Schema *, onnx::OpSchema>;
  const std::scoped_lock lock(mutex);
  if (!built.contains(known)) {
    const auto *builder = llvm::find_if(schemaBuilders, [&](const SchemaBuilder &each) {
      return each.name == known->name && each.sinceVersion == known->sinceVersion;
    });
    built.emplace(known, builder->build()).first->second.Finalize();
  }
  return &built.at(known);
}

/// The newest of a definition's versions that the model's opset allows; 0 if there is none.
int newestUpTo(const std::vector<int> &versions, int opset) {
  int newest = 0;
  for (int version : versions)
    newest = version <= opset ? std::max(newest, version) : newest;
  return newest;
}

bool findFunction(const onnx::OpSchema &schema, int opset, const onnx::NodeProto &call,
                  const std::vector<onnx::TypeProto> &types, onnx::FunctionProto &function) {
  if (int version = newestUpTo(schema.context_dependent_function_opset_versions(), opset))
    return schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(call, types),
                                                function, version);
  const int version = newestUpTo(schema.function_opset_versions(), opset);
  const onnx::FunctionProto *fixed = version > 0 ? schema.GetFunction(version) : nullptr;
  if (fixed)
    function = *fixed;
  return fixed != nullptr;
}

/// ONNX's own `FunctionExpandHelper` enters no subgraph, and invents attributes that have no
/// default.
void bindToCall(google::protobuf::RepeatedPtrField<onnx::NodeProto> &nodes,
                const onnx::NodeProto &call, const onnx::OpSchema &schema,
                const llvm::StringSet<> &absent) {
  for (onnx::NodeProto &node : nodes) {
    for (std::string &input : *node.mutable_input())
      if (absent.contains(input))
        input.clear();
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> bound;
    for (onnx::AttributeProto &attribute : *node.mutable_attribute()) {
      if (attribute.has_g())
        bindToCall(*attribute.mutable_g()->mutable_node(), call, schema, absent);
      const onnx::AttributeProto *value = &attribute;
      if (attribute.has_ref_attr_name()) {
        const auto given = std::ranges::find(call.attribute(), attribute.ref_attr_name(),
                                             &onnx::AttributeProto::name);
        value = given != call.attribute().end()
                    ? &*given
                    : &schema.attributes().at(attribute.ref_attr_name()).default_value;
      }
      if (value->type() != onnx::AttributeProto::UNDEFINED)
        (*bound.Add() = *value).set_name(attribute.name());
    }
    *node.mutable_attribute() = bound;
  }
}

} // namespace

ir::TensorAttr makeTensor(mlir::MLIRContext *context, DType dtype, llvm::ArrayRef<int64_t> dims,
                          const TensorValues &values) {
  onnx::TensorProto proto;
  proto.set_data_type(static_cast<int32_t>(dtype));
  proto.mutable_dims()->Add(dims.begin(), dims.end());
  std::string &raw = *proto.mutable_raw_data();
  // Two integers of four bits share a byte, the first in its low half.
  const bool holdsNibbles = bitsPerElement(dtype) == 4;
  auto encode = [&](const auto &elements) {
    for (auto [index, element] : llvm::enumerate(elements)) {
      const uint64_t bits = isReal(dtype) ? bitsOfReal(static_cast<double>(element), dtype)
                                          : static_cast<int64_t>(element);
      if (holdsNibbles && index % 2 == 1)
        raw.back() = static_cast<char>((raw.back() & 0xF) | (bits << 4));
      else
        for (size_t byte = 0; byte < bytesPerElement(dtype); ++byte)
          raw.push_back(static_cast<char>(holdsNibbles ? bits & 0xF : bits >> 8 * byte));
    }
  };
  std::visit(encode, values);
  return ir::TensorAttr::get(context, proto.data_type(),
                             mlir::DenseI64ArrayAttr::get(context, dims),
                             /*sparse=*/false, mlir::StringAttr(),
                             mlir::StringAttr::get(context, proto.SerializeAsString()));
}

ir::NodeAttr makeAttribute(llvm::StringRef name, mlir::Attribute value) {
  using Kind = onnx::AttributeProto;
  const int32_t kind = llvm::TypeSwitch<mlir::Attribute, int32_t>(value)
                           .Case([](mlir::IntegerAttr) { return Kind::INT; })
                           .Case([](mlir::FloatAttr) { return Kind::FLOAT; })
                           .Case([](mlir::StringAttr) { return Kind::STRING; })
                           .Case([](mlir::DenseI64ArrayAttr) { return Kind::INTS; })
                           .Case([](mlir::DenseF32ArrayAttr) { return Kind::FLOATS; })
                           .Case([](ir::TensorAttr) { return Kind::TENSOR; })
                           .Default([](mlir::Attribute) { return Kind::STRINGS; });
  mlir::MLIRContext *context = value.getContext();
  return ir::NodeAttr::get(context, mlir::StringAttr::get(context, name), kind, value,
                           mlir::StringAttr(), mlir::StringAttr());
}

mlir::StringAttr restOfGraphNamed(mlir::MLIRContext *context, llvm::StringRef name) {
  onnx::GraphProto proto;
  proto.set_name(name.str());
  return mlir::StringAttr::get(context, proto.SerializeAsString());
}

void declareOpsets(ir::ModelOp model, int64_t opset) {
  llvm::StringSet<> functions;
  for (auto function : model.getBody()->getOps<ir::FunctionOp>())
    functions.insert((function.getDomain().value_or("") + "." + function.getOpType()).str());
  bool callsFunction = false;
  std::map<std::string, int64_t> versions;
  model.getGraph().walk([&](ir::NodeOp node) {
    callsFunction |= functions.contains((node.getCanonicalDomain() + "." + node.getOpType()).str());
    if (node.getOpsetAttr().getInt() > 0)
      versions[node.getCanonicalDomain().str()] = node.getOpsetAttr().getInt();
  });
  versions[""] = opset;
  if (!callsFunction)
    for (auto function : llvm::make_early_inc_range(model.getBody()->getOps<ir::FunctionOp>()))
      function.erase();

  onnx::ModelProto proto;
  restore(model.getRestAttr(), proto);
  proto.set_ir_version(std::max<int64_t>(proto.ir_version(), 4));
  for (const onnx::OperatorSetIdProto &entry : proto.opset_import())
    versions.try_emplace(ir::canonicalDomain(entry.domain()).str(), entry.version());
  proto.clear_opset_import();
  for (const auto &[domain, version] : versions) {
    onnx::OperatorSetIdProto &entry = *proto.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(version);
  }
  model.setRestAttr(mlir::StringAttr::get(model.getContext(), proto.SerializeAsString()));
}

int64_t irVersionOf(ir::ModelOp model) {
  onnx::ModelProto proto;
  restore(model.getRestAttr(), proto);
  return proto.ir_version();
}

void lowerIrVersion(ir::ModelOp model, int64_t opset) {
  // From `onnx.helper.VERSION_TABLE`. Local functions came with version 8.
  const int64_t version = opset <= 11   ? 6
                          : opset <= 14 ? 7
                          : opset <= 18 ? 8
                          : opset <= 20 ? 9
                                        : 10;
  if (opset > 22 || !model.getBody()->getOps<ir::FunctionOp>().empty())
    return;
  onnx::ModelProto proto;
  restore(model.getRestAttr(), proto);
  proto.set_ir_version(std::min(proto.ir_version(), version));
  model.setRestAttr(mlir::StringAttr::get(model.getContext(), proto.SerializeAsString()));
}

ir::DeclarationAttr redeclared(ir::DeclarationAttr declaration, mlir::Type type) {
  onnx::ValueInfoProto proto;
  restore(declaration.getRest(), proto);
  proto.clear_type();
  return ir::DeclarationAttr::get(
      type.getContext(), declaration.getName(), type,
      mlir::StringAttr::get(type.getContext(), proto.SerializeAsString()));
}

int64_t importedOpset(ir::ModelOp model) {
  onnx::ModelProto proto;
  restore(model.getRestAttr(), proto);
  int64_t opset = 0;
  for (const onnx::OperatorSetIdProto &entry : proto.opset_import())
    if (ir::canonicalDomain(entry.domain()).empty())
      opset = entry.version();
  return opset;
}

mlir::OwningOpRef<ir::ModelOp> functionBodyOf(ir::NodeOp node,
                                              llvm::ArrayRef<mlir::Type> inputTypes) try {
  const int opset = static_cast<int>(node.getOpsetAttr().getInt());
  if (!node.getCanonicalDomain().empty() || node->getNumRegions() > 0)
    return nullptr;
  const onnx::OpSchema *schema = schemaWithFunction(node.getOpType(), opset);
  if (!schema)
    return nullptr;

  google::protobuf::Arena arena;
  auto &model = *google::protobuf::Arena::Create<onnx::ModelProto>(&arena);
  model.add_opset_import()->set_version(opset);
  onnx::GraphProto &graph = *model.mutable_graph();
  onnx::NodeProto call;
  exportNode(node, call);
  call.clear_domain();
  std::vector<onnx::TypeProto> types(inputTypes.size());
  for (auto [type, proto] : llvm::zip(inputTypes, types))
    exportType(type, proto);
  onnx::FunctionProto function;
  if (!findFunction(*schema, opset, call, types, function) ||
      function.output_size() < call.output_size())
    return nullptr;

  llvm::StringSet<> absent;
  for (int index = 0; index < function.input_size(); ++index) {
    if (index < call.input_size() && !call.input(index).empty())
      graph.add_input()->set_name(function.input(index));
    else
      absent.insert(function.input(index));
  }
  for (auto [name, formal] : llvm::zip(call.output(), function.output()))
    if (!name.empty())
      graph.add_output()->set_name(formal);
  *graph.mutable_node() = function.node();
  bindToCall(*graph.mutable_node(), call, *schema, absent);
  return importModel(model, *node.getContext());
} catch (const std::exception &) {
  // ONNX throws where a node does not fit its definition.
  return nullptr;
}

} // namespace tidy
