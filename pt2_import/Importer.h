// An exported program to the graph IR.
#pragma once

#include "graph_ir/Dialect.h"
#include "pt2_import/Program.pb.h"

#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"

namespace tidy {

/// Fails if the program contradicts itself, as when a node reads a name that nothing defines.
llvm::Expected<mlir::OwningOpRef<ir::ModelOp>> importProgram(const pt2::Program &program,
                                                             mlir::MLIRContext &context);

} // namespace tidy
