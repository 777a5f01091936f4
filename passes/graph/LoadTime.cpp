#include "passes/graph/LoadTime.h"

#include "lint/support/Text.h"

#include "llvm/ADT/SetVector.h"

namespace tidy {
namespace {

bool declaresEveryNumber(mlir::Value value, const Shape &shape) {
  const Fact declared =
      declaredFact(value.getType(), [](size_t, llvm::StringRef) { return Expr::unknown(); });
  return declared.shape && llvm::equal(shape, *declared.shape, [](Expr size, Expr written) {
           return !size.isConstant() || size == written;
         });
}

/// Common operators whose shapes follow from their operands' shapes alone.
bool isPlainlyInferred(ir::NodeOp node) {
  constexpr llvm::StringRef names =
      "Add AveragePool BatchNormalization Cast Clip Concat Constant Conv Div Erf Gemm Identity "
      "LeakyRelu MatMul MaxPool Mul Neg Relu Sigmoid Softmax Sub Tanh Transpose";
  return node && node.getCanonicalDomain().empty() && isAmongWords(node.getOpType(), names);
}

} // namespace

bool isShapeKnownOnLoad(const ShapeAnalysis &analysis, mlir::Value value) {
  constexpr size_t maxValues = 1024;
  llvm::SetVector<mlir::Value> needed;
  needed.insert(value);
  for (size_t next = 0; next < needed.size(); ++next) {
    const mlir::Value current = needed[next];
    const Fact *fact = analysis.factOf(current);
    if (!fact || !fact->shape || next == maxValues)
      return false;
    if (current.getDefiningOp<ir::ConstantOp>() || declaresEveryNumber(current, *fact->shape))
      continue;
    auto node = current.getDefiningOp<ir::NodeOp>();
    if (!isPlainlyInferred(node))
      return false;
    for (mlir::Value operand : node.getInputs())
      if (!ir::isAbsent(operand))
        needed.insert(operand);
  }
  return true;
}

} // namespace tidy
