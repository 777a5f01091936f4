// What a rewrite needs to add to a model, without touching protobuf.
#pragma once

#include "graph_ir/DType.h"
#include "onnx_import/ModelFile.h"

namespace tidy {

/// Integers or floats, converted to `dtype`, which must be an integer, boolean or real type.
ir::TensorAttr makeTensor(mlir::MLIRContext *context, DType dtype, llvm::ArrayRef<int64_t> dims,
                          const TensorValues &values);

/// The kind of the attribute follows from that of the value.
ir::NodeAttr makeAttribute(llvm::StringRef name, mlir::Attribute value);

/// The `rest` of a graph that has nothing else but the name that ONNX requires.
mlir::StringAttr restOfGraphNamed(mlir::MLIRContext *context, llvm::StringRef name);

/// Makes the model import each domain that its nodes use, with the default one at `opset`, and
/// drops the local functions if none is called. Raises an IR version below 4, in which every
/// initializer has to be an input.
void declareOpsets(ir::ModelOp model, int64_t opset);

int64_t irVersionOf(ir::ModelOp model);

/// Declares the IR version that came with the opset, for loaders that are as old.
void lowerIrVersion(ir::ModelOp model, int64_t opset);

/// The same input or output, with its documentation, under another type.
ir::DeclarationAttr redeclared(ir::DeclarationAttr declaration, mlir::Type type);

/// The version at which the model imports the default domain; 0 if it does not.
int64_t importedOpset(ir::ModelOp model);

/// How ONNX defines a node in simpler operators: a model whose graph takes the inputs that are
/// present and gives the outputs that are named. Null if there is no such definition.
/// `inputTypes` has a tensor type, or `none`, for each operand.
mlir::OwningOpRef<ir::ModelOp> functionBodyOf(ir::NodeOp node,
                                              llvm::ArrayRef<mlir::Type> inputTypes);

} // namespace tidy
