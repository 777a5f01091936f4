// Conversion between ONNX's protobuf messages and the dialect. Private to this folder.
#pragma once

#include "graph_ir/Dialect.h"

#include "mlir/IR/OwningOpRef.h"

#include <onnx/onnx_pb.h>

namespace tidy {

/// Empties `model`, which must live in an arena, in the process.
mlir::OwningOpRef<ir::ModelOp> importModel(onnx::ModelProto &model, mlir::MLIRContext &context);

ir::TensorAttr importTensor(const onnx::TensorProto &proto, mlir::MLIRContext &context);

onnx::ModelProto exportModel(ir::ModelOp model);

void exportNode(ir::NodeOp node, onnx::NodeProto &proto);

void exportType(mlir::Type type, onnx::TypeProto &proto);

/// Fills a message from a `rest` attribute, which may be null.
inline void restore(mlir::StringAttr rest, google::protobuf::MessageLite &message) {
  if (rest)
    std::ignore = message.ParseFromString(std::string_view(rest.getValue()));
}

} // namespace tidy
