#include "graph_ir/Dialect.h"

#include "graph_ir/DType.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tidy::ir {

// The code generated for properties leaves these unqualified.
using llvm::SmallVector;
using llvm::StringRef;
using mlir::Attribute;

namespace {

void printDType(mlir::AsmPrinter &printer, int32_t code) {
  if (dtypeFromCode(code) == DType::Unknown)
    printer << code;
  else
    printer << tidy::nameOf(dtypeFromCode(code));
}

mlir::ParseResult parseDType(mlir::AsmParser &parser, int32_t &code) {
  for (code = 1; dtypeFromCode(code) != DType::Unknown; ++code)
    if (succeeded(parser.parseOptionalKeyword(tidy::nameOf(dtypeFromCode(code)))))
      return mlir::success();
  return parser.parseInteger(code);
}

} // namespace
} // namespace tidy::ir

#include "graph_ir/dialect-defs.inc"
#define GET_TYPEDEF_CLASSES
#include "graph_ir/typedef-defs.inc"
#define GET_ATTRDEF_CLASSES
#include "graph_ir/attrdef-defs.inc"
#define GET_OP_CLASSES
#include "graph_ir/op-defs.inc"

namespace tidy::ir {

void OnnxDialect::initialize() {
  addTypes<TensorType, NumberType, SequenceType, OptionalType, MapType>();
  addAttributes<TensorAttr, DeclarationAttr, NodeAttr>();
  addOperations<ModelOp, GraphOp, FunctionOp, NodeOp, ConstantOp, UndefinedOp, YieldOp>();
}

GraphOp ModelOp::getGraph() { return cast<GraphOp>(getBody()->front()); }

GraphOp FunctionOp::getGraph() { return cast<GraphOp>(getBody()->front()); }

mlir::LogicalResult NodeOp::verify() {
  if (getOutputNames().size() != getNumResults())
    return emitOpError("needs one name for each result");
  for (mlir::Region &region : getSubgraphs())
    if (!llvm::hasSingleElement(region.front()) || !isa<GraphOp>(region.front().front()))
      return emitOpError("needs exactly one graph in each region");
  return mlir::success();
}

llvm::StringRef NodeOp::getCanonicalDomain() { return canonicalDomain(getDomain().value_or("")); }

std::string NodeOp::getQualifiedType() {
  llvm::StringRef domain = getCanonicalDomain();
  return domain.empty() ? getOpType().str() : (domain + "." + getOpType()).str();
}

llvm::StringRef NodeOp::getLabel() {
  if (!getNodeName().empty())
    return getNodeName();
  for (llvm::StringRef name : getOutputNames())
    if (!name.empty())
      return name;
  return getOpType();
}

NodeAttr NodeOp::findAttr(llvm::StringRef name) {
  if (mlir::ArrayAttr all = getAttrsAttr())
    for (NodeAttr attribute : all.getAsRange<NodeAttr>())
      if (attribute.getName() && attribute.getName() == name)
        return attribute;
  return {};
}

GraphOp NodeOp::getSubgraph(unsigned region) { return cast<GraphOp>(getBody(region)->front()); }

GraphOp NodeOp::findSubgraph(llvm::StringRef attributeName) {
  NodeAttr attribute = findAttr(attributeName);
  if (!attribute || attribute.getKind() != graphAttributeKind || !attribute.getValue())
    return {};
  return getSubgraph(cast<mlir::IntegerAttr>(attribute.getValue()).getInt());
}

llvm::StringRef nameOf(mlir::Value value) {
  if (auto argument = dyn_cast<mlir::BlockArgument>(value)) {
    auto graph = cast<GraphOp>(argument.getOwner()->getParentOp());
    return cast<mlir::StringAttr>(graph.getArgNames()[argument.getArgNumber()]);
  }
  auto result = cast<mlir::OpResult>(value);
  if (auto node = dyn_cast<NodeOp>(result.getOwner()))
    return node.getOutputNames()[result.getResultNumber()];
  if (auto constant = dyn_cast<ConstantOp>(result.getOwner()))
    return constant.getTensorNameAttr();
  return cast<UndefinedOp>(result.getOwner()).getTensorNameAttr();
}

bool isAbsent(mlir::Value value) {
  auto undefined = value.getDefiningOp<UndefinedOp>();
  return undefined && undefined.getTensorName().empty();
}

} // namespace tidy::ir
