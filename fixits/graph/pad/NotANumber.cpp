#include "fixits/graph/pad/NotANumber.h"

#include "lint/support/Text.h"

#include "llvm/ADT/SetVector.h"

namespace tidy {
namespace {

/// The node that gives a value, if it is one of the operators named.
ir::NodeOp producerAmong(mlir::Value value, llvm::StringRef types) {
  auto node = value.getDefiningOp<ir::NodeOp>();
  return node && node.getCanonicalDomain().empty() && node.getNumOperands() > 0 &&
                 isAmongWords(node.getOpType(), types)
             ? node
             : nullptr;
}

/// Each of these comparisons is false for NaN.
bool isFalseAtNaN(const ShapeAnalysis &analysis, mlir::Value condition, mlir::Value data) {
  constexpr size_t maxTerms = 16;
  const auto &shape = analysis.factOf(data)->shape;
  llvm::SmallVector<mlir::Value> terms = {condition};
  for (size_t next = 0; next < std::min(terms.size(), maxTerms); ++next) {
    if (!shape || analysis.factOf(terms[next])->shape != shape)
      continue;
    if (auto joint = producerAmong(terms[next], "And Cast Identity"))
      llvm::append_range(terms, joint.getInputs());
    if (auto test = producerAmong(terms[next], "Equal Greater GreaterOrEqual Less LessOrEqual");
        test && llvm::is_contained(test.getInputs(), data))
      return true;
  }
  return false;
}

/// Whether a node takes from a vector only the elements that passed a comparison.
bool selectsByComparison(const ShapeAnalysis &analysis, ir::NodeOp node) {
  const mlir::Value data = node.getOperand(0);
  const auto &shape = analysis.factOf(data)->shape;
  if (node.getNumOperands() != 2 || !shape || shape->size() != 1)
    return false;
  if (node.is("Compress"))
    return isFalseAtNaN(analysis, node.getOperand(1), data);
  mlir::Value indices = node.getOperand(1);
  while (auto mover = producerAmong(indices, "Gather Identity Reshape Split Squeeze Transpose"))
    indices = mover.getOperand(0);
  auto found = producerAmong(indices, "NonZero");
  return found && node.getOpType().starts_with("Gather") &&
         isFalseAtNaN(analysis, found.getOperand(0), data);
}

bool isKnownNumber(const Scalar &element) {
  return element.number() ? !std::isnan(*element.number()) : element.integer().isValid();
}

} // namespace

bool mayHoldNaN(const ShapeAnalysis &analysis, mlir::Value value) {
  llvm::SetVector<mlir::Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    const mlir::Value source = sources[next];
    const Fact *fact = analysis.factOf(source);
    if (fact &&
        (isIntegral(fact->dtype) || (fact->values && llvm::all_of(*fact->values, isKnownNumber))))
      continue;
    auto mover = producerAmong(source, "Cast Compress Concat Expand Flatten Gather GatherElements "
                                       "GatherND Identity Reshape Slice Split Squeeze Tile TopK "
                                       "Transpose Unsqueeze");
    if (!fact || !mover)
      return true;
    if (!selectsByComparison(analysis, mover))
      sources.insert_range(mover.is("Concat") ? mover.getInputs() : mover.getInputs().take_front());
  }
  return false;
}

} // namespace tidy
