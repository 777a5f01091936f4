// The graph IR, whose dialect is named `onnx`. Dialect.td describes it.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/RegionKindInterface.h"

#include "graph_ir/dialect-decls.inc"
#define GET_TYPEDEF_CLASSES
#include "graph_ir/typedef-decls.inc"
#define GET_ATTRDEF_CLASSES
#include "graph_ir/attrdef-decls.inc"
#define GET_OP_CLASSES
#include "graph_ir/op-decls.inc"

namespace tidy::ir {

/// The `kind` of a `NodeAttr` that holds a graph: `AttributeProto::GRAPH`.
inline constexpr int32_t graphAttributeKind = 5;

/// Marks a node or graph that defines a name a second time; the value is that name.
inline constexpr llvm::StringRef redefinesMark = "onnx.redefines";

/// `ai.onnx` is another name for the default domain.
inline llvm::StringRef canonicalDomain(llvm::StringRef domain) {
  return domain == "ai.onnx" ? "" : domain;
}

/// The tensor name by which the model refers to a value.
llvm::StringRef nameOf(mlir::Value value);

/// Whether the value stands for an optional input that was left out.
bool isAbsent(mlir::Value value);

} // namespace tidy::ir
